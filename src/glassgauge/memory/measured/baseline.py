"""What a reader with no memory would know of the past: from the present input, or the clock."""

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.errors import listing
from glassgauge.core.typing import Floats
from glassgauge.data.folds import shares_by_fold, widened
from glassgauge.data.sequences import Sequences
from glassgauge.data.series import Series
from glassgauge.memory.measured import curve
from glassgauge.memory.measured.clock import Clock, Columns
from glassgauge.memory.measured.held_out import lag_scores, whitened
from glassgauge.memory.measured.lagged import LaggedStates
from glassgauge.memory.measured.selection import counted_lags, estimate_from_draws, redrawn
from glassgauge.memory.measured.signals import Present, Signals


def describe_baseline(
    lagged: LaggedStates, data: Sequences, signals: Signals, scores: Floats, shown: int
) -> Result:
    """Beside the state's scores (fold, lag, signal). Lag 0 is left out of the totals."""
    # On little data the richer reader overfits, and a state with no memory would beat it.
    rich, plain = (
        lag_scores(lagged, whitened(lagged, reader))
        for reader in (Present(data, signals), signals.values.__getitem__)
    )
    baseline = np.where(rich.mean(axis=0) > plain.mean(axis=0), rich, plain)
    means, errors = redrawn(scores)
    past = (means * counted_lags(means, errors))[:, 1:]
    # What the present gives away, as far as the state holds it too.
    given = np.clip(redrawn(baseline)[0][:, 1:], 0, past)
    held, predictable = past.sum(axis=(1, 2)), given.sum(axis=(1, 2))
    measures = {
        "baseline_per_lag": curve.first_lags(curve.total_curve(baseline), shown),
        "capacity_beyond_baseline": estimate_from_draws(held - predictable),
    }
    if held[0] > 0:
        measures["baseline_share"] = estimate_from_draws(predictable / np.where(held, held, 1))
    arrays = {}
    if baseline.shape[2] > 1:
        curves = np.maximum(baseline[:, :shown].mean(axis=0), 0)
        arrays["baseline_curves"] = LabelledArray(curves, ("capacity_lag", "input"), "estimate")
    return Result("memory", measures, arrays=arrays)


def describe_clock(lagged: LaggedStates, data: Sequences, signals: Signals) -> Result:
    """For aligned trials: how much the step's number predicts, and the inputs that it fixes."""
    if not lagged.aligned:
        return Result("memory", {})
    timeless = Clock(np.zeros_like(lagged.depth), lagged.folds)

    def squares(source: Columns) -> Floats:
        """(with and without the clock, fold, column)."""
        centred = timeless.removed(source)
        return np.array([clock.squares(centred) for clock in (timeless, lagged.clock)])

    def share(whole: Floats, left: Floats) -> Measure:
        by_fold = shares_by_fold((whole - left).sum(axis=1), whole.sum(axis=1))
        return curve.share_estimate(widened(by_fold, lagged.widening.max()))

    inputs = squares(lagged.signals.__getitem__)
    sizes = inputs[0].sum(axis=0)
    measures = {
        "clock_share": share(*squares(lagged.states.__getitem__)),
        "clock_share_of_inputs": share(*inputs / np.where(sizes, sizes, 1)),
    }
    fixed = np.flatnonzero(~inputs[1].any(axis=0))
    if len(fixed) == lagged.width:
        subject = "The input is"
    elif len(fixed) and signals.share is None:
        names = data.names if isinstance(data, Series) else ()
        named = listing(repr(names[index]) if names else str(index) for index in fixed)
        subject = f"Input {named} is" if len(fixed) == 1 else f"Inputs {named} are"
    else:
        return Result("memory", measures)
    note = (
        f"{subject} the same in every trial. That leaves nothing to recall but the step's number, "
        "so a capacity of 0 there says nothing about the network."
    )
    return Result("memory", measures, warnings=[note])
