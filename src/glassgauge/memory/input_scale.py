"""Whether data is on a scale that a network can't have been made for.

The network is its own judge: it is run on the data as it is, and on the same data standardised.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.notices import Alarm
from glassgauge.core.typing import Floats
from glassgauge.data.series import Series
from glassgauge.models import Rnn
from glassgauge.sources.base import Source

#: Only inputs that are larger than the first, or vary less than the second, are suspect.
_LARGE, _SMALL = 3.0, 0.1
#: So many stretches are tried, from all over the data, with about so many positions in all.
_STRETCHES, _POSITIONS = 16, 2_048
_NUDGE = 0.01
#: A value is stuck if it answers a nudge this much more weakly than on standardised data.
_STUCK, _MOSTLY = 0.01, 0.6
#: States hardly move if they vary by less than this, and this much less than they could.
_STILL, _COULD = 0.01, 20
_REMEDY = (
    "If it was trained on scaled data, set --scale standard or minmax, or scale the data as in "
    "training."
)
_OUTLIERS = "They already run from 0 to 1, so a few extreme values may have set that scale."


def scale_alarms(source: Source, data: Series) -> list[str]:
    is_linear = isinstance(source.network, Rnn) and source.network.activation == "linear"
    spreads, sizes = data.values.std(axis=0), np.sqrt(np.mean(data.values**2, axis=0))
    if is_linear or not (source.reruns and source.deterministic and spreads.any()):
        return []
    raw, standard = _sample(data), _sample(data.scaled("standard"))
    with suppress(InputError), np.errstate(all="ignore"):  # It may take no negative inputs.
        if sizes.max() > _LARGE and (stuck := _stuck_share(source, raw, standard)):
            return [
                Alarm(
                    f"The inputs, of sizes around {sizes.max():.3g}, saturate the network: "
                    f"{stuck:.0%} of its states hardly respond to them. {_REMEDY}"
                )
            ]
        if spreads.max() < _SMALL:
            moved, could = (_driven_spread(source, given) for given in (raw, standard))
            if moved < min(_STILL, could / _COULD):
                is_scaled = (data.values.min(), data.values.max()) == (0, 1)
                remedy = _OUTLIERS if is_scaled else _REMEDY
                return [
                    Alarm(
                        f"The inputs vary by only {spreads.max():.2g}, and hardly move the "
                        f"network: no unit varies by more than {moved:.2g}. {remedy}"
                    )
                ]
    return []


def _sample(data: Series) -> Series:
    """Trials go in whole, since some networks take no other length."""
    starts, lengths = data.starts, data.lengths
    if len(starts) == 1 and len(data) > _POSITIONS:
        starts = np.arange(0, len(data), _POSITIONS // _STRETCHES)[:-1]
        lengths = np.full(len(starts), _POSITIONS // _STRETCHES)
    count = min(len(starts), max(_STRETCHES, int(_POSITIONS / lengths.mean())))
    # At random, since catch trials often come at regular intervals.
    picks = np.random.default_rng(0).choice(len(starts), count, replace=False)
    values = np.concatenate([data.values[starts[n] : starts[n] + lengths[n]] for n in picks])
    return Series(values, np.cumsum(lengths[picks]) - lengths[picks])


def _states(source: Source, data: Series, values: Floats) -> Floats:
    return source.record(replace(data, values=values), [source.site])[source.site].states


def _stuck_share(source: Source, raw: Series, standard: Series) -> float:
    """Of the states that respond on standardised data. It is 0 unless most of those are stuck."""
    nudge = _NUDGE * np.random.default_rng(0).standard_normal(raw.values.shape)
    # One and the same nudge, since a saturated unit has lost its slope whatever the data's spread.
    weak, usual = (
        np.abs(_states(source, data, data.values + nudge) - _states(source, data, data.values))
        for data in (raw, standard)
    )
    least = _STUCK * np.median(usual, axis=0)
    responds = usual > least
    share = float((weak < least)[responds].mean()) if responds.any() else 0.0
    return share if share > _MOSTLY else 0.0


def _driven_spread(source: Source, data: Series) -> float:
    """The most that any unit moves with the inputs, apart from what it would do on their mean."""
    still = np.broadcast_to(data.values.mean(axis=0), data.values.shape)
    moves = _states(source, data, data.values) - _states(source, data, still)
    return float(np.sqrt(np.mean(moves**2, axis=0)).max())
