"""From each unit's influence to the curves that a result gives."""

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.typing import Array, Floats
from glassgauge.influence.sums import Estimate

DIMS = ("unit", "influence_lag")
_FEWEST_LAGS_FOR_GROWTH = 8
_GROWTH, _LEAST_GROWN = 1.2, 1e-3
#: With this much at every late lag, one change has parted the two runs for good.
_SATURATED = 0.5
#: Independent inputs give at most 2.
_OUT_OF_RANGE = 10


def of_units(influence: Estimate) -> Result:
    """`influence` is (lag, unit), and NaN for a unit that is constant."""
    live = _live(influence)
    mean = influence.map(lambda values: values[..., live].mean(axis=-1))
    measures = {
        "influence_per_lag": mean.measure("lag"),
        "influence_grows": Measure(_grows(mean), "estimate"),
    }
    names = ("unit_influence", "unit_influence_error")
    arrays = {
        name: LabelledArray(np.ascontiguousarray(values.T), DIMS, "estimate")
        for name, values in zip(names, influence.as_share(), strict=True)
    }
    peaks = np.fmax.reduce(influence.value[:, live], axis=0)
    wild = peaks > _OUT_OF_RANGE
    caution = (
        f"A changed input moves {wild.sum():,} of {live.sum():,} live units far more than this "
        f"data ever does (influence above {_OUT_OF_RANGE}), and they make most of the mean. "
        "unit_influence has each unit's own."
    )
    return Result("", measures, {}, arrays, [caution] * bool(2 * peaks[wild].sum() > peaks.sum()))


def of_outputs(influence: Estimate, outputs: int) -> Measure:
    """The mean over live outputs, where those at hand may be a sample of all the `outputs`."""
    each = influence.map(lambda values: values[..., _live(influence)])
    unsampled = 1 - influence.value.shape[1] / outputs
    sampling = np.sqrt(unsampled * each.value.var(axis=1) / each.value.shape[1])
    return each.map(lambda values: values.mean(axis=-1)).measure("lag", sampling)


def _live(influence: Estimate) -> Array:
    return np.asarray(np.isfinite(influence.value).any(axis=0))


def _grows(curve: Estimate) -> bool:
    """Whether the whole last quarter of the lags is clearly above an earlier one, and not fading.

    A delay also rises with the lag, but only to fall again.
    """
    lags = np.flatnonzero(np.isfinite(curve.value))
    if len(lags) < _FEWEST_LAGS_FOR_GROWTH:
        return False
    *earlier, last = np.array_split(lags, 4)
    if curve.value[last].min() > _SATURATED:  # Strong chaos has done its growing in a few steps.
        earlier.insert(0, lags[:1])
    lowest = min(earlier, key=lambda quarter: curve.value[quarter].mean())

    def rise(values: Floats) -> Floats:
        return np.asarray(values[..., last].mean(-1) - _GROWTH * values[..., lowest].mean(-1))

    gain, late = curve.map(rise), curve.value[last]
    lasts = late.min() > max(curve.value[lowest].mean(), _LEAST_GROWN)
    fades = _GROWTH * late.mean() < curve.value[earlier[-1]].mean()
    return bool(gain.value > 3 * gain.error and lasts and not fades)
