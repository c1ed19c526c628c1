"""The dynamics near each fixed point, and the short search for them that `memory` makes."""

from collections.abc import Sequence

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.measure import Kind
from glassgauge.core.notices import Remark
from glassgauge.core.progress import still_working
from glassgauge.core.rounding import kind_for
from glassgauge.core.typing import Floats
from glassgauge.dynamics.exploring.holds import Hold
from glassgauge.dynamics.linearised import MARGINAL, Modes, is_precise, modes_at
from glassgauge.dynamics.search.held import HeldNetwork
from glassgauge.dynamics.search.rounds import Effort, search
from glassgauge.sources.dynamics import Dynamics

NONE_FOUND = (
    "No fixed point was found. Under a constant input the state may cycle, creep, or count up for "
    "ever, as an LSTM's cells can."
)
NO_DERIVATIVE = Remark(
    "The step has no finite derivative at a fixed point, so there are no time constants."
)
_LARGEST_STATE, _SETTLING_STEPS = 2_048, 1_000
# Multiply-adds, with a start counted as the state's size squared, and a Jacobian as its cube.
_STARTING_WORK, _SEARCHING_WORK, _DESCRIBING_WORK = 4e6, 4e9, 1.5e8


@np.errstate(all="ignore")
def fixed_points(dynamics: Dynamics, hold: Hold, visited: Floats) -> Result:
    """A short search from `visited` whole states, with the input held still. It may miss some."""
    size, held = dynamics.state_size, hold.values
    if size > _LARGEST_STATE:
        note = f"Fixed points were not sought: the state has more than {_LARGEST_STATE:,} numbers."
        return Result("memory", {}, warnings=[Remark(note)])
    starts = np.vstack([dynamics.initial_state, visited, -visited])
    starts = settled = starts[np.abs(starts).max(axis=1) < 1e100]
    for steps in range(_SETTLING_STEPS):
        still_working()
        before, settled = settled, dynamics.step(settled, held)
        if steps % 32 == 31 and np.abs(settled - before).max() <= 1e-9 * np.abs(starts).max():
            break
    settled = settled[np.abs(settled).max(axis=1) < 1e4]
    network = HeldNetwork(dynamics, held, np.vstack([starts[: len(visited) + 1], settled]))
    count = int(np.clip(_STARTING_WORK / size**2, 8, 192))
    effort = Effort(count, rounds=3, work=_SEARCHING_WORK, slow_points=False)
    found = search(network, np.vstack([starts[:1], settled]), effort, np.random.default_rng(0))
    most = int(np.clip(_DESCRIBING_WORK / size**3, 8 if size <= _LARGEST_STATE // 2 else 2, 64))
    warnings: list[str] = []
    sets = found.sets
    if len(sets) > most:
        # Those that running on led to come first, since they are the stable ones.
        ends = np.vstack([settled, starts[:1]])
        sets = sorted(sets, key=lambda each: np.abs(ends - each.point).max(axis=1).min())[:most]
        warnings.append(
            f"Of {len(found.sets)} fixed points that a short search found, {most} are listed. "
            "glassgauge dynamics lists them all."
        )
    elif found.is_unfinished:
        warnings.append(
            "A short search was still finding fixed points when it stopped. glassgauge dynamics "
            "searches for longer."
        )
    if any(each.is_continuum for each in sets):
        warnings.append(
            "Some fixed points form a line or a surface, which is listed as one point. glassgauge "
            "dynamics traces it."
        )
    counted = {
        "held_input": Measure([hold.label], "exact", dims=("hold",)),
        "fixed_point_count": Measure(len(sets), "estimate"),
    }
    every = [modes_at(dynamics, held, each.point) for each in sets]
    modes = sorted(filter(None, every), key=lambda each: abs(each.eigenvalues[0]))
    if not sets or len(modes) < len(every):
        return Result(
            "memory", counted, warnings=[*warnings, NO_DERIVATIVE if sets else NONE_FOUND]
        )
    near = described(dynamics, modes)
    return Result("memory", counted | near.measures, {}, near.arrays, warnings + near.warnings)


@np.errstate(all="ignore")
def described(dynamics: Dynamics, found: Sequence[Modes]) -> Result:
    """The stability and the time constants of some fixed points, in steps."""
    columns = zip(*(modes[:6] for modes in found), strict=True)
    points, misses, spectra, errors, doubt, kinked = map(np.array, columns)
    warnings = []
    sizes = np.abs(spectra)
    times, radii = 1 / np.abs(np.log(sizes)), sizes[:, 0]
    time_errors = _time_errors(radii, doubt)
    marginal = np.maximum(MARGINAL, doubt)
    if kinked.any():
        note = (
            "A fixed point lies on a kink, such as a ReLU's, where the step has no one Jacobian. "
            "Its modes are those on one side, and its radius's error spans the others."
        )
        warnings.append(note)
    if (unclear := (np.abs(radii - 1) < marginal) & ~kinked).any():
        note = (
            f"A fixed point's slowest mode is within {marginal[unclear].max():.1g} of standing "
            "still. Read its time constant as very long, and its stability as undecided."
        )
        warnings.append(note)

    def kind(error: Floats, scale: Floats | float = 1.0) -> Kind:
        precise = is_precise(dynamics) and not kinked.any()
        return kind_for(error, np.maximum(scale, 1)) if precise else "approximation"

    each, modes = ("fixed_point",), ("fixed_point", "jacobian_mode")
    stable_kind = kind(1.0 * (np.abs(radii - 1) <= doubt))
    measures = {
        "fixed_point_stable": Measure(radii < 1 - doubt.clip(max=MARGINAL), stable_kind, dims=each),
        "fixed_point_radius": Measure(radii, kind(doubt, radii), doubt, each),
        "fixed_point_time_constant": Measure(
            times[:, 0], kind(time_errors, times[:, 0]), time_errors, each
        ),
    }
    spectral, timed = kind(errors, sizes[:, :1]), kind(_time_errors(sizes, errors), times)
    placed = kind_for(misses) if is_precise(dynamics) else "approximation"
    arrays = {
        "fixed_points": LabelledArray(points, ("fixed_point", "whole_state"), placed),
        "jacobian_eigenvalues_real": LabelledArray(spectra.real, modes, spectral),
        "jacobian_eigenvalues_imag": LabelledArray(spectra.imag, modes, spectral),
        "jacobian_eigenvalues_error": LabelledArray(errors, modes, "approximation"),
        "time_constants": LabelledArray(times, modes, timed),
    }
    return Result("memory", measures, arrays=arrays, warnings=warnings)


def _time_errors(sizes: Floats, errors: Floats) -> Floats:
    """Those of 1/|log size|. There is no limit to them where the size may be 1."""
    ends = 1 / np.abs(np.log([np.maximum(sizes - errors, 0), sizes, sizes + errors]))
    return np.where(np.abs(sizes - 1) > errors, np.abs(ends - ends[1]).max(axis=0), np.nan)
