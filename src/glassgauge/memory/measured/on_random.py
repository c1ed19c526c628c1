"""Memory and features found by running a network on independent random inputs."""

import numpy as np

from glassgauge.core import Result
from glassgauge.core.checks import real_number, whole_number
from glassgauge.core.docstrings import sharing
from glassgauge.core.errors import InputError
from glassgauge.core.limits import MAX_LAG, MAX_LENGTH
from glassgauge.core.pairing import shared_seed
from glassgauge.core.parameters import MEMORY, RUNNING
from glassgauge.core.progress import USUAL_RATE, forecast
from glassgauge.core.result import combined
from glassgauge.core.seeds import generator
from glassgauge.core.typing import Array, Floats
from glassgauge.data.sequences import Sequences
from glassgauge.data.series import Series
from glassgauge.data.tokens import Tokens
from glassgauge.memory.measured import curve
from glassgauge.memory.measured.degrees import capacity_by_degree
from glassgauge.memory.measured.held_out import lag_scores, whitened
from glassgauge.memory.measured.lagged import LaggedStates
from glassgauge.memory.measured.regression import MOST_COLUMNS, USUAL_COLUMNS, joint_fit, swept_fit
from glassgauge.memory.measured.runaway import exploded, growth_rate
from glassgauge.memory.measured.selection import reach_of
from glassgauge.memory.measured.signals import MOST_COMPONENTS, MOST_INPUTS, signals_of
from glassgauge.memory.requirements import require_room
from glassgauge.models import RecurrentStack, Rnn, SparseInput
from glassgauge.models.delay import DEFAULT_LENGTH
from glassgauge.sources.base import Intake, Noise, Source
from glassgauge.sources.cells import source_of

# Folds are whole sequences, so that no state is scored by a fit that saw its inputs.
_FOLDS, _SEQUENCES = 16, 64
_POSITIONS, _STEPS_IN_A_PIECE = 2**17, 64
_MOST_INPUT_ENTRIES = 2**25


@sharing(MEMORY, RUNNING)
def measured_memory(
    model: Rnn | RecurrentStack | Source,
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
    """Estimate any network's memory curve and feature vectors, by running it on random inputs.

    The curve is the held-out R² of past inputs regressed on the state, and the features come from
    the state regressed on past inputs.

    Args:
        model: An `Rnn` or a `RecurrentStack`, such as `load_model` gives.
        inputs: The `SparseInput` that drives it, without any persistence. By default it is dense
            and uniform.
        tokens: Whether uniformly random tokens drive it in place of `inputs`. By default they do if
            it has an embedding.
        degrees: Whether to add `capacity_per_degree`, the capacity for products of numeric inputs.

    Returns:
        A result with `capacity_per_lag`, `capacity_total` and `feature_norms`, and the array
        `feature_vectors`. `state_explained_linearly` is the share of the state's variance that
        those features explain.

    Example:
        >>> from glassgauge import memory, models
        >>> line = models.Rnn(W_h=[[0, 0], [1, 0]], W_x=[1, 0], W_y=[0, 1])
        >>> round(memory.measured_memory(line, length=2).value("capacity_total"), 2)
        2.0
    """
    source = source_of(model)
    numbers = random_numbers(source.intake, inputs, tokens)
    noise = real_number("noise", noise, least=0) * (np.sqrt(numbers.variance) if numbers else 1)
    length = whole_number("length", length, 1, MAX_LENGTH)
    asked = 1 if max_lag is None else whole_number("max_lag", max_lag, 0, MAX_LAG) + 1
    input_size = source.intake.input_size or MOST_COMPONENTS
    # The delay task needs the response to each input, however many there are.
    whole = numbers is not None and (delay is not None or input_size <= MOST_INPUTS)
    width = input_size if whole else min(input_size, MOST_COMPONENTS)
    lags, most = curve.lag_range(source.units, width, max(length, asked))
    # Each try is a new run, which for a wide input costs more than the lags that it may save.
    lags = most if width >= MOST_COMPONENTS else lags
    least_washout, longest_washout = 200, curve.affordable_positions(source) // _SEQUENCES
    while True:
        rng, washout = generator(seed, "measured memory"), max(2 * lags, least_washout)
        kept = _kept_steps(source, numbers, input_size)
        biggest = max(kept, _FOLDS * source.units, 3 * _SEQUENCES) * lags * width
        require_room(biggest, "Measuring memory", "--max-lag or --length")
        curve.forecast_read_outs(source.units, _SEQUENCES * kept, _FOLDS)
        _forecast_lags(source.units, _SEQUENCES * kept, lags * width, length * width)
        data = random_data(source.intake, numbers, (_SEQUENCES, washout + kept), rng)
        added = Noise(noise, rng) if noise else None
        recording = source.record(data, [source.site], skip=washout, noise=added)[source.site]
        by_sequence = recording.states.reshape(_SEQUENCES, washout + kept, -1)[:, washout:]
        with np.errstate(all="ignore"):
            drifts = _drifts(by_sequence)
        if growth_rate(source, recording, skipped=washout, drifts=drifts):
            return exploded()
        # A slow network's climb from 0 would swamp what the inputs do to its state.
        if drifts and washout < longest_washout:
            least_washout = min(4 * washout + kept, longest_washout)
            continue
        if not np.ptp(data.values, axis=0).any():
            raise InputError("The random inputs never changed. Lower --sparsity.")
        signals = signals_of(recording, whole=whole)
        lagged = LaggedStates.of(
            recording, signals.values, lags=lags, washout=washout, folds=_FOLDS
        )
        white = whitened(lagged, lagged.states.__getitem__)
        scores = lag_scores(lagged, white)
        reach = reach_of(scores)
        if reach <= curve.FADED * lags or lags == most:
            break
        lags = min(2 * lags, most)

    if length * lagged.width > MOST_COLUMNS:
        fit = swept_fit(lagged, max(reach, length))
    else:
        fit = joint_fit(lagged, max(min(reach, USUAL_COLUMNS // lagged.width), length))
    parts = [
        curve.describe_fit(source, lagged, signals, fit, length=length, delay=delay),
        curve.describe_curve(scores, max(reach, length) if max_lag is None else asked),
        Result("memory", {}, warnings=_cautions(lagged, reach, numbers)),
    ]
    if drifts:
        parts[-1].warnings.append(
            f"The state was still drifting after {washout:,} steps, so the network is very slow "
            "or unstable. The drift hides memory: the measured values may be far too low."
        )
    if degrees and numbers:
        parts.append(capacity_by_degree(lagged, white, parts[1].measures["capacity_total"]))
    return combined("memory", *parts)


def random_numbers(
    intake: Intake, inputs: SparseInput | None, tokens: bool | None
) -> SparseInput | None:
    """The independent numbers that drive the network, or None for tokens."""
    if intake.needs_tokens if tokens is None else tokens:
        return None
    given = inputs or SparseInput()
    # Correlated inputs would make the past look remembered where it is only predictable.
    numbers = SparseInput(given.sparsity, given.distribution)
    if not numbers.variance:
        raise InputError("A constant input leaves nothing to remember. Set --sparsity above 0.")
    return numbers


def random_data(
    intake: Intake, numbers: SparseInput | None, shape: tuple[int, int], rng: np.random.Generator
) -> Sequences:
    """So many sequences of so many steps."""
    size = intake.input_size if numbers else intake.vocabulary_size
    if size is None:
        raise InputError("It is not known what the network takes at each step. Give --data.")

    def drawn(steps: int) -> Array:
        if numbers is None:
            return rng.integers(size, size=(shape[0], steps))
        return numbers.sample(rng, (shape[0], steps, size))

    if shared_seed() is None:
        values = drawn(shape[1])
    else:  # From the end back, so that the scored steps are the same after any washout.
        pieces = [drawn(_STEPS_IN_A_PIECE) for _ in range(0, shape[1], _STEPS_IN_A_PIECE)]
        values = np.concatenate(pieces[::-1], axis=1)[:, -shape[1] :]
    return Tokens.of(values) if numbers is None else Series.of(values)


def _kept_steps(source: Source, numbers: SparseInput | None, input_size: int) -> int:
    wanted = float(_POSITIONS)
    if numbers:
        wanted = min(wanted * max(1, 0.1 / numbers.density), _MOST_INPUT_ENTRIES / input_size)
    positions = max(min(wanted, curve.affordable_positions(source)), 20 * source.units)
    return int(positions) // _SEQUENCES


def _forecast_lags(units: int, positions: int, scored: int, fitted: int) -> None:
    """Gathering a lagged input for a pass costs about as much as 60 multiply-adds."""
    columns = scored + 6 * fitted * (fitted > MOST_COLUMNS)
    seconds = positions * columns * (units + 60) / USUAL_RATE
    forecast(seconds=seconds, shrink="Lower --length or --max-lag")


def _drifts(states: Floats) -> bool:
    """Whether some unit moves the same way in all sequences, by much of its own spread."""
    eighth = max(states.shape[1] // 8, 1)
    moves = states[:, -eighth:].mean(axis=1) - states[:, :eighth].mean(axis=1)
    spread = states[:, :: max(eighth // 8, 1)].std(axis=(0, 1))
    shared, error = np.abs(moves.mean(axis=0)), moves.std(axis=0) / np.sqrt(len(moves))
    return bool(
        np.any((shared > 6 * error) & (shared > 0.3 * spread) & (spread > 1e-9 * spread.max()))
    )


def _cautions(lagged: LaggedStates, reach: int, numbers: SparseInput | None) -> list[str]:
    warnings = []
    if reach > curve.FADED * lagged.lags:
        warnings.append(
            f"{curve.NOT_FADED} {lagged.lags - 1}, the last one measured, so "
            "capacity_total is too low. Raise --max-lag."
        )
    if numbers and (active := lagged.positions * numbers.density) < 1_000:
        warnings.append(
            f"Memory was measured on only about {active:.2g} non-zero inputs, too few to trust. "
            "Lower --sparsity."
        )
    return warnings
