"""Everything that applies to one network, by formula where there is one and else by measuring."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from threadpoolctl import threadpool_limits

from glassgauge.core import InputError, Result
from glassgauge.core.docstrings import sharing
from glassgauge.core.notices import Assumption, Remark
from glassgauge.core.parameters import MEMORY, RUNNING
from glassgauge.core.progress import forecast, pulsing
from glassgauge.core.result import combined
from glassgauge.core.seeds import generator
from glassgauge.core.threads import thread_count
from glassgauge.core.typing import Progress
from glassgauge.data.sequences import Sequences
from glassgauge.data.series import Series
from glassgauge.dynamics.exploring.holds import likeliest_hold
from glassgauge.dynamics.fixed_points import fixed_points
from glassgauge.dynamics.lyapunov import STEPS, STRETCHES, follow_perturbations
from glassgauge.memory.delay.loss import delay_loss
from glassgauge.memory.delay.sparse_limit import (
    describe_lone_inputs,
    has_sparse_limit,
    lone_input_features,
)
from glassgauge.memory.features import describe_features, feature_vectors
from glassgauge.memory.linear.capacity import memory_capacity
from glassgauge.memory.linear.eigenvalues import spectrum
from glassgauge.memory.linear.window import memory_window
from glassgauge.memory.measured.curve import FEWER_UNITS
from glassgauge.memory.measured.modes import describe_modes
from glassgauge.memory.measured.on_data import memory_of_recording, record_on_data
from glassgauge.memory.measured.on_random import measured_memory, random_data, random_numbers
from glassgauge.memory.measured.signals import MOST_INPUTS
from glassgauge.memory.requirements import require_output_per_input
from glassgauge.models import DelayTask, RecurrentStack, Rnn, SparseInput
from glassgauge.models.delay import DEFAULT_LENGTH
from glassgauge.sources.base import Source
from glassgauge.sources.cells import source_of
from glassgauge.sources.recording import Recording
from glassgauge.sources.units import UnitSelection


@sharing(MEMORY, RUNNING)
def analyse(
    model: Rnn | RecurrentStack | Source,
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

    This is the instrument behind `explain_memory`, without files, data, influence or a report. A
    network that reads tokens is driven by random ones.

    Args:
        model: An `Rnn` or a `RecurrentStack`, such as `load_model` gives.
        task: A `DelayTask`. Its own inputs and length take the place of the next two.
        inputs: The `SparseInput` that drives a network whose memory has to be measured. By default
            it is dense and uniform.

    Returns:
        A result with `capacity_per_lag`, `capacity_total` and `feature_norms`. A linear network
        also has the measures of `spectrum` and `memory_window`, and a task adds `loss`.

    Example:
        >>> from glassgauge import memory, models
        >>> line = models.Rnn(W_h=[[0, 0], [1, 0]], W_x=[1, 0], W_y=[0, 1])
        >>> result = memory.analyse(line, models.DelayTask(delay=1), samples=200)
        >>> result.value("capacity_total"), result.value("loss")
        (2.0, 0.0)
    """
    limit = nullcontext() if threads is None else threadpool_limits(thread_count(threads), "blas")
    with limit, pulsing(progress, "memory", FEWER_UNITS) as progress:
        source, report = source_of(model), _reporter(progress, stages=3)
        found = _without_loss(source, task, inputs, length, noise, max_lag, seed, report)
        parts, notes = [found], []
        report(2)
        if task and source.output_size:
            parts.append(delay_loss(source, task, samples=samples, seed=seed))
            if noise:
                notes.append("--noise applies to the capacity. The loss is that without noise.")
        elif task:
            notes.append("The model has no read-out, so there is no loss to report.")
        report(3)
    return combined("memory", *parts, Result("memory", {}, warnings=list(map(Remark, notes))))


def _without_loss(
    source: Source,
    task: DelayTask | None,
    inputs: SparseInput | None,
    length: int,
    noise: float,
    max_lag: int | None,
    seed: int,
    report: Callable[[int], None],
) -> Result:
    model, linear = source.network, _linear_recurrence(source)
    if source.intake.needs_tokens and (task or inputs):
        raise InputError(
            "This network reads tokens, and --delay, --sparsity, --distribution and --persistence "
            "describe numbers. Leave them out."
        )
    delay = task.delay if task else None
    length = task.length if task else length
    if task and source.output_size:
        require_output_per_input(source.intake.input_size, source.output_size)
    weights = linear or model
    _forecast_formulas(weights, noisy=bool(noise and linear))
    parts = [spectrum(weights, delay=delay)] if isinstance(weights, Rnn) else []
    settings = _architecture(source) | {"delay": delay}
    notes: list[str] = []
    if linear:
        report(1)
        parts += [
            describe_features(linear, feature_vectors(linear, length), "exact", delay=delay),
            memory_window(linear),
            memory_capacity(linear, noise=noise, max_lag=max_lag),
        ]
    else:
        given = task.sparse_inputs if task else inputs
        one_hot = given is None and looks_one_hot(source)
        numbers = random_numbers(source.intake, given, tokens=one_hot or None)
        options: dict[str, Any] = {"noise": noise, "max_lag": max_lag, "length": length}
        measured = measured_memory(
            source, numbers, tokens=numbers is None, degrees=True, delay=delay, seed=seed, **options
        )
        report(1)
        rng = generator(seed, "dynamics' inputs")
        data = random_data(source.intake, numbers, (STRETCHES, STEPS), rng)
        parts += [measured, *_dynamics(source, data, measured, seed)]
        settings["driven_by"] = "random numbers" if numbers else "random tokens"
        notes.append(Remark(_why_measured(source)))
        if one_hot:
            note = (
                f"With {source.output_size} inputs and as many outputs, the network was taken to "
                "read one-hot tokens. Set --distribution to drive it with numbers."
            )
            notes.append(Assumption(note))
    if (
        isinstance(model, Rnn)
        and has_sparse_limit(model)
        and (model.activation != "linear" or model.readout == "relu")
    ):
        parts.append(describe_lone_inputs(model, lone_input_features(model, length)))
    return combined("memory", Result("memory", {}, warnings=notes), *parts, inputs=settings)


def analyse_on_data(
    source: Source,
    data: Sequences,
    *,
    recording: Recording | None = None,
    washout: int | None = None,
    length: int = DEFAULT_LENGTH,
    noise: float = 0.0,
    max_lag: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Result:
    """`memory_on_data`, with the network's dynamics: by formula if linear, else along the data.

    `recording` has the studied site on this data, where a shared run has made that.
    """
    report, linear = _reporter(progress, stages=2), _linear_recurrence(source)
    recording = (
        recording
        or record_on_data(source, data, washout=washout, noise=noise, seed=seed)[source.site]
    )
    measured = memory_of_recording(
        source, recording, washout=washout, max_lag=max_lag, length=length
    )
    report(1)
    weights = linear or source.network
    _forecast_formulas(weights, noisy=False)
    parts = [spectrum(weights, delay=None), measured] if isinstance(weights, Rnn) else [measured]
    parts += [memory_window(linear)] if linear else _dynamics(source, data, measured, seed)
    parts.append(describe_modes(source, data, measured.inputs.get("memory_washout", 0)))
    settings = _architecture(source) | {"delay": None, "driven_by": "data"}
    if isinstance(data, Series) and data.names and "input_components" not in measured.inputs:
        settings["input_names"] = data.names
    report(2)
    return combined("memory", *parts, inputs=settings)


def _forecast_formulas(model: object, *, noisy: bool) -> None:
    """The rates are those of benchmarks/bench_linear_memory.py, on one core."""
    if isinstance(model, Rnn):
        units = model.hidden_size
        shrink = "Leave out --noise" if noisy else FEWER_UNITS
        forecast(seconds=(3e-8 if noisy else 2e-9) * units**3, size=100 * units**2, shrink=shrink)


def _reporter(progress: Progress | None, stages: int) -> Callable[[int], None]:
    """Announces the work, and then takes the number of its stages that are done."""

    def report(done: int) -> None:
        if progress:
            progress("memory", done, stages)

    report(0)
    return report


def _linear_recurrence(source: Source) -> Rnn | None:
    """The network as the formulas take it. Where it starts from has no bearing on those."""
    model = source.network
    if isinstance(model, RecurrentStack) and model.initial_state.any():
        layers = tuple(replace(layer, initial_state=None) for layer in model.layers)
        model = replace(model, layers=layers).simplest()
    return model if isinstance(model, Rnn) and model.activation == "linear" else None


def _dynamics(source: Source, data: Sequences, measured: Result, seed: int) -> list[Result]:
    if measured.value("capacity_total") is None:  # It blew up.
        return []
    if (dynamics := source.dynamics) is None:
        note = (
            "Fixed points and the Lyapunov exponent were left out, since they need the network's "
            "step from one state to the next. glassgauge.from_step takes that."
        )
        return [Result("memory", {}, warnings=[Remark(note)] * source.reruns)]
    if not source.deterministic:
        note = "Fixed points and the Lyapunov exponent were left out, since the step is random."
        return [Result("memory", {}, warnings=[Remark(note)])]
    exponent, visited = follow_perturbations(dynamics, data, generator(seed, "lyapunov exponent"))
    parts = [exponent, fixed_points(dynamics, likeliest_hold(dynamics, data), visited)]
    if isinstance(source, UnitSelection):
        note = (
            "Fixed points and the Lyapunov exponent are of the whole state, whatever --units says."
        )
        parts.append(Result("memory", {}, warnings=[Remark(note)]))
    return parts


def looks_one_hot(source: Source) -> bool:
    intake = source.intake
    return not intake.needs_tokens and intake.input_size == source.output_size > MOST_INPUTS


def _why_measured(source: Source) -> str:
    measured = "Its memory and features are measured, and depend on the inputs"
    if isinstance(source, UnitSelection):
        return f"The linear formulas do not apply to some of a network's units. {measured}."
    if isinstance(model := source.network, Rnn):
        return (
            f"The linear formulas do not apply to a {model.activation} network. {measured}; the "
            "eigenvalues describe W_h alone."
        )
    kind = f"{model.layer.kind} network" if model else source.kind
    return f"The linear formulas do not apply to this {kind}. {measured}."


def _architecture(source: Source) -> dict[str, Any]:
    model, described = source.network, source.to_inputs()
    if isinstance(model, Rnn):
        return described | dict(model.to_options())
    sizes = {
        "hidden": source.units,
        "features": source.intake.input_size,
        "outputs": source.output_size,
    }
    if model is None:
        return described | sizes | {"activation": None, "readout": None}
    leaky = getattr(model.layer, "leak", None) is not None
    return {
        **described,
        **sizes,
        "readout": model.readout,
        "cell": "leaky" if leaky else model.layer.kind,
        "layers": len(model.layers),
        "studied_layer": model.studied,
        "studied_state": model.state,
    }
