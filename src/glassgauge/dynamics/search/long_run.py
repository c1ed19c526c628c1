"""What the state does when it is left to run under a held input: rest, cycle, chaos or growth."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glassgauge.core.typing import Array, Floats
from glassgauge.dynamics.search.held import HeldNetwork, lengths

FATES = ("rests", "cycles", "is chaotic", "grows", "has not settled")
CURVE_POINTS = 128
_SAMPLES, _DOUBLINGS, _MOST_STEPS = 512, 4, 50_000
_MOST_FOLLOWED, _MOST_NUMBERS = 8, 2**24
#: A nudge that grows or shrinks by e to this power over a stretch is not just being turned.
_DECISIVE = 6.0


class Cycle(NamedTuple):
    states: Floats  # (CURVE_POINTS, state), in the order of their phases
    period: float
    period_error: float


@dataclass(frozen=True, eq=False)
class LongRun:
    #: Where the runs ended, but for those that grew.
    ends: Floats
    fates: list[str]
    cycles: list[Cycle]


@np.errstate(all="ignore")
def run_on(network: HeldNetwork, starts: Floats, pace: int) -> LongRun:
    """Run from each start, for twice as long each time, until it is clear what becomes of it."""
    # A random start may lie where the step is undefined, as a negative rate does. That's no growth.
    if (is_defined := ~np.isnan(network.step(starts)).any(axis=1)).any():
        starts = starts[is_defined]
    states, ends, fates, cycles = starts, [starts[:0]], set(), list[Cycle]()
    for doubling in range(_DOUBLINGS + 1):
        samples = _SAMPLES * 2 ** max(doubling - 1, 0)
        # However slow the network, there must be a second stretch, since the first is not judged.
        is_last = doubling == _DOUBLINGS or (doubling > 0 and 4 * samples * pace > _MOST_STEPS)
        states, spare = np.split(states, [max(_MOST_NUMBERS // (samples * network.size), 2)])
        ends.append(spare)
        paths = _paths(network, states, samples, pace)  # (sample, run, state)
        states, sizes = paths[-1], lengths(paths - network.centre)
        rests = network.is_still(states, network.motion(states), slack=_slack(network))
        quarters = np.array([part.max(axis=0) for part in np.array_split(sizes, 4)])
        rises = np.diff(quarters, axis=0)
        # One that is on its way to a far fixed point gains less and less.
        steady = (rises > 1e-3 * quarters[-1]).all(axis=0) & (rises[-1] > 0.95 * rises[0])
        steady &= lengths(states - starts.mean(axis=0)) > 2 * lengths(starts).max()
        grows = ~rests & (~(quarters[-1] < 1e12 * network.extent) | (steady & is_last))
        fates |= {fate for fate, found in (("rests", rests), ("grows", grows)) if found.any()}
        undecided = np.flatnonzero(~rests & ~grows)
        if doubling:  # The first stretch is the approach.
            followed, others = np.split(undecided, [_MOST_FOLLOWED])
            verdicts = _judged(network, paths[:, followed], pace, cycles)
            fates |= set(filter(None, verdicts))
            others = others[[not _is_on(cycles, paths[:, run]) for run in others]]
            if "is chaotic" in verdicts and all(verdicts):
                others = others[:0]
            undecided = np.concatenate([followed[[not each for each in verdicts]], others])
        going_on = np.isin(np.arange(len(states)), undecided) & (not is_last)
        ends.append(states[~grows & ~going_on])
        if is_last and len(undecided) and not all(verdicts):
            fates.add("has not settled")
        if not len(states := states[going_on]):
            break
    return LongRun(np.vstack(ends), [fate for fate in FATES if fate in fates], cycles)


def _slack(network: HeldNetwork) -> float:
    return 4 if network.is_coarse else 1e4


def _paths(network: HeldNetwork, states: Floats, samples: int, pace: int) -> Floats:
    paths = np.empty((samples, *states.shape))
    for sample in range(samples):
        for _ in range(pace):
            states = network.step(states)
        paths[sample] = states
        if sample % 32 == 31:
            is_over = network.is_still(states, network.motion(states), slack=_slack(network))
            if (is_over | ~np.isfinite(states).all(axis=1)).all():
                return paths[: sample + 1]
    return paths


def _judged(network: HeldNetwork, paths: Floats, pace: int, cycles: list[Cycle]) -> list[str]:
    """Each run's fate, or "" where it is not yet clear. New cycles are added to `cycles`."""
    verdicts = [""] * paths.shape[1]
    # A run that drifts or spirals in does not come back to where it has been.
    lasting = [run for run in range(paths.shape[1]) if _is_lasting(paths[:, run], network)]
    if not lasting:
        return verdicts
    growth = _growth(network, paths[0, lasting], len(paths) * pace)
    for run, (halves, second) in zip(lasting, growth.transpose(1, 2, 0), strict=True):
        path = paths[:, run]
        if halves.min() > _DECISIVE:
            verdicts[run] = "is chaotic"
        elif halves.sum() < _DECISIVE and second.sum() < -_DECISIVE and _closes(path):
            if _is_on(cycles, path):
                verdicts[run] = "cycles"
            elif cycle := _cycle(path, pace):
                cycles.append(cycle)
                verdicts[run] = "cycles"
    return verdicts


def _spread(path: Floats) -> float:
    return float(np.sqrt(np.mean(lengths(path - path.mean(axis=0)) ** 2)))


def _is_lasting(path: Floats, network: HeldNetwork) -> bool:
    early, late = np.array_split(path, 2)
    one, other = _spread(early), _spread(late)
    is_motion = other > 1e3 * network.tolerance(path[-1])
    stays = lengths(early.mean(axis=0) - late.mean(axis=0)) < other
    return bool(is_motion and stays and 0.7 * one < other < 1.4 * one)


def _growth(network: HeldNetwork, states: Floats, steps: int) -> Floats:
    """The log growth (half of the run, run, nudge) of the two nudges that grow the most."""
    growth = np.zeros((2, len(states), 2))
    nudges = np.random.default_rng(0).standard_normal((len(states), 2, network.size))
    for t in range(-steps // 8, steps):
        nudges = network.dynamics.tangent(states[:, None], network.held, nudges)
        states = network.step(states)
        for rank in range(2):
            nudge, first = nudges[:, rank], nudges[:, 0]
            if rank:
                nudge -= np.sum(nudge * first, axis=1, keepdims=True) * first
            size = lengths(nudge).clip(1e-100)
            nudge /= size[:, None]
            growth[2 * max(t, 0) // steps, :, rank] += np.log(size) * (t >= 0)
    if network.size == 1:
        growth[:, :, 1] = -np.inf
    return growth


def distance_to_path(points: Floats, path: Floats) -> Floats:
    """To the nearest of its states, or of the straight pieces between them."""
    pieces, found = np.diff(path, axis=0, append=path[-1:]), []
    for point in points:
        along = np.einsum("ti,ti->t", point - path, pieces) / lengths(pieces).clip(1e-100) ** 2
        found.append(lengths(path + along.clip(0, 1)[:, None] * pieces - point).min())
    return np.array(found)


def _closes(path: Floats) -> bool:
    early, late = np.array_split(path, 2)
    return bool(np.median(distance_to_path(late[-8:], early)) < 0.02 * _spread(late))


def _is_on(cycles: list[Cycle], path: Floats) -> bool:
    return any(
        distance_to_path(path[-4:], np.vstack([cycle.states, cycle.states[:1]])).max()
        < 0.05 * _spread(cycle.states)
        for cycle in cycles
    )


def _cycle(path: Floats, pace: int) -> Cycle | None:
    """None until the run has gone round several times."""
    gaps = lengths(path[-2::-1] - path[-1])[: len(path) // 4]
    returns: Array = np.flatnonzero(gaps < 1e-5 * _spread(path)) + 1
    if pace == 1 and len(returns) and returns[0] <= CURVE_POINTS // 2:
        period, error = float(returns[0]), 0.0
    else:
        period, *halves = (_period(part) for part in (path, *np.array_split(path, 2)))
        error = max(abs(half - period) for half in halves) + period**2 / (32 * len(path))
        if len(path) < 6 * period:
            return None
    turns = path[-max(int(2 * period), 2 * CURVE_POINTS) :]
    turns = turns[np.argsort(np.arange(len(turns)) % period, kind="stable")]
    picks = np.linspace(0, len(turns) - 1, CURVE_POINTS).round().astype(int)
    return Cycle(turns[picks], pace * period, pace * error)


def _period(path: Floats) -> float:
    """In samples, from the spectrum of its leading components."""
    centred = path - path.mean(axis=0)
    signals = centred @ np.linalg.svd(centred[-256:], full_matrices=False)[2][:4].T
    padded = 32 * len(path)
    spectrum = np.fft.rfft(signals * np.blackman(len(path))[:, None], padded, axis=0)
    power = np.append(np.sum(np.abs(spectrum) ** 2, axis=1), 0)
    peak = max(int(power.argmax()), 1)
    # A curve with several loops has its strongest line at an overtone. One that is gone round in
    # a few steps has none below its own but aliases.
    if padded / peak > 20:
        is_peak = (power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:])
        peaks = np.flatnonzero(is_peak & (power[1:-1] > 1e-3 * power[peak])) + 1
        peak = int(peaks[0]) if len(peaks) else peak
    return padded / peak
