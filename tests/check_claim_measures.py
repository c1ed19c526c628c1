"""Hold the measure names of a finished ledger to their record, as the contract test does others.

    python tests/check_claim_measures.py FOLDER [--update]

They exist only once the claims have run, which takes too long for the test suite.
"""

import sys

import glassgauge
from contract.record import RECORD, compare, read, update

CLAIM_RECORD = RECORD.with_name("claim_measures.json")

if __name__ == "__main__":
    folder, *flags = sys.argv[1:] or sys.exit(__doc__)
    recorded, found = read(CLAIM_RECORD), {}
    for name, measure in glassgauge.load_result(folder).measures.items():
        claim, _, check = name.partition("/")
        if check and "@" not in check:  # Those are the same checks, at further seeds.
            found.setdefault(claim, {})[check] = "list" if measure.dims else "number"
    current = {"measures": recorded["measures"] | found}
    broken, new = compare(recorded, current)
    if flags == ["--update"]:
        update(current, CLAIM_RECORD)
    elif broken or new:
        sys.exit("\n".join([*broken, *(f"{line} is new: add --update" for line in new)]))
