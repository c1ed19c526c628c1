"""Add what is newly public to contract/record.json. It never drops or changes an entry."""

from contract.cases import CASES
from contract.record import update
from contract.surface import surface

if __name__ == "__main__":
    print("\n".join(f"added {line}" for line in update(surface(CASES))) or "Nothing is new.")
