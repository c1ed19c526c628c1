"""The record of what is public, and how today's surface differs from it."""

import json
from pathlib import Path

from glassgauge.core.atomic import write_files

RECORD = Path(__file__).with_name("record.json")
UPDATE = "python tests/update_contract.py"


def read(path=RECORD):
    return json.loads(path.read_text("utf-8"))


def compare(recorded, current):
    """What would break a user's code, and what is only new: a line for each."""
    broken, new = [], []
    for section in {**recorded, **current}:
        old_owners, owners = recorded.get(section, {}), current.get(section, {})
        for owner in {**old_owners, **owners}:
            where = f"{section}: {owner}"
            if owner not in owners:
                broken.append(f"{where} is gone")
            elif owner not in old_owners:
                new.append(where)
            else:
                old, now = old_owners[owner], owners[owner]
                for name in {**old, **now}:
                    if name not in now:
                        broken.append(f"{where}: {name} is gone")
                    elif name not in old and now[name].endswith(", required"):
                        broken.append(f"{where}: {name} is new, and required")
                    elif name not in old:
                        new.append(f"{where}: {name}")
                    elif _is_relaxed(old[name], now[name]):
                        new.append(f"{where}: {name} may be left out")
                    elif section == "commands" and _takes_words_too(old[name], now[name]):
                        new.append(f"{where}: {name} takes words too")
                    elif old[name] != now[name]:
                        broken.append(f"{where}: {name} was [{old[name]}], and is [{now[name]}]")
    return broken, new


def _is_relaxed(old, now):
    """What was required now has a default, and is otherwise the same."""
    return old.endswith(", required") and now.startswith(f"{old.removesuffix('required')}default ")


def _takes_words_too(old, now):
    """A flag that took a whole number now takes any text, and is otherwise the same."""
    return old.startswith("int, ") and now == old.replace("int", "str", 1)


def update(current, path=RECORD):
    """Record what is new, and return it. If anything broke, exit and leave the record as it is."""
    broken, new = compare(read(path) if path.exists() else {}, current)
    if broken:
        raise SystemExit("\n".join(["Nothing was recorded, since these break users:", *broken]))
    ordered = {section: dict(sorted(owners.items())) for section, owners in current.items()}
    write_files({path: (json.dumps(ordered, indent=2, ensure_ascii=False) + "\n").encode()})
    return new
