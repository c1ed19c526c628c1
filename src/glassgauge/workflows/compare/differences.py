"""One measure of one model less that of another, with the error that the difference has earned."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from glassgauge.core import Measure
from glassgauge.core.pairing import Pulls
from glassgauge.core.typing import Floats
from glassgauge.memory.measured.selection import STANDS_OUT

#: What an error rests on, from the best to none.
BASES = ("exact", "bounds", "approximation", "paired", "unpaired", "no error", "other data")
#: Estimates of models that differ in one of these answer different questions.
OF_THE_DATA = (
    *("series_sha256", "tokens_sha256", "driven_by", "context", "noise"),
    *("sparsity", "distribution", "persistence", "delay", "protocol", "order", "candidate_offsets"),
)
#: Differences this small, beside the values and outright, may come from the order of the units.
_ROUNDING_OF_EXACT, _ROUNDING_OF_ESTIMATES = (1e-8, 1e-10), (1e-5, 1e-6)
_FREEDOM_OF_UNPAIRED = 9
#: One's error counts undecided units, and the other's leaves out the draw of the twin's weights.
_WITHOUT_FULL_ERRORS = ("causal_conjunction_units", "mean_r2_untrained")
_HELD_OUT = ("capacity_total", "capacity_beyond_baseline", "capacity_per_lag")
_OVER_ALL_LAGS = ("capacity_total", "capacity_beyond_baseline", "state_explained_linearly")


@dataclass(frozen=True, eq=False)
class Side:
    """One model's measure, with what is needed of the rest of its result."""

    place: int
    measure: Measure
    pulls: Pulls | None
    inputs: dict[str, Any]
    #: Its memory curves (lag, input), which may be empty.
    capacities: Floats
    #: Their errors, where there are several inputs.
    capacity_errors: Floats | None = None

    @property
    def unseen(self) -> Floats:
        """What a memory curve may miss at each lag, of inputs too faint to stand out there."""
        if (errors := self.capacity_errors) is None:
            return np.zeros(len(self.capacities))
        is_faint = self.capacities <= STANDS_OUT * errors
        return np.asarray(((self.capacities + errors) * is_faint).sum(1) * ~is_faint.all(axis=1))


@dataclass(frozen=True, eq=False)
class Difference:
    """Arrays have an entry for each place on a curve, or just one."""

    value: Floats
    error: Floats
    basis: str
    #: How often chance alone would give as much: 0 or 1 if no sample is involved, NaN if unknown.
    chance: Floats
    #: Whether it is more than rounding.
    is_visible: bool

    @property
    def is_sampled(self) -> bool:
        return self.basis in ("paired", "unpaired")


def differing_data(one: dict[str, Any], other: dict[str, Any]) -> list[str]:
    shared = (name for name in OF_THE_DATA if name in one and name in other)
    return [name for name in shared if one[name] != other[name]]


@np.errstate(all="ignore")
def difference(name: str, before: Side, after: Side) -> Difference:
    """Curves are compared as far as both reach."""
    sides = (before, after)
    kinds = {side.measure.kind for side in sides}
    length = min(np.size(side.measure.value) for side in sides)
    first, second = (np.atleast_1d(side.measure.array)[:length] for side in sides)
    errors = [_errors(side.measure)[:length] for side in sides]
    value = second - first
    if name.endswith("phase_degrees"):
        value = (value + 180) % 360 - 180
    relative, outright = _ROUNDING_OF_ESTIMATES if "estimate" in kinds else _ROUNDING_OF_EXACT
    rounding = relative * np.maximum(np.abs(first), np.abs(second)) + outright
    # Whatever the two errors' correlation, that of the difference is at most their sum.
    error, basis = errors[0] + errors[1], _basis(name, before, after, errors)
    excess = np.maximum(np.abs(value) - rounding, 0)
    if basis in ("no error", "other data"):
        error = chance = np.full(length, np.nan)
    elif basis not in ("paired", "unpaired"):
        excess = np.maximum(excess - error, 0)
        chance = np.where(np.isnan(excess), np.nan, excess == 0)
    else:
        freedom = _FREEDOM_OF_UNPAIRED
        if basis == "paired" and before.pulls and after.pulls:
            error = _paired([before.pulls, after.pulls], errors)
            freedom = min(before.pulls.freedom, after.pulls.freedom)
        error = error + _unlike_shortfalls(name, before, after, length)
        # Errors are widened so that two of them cover 95%. Further out, Student's t needs more.
        student = excess / error.clip(1e-300) * special.stdtrit(freedom, special.ndtr(2)) / 2
        chance = 2 * special.stdtr(freedom, -student)
    return Difference(value, error, basis, chance, bool((excess > 0).any()))


def _errors(measure: Measure) -> Floats:
    """An exact value or a bound needs none."""
    stated = np.array(measure.error, np.float64)
    if measure.kind in ("exact", "bound"):
        stated = np.nan_to_num(stated)
    return np.broadcast_to(stated, np.size(measure.value))


def _basis(name: str, before: Side, after: Side, errors: list[Floats]) -> str:
    kinds = {before.measure.kind, after.measure.kind}
    if "estimate" in kinds and differing_data(before.inputs, after.inputs):
        return "other data"
    shorter, longer = sorted((before, after), key=lambda side: len(side.capacities))
    is_cut = shorter.inputs.get("is_cut_short") and len(shorter.capacities) < len(longer.capacities)
    if is_cut and name in _OVER_ALL_LAGS:
        return "no error"  # What one total leaves out is unknown, and the other has some of it.
    # No spread at all says nothing of a sample.
    has_spread = "estimate" not in kinds or np.any(errors[0] + errors[1] > 0)
    if np.isnan(errors[0] + errors[1]).all() or not has_spread or name in _WITHOUT_FULL_ERRORS:
        return "no error"
    if "estimate" not in kinds:
        return "approximation" if "approximation" in kinds else BASES["bound" in kinds]
    if not (before.pulls and after.pulls and len(before.pulls.values) == len(after.pulls.values)):
        return "unpaired"
    # On long data, a costly model's influence is measured on a smaller portion.
    portions = {side.inputs.get("influence_steps") for side in (before, after)}
    is_rerun = "influence" in name or name == "bits_lost_per_lag"
    is_apart = is_rerun and len(portions) > 1 and "data" in before.inputs
    return "unpaired" if is_apart else "paired"


def _paired(pulls: list[Pulls], errors: list[Floats]) -> Floats:
    """The spread of the parts' differences, widened as much as either estimate's own was."""
    length = len(errors[0])
    parts = [own.values.reshape(len(own.values), -1)[:, :length] for own in pulls]
    apart = [np.broadcast_to(own.apart, own.values[0].size)[:length] for own in pulls]
    widening = np.ones(length)
    for own, error, more in zip(parts, errors, apart, strict=True):
        shown, stated = np.linalg.norm(own, axis=0), np.sqrt((error**2 - more**2).clip(0))
        widening = np.fmax(widening, np.where(shown > 1e-6 * error, stated / shown, 1))
    shared = widening * np.linalg.norm(parts[1] - parts[0], axis=0)
    return np.asarray(np.minimum(np.hypot(shared, np.hypot(*apart)), errors[0] + errors[1]))


def _unlike_shortfalls(name: str, before: Side, after: Side, length: int) -> Floats | float:
    """How far the two held-out capacities may fall short by different amounts.

    Each lag of each input that is held at all loses about units ÷ positions. A paired error is so
    small that it would show a wider read-out, or memory spread over more inputs, as a change.
    """
    if name not in _HELD_OUT:
        return 0.0
    one, other = map(_shortfall, (before, after))
    shape = np.maximum(before.capacities.shape, after.capacities.shape)
    first, second = (
        np.pad(2 * own, np.c_[[0, 0], shape - own.shape]).clip(0, max(one, other))
        for own in (before.capacities, after.capacities)
    )
    unlike = np.abs(first - second) + abs(one - other) * (first + second > 0)
    if name != "capacity_per_lag":
        return float(unlike.sum())
    unseen = np.maximum(before.unseen[:length], after.unseen[:length])
    return np.asarray(unlike.sum(axis=1)[:length] + unseen)


def _shortfall(side: Side) -> float:
    if side.measure.kind != "estimate" or not (units := side.inputs.get("hidden")):
        return 0.0
    # On random inputs, so many positions are measured.
    return float(units / (side.inputs.get("memory_positions") or min(2**17, 2**25 / units)))
