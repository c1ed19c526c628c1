"""Memory and features found by running a network, for those that have no formula."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.checks import real_number, whole_number
from glassgauge.core.errors import InputError
from glassgauge.core.limits import MAX_LAG, MAX_LENGTH
from glassgauge.core.result import combined
from glassgauge.core.seeds import generator
from glassgauge.core.typing import Floats
from glassgauge.memory.features import describe_features, projected
from glassgauge.memory.requirements import require_room
from glassgauge.models import Rnn, SparseInput
from glassgauge.models.delay import DEFAULT_LENGTH

# Folds are whole sequences, so that no state is scored by a fit that saw its inputs.
_FOLDS, _SEQUENCES_PER_FOLD = 16, 4
_POSITIONS = 2**17
_MOST_STATE_ENTRIES = 2**25
_MOST_DEFAULT_COLUMNS = 2_048  # Lags times inputs.
# It costs 1e-6 of R², and stops a unit that fires in only one fold from wrecking that fold's score.
_RIDGE = 1e-3


@dataclass(frozen=True)
class _Recording:
    """Centred states (fold, sequence, time, hidden), and inputs that start `lags − 1` earlier."""

    states: Floats
    inputs: Floats
    lags: int

    def history(self, fold: int, sequence: int, lags: int) -> Floats:
        """(time, lag × input): for each state, the inputs that came before it."""
        windows = sliding_window_view(self.inputs[fold, sequence, self.lags - lags :], lags, axis=0)
        return np.ascontiguousarray(windows[:, :, ::-1].swapaxes(1, 2)).reshape(len(windows), -1)


def measured_memory(
    model: Rnn,
    inputs: SparseInput | None = None,
    *,
    noise: float = 0.0,
    max_lag: int | None = None,
    length: int = DEFAULT_LENGTH,
    delay: int | None = None,
    seed: int = 0,
) -> Result:
    """Estimate the memory curve and `length` feature vectors, on held-out sequences.

    The curve is the R² of lagged inputs regressed on the state, and the features come from the
    state regressed on lagged inputs. `noise` is relative to the inputs' standard deviation.
    """
    given = inputs or SparseInput()
    # Correlated inputs would make the past look remembered where it is only predictable.
    inputs = SparseInput(given.sparsity, given.distribution)
    if not inputs.variance:
        raise InputError("A constant input leaves nothing to remember. Set --sparsity above 0.")
    noise = real_number("noise", noise, least=0)
    length = whole_number("length", length, 1, MAX_LENGTH)
    asked = 1 if max_lag is None else whole_number("max_lag", max_lag, 0, MAX_LAG) + 1
    most = max(_MOST_DEFAULT_COLUMNS // model.input_size, length, asked)
    lags = max(length, asked, min(2 * model.hidden_size // model.input_size + 16, most))
    while True:
        recording = _record(model, inputs, noise, lags, generator(seed, "measured memory"))
        if recording is None:
            return _exploded()
        scores = _held_out_scores(recording)  # (fold, lag, input)
        reach = _reach(scores.sum(axis=2))
        if reach <= 0.8 * lags or lags == most:
            break
        lags = min(2 * lags, most)

    shown = max(reach, min(length, lags)) if max_lag is None else asked
    curve, curve_error = _mean_and_error(scores[:, :shown].sum(axis=2))
    total, total_error = _mean_and_error(scores[:, :reach].sum(axis=(1, 2)))
    features, explained = _linear_features(recording, max(reach, length))
    features = features[:, :length]
    explained_mean, explained_error = _mean_and_error(explained)
    measures = {
        "capacity_total": Measure(total, "estimate", total_error),
        # A held-out score falls a little below 0 where there is nothing to find.
        "capacity_per_lag": Measure(np.maximum(curve, 0), "estimate", curve_error, ("lag",)),
        "state_explained_linearly": Measure(explained_mean, "estimate", explained_error),
    }
    arrays, warnings = {}, []
    if model.input_size > 1:
        totals, errors = _mean_and_error(scores[:, :reach].sum(axis=1))
        measures["capacity_per_input"] = Measure(totals, "estimate", errors, ("input",))
        curves = np.maximum(scores[:, :shown].mean(axis=0), 0)
        arrays["capacity_curves"] = LabelledArray(curves, ("capacity_lag", "input"), "estimate")
    if reach > 0.8 * lags:
        warnings.append(
            f"Memory had not faded by lag {lags - 1}, the last one measured, so capacity_total is "
            "too low. Raise --max-lag."
        )
    active = recording.states[..., 0].size * inputs.density
    if active < 1_000:
        warnings.append(
            f"Memory was measured on only about {active:.2g} non-zero inputs, too few to trust. "
            "Lower --sparsity."
        )
    response_error = _mean_and_error(np.array([projected(model, fold) for fold in features]))[1]
    geometry = describe_features(
        model, features.mean(axis=0), "estimate", delay=delay, response_error=response_error
    )
    return combined(
        "memory", geometry, Result("memory", measures, arrays=arrays, warnings=warnings)
    )


@np.errstate(all="ignore")
def _record(
    model: Rnn, inputs: SparseInput, noise: float, lags: int, rng: np.random.Generator
) -> _Recording | None:
    """Drive the network past its transient and keep its states. None if they blow up."""
    sequences, hidden = _FOLDS * _SEQUENCES_PER_FOLD, model.hidden_size
    wanted = min(_POSITIONS * max(1, 0.1 / inputs.density), _MOST_STATE_ENTRIES / hidden, 2**21)
    kept, washout = int(max(wanted, 20 * hidden)) // sequences, max(2 * lags, 200)
    biggest = max(kept, _FOLDS * hidden, 3 * sequences) * lags * model.input_size
    require_room(biggest, "Measuring memory", "--max-lag or --length")
    x = inputs.sample(rng, (sequences, washout + kept, model.input_size))
    states, state = np.empty((sequences, kept, hidden)), np.zeros((sequences, hidden))
    for t in range(washout + kept):
        state = model.step(state, x[:, t])
        if noise:
            state += noise * np.sqrt(inputs.variance) * rng.standard_normal(state.shape)
        if t >= washout:
            states[:, t - washout] = state
    early, late = (np.abs(half).max() for half in np.array_split(states, 2, axis=1))
    if not late < 1e100 or late > 1e3 * early > 0:
        return None
    states -= states[0, 0].copy()  # First, so that a constant unit comes out as exactly 0.
    states -= states.mean(axis=(0, 1))
    x = x[:, washout - lags + 1 :]
    x = x - x.mean(axis=(0, 1))
    folds = (_FOLDS, _SEQUENCES_PER_FOLD, -1)
    return _Recording(states.reshape(*folds, hidden), x.reshape(*folds, model.input_size), lags)


def _held_out_scores(recording: _Recording) -> Floats:
    """R² (fold, lag, input) on each fold, of a read-out fitted on the others."""
    states, lags = recording.states, recording.lags
    by_fold = states.reshape(_FOLDS, -1, states.shape[-1])
    positions = _FOLDS * by_fold.shape[1]
    # Whiten by QR: forming the covariance first would halve the digits in faint directions.
    triangle = np.linalg.qr(np.vstack([np.linalg.qr(fold, mode="r") for fold in by_fold]), mode="r")
    _, spreads, axes = np.linalg.svd(triangle)
    real = spreads > 1e-11 * spreads[0]
    whiten = axes[real].T * (np.sqrt(positions) / spreads[real])
    rank, columns = whiten.shape[1], lags * recording.inputs.shape[-1]
    grams, crosses = np.zeros((_FOLDS, rank, rank)), np.zeros((_FOLDS, rank, columns))
    powers = np.zeros((_FOLDS, columns))
    for fold, sequence in np.ndindex(states.shape[:2]):
        white, history = states[fold, sequence] @ whiten, recording.history(fold, sequence, lags)
        grams[fold] += white.T @ white
        crosses[fold] += white.T @ history
        powers[fold] += np.einsum("tc,tc->c", history, history)
    ridged, crossed = grams.sum(axis=0) + _RIDGE * positions * np.eye(rank), crosses.sum(axis=0)
    scores = np.empty_like(powers)
    for fold in range(_FOLDS):
        readout = np.linalg.solve(ridged - grams[fold], crossed - crosses[fold])
        gained = np.sum(readout * (2 * crosses[fold] - grams[fold] @ readout), axis=0)
        scores[fold] = gained / np.maximum(powers[fold], np.finfo(float).tiny)
    return scores.reshape(_FOLDS, lags, -1)


def _reach(scores: Floats) -> int:
    """How many lags it takes to include the last one at which memory stands out from chance."""
    mean, error = _mean_and_error(scores)
    return int(np.flatnonzero((mean > 3 * error) & (mean > 1e-4)).max(initial=0)) + 1


def _linear_features(recording: _Recording, lags: int) -> tuple[Floats, Floats]:
    """Each fold's features (fold, lag, hidden, input), and the share of its state explained.

    Independent inputs make the lagged inputs nearly orthogonal, so a few sweeps of correlating
    them with the residual solve the regression, without its (lags × inputs)² matrix.
    """
    states, inputs = recording.states, recording.inputs.shape[-1]
    variances = np.maximum(recording.inputs.var(axis=(0, 1, 2)), np.finfo(float).tiny)
    power = np.tile(variances, lags)[:, None] * states[0, ..., 0].size
    fits = np.zeros((_FOLDS, lags * inputs, states.shape[-1]))
    for _ in range(3):
        # Each fold starts from the others' mean, so its residual is all but held out.
        starts = (fits.sum(axis=0) - fits) / (_FOLDS - 1)
        fits, unexplained = starts.copy(), np.zeros(_FOLDS)
        for fold, sequence in np.ndindex(states.shape[:2]):
            history = recording.history(fold, sequence, lags)
            residual = states[fold, sequence] - history @ starts[fold]
            fits[fold] += history.T @ residual / power
            unexplained[fold] += np.sum(residual**2)
    totals = np.einsum("fsth,fsth->f", states, states)
    explained = 1 - np.divide(unexplained, totals, out=np.ones(_FOLDS), where=totals > 0)
    return fits.reshape(_FOLDS, lags, inputs, -1).swapaxes(2, 3), explained


def _mean_and_error(by_fold: Floats) -> tuple[Floats, Floats]:
    return by_fold.mean(axis=0), by_fold.std(axis=0, ddof=1) / np.sqrt(len(by_fold))


def _exploded() -> Result:
    measures = {
        "capacity_total": Measure(None, "estimate"),
        "capacity_per_lag": Measure(None, "estimate", dims=("lag",)),
    }
    warning = (
        "capacity_total and capacity_per_lag are null, and no features were measured, because "
        "the network is unstable: its state grows without bound on these inputs."
    )
    return Result("memory", measures, warnings=[warning])
