"""`glassgauge memory`."""

from dataclasses import replace
from functools import partial
from typing import Any

from glassgauge import memory
from glassgauge.core import InputError, Result
from glassgauge.core.checks import flag, real_number, switch, whole_number
from glassgauge.core.docstrings import sharing
from glassgauge.core.limits import MAX_LENGTH, MAX_SAMPLES
from glassgauge.core.notices import Remark
from glassgauge.core.options import expanding
from glassgauge.core.pairing import shared_seed
from glassgauge.core.parameters import DELAY_TASK, MEMORY, RUNNING
from glassgauge.core.result import combined
from glassgauge.core.typing import PathLike, Progress
from glassgauge.io.checkpoint import source_name
from glassgauge.io.files import blaming
from glassgauge.memory.analysis import _architecture, analyse_on_data
from glassgauge.memory.measured.curve import affordable_positions
from glassgauge.memory.measured.on_data import record_on_data
from glassgauge.memory.variables.analysis import analyse_variables
from glassgauge.models import DelayTask, Rnn, SparseInput
from glassgauge.models.delay import DEFAULT_LENGTH, Importance, checked_importance
from glassgauge.sources.arrays import ArraySource
from glassgauge.sources.base import Source
from glassgauge.sources.recording import Recording
from glassgauge.workflows.command_result import CommandResult
from glassgauge.workflows.explain.activations import (
    beside_data,
    read_activations,
    require_one_subject,
    without_inputs,
)
from glassgauge.workflows.explain.given import GivenModel
from glassgauge.workflows.explain.given_variables import require_trials, variables_beside
from glassgauge.workflows.explain.influence import with_influence
from glassgauge.workflows.explain.networks import (
    LINEAR_IN_DOUBT,
    Network,
    open_network,
)
from glassgauge.workflows.explain.options import READING, DataOptions, NetworkOptions
from glassgauge.workflows.explain.sequences import Excerpt, GivenData
from glassgauge.workflows.explain.sites import finish_sites, progress_at
from glassgauge.workflows.explain.time_units import with_times
from glassgauge.workflows.explain.variable_options import VariableOptions
from glassgauge.workflows.job import Job, running

_USUAL_POSITIONS = 2**18


@sharing(VariableOptions.meanings(), READING, DELAY_TASK, MEMORY, RUNNING)
@expanding()
def explain_memory(
    model: object = None,
    *,
    activations: object = None,
    noise: float = 0.0,
    max_lag: int | None = None,
    samples: int | None = None,
    delay: int | None = None,
    sparsity: float | None = None,
    length: int | None = None,
    distribution: str | None = None,
    persistence: float | None = None,
    importance: Importance | None = None,
    influence: bool = True,
    trials: VariableOptions,
    data: DataOptions,
    network: NetworkOptions,
    raise_limits: float = 1.0,
    seed: int = 0,
    threads: int | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> CommandResult:
    """What an RNN remembers, how that lies in its state, and its loss on the delay task.

    With `data`, memory is measured on that. Without it the inputs are random, and a linear
    network's memory is found by formula. The options from `delay` to `importance` describe that
    random task. One that is left at None comes from the task that the model records. Failing that
    there is no delay, and inputs are dense, independent and uniform, over 25 steps.

    With `variables`, each is decoded from the state at each step, and `activations` need no `data`.

    Args:
        model: The path of a checkpoint, a Hugging Face model as "hf:NAME" or a folder, a live torch
            or Keras model, a dict of arrays, one of our own models, or what `from_module`,
            `from_function` or `from_step` returns.
        activations: In place of a model, states that were recorded on `data`, (positions, units) or
            (trials, time, units), as an array or a file.
        length: The number of steps in a sequence, and of lags that get a feature vector.

    Returns:
        A result whose `capacity_per_lag` is the memory curve, which is the R² with which each past
        input can be read from the state, and whose `capacity_total` is its sum. `feature_norms` is
        how strongly each lag is held, and `influence_per_lag` how much it moves the state.

        A linear network also has its `spectral_radius` and `memory_window`. A delay adds `loss`,
        and variables add `decoding`, `held_for` and `variable_used`.

    Example:
        >>> from glassgauge import explain_memory
        >>> line = {"W_h": [[0, 0], [1, 0]], "W_x": [1, 0], "W_y": [0, 1]}
        >>> explain_memory(line, delay=1).measures["loss"]
        Measure(value=0.0, kind='exact', error=None, dims=())
    """
    with running(
        "memory",
        seed=seed,
        threads=threads,
        out=out,
        force=force,
        progress=progress,
        raise_limits=raise_limits,
    ) as job:
        noise = real_number("noise", noise, least=0)
        if samples is not None:
            whole_number("samples", samples, 2, MAX_SAMPLES)
        task = {
            "delay": delay,
            "length": length,
            "sparsity": sparsity,
            "distribution": distribution,
            "persistence": persistence,
            "importance": importance,
        }
        task = {key: value for key, value in task.items() if value is not None}
        require_one_subject(model, activations, network)
        has_inputs = activations is None or data.data is not None or trials.variables is None
        if has_inputs:
            given = GivenData(data)
        else:
            values, warnings, given = without_inputs(activations, data)
        require_trials(trials.variables, given)
        for option, value in (task | {"length": None, "samples": samples}).items():
            if given.is_given and value is not None:
                raise InputError(
                    f"{flag(option)} describes random inputs, which --data replaces. Leave one out."
                )
        settings: dict[str, Any] = {"task": task, "noise": noise, "max_lag": max_lag}
        settings["influence"] = switch("influence", influence)
        if activations is not None:
            name = source_name(activations)
            if has_inputs:
                values, warnings = read_activations(activations, given)
            with blaming(name):
                count = given.limit or usual_positions(ArraySource(values))
            source, excerpt = beside_data(values, name, given, count)
            recorded = Network(source, {"activations": name}, warnings)
            settings |= {"excerpt": excerpt, "has_inputs": has_inputs}
            found = memory_on_task(recorded, given, trials, job, **settings)
            return finish_sites(job, found, {})
        subject = GivenModel.of(model, network.code)
        opened = open_network(subject, network, given, job.seed)
        found = memory_on_task(opened, given, trials, job, samples=samples, **settings)
        return finish_sites(job, found, subject.to_inputs())


def usual_positions(source: Source) -> int:
    """How much of the data memory is measured on, without --limit."""
    return max(min(affordable_positions(source), _USUAL_POSITIONS), 20 * source.units)


def memory_on_task(
    network: Network,
    data: GivenData,
    trials: VariableOptions,
    job: Job,
    *,
    excerpt: Excerpt | None = None,
    recordings: dict[str, Recording] | None = None,
    has_inputs: bool = True,
    noise: float = 0.0,
    **settings: Any,
) -> dict[str, Result]:
    """`memory_of`, with the task's variables and its unit of time, where those are given."""
    source, sites, washout = network.source, network.sites, data.options.washout
    measure = partial(memory_of, network, data, job, noise=noise, **settings)
    if trials.variables is None:
        found = measure(excerpt=excerpt, recordings=recordings)
        return {site: with_times(result, trials.dt) for site, result in found.items()}
    excerpt = excerpt or data.first(source.intake, data.limit or usual_positions(source))
    variables, notes = variables_beside(trials.variables, data, source.intake, excerpt)
    sequences = excerpt.sequences
    with blaming(data.name):
        report = partial(job.progress, "running the network")
        recordings, noisy = recordings or source.record(sequences, sites, report=report), None
        if noise:
            noisy = record_on_data(
                source, sequences, sites=sites, washout=washout, noise=noise, seed=job.seed
            )
    decoded = analyse_variables(
        source,
        recordings,
        variables,
        noisy=noisy,
        has_inputs=has_inputs,
        washout=washout,
        seed=job.seed,
        progress=job.progress,
    )
    try:
        if not has_inputs:
            raise InputError("It needs the inputs, in --data.")
        found = measure(excerpt=excerpt, recordings=noisy or recordings)
    except InputError as error:  # The variables may do with less than a curve needs.
        inputs = network.inputs | (excerpt.inputs if has_inputs else {}) | {"noise": noise}
        note = Remark(f"The memory curve was left out. {error}")
        warnings = [*network.warnings, *excerpt.warnings, note]
        found = {
            site: Result("memory", {}, _architecture(source.studying(site)) | inputs, {}, warnings)
            for site in sites
        }
    read = Result("memory", {}, {"variables_from": source_name(trials.variables)}, warnings=notes)
    return {
        site: with_times(combined("memory", read, decoded[site], found[site]), trials.dt)
        for site in sites
    }


def memory_of(
    network: Network,
    data: GivenData,
    job: Job,
    *,
    excerpt: Excerpt | None = None,
    recordings: dict[str, Recording] | None = None,
    task: dict[str, Any] | None = None,
    noise: float = 0.0,
    max_lag: int | None = None,
    samples: int | None = None,
    influence: bool = False,
) -> dict[str, Result]:
    """Run the instrument at each site, with the options in `task` over the network's own task.

    `excerpt` is the data, and `recordings` the states on it, which are used up, where those are
    already at hand.
    """
    given, washout = task or {}, data.options.washout
    settings: dict[str, Any] = {"noise": noise, "max_lag": max_lag}
    common: dict[str, Any] = settings | {"seed": job.seed}
    warnings, length = list(network.warnings), given.get("length", DEFAULT_LENGTH)
    if data.is_given:
        count = data.limit or usual_positions(network.source)
        excerpt = excerpt or data.first(network.source.intake, count)
        with blaming(data.name):
            recordings = recordings or record_on_data(
                network.source,
                excerpt.sequences,
                sites=network.sites,
                washout=washout,
                noise=noise,
                seed=job.seed,
                report=partial(job.progress, "running the network"),
            )
        settings |= excerpt.inputs | {"length": length}
        if shared_seed() is not None:
            settings["memory_steps"] = len(excerpt.sequences)
        # The first site is the one that inputs of the wrong scale reach most directly.
        warnings += excerpt.warnings_for(network.source.studying(network.sites[0]))
        if excerpt.is_cut and data.limit is None:
            warnings.append(
                Remark(f"Memory was measured on the first {count:,} steps. Set --limit for more.")
            )
    found = {}
    for site in network.sites:
        source = network.source.studying(site)
        common["progress"] = progress_at(site, network.sites, job.progress)
        if excerpt and recordings:
            with blaming(data.name):
                result = analyse_on_data(
                    source,
                    excerpt.sequences,
                    recording=recordings.pop(site),
                    washout=washout,
                    length=length,
                    **common,
                )
        else:
            result = _on_random_inputs(source, given, samples=samples, **common)
        is_unstable = (
            result.value("capacity_total") is None or (result.value("spectral_radius") or 0) > 1
        )
        doubt = [LINEAR_IN_DOUBT] * (network.may_not_be_linear and is_unstable)
        found[site] = replace(
            result,
            inputs=result.inputs | settings | network.inputs,
            warnings=[*doubt, *warnings, *result.warnings],
        )
    if influence:
        each = {site: [result] for site, result in found.items()}
        found = with_influence(network, excerpt.sequences if excerpt else None, each, job)
    return {site: never_exact(r) if network.is_unconfirmed else r for site, r in found.items()}


def never_exact(result: Result) -> Result:
    """What is exact for a reading of the weights is so for the network only if the two agree."""

    def lowered(items: dict[str, Any]) -> dict[str, Any]:
        exact = {name: item for name, item in items.items() if item.kind in ("exact", "bound")}
        return items | {name: replace(item, kind="approximation") for name, item in exact.items()}

    return replace(result, measures=lowered(result.measures), arrays=lowered(result.arrays))


def _on_random_inputs(source: Source, given: dict[str, Any], **common: Any) -> Result:
    model = source.network
    chosen = (model.task.to_options() if isinstance(model, Rnn) and model.task else {}) | given
    options: dict[str, Any] = DelayTask(delay=0).to_options() | {"delay": None} | chosen
    checked_importance(options["importance"])
    described = {key: options[key] for key in ("sparsity", "distribution", "persistence")}
    result = memory.analyse(
        source,
        None if options["delay"] is None else DelayTask.from_options(**options),
        inputs=SparseInput(**described) if described.keys() & chosen.keys() else None,
        length=whole_number("length", options["length"], 1, MAX_LENGTH),
        **common,
    )
    if result.inputs.get("driven_by") == "random tokens":
        options = {"length": options["length"]}
    return replace(result, inputs=options | result.inputs)
