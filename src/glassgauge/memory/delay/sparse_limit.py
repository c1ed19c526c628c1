"""What holds when inputs are so rare that no two are ever in the state together."""

import numpy as np
from scipy.special import bdtrc, ndtr

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.checks import real_number, whole_number
from glassgauge.core.docstrings import sharing
from glassgauge.core.errors import InputError
from glassgauge.core.limits import MAX_LENGTH
from glassgauge.core.measure import Kind
from glassgauge.core.parameters import DELAY_TASK, MEMORY
from glassgauge.core.result import combined
from glassgauge.core.rounding import ACCURACY, SAFETY, hedged, jittered
from glassgauge.core.typing import Array, Floats
from glassgauge.memory.delay.linear_readout import wanted_response
from glassgauge.memory.features import describe_features, feature_vectors, projected
from glassgauge.memory.linear.trajectory import agree, trajectories
from glassgauge.memory.linear.window import memory_window
from glassgauge.memory.requirements import require_room
from glassgauge.models import DelayTask, Rnn
from glassgauge.models.delay import DEFAULT_LENGTH, importance_weights


def has_sparse_limit(model: Rnn) -> bool:
    """Whether a lone positive input x leaves exactly x·w_s in the state."""
    return model.activation == "linear" or (model.activation != "tanh" and not model.b_h.any())


@np.errstate(all="ignore")
def lone_input_features(model: Rnn, lags: int) -> Floats:
    """The state s steps after a lone input of 1, with shape (lag, hidden, input)."""
    if model.activation == "linear":
        return feature_vectors(model, lags)
    if not has_sparse_limit(model):
        raise InputError(
            "A lone input has a feature vector only in a linear network, or a ReLU one with no "
            "hidden bias. Use measured_memory."
        )
    require_room(whole_number("lags", lags, 1, MAX_LENGTH) * model.W_x.size, "Features", "--length")
    impulses = np.zeros((model.input_size, lags, model.input_size))
    impulses[:, 0] = np.eye(model.input_size)
    return model.states(impulses).transpose(1, 2, 0)


@sharing(MEMORY)
def sparse_limit_features(
    model: Rnn, *, length: int = DEFAULT_LENGTH, delay: int | None = None
) -> Result:
    """What becomes of a lone input, which is all that matters when inputs are very rare.

    Args:
        model: An `Rnn` with a linear recurrence, or a ReLU one with no hidden bias.

    Returns:
        A result with `feature_norms` and the array `lone_input_features`. For a ReLU recurrence,
        `forgetting_lag` is the first lag at which nothing at all is left of the input, or None if
        something is left after `length` steps, and `positive_orthant_share` is the share of the
        features' length that lies where the ReLU changes nothing. With a ReLU read-out,
        `half_space_share` is the share that lies where no output responds.

    Example:
        >>> from glassgauge import memory, models
        >>> line = models.Rnn(W_h=[[0, 0], [-1, 0]], W_x=[1, 0], activation="relu-pre")
        >>> memory.sparse_limit_features(line).value("forgetting_lag")
        2
    """
    features = lone_input_features(model, length)
    kind: Kind = "exact" if model.activation == "linear" else "approximation"
    return combined(
        "memory",
        describe_features(model, features, kind, delay=delay),
        describe_lone_inputs(model, features),
        inputs=model.to_options() | {"delay": delay},
    )


def describe_lone_inputs(model: Rnn, features: Floats) -> Result:
    """What becomes of a lone input. These are exact, as facts about a lone input, unless a repeat
    on jittered weights says otherwise.
    """
    if model.activation == "linear":
        repeats = [run.features for run in trajectories(model, len(features), read=False)[1:]]
    else:
        shaken = Rnn(jittered(model.W_h), jittered(model.W_x, 1), activation=model.activation)
        repeats = [lone_input_features(shaken, len(features))]
        if agree(np.array([features, *repeats])):
            repeats = []
    return hedged([_fate(model, each) for each in (features, *repeats)])


@np.errstate(all="ignore")
def _fate(model: Rnn, features: Floats) -> Result:
    norms = np.linalg.norm(features, axis=1)

    def share_in(chosen: Array | np.bool, doubtful: Array | np.bool = np.False_) -> Measure:
        if not norms.any():
            return Measure(None, "exact")
        share, doubt = (np.sum(norms, where=each) / norms.sum() for each in (chosen, doubtful))
        if doubt > ACCURACY:
            return Measure(share, "approximation", doubt)
        return Measure(share, "exact")

    measures = {}
    if model.activation != "linear":
        sizes = np.abs(features).max(axis=(1, 2))
        # A feature that merely shrank until float64 lost it was not forgotten sharply.
        (gone,) = np.nonzero((sizes == 0) & (np.append(1, sizes[:-1]) > 1e-250))
        measures["forgetting_lag"] = Measure(gone[0] if gone.size else None, "exact")
        measures["positive_orthant_share"] = share_in((features >= 0).all(axis=1))
    if model.readout == "relu" and model.output_size:
        # Rounding can put a response that cancels on either side of 0.
        response = projected(model, features)
        slack = ACCURACY / SAFETY * (np.abs(model.W_y) @ np.abs(features))
        surely, hidden, perhaps = ((response <= way * slack).all(axis=1) for way in (-1, 0, 1))
        measures["half_space_share"] = share_in(hidden, perhaps & ~surely)
    arrays = {"lone_input_features": LabelledArray(features, ("lag", "unit", "input"), "exact")}
    if model.output_size:
        arrays["readout_vectors"] = LabelledArray(model.W_y, ("output", "unit"), "exact")
    return Result("memory", measures, arrays=arrays)


@np.errstate(all="ignore")
def sparse_loss_per_step(response: Floats, offsets: Floats, task: DelayTask) -> Floats:
    """A ReLU read-out's loss to first order in p, for responses (..., lag, output, input).

    For uniform inputs and no bias this is pν·[(ReLU(a_k) − 1)² + Σ_{s≠k} ReLU(a_s)²].
    """
    inputs, features = task.sparse_inputs, response.shape[-1]
    wanted = wanted_response(task.delay, task.length, features)

    def added_by_lag(offset: Floats) -> Floats:
        c = offset[..., None, :, None]
        alone = _lone_input_loss(response, c, wanted, inputs.distribution)
        added: Floats = np.sum(alone - np.maximum(c, 0) ** 2, axis=-1)
        return added

    if (offsets == offsets[..., :1, :]).all():
        added = added_by_lag(offsets[..., 0, :]).cumsum(axis=-2)
    else:
        steps = range(task.length)
        by_step = [added_by_lag(offsets[..., t, :])[..., : t + 1, :].sum(axis=-2) for t in steps]
        added = np.stack(by_step, axis=-2)
    per_output = np.maximum(offsets, 0) ** 2 + inputs.density * added
    losses: Floats = per_output @ importance_weights(task.importance, features)
    return losses


def _lone_input_loss(a: Floats, c: Floats, wanted: Floats, distribution: str) -> Floats:
    """E[(ReLU(c + a·U) − wanted·U)²], from U's moments over the range where the ReLU is open."""
    if distribution == "constant":
        return np.square(np.maximum(c + a, 0) - wanted, dtype=np.float64)
    edge = np.where(a == 0, np.where(c > 0, -np.inf, np.inf), -c / a)
    low, high = np.where(a >= 0, edge, -np.inf), np.where(a >= 0, np.inf, edge)
    if distribution == "uniform":
        low, high, mean_square = np.clip(low, 0, 1), np.clip(high, 0, 1), 1 / 3
        mass, first, second = ((high**n - low**n) / n for n in (1, 2, 3))
    else:
        low, high, mean_square = np.clip(low, -40, 40), np.clip(high, -40, 40), 1.0
        at_low, at_high = (np.exp(-(end**2) / 2) / np.sqrt(2 * np.pi) for end in (low, high))
        mass, first = ndtr(high) - ndtr(low), at_low - at_high
        second = mass + low * at_low - high * at_high
    slope = a - wanted
    loss: Floats = (
        c**2 * mass + 2 * c * slope * first + slope**2 * second + wanted * (mean_square - second)
    )
    return loss


@sharing(DELAY_TASK)
def sparse_validity(model: Rnn, task: DelayTask, *, risk: float = 0.01) -> Result:
    """When the sparse approximation holds, by the thesis's argument with the true memory window.

    That approximation takes inputs to come alone.

    Args:
        model: An `Rnn` with a linear recurrence.
        risk: The chance of an overlap that is to be put up with, between 0 and 1.

    Returns:
        A result whose `overlap_probability` is the chance that two or more inputs are within the
        window at once. `sparse_enough_from` is a sparsity from which that chance is at most `risk`.

    Example:
        >>> from glassgauge import memory, models
        >>> line = models.Rnn(W_h=[[0, 0], [1, 0]], W_x=[1, 0], W_y=[0, 1])
        >>> task = models.DelayTask(delay=1, inputs=models.SparseInput(sparsity=0.9))
        >>> round(memory.sparse_validity(line, task).value("overlap_probability"), 6)
        0.01
    """
    risk = real_number("risk", risk, above=0, below=1)
    if not task.sparse_inputs.independent:
        raise InputError("The sparse approximation needs independent inputs. Drop --persistence.")
    found = memory_window(model).measures["memory_window"]
    window, p = min(found.value or task.length, task.length), task.sparse_inputs.density
    # A window that is not exact may be any length up to the one given, plus its error.
    longest = min(window + (found.error or 0), task.length)
    shortest = window if found.kind == "exact" else max(window - (found.error or window), 1)

    def overlap(steps: int) -> float:
        return float(bdtrc(1, steps * model.input_size, p))

    # Each of the pairs of slots is full with chance p², and their sum bounds the overlap.
    slots = longest * model.input_size
    densest = min(np.sqrt(2 * risk / (slots * (slots - 1))), 1.0) if slots > 1 else 1.0
    chance = Measure(overlap(window), "exact")
    if shortest < longest:
        chance = Measure(chance.value, "approximation", overlap(longest) - overlap(shortest))
    measures = {"overlap_probability": chance, "sparse_enough_from": Measure(1 - densest, "bound")}
    return Result("memory", measures)
