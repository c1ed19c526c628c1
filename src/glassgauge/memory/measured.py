"""Memory and features found by running a network on independent random inputs."""

import numpy as np

from glassgauge.core import Result
from glassgauge.core.checks import real_number, whole_number
from glassgauge.core.errors import InputError
from glassgauge.core.limits import MAX_LAG, MAX_LENGTH
from glassgauge.core.result import combined
from glassgauge.core.seeds import generator
from glassgauge.core.typing import Array, Floats
from glassgauge.memory import curve
from glassgauge.memory.degrees import capacity_by_degree
from glassgauge.memory.drive import Drive, affordable_positions
from glassgauge.memory.held_out import lag_scores, reach_of, whitened
from glassgauge.memory.recording import Recording
from glassgauge.memory.regression import MOST_COLUMNS, USUAL_COLUMNS, joint_fit, swept_fit
from glassgauge.memory.requirements import require_room
from glassgauge.memory.signals import MOST_COMPONENTS, MOST_INPUTS, signals_of
from glassgauge.models import RecurrentStack, Rnn, SparseInput
from glassgauge.models.delay import DEFAULT_LENGTH
from glassgauge.models.series import Series
from glassgauge.models.tokens import Tokens

# Folds are whole sequences, so that no state is scored by a fit that saw its inputs.
_FOLDS, _SEQUENCES = 16, 64
_POSITIONS = 2**17
_MOST_INPUT_ENTRIES = 2**25


def measured_memory(
    model: Rnn | RecurrentStack,
    inputs: SparseInput | None = None,
    *,
    tokens: bool | None = None,
    degrees: bool = False,
    noise: float = 0.0,
    max_lag: int | None = None,
    length: int = DEFAULT_LENGTH,
    delay: int | None = None,
    seed: int = 0,
) -> Result:
    """Estimate the memory curve and `length` feature vectors, on held-out sequences.

    The curve is the R² of lagged inputs regressed on the state, and the features come from the
    state regressed on lagged inputs. `noise` is relative to the inputs' standard deviation.
    With `tokens`, the default for a network with an embedding, uniformly random tokens take the
    place of `inputs`. `degrees` adds the capacity for products of numeric inputs.
    """
    stack = RecurrentStack.of(model)
    source = random_source(stack, inputs, tokens)
    noise = real_number("noise", noise, least=0) * (np.sqrt(source.variance) if source else 1)
    length = whole_number("length", length, 1, MAX_LENGTH)
    asked = 1 if max_lag is None else whole_number("max_lag", max_lag, 0, MAX_LAG) + 1
    # The delay task needs the response to each input, however many there are.
    whole = source is not None and (delay is not None or stack.input_size <= MOST_INPUTS)
    width = stack.input_size if whole else min(stack.input_size, MOST_COMPONENTS)
    lags, most = curve.lag_range(stack.hidden_size, width, max(length, asked))
    # Each try is a new run, which for a wide input costs more than the lags that it may save.
    lags = most if width >= MOST_COMPONENTS else lags
    least_washout, longest_washout = 200, affordable_positions(stack) // _SEQUENCES
    while True:
        rng, washout = generator(seed, "measured memory"), max(2 * lags, least_washout)
        kept = _kept_steps(stack, source)
        biggest = max(kept, _FOLDS * stack.hidden_size, 3 * _SEQUENCES) * lags * width
        require_room(biggest, "Measuring memory", "--max-lag or --length")
        drive = random_drive(stack, source, (_SEQUENCES, washout + kept), rng)
        states = drive.states(skip=washout, noise=noise, rng=rng)
        by_sequence = states.reshape(_SEQUENCES, washout + kept, -1)[:, washout:]
        if _blows_up(by_sequence):
            return curve.exploded()
        # A slow network's climb from 0 would swamp what the inputs do to its state.
        if (drifts := _drifts(by_sequence)) and washout < longest_washout:
            least_washout = min(4 * washout + kept, longest_washout)
            continue
        if not np.ptp(drive.values, axis=0).any():
            raise InputError("The random inputs never changed. Lower --sparsity.")
        signals = signals_of(drive, whole=whole)
        recording = Recording.of(
            states, signals.values, drive.depth, lags=lags, washout=washout, folds=_FOLDS
        )
        white = whitened(recording, states.__getitem__)
        scores = lag_scores(recording, white)
        reach = reach_of(scores)
        if reach <= curve.FADED * lags or lags == most:
            break
        lags = min(2 * lags, most)

    if length * recording.width > MOST_COLUMNS:
        fit = swept_fit(recording, max(reach, length))
    else:
        fit = joint_fit(recording, max(min(reach, USUAL_COLUMNS // recording.width), length))
    parts = [
        curve.describe_fit(stack, recording, signals, fit, length=length, delay=delay),
        curve.describe_curve(scores, reach, max(reach, length) if max_lag is None else asked),
        Result("memory", {}, warnings=_cautions(recording, reach, source)),
    ]
    if drifts:
        parts[-1].warnings.append(
            f"The state was still drifting after {washout:,} steps, so the network is very slow "
            "or unstable. The drift hides memory: the measured values may be far too low."
        )
    if degrees and source:
        linear = curve.above_chance(scores, reach).sum(axis=(1, 2))
        parts.append(capacity_by_degree(recording, white, linear))
    return combined("memory", *parts)


def random_source(
    stack: RecurrentStack, inputs: SparseInput | None, tokens: bool | None
) -> SparseInput | None:
    """The independent numbers that drive the network, or None for tokens."""
    if stack.embedding is not None if tokens is None else tokens:
        return None
    given = inputs or SparseInput()
    # Correlated inputs would make the past look remembered where it is only predictable.
    source = SparseInput(given.sparsity, given.distribution)
    if not source.variance:
        raise InputError("A constant input leaves nothing to remember. Set --sparsity above 0.")
    return source


def random_drive(
    stack: RecurrentStack,
    source: SparseInput | None,
    shape: tuple[int, int],
    rng: np.random.Generator,
) -> Drive:
    """So many sequences of so many steps."""
    if source is None:
        ids: Array = rng.integers(stack.vocabulary_size, size=shape)
        return Drive.of(stack, Tokens.of(ids))
    return Drive.of(stack, Series.of(source.sample(rng, (*shape, stack.input_size))))


def _kept_steps(stack: RecurrentStack, source: SparseInput | None) -> int:
    wanted = float(_POSITIONS)
    if source:
        wanted = min(wanted * max(1, 0.1 / source.density), _MOST_INPUT_ENTRIES / stack.input_size)
    positions = max(min(wanted, affordable_positions(stack)), 20 * stack.hidden_size)
    return int(positions) // _SEQUENCES


def _blows_up(states: Floats) -> bool:
    early, late = (float(np.abs(half).max()) for half in np.array_split(states, 2, axis=1))
    return not late < 1e100 or late > 1e3 * early > 0


def _drifts(states: Floats) -> bool:
    """Whether some unit moves the same way in all sequences, by much of its own spread."""
    eighth = max(states.shape[1] // 8, 1)
    moves = states[:, -eighth:].mean(axis=1) - states[:, :eighth].mean(axis=1)
    spread = states[:, :: max(eighth // 8, 1)].std(axis=(0, 1))
    shared, error = np.abs(moves.mean(axis=0)), moves.std(axis=0) / np.sqrt(len(moves))
    return bool(
        np.any((shared > 6 * error) & (shared > 0.3 * spread) & (spread > 1e-9 * spread.max()))
    )


def _cautions(recording: Recording, reach: int, source: SparseInput | None) -> list[str]:
    warnings = []
    if reach > curve.FADED * recording.lags:
        warnings.append(
            f"Memory had not faded by lag {recording.lags - 1}, the last one measured, so "
            "capacity_total is too low. Raise --max-lag."
        )
    if source and (active := recording.positions * source.density) < 1_000:
        warnings.append(
            f"Memory was measured on only about {active:.2g} non-zero inputs, too few to trust. "
            "Lower --sparsity."
        )
    return warnings
