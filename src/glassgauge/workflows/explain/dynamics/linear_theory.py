"""The exact theory of linear memory, for a network linearised at each of its stable points.

It is exact for the linearised network alone. So the real one is run beside it, on the same small
inputs and the same noise, and the gap between the two is each number's error.
"""

from dataclasses import dataclass

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.measure import stacked
from glassgauge.core.notices import Remark
from glassgauge.core.progress import still_working, waited_for
from glassgauge.core.rounding import ROUNDING
from glassgauge.core.seeds import generator
from glassgauge.core.typing import Floats, Progress
from glassgauge.dynamics.linearised import MARGINAL, jacobian
from glassgauge.dynamics.search.held import lengths
from glassgauge.memory.features import feature_vectors
from glassgauge.memory.linear.capacity import memory_capacity
from glassgauge.memory.linear.gramian import gramian
from glassgauge.memory.linear.window import EPSILON, memory_window
from glassgauge.models import Rnn
from glassgauge.models.delay import DEFAULT_LENGTH
from glassgauge.sources.dynamics import Dynamics

#: Sizes of input, as shares of the spread of the network's own. Errors are those at `_TESTED`.
SIZES = (0.001, 0.01, 0.03, 0.1, 0.3, 1.0)
_TESTED = SIZES.index(0.1)
_MOST_INPUTS, _MOST_LAGS, _LONGEST_WINDOW = 8, 200, 10_000
_RUNS, _FEWEST_SAMPLES = 32, 4_096
_WORK = 2e8  # A point is counted as the state's size cubed.
_LARGE, _WORST_CONDITION = 100, 1e11
_EACH = ("linearised",)


@dataclass(frozen=True, eq=False)
class _Near:
    """The real network around a fixed point, in distances from that point and its held input."""

    dynamics: Dynamics
    point: Floats
    held: Floats
    directions: Floats  # (direction, input), orthonormal

    def step(self, away: Floats, inputs: Floats) -> Floats:
        still_working()
        moved = self.dynamics.step(self.point + away, self.held + inputs @ self.directions)
        return np.asarray(moved - self.point)

    def linearised(self, spread: float) -> Rnn:
        reach = np.cbrt(self.dynamics.rounding) * spread
        pushes = reach * np.eye(len(self.directions))
        here = np.zeros((len(pushes), len(self.point)))
        drive = (self.step(here, pushes) - self.step(here, -pushes)).T / (2 * reach)
        slope = jacobian(self.dynamics, self.held, self.point)
        return Rnn(slope, np.nan_to_num(drive) if len(pushes) else np.zeros(len(slope)))


@np.errstate(all="ignore")
def linear_theory(
    dynamics: Dynamics,
    found: Result,
    inputs: Floats | None,
    extent: float,
    *,
    noise: float,
    seed: int,
    progress: Progress,
) -> Result:
    """For the stable points in `found`. `inputs` are some that it ran on, if it has an input."""
    if not found.value("fixed_point_count"):
        return Result("dynamics", {})
    is_stable = found.measures["fixed_point_radius"].array < 1 - MARGINAL
    stable = np.flatnonzero(is_stable & found.value("fixed_point_stable"))
    most = int(np.clip(_WORK / dynamics.state_size**3, 1, 32))
    nearest_first = np.argsort(
        found.measures["fixed_point_closest_visit"].array[stable], kind="stable"
    )
    chosen = np.sort(stable[nearest_first[:most]])
    if not len(chosen):
        return Result("dynamics", {})
    directions, spread = _input_directions(inputs, dynamics.input_size)
    parts = []
    for done, number in enumerate(chosen):
        progress("linear theory", done, len(chosen))
        held = np.zeros(0)
        if dynamics.input_size:
            held = found.arrays["held_inputs"].values[found.value("fixed_point_hold")[number]]
        near = _Near(dynamics, found.arrays["fixed_points"].values[number], held, directions)
        parts.append(_at_point(near, spread, extent, noise, generator(seed, "linear theory")))
    progress("linear theory", len(chosen), len(chosen))

    measures = {"linearised_point": Measure(chosen, "exact", dims=_EACH)} | {
        name: stacked([part.measures[name] for part in parts], (len(parts),), _EACH)
        for name in parts[0].measures
    }
    arrays = {
        name: LabelledArray(
            _padded([part.arrays[name].values for part in parts]), (*_EACH, *one.dims), one.kind
        )
        for name, one in parts[0].arrays.items()
    }
    warnings = [warning for part in parts for warning in part.warnings]
    if len(chosen) < len(stable):
        note = (
            f"The linear theory is given at {len(chosen)} of {len(stable)} stable points: those "
            "nearest to the states visited."
        )
        warnings.append(Remark(note))
    if 0 < len(directions) < dynamics.input_size:
        note = (
            f"The linear theory is for the {len(directions)} leading components of the "
            f"{dynamics.input_size} inputs."
        )
        warnings.append(Remark(note))
    settings = {"input_spread": spread, "tested_input_size": SIZES[_TESTED] * spread}
    if inputs is not None:
        arrays["input_sizes"] = LabelledArray(spread * np.array(SIZES), ("input_size",), "exact")
    return Result("dynamics", measures, {} if inputs is None else settings, arrays, warnings)


def _input_directions(inputs: Floats | None, size: int) -> tuple[Floats, float]:
    """The inputs themselves, or their leading components, and their usual spread along those."""
    if inputs is None:
        return np.zeros((0, size)), 1.0
    centred = inputs - inputs.mean(axis=0)
    directions = np.eye(min(size, _MOST_INPUTS))
    if size > _MOST_INPUTS:
        directions = np.linalg.svd(centred, full_matrices=False)[2][:_MOST_INPUTS]
    spread = float(np.sqrt(np.mean((centred @ directions.T) ** 2)))
    return directions, spread if spread > 1e-9 * np.abs(inputs).max() else 1.0


def _padded(arrays: list[Floats]) -> Floats:
    longest = max(map(len, arrays))
    after = [[(0, longest - len(each))] + [(0, 0)] * (each.ndim - 1) for each in arrays]
    return np.array(
        [np.pad(a, n, constant_values=np.nan) for a, n in zip(arrays, after, strict=True)]
    )


def _at_point(
    near: _Near, spread: float, extent: float, noise: float, rng: np.random.Generator
) -> Result:
    linear, size = near.linearised(spread), SIZES[_TESTED] * spread
    window = memory_window(linear).value("memory_window")
    error = None if window is None else _window_error(near, linear, window, 0.01 * extent)
    measures = {"linear_memory_window": Measure(window, "approximation", error)}
    if not len(near.directions):
        return Result("dynamics", measures)

    features = feature_vectors(linear, DEFAULT_LENGTH)
    misses = _feature_errors(near, features, size)
    norms = np.sqrt(np.sum(features**2, axis=(1, 2)))
    total, curve, rounding = _capacity(linear, noise)
    lags = min(
        int(np.searchsorted(np.cumsum(curve), 0.995 * (total or 0))) + 2, len(curve), _MOST_LAGS
    )
    real, own = _sampled_curves(near, linear, size, noise, lags, rng)
    distances = _distances(near, linear, spread, min(max(window or 0, 16), _MOST_LAGS), rng)
    # What lies past the lags that were compared may not be there at all in the real network.
    untested = max((total or 0) - sum(curve[:lags]), 0) * (lags == _MOST_LAGS)
    gap = abs(real.sum() - own.sum()) + rounding + untested
    measures |= {
        "linear_feature_norms": Measure(norms, "approximation", misses, ("lag",)),
        "linear_capacity_total": Measure(total, "approximation", gap),
        "linear_distance": Measure(distances[_TESTED], "estimate"),
    }
    by_lag = ("capacity_lag",)
    arrays = {
        "linear_feature_vectors": LabelledArray(
            features, ("lag", "whole_state", "linear_input"), "approximation"
        ),
        "linear_capacity_per_lag": LabelledArray(np.array(curve[:lags]), by_lag, "approximation"),
        "real_capacity_per_lag": LabelledArray(real, by_lag, "estimate"),
        "linear_distance_by_size": LabelledArray(distances, ("input_size",), "estimate"),
    }
    warnings: list[str] = []
    if total and untested > 0.1 * total:
        note = (
            f"The real network was compared on the first {lags} lags alone, so the error of "
            "linear_capacity_total includes all of the capacity after those."
        )
        warnings.append(Remark(note))
    return Result("dynamics", measures, {}, arrays, warnings)


def _capacity(linear: Rnn, noise: float) -> tuple[float | None, list[float], float]:
    """The total, the curve, and the total's rounding error.

    Noise makes the state's covariance safe to invert, which spares a large network the minutes
    that `memory_capacity` spends on the capacity without noise.
    """
    if linear.hidden_size >= _LARGE and noise:
        driven = gramian(linear.W_h, linear.W_x)
        covariance = driven + noise**2 * gramian(linear.W_h, np.eye(linear.hidden_size))
        if (condition := np.trace(covariance) / noise**2) < _WORST_CONDITION:
            inverse, features = np.linalg.inv(covariance), feature_vectors(linear, _MOST_LAGS)
            curve = np.sum(features * (inverse @ features), axis=(1, 2))
            total = float(np.sum(inverse * driven))
            return total, curve.tolist(), total * condition * ROUNDING
    found = memory_capacity(linear, noise=noise, max_lag=_MOST_LAGS - 1)
    whole = found.measures["capacity_total"]
    return whole.value, found.value("capacity_per_lag") or [np.nan], whole.error or 0


def _window_error(near: _Near, linear: Rnn, window: int, nudge: float) -> int | None:
    """How far the real window is from it, for the nudge that lasts longest. None if unknown."""
    if window > _LONGEST_WINDOW:
        return None
    power = waited_for(lambda W_h: np.linalg.matrix_power(W_h, window - 1), linear.W_h)
    worst = waited_for(np.linalg.svd, power)[2][0]
    away, real = nudge * np.array([worst, -worst]), 1
    for steps in range(1, 3 * window + 10):
        away = near.step(away, np.zeros((2, len(near.directions))))
        real = real if lengths(away).max() <= EPSILON * nudge else steps + 1
    return abs(real - window) if real <= steps else None


def _feature_errors(near: _Near, features: Floats, size: float) -> Floats:
    """At each lag, how far the real response to a lone input of either sign is from its feature."""
    count = len(near.directions)
    inputs = size * np.vstack([np.eye(count), -np.eye(count)])
    away, errors = np.zeros((len(inputs), len(near.point))), []
    for lag, feature in enumerate(features):
        away = near.step(away, inputs * (lag == 0))
        errors.append(lengths((away - inputs @ feature.T).reshape(2, -1)).max() / size)
    return np.array(errors)


def _distances(
    near: _Near, linear: Rnn, spread: float, steps: int, rng: np.random.Generator
) -> Floats:
    """For each size of random input, the gap between the two states over the real one's size."""
    sizes = spread * np.array(SIZES)[:, None, None]
    real = own = np.zeros((len(SIZES), _RUNS // 2, len(near.point)))
    sums = np.zeros((2, len(SIZES)))
    for _ in range(2 * steps):
        inputs = sizes * rng.standard_normal((_RUNS // 2, len(near.directions)))
        real, own = near.step(real, inputs), linear.step(own, inputs)
        sums += np.sum(np.array([real - own, real]) ** 2, axis=(2, 3))
    return np.asarray(np.sqrt(sums[0] / np.where(sums[0] > 0, sums[1], 1)))


def _sampled_curves(
    near: _Near, linear: Rnn, size: float, noise: float, lags: int, rng: np.random.Generator
) -> list[Floats]:
    """The memory curves of the real network and the linear one, from the same draws."""
    units = len(near.point)
    kept = max(_FEWEST_SAMPLES, 16 * units) // _RUNS
    inputs = rng.standard_normal((2 * lags + kept, _RUNS, len(near.directions)))
    states = np.zeros((2, kept, _RUNS, units))
    real = own = np.zeros((_RUNS, units))
    for t, now in enumerate(inputs):
        shake = noise * rng.standard_normal(real.shape)
        real, own = near.step(size * real, size * now) / size + shake, linear.step(own, now) + shake
        states[:, max(t - 2 * lags, 0)] = real, own
    past = np.stack([inputs[2 * lags - lag :][:kept] for lag in range(lags)], axis=2)
    targets = past.reshape(kept * _RUNS, -1)
    targets = (targets - targets.mean(axis=0)) / targets.std(axis=0)
    shares = (_explained(each.reshape(len(targets), units), targets) for each in states)
    return [each.reshape(lags, -1).sum(axis=1) for each in shares]


def _explained(states: Floats, targets: Floats) -> Floats:
    """Each standardised target's R², less what so many units would explain by chance."""
    if not np.abs(states).max() < 1e100:
        return np.full(targets.shape[1], np.nan)
    states = states - states.mean(axis=0)
    variances, axes = waited_for(lambda each: np.linalg.eigh(each.T @ each), states)
    kept = variances > 1e-14 * variances[-1]
    whitened = axes[:, kept].T @ (states.T @ targets) / np.sqrt(variances[kept, None])
    chance = kept.sum() / len(states)
    return np.asarray((np.sum(whitened**2, axis=0) / len(states) - chance) / (1 - chance))
