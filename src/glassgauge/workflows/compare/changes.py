"""Which measures changed, with so many of them looked at."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.measure import KINDS, Kind
from glassgauge.core.pairing import Pulls
from glassgauge.core.typing import Array
from glassgauge.memory.measured.curve import NOT_FADED
from glassgauge.workflows.compare.differences import (
    BASES,
    OF_THE_DATA,
    Difference,
    Side,
    difference,
    differing_data,
)

#: The chance that a comparison calls any measure changed where none is.
FALSE_ALARMS = 0.05
#: The lists whose places mean the same in every model. Units and eigenvalues are in no order.
_CURVES = (
    *("capacity_per_lag", "influence_per_lag", "output_influence_per_lag", "bits_lost_per_lag"),
    *("capacity_per_site", "mean_r2_per_site", "held_for", "output_spectrum"),
)
#: These name or count something, and measure nothing of the network.
_NO_QUANTITIES = ("super_weight_unit", "positions", "logarithm_base")
_OF_AXES = {"site": "sites", "variable": "variable_names", "frequency_from_1": "modulus"}
_KEPT_INPUTS = (
    *OF_THE_DATA,
    *_OF_AXES.values(),
    *("data", "hidden", "features", "input_components", "memory_positions", "influence_steps"),
)
_MEASURED = ("exact", "bounds", "approximation")


@dataclass(frozen=True)
class _Line:
    """What is said of one measure, by its most telling difference."""

    verdict: str
    basis: str
    before: int
    after: int
    #: The place on a curve.
    at: int | None
    change: float | None
    error: float | None


class Changes:
    """Takes one model at a time. Each measure is set against the first model that has it."""

    def __init__(self, labels: Sequence[str], *, is_series: bool) -> None:
        self._labels, self._is_series = labels, is_series
        self._first: dict[str, Side] = {}
        self._found: dict[str, dict[int, Difference]] = defaultdict(dict)
        self._kinds: dict[str, set[Kind]] = defaultdict(set)
        self._first_inputs: dict[str, object] | None = None
        #: The settings in which some model's data differs from the first's.
        self.other_data: dict[str, list[str]] = defaultdict(list)

    def add(self, place: int, result: Result, pulls: dict[str, Pulls]) -> None:
        inputs = {name: result.inputs[name] for name in _KEPT_INPUTS if name in result.inputs}
        if drive := _drive(result):
            inputs["driven_by"] = drive
        inputs["is_cut_short"] = any(NOT_FADED in warning for warning in result.warnings)
        self._first_inputs = self._first_inputs or inputs
        for setting in differing_data(self._first_inputs, inputs):
            self.other_data[setting].append(self._labels[place])
        curves = result.value("capacity_curves") or np.c_[result.value("capacity_per_lag") or []]
        capacities = np.nan_to_num(np.array(curves, np.float64))
        doubts = result.measures.get("capacity_curves_error")
        errors = np.nan_to_num(doubts.array) if doubts else None
        for name, measure in result.measures.items():
            is_judged = len(measure.dims) == (name in _CURVES) and name not in _NO_QUANTITIES
            if is_judged and measure.value not in (None, []):
                side = Side(place, measure, pulls.get(name), inputs, capacities, errors)
                first = self._first.setdefault(name, side)
                self._kinds[name].add(measure.kind)
                if first is not side and _share_an_axis(first, side):
                    self._found[name][place] = difference(name, *_as_numbers(first, side))

    def result(self) -> Result:
        """Each sampled measure has an equal share of the false alarms, as Bonferroni has it."""
        sampled = sum(any(d.is_sampled for d in own.values()) for own in self._found.values())
        lines, arrays = {}, dict[str, LabelledArray]()
        for name, own in self._found.items():
            clear = dict(self._clear(own, FALSE_ALARMS / max(sampled, 1)))
            lines[name] = self._line(name, own, clear)
            arrays |= self._arrays(name, own, clear)

        def column(values: list[object], kind: Kind = "exact", errors: object = None) -> Measure:
            return Measure(values, kind, errors, ("comparison",))

        bases = {line.basis for line in lines.values()}
        kind: Kind = "exact" if bases <= {"exact"} else "approximation"
        kind = kind if bases <= set(_MEASURED) else "estimate"
        each, changed = lines.values(), [n for n, x in lines.items() if x.verdict == "changed"]
        measures = {
            "changed": Measure(changed, kind, dims=("change",)),
            "compared": column(list(lines)),
            "compared_verdict": column([line.verdict for line in each], kind),
            "compared_basis": column([line.basis for line in each]),
            "compared_from": column([self._labels[line.before] for line in each]),
            "compared_to": column([self._labels[line.after] for line in each]),
            "compared_at": column([line.at for line in each]),
            "compared_change": column([x.change for x in each], kind, [x.error for x in each]),
        }
        return Result("compare", measures, {"false_alarms": FALSE_ALARMS}, arrays)

    def _clear(self, own: dict[int, Difference], allowed: float) -> Iterator[tuple[int, Array]]:
        """A series' last model has half of the allowance, however many come before it."""
        for place, found in own.items():
            share = 1 / len(own)
            if self._is_series and len(own) > 1:
                share = 0.5 if place == max(own) else 0.5 / (len(own) - 1)
            yield place, found.chance < allowed * share / len(found.chance)

    def _line(self, name: str, own: dict[int, Difference], clear: dict[int, Array]) -> _Line:
        def size(place: int) -> Array:
            sizes = np.nan_to_num(np.abs(own[place].value), nan=-1)
            return np.where(clear[place], sizes, -1) if clear[place].any() else sizes

        changed = [place for place in own if clear[place].any()]
        among = changed or [place for place in own if own[place].is_visible] or list(own)
        ends_so = self._is_series and max(own) in among
        place = max(own) if ends_so else max(among, key=lambda place: size(place).max())
        found, at, first = own[place], int(size(place).argmax()), self._first[name]
        basis = found.basis if changed else max((d.basis for d in own.values()), key=BASES.index)
        verdict = "changed" if changed else "within error" if found.is_visible else "same"
        if not changed and any(d.is_visible and np.isnan(d.chance).all() for d in own.values()):
            verdict = "not judged"
        change, error = (None if np.isnan(x[at]) else x[at] for x in (found.value, found.error))
        if isinstance(first.measure.value, str | bool):
            change = error = None
        on_curve = at if first.measure.dims else None
        return _Line(verdict, basis, first.place, place, on_curve, change, error)

    def _arrays(
        self, name: str, own: dict[int, Difference], clear: dict[int, Array]
    ) -> dict[str, LabelledArray]:
        first = self._first[name]
        if isinstance(first.measure.value, str | bool):
            return {}
        length = max(len(found.value) for found in own.values())
        tables = np.full((3, len(self._labels), length), np.nan)
        tables[:, first.place] = 0
        for place, found in own.items():
            verdicts = np.where(np.isnan(found.chance), np.nan, clear[place])
            tables[:, place, : len(verdicts)] = found.value, found.error, verdicts
        dims = ("model", *first.measure.dims)
        # The difference of two bounds is no bound.
        kind = max(self._kinds[name], key=KINDS.index)
        return {
            f"{name}_{part}": LabelledArray(
                values if first.measure.dims else values[:, 0],
                dims,
                "approximation" if kind == "bound" else kind,
            )
            for part, values in zip(("change", "change_error", "changed"), tables, strict=True)
        }


def _drive(result: Result) -> str | None:
    """What the network ran on. The linear formulas name nothing, and are for random numbers."""
    if digests := [name for name in ("series_sha256", "tokens_sha256") if name in result.inputs]:
        return digests[0]
    return result.inputs.get(
        "driven_by", "random numbers" if "capacity_total" in result.measures else None
    )


def _share_an_axis(one: Side, other: Side) -> bool:
    settings = [_OF_AXES[dim] for dim in one.measure.dims if dim in _OF_AXES]
    return all(one.inputs.get(name) == other.inputs.get(name) for name in settings)


def _as_numbers(before: Side, after: Side) -> tuple[Side, Side]:
    """Two words as 0 and 0, or as 0 and 1."""
    words = before.measure.value, after.measure.value
    if not any(isinstance(word, str) for word in words):
        return before, after
    first, second = (
        replace(side, measure=Measure(int(word != words[0]), side.measure.kind))
        for side, word in zip((before, after), words, strict=True)
    )
    return first, second
