"""JSON: a state dict with its tensors as nested lists, a config, or an index of shards."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from glassgauge.core.errors import InputError

#: An object's brace, after any byte-order mark and white space.
MAGIC = re.compile(rb"[\xef\xbb\xbf\xfe\xff\0\s]*\{")


def parsed(path: Path) -> Any:
    try:
        # From bytes, json finds the encoding and skips a byte-order mark.
        return json.loads(path.read_bytes(), object_pairs_hook=_without_conflicts)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"It is not valid JSON ({error}). Correct it, or save it again with json.dump."
        ) from error


def read(path: Path) -> Any:
    return _with_arrays(parsed(path))


def _with_arrays(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: _with_arrays(child) for key, child in node.items()}
    if not isinstance(node, list):
        return node
    try:
        return np.array(node, float)
    except (ValueError, TypeError, OverflowError):
        return np.array(node, object)  # Refused by name, if a layout needs it.


def _without_conflicts(items: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in items:
        if key in found and found[key] != value:
            raise InputError(f"It gives {key!r} twice, with different values. Keep one.")
        found[key] = value
    return found
