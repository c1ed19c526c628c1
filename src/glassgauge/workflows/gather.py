"""Like results side by side along a new axis: the sites of one network, or several networks."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.errors import listing
from glassgauge.core.measure import KINDS, stacked
from glassgauge.core.pairing import Pulls, pulls_of, with_pulls

_MOST_NAMED = 6


class Gathering:
    """Takes one result at a time, and keeps only its single values and the measures in `lists`."""

    def __init__(self, axis: str, labels: Sequence[str], lists: Collection[str] = ()) -> None:
        self.axis, self.labels, self._lists = axis, labels, lists
        #: Each measure, by the place of the result that has it.
        self.measures: dict[str, dict[int, Measure]] = defaultdict(dict)
        #: The settings that all the results share.
        self.inputs: dict[str, Any] = {}
        self._places: dict[str, list[int]] = {}
        self._count = 0

    def add(self, place: int, result: Result) -> None:
        for name, measure in result.measures.items():
            if not measure.dims or name in self._lists:
                self.measures[name][place] = measure
        self.inputs = {
            name: value
            for name, value in result.inputs.items()
            if not self._count or (name in self.inputs and self.inputs[name] == value)
        }
        for warning in result.warnings:
            self._places.setdefault(warning, []).append(place)
        self._count += 1

    def stacked(self, name: str) -> Measure:
        """Null where a result lacks it."""
        found = self.measures[name]
        known = [each for each in found.values() if each.value is not None] or [*found.values()]
        missing = Measure(None, known[0].kind, dims=known[0].dims)
        own = [found.get(place, missing) for place in range(len(self.labels))]
        own = [missing if each.value is None else each for each in own]
        return with_pulls(stacked(own, (len(own),), (self.axis,)), _stacked_pulls(own))

    def padded(self, name: str, along: str) -> LabelledArray | None:
        """Curves as the rows of a map, with NaN past their ends. None if there are none."""
        rows = {place: row for place, row in self.measures.get(name, {}).items() if row.value}
        if not rows:
            return None
        values = np.full((len(self.labels), max(len(row.value) for row in rows.values())), np.nan)
        for place, row in rows.items():
            values[place, : len(row.value)] = row.array
        kind = max((row.kind for row in rows.values()), key=KINDS.index)
        return LabelledArray(values, (self.axis, along), kind)

    def warnings(self, *, briefly: bool = False) -> list[str]:
        """Each warning once, at its own level, naming its results unless it is for all.

        `briefly` names only a few, and lets one warning stand for those with other numbers in them.
        """
        groups: dict[tuple[str, int], list[str]] = defaultdict(list)
        times: Counter[tuple[str, int]] = Counter()
        for warning, (place, *_) in self._places.items():
            words = re.sub(r"\d[\d,.]*", "#", warning) if briefly else warning
            times[words, place] += 1  # Two of one result are about different things.
            groups[words, times[words, place]].append(warning)
        merged = []
        for first, *others in groups.values():
            places = sorted({place for each in (first, *others) for place in self._places[each]})
            names = [self.labels[place] for place in places]
            where = f"At {listing(names, _MOST_NAMED if briefly else len(names))}"
            if others:
                where = f"At every {self.axis}" if len(places) == self._count else where
                where += f" (the numbers are those at {self.labels[self._places[first][0]]})"
            is_general = len(places) == self._count and not others
            merged.append(first if is_general else type(first)(f"{where}: {first}"))
        return merged


def _stacked_pulls(measures: Sequence[Measure]) -> Pulls | None:
    each = [pulls for pulls in map(pulls_of, measures) if pulls]
    if len(each) < len(measures) or len({pulls.values.shape for pulls in each}) > 1:
        return None
    return replace(
        min(each, key=lambda pulls: pulls.freedom),
        values=np.stack([pulls.values for pulls in each], axis=1),
        apart=np.array([pulls.apart for pulls in each]),
    )
