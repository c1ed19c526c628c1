"""Exact memory capacity: the share of each past input's variance that the state still holds."""

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.checks import real_number, whole_number
from glassgauge.core.limits import MAX_LAG
from glassgauge.core.measure import Kind
from glassgauge.core.typing import Array, Floats
from glassgauge.memory.linear.controllable import controllable_part
from glassgauge.memory.linear.eigenvalues import Spectrum, jittered
from glassgauge.memory.linear.gramian import gramian
from glassgauge.memory.linear.input_normal import input_normal_form
from glassgauge.memory.requirements import require_linear, require_room
from glassgauge.models import Rnn

# By default the curve runs until this little capacity is left, or it grows too long or slow.
_NEGLIGIBLE = 1e-10
_LONGEST_DEFAULT_LAG = 50_000
_DEFAULT_WORK = 1e10  # Multiply-adds.
_ACCURACY = 1e-9


def memory_capacity(model: Rnn, *, noise: float = 0.0, max_lag: int | None = None) -> Result:
    """The R² of the best linear read-out of x_{t−s}, at each lag s, for independent inputs.

    `noise` σ adds N(0, σ²I) to the state at each step, for inputs of unit variance. Without it,
    the total over all lags is the number of dimensions that the inputs can reach.

    >>> memory_capacity(Rnn(W_h=0.5 * np.eye(4), W_x=np.ones(4))).value("capacity_total")
    1.0
    """
    require_linear(model, "The capacity")
    noise = real_number("noise", noise, least=0)
    lags = None if max_lag is None else whole_number("max_lag", max_lag, 0, MAX_LAG) + 1
    require_room((lags or 1) * model.input_size, "The capacity curves", "--max-lag")
    part = controllable_part(model.W_h, model.W_x)
    rank, warnings = len(part.W_h), [] if noise and part.accurate else list(part.caveats)
    noiseless: Kind = "exact" if part.accurate else "approximation"
    kind: Kind = "exact" if noise else noiseless
    measures = {"controllable_rank": Measure(rank, noiseless)}
    # Noise is just more inputs, whose capacity nobody asks for.
    pair = (part.W_h, part.W_x)
    if noise and rank:
        pair = (model.W_h, np.hstack([model.W_x, noise * np.eye(model.hidden_size)]))
    found = _curves(*pair, model.input_size, lags)
    if found is None:
        measures["capacity_total"] = Measure(None, "exact")
        measures["capacity_per_lag"] = Measure(None, "exact", dims=("lag",))
        warnings.append(
            "capacity_total and capacity_per_lag are null, because the network is unstable: "
            "its state has no steady variance."
        )
        return Result("memory", measures, warnings=warnings)

    curves, totals = found
    curve, total = curves.sum(axis=1), float(totals.sum()) if noise else float(rank)
    # With the units in reverse order too, so that LAPACK rounds along another path.
    shaken = jittered(pair[0])[::-1, ::-1], jittered(pair[1])[::-1]
    repeat = _curves(*shaken, model.input_size, len(curves))
    error = 1.0 if repeat is None else float(np.abs(repeat[0] - curves).sum(1).max()) + 1e-14
    total_error = abs(repeat[1].sum() - total) + 1e-14 * rank if noise and repeat else None
    if error > _ACCURACY:
        warnings.append(
            f"The capacity of this network is sensitive to rounding: capacity_per_lag is good to "
            f"about {error:.1g}."
        )
    if total - curve.sum() > 1e-3 * total:
        warnings.append(
            f"capacity_per_lag stops at lag {len(curve) - 1}, with {curve.sum():.4g} of the total "
            f"{total:.4g}. Raise --max-lag to see the rest."
        )
    measures["capacity_total"] = Measure(total, kind, total_error)
    measures["capacity_per_lag"] = Measure(
        curve, kind, error if kind == "exact" else None, ("lag",)
    )
    arrays = {}
    if model.input_size > 1:
        measures["capacity_per_input"] = Measure(totals, kind, dims=("input",))
        arrays["capacity_curves"] = LabelledArray(curves, ("capacity_lag", "input"), kind)
    if noise and (quiet := _curves(part.W_h, part.W_x, model.input_size, len(curve))):
        measures["capacity_per_lag_noiseless"] = Measure(quiet[0].sum(1), noiseless, dims=("lag",))
    return Result("memory", measures, arrays=arrays, warnings=warnings)


def _curves(
    W_h: Floats, W_x: Floats, inputs: int, lags: int | None
) -> tuple[Floats, Floats] | None:
    """The first inputs' capacity (lag, input) and totals over all lags. None if not stable."""
    if not W_h.size:
        return np.zeros((lags or 1, inputs)), np.zeros(inputs)
    form = input_normal_form(W_h, W_x, inputs) if Spectrum.of(W_h).stable else None
    if form is None:
        return None
    # With unit state covariance, the capacity at a lag is the squared length of its feature.
    A, features = form
    totals = np.sum(features.conj() * (gramian(A.conj().T, np.eye(len(A))) @ features), axis=0).real
    curves: list[Array] = []
    remaining = totals.sum()
    longest = int(np.clip(_DEFAULT_WORK / (A.size * inputs), 4 * len(A), _LONGEST_DEFAULT_LAG))
    for _ in range(lags or longest + 1):
        curves.append(np.sum(features.real**2 + features.imag**2, axis=0))
        remaining -= curves[-1].sum()
        if curves[-1].sum() < 1e-280 or (lags is None and remaining < _NEGLIGIBLE):
            break
        features = A @ features
    padding = ((0, (lags or len(curves)) - len(curves)), (0, 0))
    return np.pad(np.minimum(curves, 1.0), padding), totals
