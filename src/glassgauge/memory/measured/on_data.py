"""Memory on a user's own sequences, beside what the present input alone says about the past."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from glassgauge.core import InputError, Result
from glassgauge.core.checks import real_number, whole_number
from glassgauge.core.docstrings import sharing
from glassgauge.core.limits import MAX_LAG, MAX_LENGTH
from glassgauge.core.notices import Remark
from glassgauge.core.parameters import MEMORY, RUNNING
from glassgauge.core.result import combined
from glassgauge.core.seeds import generator
from glassgauge.core.typing import Array
from glassgauge.data.sequences import Sequences
from glassgauge.data.series import Series
from glassgauge.data.tokens import Tokens
from glassgauge.memory.measured import curve
from glassgauge.memory.measured.baseline import describe_baseline, describe_clock
from glassgauge.memory.measured.clock import shared_steps
from glassgauge.memory.measured.held_out import POSITIONS_PER_DIRECTION, lag_scores, whitened
from glassgauge.memory.measured.lagged import LaggedStates
from glassgauge.memory.measured.regression import USUAL_COLUMNS, joint_fit
from glassgauge.memory.measured.runaway import exploded, growth_rate
from glassgauge.memory.measured.selection import reach_of
from glassgauge.memory.measured.settling import settling_steps
from glassgauge.memory.measured.signals import require_varying, signals_of
from glassgauge.memory.requirements import require_room
from glassgauge.models import RecurrentStack, Rnn
from glassgauge.models.delay import DEFAULT_LENGTH
from glassgauge.sources.base import Noise, Source
from glassgauge.sources.cells import source_of
from glassgauge.sources.recording import Recording

_FOLDS = 10
_FEWEST_POSITIONS = 100
_WELL_FED = 50  # Positions for each unit, at which a held-out R² is low by at most about 0.02.
_UNDERFED = 40  # A little under that is not worth a caution.
_CORRELATION_TIMES = 50  # With fewer, the data can't show how long its own correlations last.
_GROWTH_IN_A_TRIAL = 10  # Any less may be an integrator that is a little out of tune.


@sharing(MEMORY, RUNNING)
def memory_on_data(
    model: Rnn | RecurrentStack,
    data: Series | Tokens | ArrayLike,
    *,
    washout: int | None = None,
    noise: float = 0.0,
    max_lag: int | None = None,
    length: int = DEFAULT_LENGTH,
    seed: int = 0,
) -> Result:
    """Estimate any network's memory curve and feature vectors on your own sequences, held out.

    Several sequences are taken as aligned trials, and what the step's number alone predicts is not
    counted.

    Args:
        model: An `Rnn` or a `RecurrentStack`, such as `load_model` gives.
        data: Numbers, of shape (time,), (time, features) or (trials, time, features).
        washout: The number of steps to drop at the start of each sequence. By default it is 0 for
            several, and for one the longest lag or the time that the state takes to settle.

    Returns:
        A result with `capacity_per_lag`, `capacity_total` and `feature_norms`. `baseline_per_lag`
        is what the present input alone says about each past one, and `capacity_beyond_baseline` is
        what the state adds to that.

    Example:
        >>> import numpy as np
        >>> from glassgauge import memory, models
        >>> line = models.Rnn(W_h=np.eye(3, k=-1), W_x=[1, 0, 0])
        >>> series = np.random.default_rng(0).standard_normal(2000)
        >>> round(memory.memory_on_data(line, series).value("capacity_total"), 3)
        3.0
    """
    source = source_of(model)
    sequences = data if isinstance(data, Tokens) else Series.of(data)
    recording = record_on_data(source, sequences, washout=washout, noise=noise, seed=seed)[
        source.site
    ]
    return memory_of_recording(source, recording, washout=washout, max_lag=max_lag, length=length)


def record_on_data(
    source: Source,
    data: Sequences,
    *,
    washout: int | None,
    noise: float,
    seed: int,
    report: Callable[[int, int], None] | None = None,
    sites: Sequence[str] = (),
) -> dict[str, Recording]:
    """The `sites`, or the studied one, if the data is of use. `noise` is relative to the inputs."""
    noise = real_number("noise", noise, least=0)
    source.intake.require(data)
    _supported_lags(data.depth, _checked_washout(washout, data) or 0, source.units)
    require_varying(data)
    curve.forecast_read_outs(source.units, len(data), _FOLDS)
    added = None
    if noise:
        signals = signals_of(Recording(np.zeros((len(data), 0)), data, source.received(data)))
        spread = np.sqrt(np.mean(signals.values**2))
        added = Noise(noise * spread, generator(seed, "noise on data"))
    return source.record(data, sites or [source.site], noise=added, report=report)


def memory_of_recording(
    source: Source, recording: Recording, *, washout: int | None, max_lag: int | None, length: int
) -> Result:
    """`memory_on_data`, for states that are already there."""
    length = whole_number("length", length, 1, MAX_LENGTH)
    asked = 1 if max_lag is None else whole_number("max_lag", max_lag, 0, MAX_LAG) + 1
    data, states = recording.data, recording.states
    washout = _checked_washout(washout, data)
    supported = _supported_lags(data.depth, washout or 0, source.units)
    if shared := shared_steps(data, washout or 0):
        supported = min(supported, shared)
    signals = signals_of(recording)
    width = signals.values.shape[1]
    wanted = curve.lag_range(source.units, width, max(length, asked))
    lags, most = (min(count, supported) for count in wanted)
    require_room(max(_FOLDS * source.units, 2**11) * most * width, "Measuring memory", "--max-lag")
    rate = growth_rate(source, recording)
    if rate and (len(data.starts) == 1 or rate * data.lengths.max() > np.log(_GROWTH_IN_A_TRIAL)):
        return exploded()
    # A slow network's climb from 0 would swamp what the inputs do to its state.
    settles = washout is None and len(data.starts) == 1
    settling = settling_steps(source, recording) if settles else 0
    while True:
        dropped = max(lags - 1, settling or 0) if settles else washout or 0
        lagged = LaggedStates.of(
            recording, signals.values, lags=lags, washout=dropped, folds=_FOLDS, shared=shared
        )
        scores = lag_scores(lagged, whitened(lagged, states.__getitem__))
        reach = reach_of(scores)
        if reach <= curve.FADED * lags or lags == most:
            break
        lags = min(2 * lags, most)

    shown = min(max(reach, length) if max_lag is None else asked, lags)
    fitted = min(max(reach, length), lags, _most_fitted_lags(lagged, length))
    warnings = _cautions(lagged, reach, supported, asked)
    if rate:
        warnings.append(
            f"The state grows by {np.expm1(rate):.2%} a step. These trials are too short for that "
            "to swamp it, but on longer ones it would."
        )
    if len(data.starts) > 1 and not shared:
        remedy = "If these are aligned trials, cut the longest to the others' length."
        warnings.append(
            "One sequence holds most of the steps, so what the step's number alone predicts could "
            f"not be taken out. {remedy if data.washout is None else 'Give more data.'}"
        )
    if data.is_tokens:
        note = (
            "The errors of memory are for this stretch of tokens. Another part of a text may "
            "differ by much more, above all if it is of another kind."
        )
        warnings.append(Remark(note))
    if settling is None:
        warnings.append(
            "The state had not forgotten its start within the steps tried: the network is slow for "
            "this much data, chaotic, or has several resting states. If it is slow, the curve may "
            "be far too low. Raise --washout to check."
        )
    if fitted < min(length, lags):
        warnings.append(Remark(f"There is room for feature vectors up to lag {fitted - 1} only."))
    settings = {
        "memory_washout": dropped,
        "memory_positions": lagged.positions,
        "memory_sequences": len(data.starts),
    }
    return combined(
        "memory",
        curve.describe_fit(source, lagged, signals, joint_fit(lagged, fitted), length=length),
        curve.describe_curve(scores, shown),
        describe_baseline(lagged, data, signals, scores, shown),
        describe_clock(lagged, data, signals),
        Result("memory", {}, inputs=settings, warnings=warnings),
    )


def _checked_washout(washout: int | None, data: Sequences) -> int | None:
    """The user's, or else the data's own."""
    return data.washout if washout is None else whole_number("washout", washout, 0, MAX_LAG)


def _supported_lags(depth: Array, washout: int, hidden: int) -> int:
    """As many as leave each fold most of its steps, and each lag enough to fit a read-out."""
    kept = np.sort(depth[depth >= washout])
    if len(kept) < _FEWEST_POSITIONS:
        after, remedy = (" after the washout", ", or lower --washout") if washout else ("", "")
        raise InputError(
            f"It has {len(kept)} steps{after}, and measuring memory needs at least "
            f"{_FEWEST_POSITIONS}. Give more data{remedy}."
        )
    needed = max(3 * min(hidden, len(kept) // POSITIONS_PER_DIRECTION), _FEWEST_POSITIONS // 2)
    return int(min(kept[-needed] + 1, len(kept) // (3 * _FOLDS)))


def _most_fitted_lags(lagged: LaggedStates, length: int) -> int:
    columns = USUAL_COLUMNS * (2 if length * lagged.width > USUAL_COLUMNS else 1)
    return max(min(columns, lagged.free_positions // POSITIONS_PER_DIRECTION) // lagged.width, 1)


def _cautions(lagged: LaggedStates, reach: int, supported: int, asked: int) -> list[str]:
    warnings, last = [], lagged.lags - 1
    if asked > supported:
        warnings.append(f"The data is too short for --max-lag {asked - 1}: it stops at {last}.")
    if reach > curve.FADED * lagged.lags:
        remedy = "Longer sequences would" if last + 1 == supported else "Raise --max-lag to"
        warnings.append(
            f"{curve.NOT_FADED} {last}, the last one measured, and capacity_total stops "
            f"there. {remedy} show more."
        )
    slowest = float(lagged.correlation_times.max())
    if lagged.positions < _CORRELATION_TIMES * slowest:
        warnings.append(
            f"The data is too short to tell how far these estimates can be trusted: it stays "
            f"correlated for about {slowest:,.0f} steps, so it holds only about "
            f"{lagged.positions / slowest:.0f} independent stretches. The errors allow for that, "
            f"but are rough themselves. At least {_CORRELATION_TIMES} stretches would do."
        )
    positions, hidden = lagged.free_positions, lagged.states.shape[1]
    if positions < _UNDERFED * hidden:
        directions = positions // POSITIONS_PER_DIRECTION
        cut = f", which use only {directions} leading directions," * (directions < hidden)
        warnings.append(
            f"{positions:,} scored steps are few for {hidden} units, so the read-outs{cut} fall "
            f"short and the curve is too low. About {_WELL_FED * hidden:,} would do."
        )
    return warnings
