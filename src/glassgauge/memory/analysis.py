"""Everything that applies to one network, by formula where there is one and else by measuring."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from threadpoolctl import threadpool_limits

from glassgauge.core import InputError, Result
from glassgauge.core.result import combined
from glassgauge.core.seeds import generator
from glassgauge.core.threads import thread_count
from glassgauge.core.typing import Progress
from glassgauge.memory.capacity import memory_capacity
from glassgauge.memory.delay_loss import delay_loss
from glassgauge.memory.drive import Drive
from glassgauge.memory.eigenvalues import spectrum
from glassgauge.memory.features import describe_features, feature_vectors
from glassgauge.memory.fixed_points import fixed_points
from glassgauge.memory.lyapunov import STEPS, STRETCHES, follow_perturbations
from glassgauge.memory.measured import measured_memory, random_drive, random_source
from glassgauge.memory.on_data import memory_on_data
from glassgauge.memory.requirements import require_output_per_input
from glassgauge.memory.signals import MOST_INPUTS
from glassgauge.memory.sparse_limit import (
    describe_lone_inputs,
    has_sparse_limit,
    lone_input_features,
)
from glassgauge.memory.window import memory_window
from glassgauge.models import DelayTask, RecurrentStack, Rnn, SparseInput
from glassgauge.models.delay import DEFAULT_LENGTH
from glassgauge.models.series import Series
from glassgauge.models.tokens import Tokens


def analyse(
    model: Rnn | RecurrentStack,
    task: DelayTask | None = None,
    *,
    inputs: SparseInput | None = None,
    length: int = DEFAULT_LENGTH,
    noise: float = 0.0,
    max_lag: int | None = None,
    samples: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """A network's geometry and capacity, and its loss if there is a `task` and a read-out.

    Without a task, `length` is the number of feature vectors, and `inputs` drive a network whose
    memory has to be measured. A network that reads tokens is driven by random ones.
    """
    with nullcontext() if threads is None else threadpool_limits(thread_count(threads), "blas"):
        report = _reporter(progress, stages=3)
        found = _without_loss(model, task, inputs, length, noise, max_lag, seed, report)
        parts, notes = [found], []
        report(2)
        if task and model.output_size:
            parts.append(delay_loss(model, task, samples=samples, seed=seed))
            if noise:
                notes.append("--noise applies to the capacity. The loss is that without noise.")
        elif task:
            notes.append("The model has no read-out, so there is no loss to report.")
        report(3)
    return combined("memory", *parts, Result("memory", {}, warnings=notes))


def _without_loss(
    model: Rnn | RecurrentStack,
    task: DelayTask | None,
    inputs: SparseInput | None,
    length: int,
    noise: float,
    max_lag: int | None,
    seed: int,
    report: Callable[[int], None],
) -> Result:
    stack = RecurrentStack.of(model)
    if stack.embedding is not None and (task or inputs):
        raise InputError(
            "This network reads tokens, and --delay, --sparsity, --distribution and --persistence "
            "describe numbers. Leave them out."
        )
    delay = task.delay if task else None
    length = task.length if task else length
    if task and model.output_size:
        require_output_per_input(model)
    parts = [spectrum(model, delay=delay)] if isinstance(model, Rnn) else []
    settings, notes = _architecture(model) | {"delay": delay}, []
    if isinstance(model, Rnn) and model.activation == "linear":
        parts += [
            describe_features(model, feature_vectors(model, length), "exact", delay=delay),
            memory_window(model),
            memory_capacity(model, noise=noise, max_lag=max_lag),
        ]
    else:
        given = task.sparse_inputs if task else inputs
        one_hot = given is None and _looks_one_hot(stack)
        source = random_source(stack, given, tokens=one_hot or None)
        options: dict[str, Any] = {"noise": noise, "max_lag": max_lag, "length": length}
        measured = measured_memory(
            model, source, tokens=source is None, degrees=True, delay=delay, seed=seed, **options
        )
        report(1)
        drive = random_drive(stack, source, (STRETCHES, STEPS), generator(seed, "dynamics' inputs"))
        parts += [measured, *_dynamics(drive, measured, seed)]
        settings["driven_by"] = "random numbers" if source else "random tokens"
        notes.append(_not_linear(model))
        if one_hot:
            notes.append(
                f"With {model.input_size} inputs and as many outputs, the network was taken to "
                "read one-hot tokens. Set --distribution to drive it with numbers."
            )
    if (
        isinstance(model, Rnn)
        and has_sparse_limit(model)
        and (model.activation != "linear" or model.readout == "relu")
    ):
        parts.append(describe_lone_inputs(model, lone_input_features(model, length)))
    return combined("memory", Result("memory", {}, warnings=notes), *parts, inputs=settings)


def analyse_on_data(
    model: Rnn | RecurrentStack,
    data: Series | Tokens,
    *,
    washout: int | None = None,
    length: int = DEFAULT_LENGTH,
    noise: float = 0.0,
    max_lag: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Result:
    """`memory_on_data`, with the network's dynamics: by formula if linear, else along the data."""
    report = _reporter(progress, stages=2)
    measured = memory_on_data(
        model, data, washout=washout, noise=noise, max_lag=max_lag, length=length, seed=seed
    )
    report(1)
    parts = [spectrum(model, delay=None), measured] if isinstance(model, Rnn) else [measured]
    if isinstance(model, Rnn) and model.activation == "linear":
        parts.append(memory_window(model))
    else:
        parts += _dynamics(Drive.of(model, data), measured, seed)
    settings = _architecture(model) | {"delay": None, "driven_by": "data"}
    if isinstance(data, Series) and data.names and "input_components" not in measured.inputs:
        settings["input_names"] = data.names
    report(2)
    return combined("memory", *parts, inputs=settings)


def _reporter(progress: Progress | None, stages: int) -> Callable[[int], None]:
    """Announces the work, and then takes the number of its stages that are done."""

    def report(done: int) -> None:
        if progress:
            progress("memory", done, stages)

    report(0)
    return report


def _dynamics(drive: Drive, measured: Result, seed: int) -> list[Result]:
    if measured.value("capacity_total") is None:  # It blew up.
        return []
    exponent, visited = follow_perturbations(drive, generator(seed, "lyapunov exponent"))
    return [exponent, fixed_points(drive.stack, drive.mean_input(), visited)]


def _looks_one_hot(stack: RecurrentStack) -> bool:
    return stack.embedding is None and stack.output_size == stack.input_size > MOST_INPUTS


def _not_linear(model: Rnn | RecurrentStack) -> str:
    measured = "Its memory and features are measured, and depend on the inputs"
    if isinstance(model, Rnn):
        return (
            f"The linear formulas do not apply to a {model.activation} network. {measured}; the "
            "eigenvalues describe W_h alone."
        )
    return f"The linear formulas do not apply to this {model.layer.kind} network. {measured}."


def _architecture(model: Rnn | RecurrentStack) -> dict[str, Any]:
    if isinstance(model, Rnn):
        return dict(model.to_options())
    leaky = getattr(model.layer, "leak", None) is not None
    return {
        "hidden": model.hidden_size,
        "features": model.input_size,
        "outputs": model.output_size,
        "activation": getattr(model.layer, "activation", None),
        "readout": model.readout,
        "cell": "leaky" if leaky else model.layer.kind,
        "layers": len(model.layers),
        "studied_layer": model.studied,
        "studied_state": model.state,
    }
