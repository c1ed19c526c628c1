"""The points of a grid, and the name and seed that a cell's settings give it."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from glassgauge.core.typing import Array

#: For each kind of run, the options that its trainer gained after the first release, each with the
#: value that does what was done before it existed. A key leaves an option out at that value, so
#: stored cells keep their keys and seeds.
ADDED_OPTIONS: dict[str, dict[str, Any]] = {"bytes": {"min_lr": 0, "keep": "last"}}


@dataclass(frozen=True)
class Grid:
    """Every combination of the axes' values, numbered with the last axis changing fastest.

    >>> Grid({"delay": [3, 5], "sparsity": [0, 0.5, 0.9]}).point(4)
    {'delay': 5, 'sparsity': 0.5}
    """

    axes: Mapping[str, Sequence[Any]]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes.values()))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def point(self, index: int) -> dict[str, Any]:
        places = map(int, np.unravel_index(index, self.shape))
        return {name: self.axes[name][at] for name, at in zip(self.axes, places, strict=True)}

    def describe(self, index: int) -> str:
        return ", ".join(f"{name} = {label(value)}" for name, value in self.point(index).items())

    def coordinates(self) -> dict[str, Array]:
        """Each axis as numbers if it can be, and else as text."""
        return {
            name: np.array(values)
            if all(type(value) in (int, float) for value in values)
            else np.array([label(value) for value in values], dtype=object)
            for name, values in self.axes.items()
        }


@dataclass(frozen=True)
class Cell:
    """One call. `settings` are all that its result depends on, in the types of JSON.

    >>> Cell({"sparsity": 0, "delay": 3}).key == Cell({"delay": 3, "sparsity": 0.0}).key
    True
    """

    settings: Mapping[str, Any]

    @cached_property
    def key(self) -> str:
        settings = normalised(self.settings)
        for name, as_before in ADDED_OPTIONS.get(settings.get("run"), {}).items():
            if name in settings and settings[name] == normalised(as_before):
                del settings[name]
        text = json.dumps(settings, sort_keys=True, allow_nan=False)
        return hashlib.sha256(text.encode()).hexdigest()[:24]

    @property
    def seed(self) -> int:
        """48 bits, which float64 and so a spreadsheet hold exactly."""
        return int(self.key[:12], 16)


def normalised(value: Any) -> Any:
    """One spelling for each value: whole numbers as ints, and sequences as lists."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: normalised(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [normalised(item) for item in value]
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return value


def label(value: Any) -> str:
    """A setting as a spec would spell it, with text left bare."""
    return value if isinstance(value, str) else json.dumps(value, default=str)
