"""`glassgauge explain`."""

from functools import partial

from glassgauge.core import InputError, Result
from glassgauge.core.checks import switch
from glassgauge.core.docstrings import sharing
from glassgauge.core.errors import listing
from glassgauge.core.options import expanding
from glassgauge.core.parameters import MEMORY, RUNNING
from glassgauge.core.result import combined
from glassgauge.core.typing import PathLike, Progress
from glassgauge.factors.settings import MapSettings
from glassgauge.io.files import blaming
from glassgauge.io.models import ARITHMETIC, RECURRENT, Family, family_of
from glassgauge.memory import describe_toy
from glassgauge.models import RecurrentStack, Rnn, ToyModel
from glassgauge.sources.base import Intake
from glassgauge.sources.recording import Recorder
from glassgauge.workflows.command_result import CommandResult
from glassgauge.workflows.explain.factors import factors_of
from glassgauge.workflows.explain.given import GivenModel
from glassgauge.workflows.explain.given_variables import require_trials, variables_beside
from glassgauge.workflows.explain.influence import with_influence
from glassgauge.workflows.explain.memory import memory_on_task, usual_positions
from glassgauge.workflows.explain.modadd import modadd_of
from glassgauge.workflows.explain.modadd_options import ArithmeticOptions
from glassgauge.workflows.explain.networks import Network, open_network
from glassgauge.workflows.explain.options import READING, DataOptions, NetworkOptions
from glassgauge.workflows.explain.sequences import GivenData
from glassgauge.workflows.explain.sites import finish_sites
from glassgauge.workflows.explain.variable_options import VariableOptions
from glassgauge.workflows.job import Job, running

_OF_ARITHMETIC = ("--activation", "--site", "--check")


@sharing(VariableOptions.meanings(), READING, ArithmeticOptions.meanings(), MEMORY, RUNNING)
@expanding()
def explain(
    model: object,
    *,
    influence: bool = True,
    trials: VariableOptions,
    data: DataOptions,
    network: NetworkOptions,
    arithmetic: ArithmeticOptions,
    raise_limits: float = 1.0,
    seed: int = 0,
    threads: int | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> CommandResult:
    """Recognise a model, and run the instruments that apply to it with their defaults.

    This is the place to start. Without `data`, a recurrent network's memory is found for random
    inputs. With `data` it is measured on that, and if that is tokens rather than numbers the
    network also gets its factor map, from the same run.

    Args:
        model: Anything that `explain_memory` or `explain_modadd` takes, or a `ToyModel`.

    Returns:
        A result with the measures of each instrument that ran, which `inputs["instruments"]` names.
        `explain_memory`, `explain_factors`, `explain_modadd` and `describe_toy` list the main ones.

    Example:
        >>> from glassgauge import explain
        >>> explain({"W_h": [[0.5]], "W_x": [1.0]}).value("memory_window")
        7
    """
    with running(
        "explain",
        seed=seed,
        threads=threads,
        out=out,
        force=force,
        progress=progress,
        raise_limits=raise_limits,
    ) as job:
        influence = switch("influence", influence)
        of_pairs = bool(arithmetic.given())
        given, subject = GivenData(data), GivenModel.of(model, network.code, of_pairs=of_pairs)
        require_trials(trials.variables, given)
        family = ARITHMETIC if of_pairs else _family(subject, given, network)
        is_toy = family.model_class is ToyModel
        stray = {*trials.given(), *data.given(), *network.given()}
        stray -= {"--code", *_OF_ARITHMETIC * (not is_toy)}
        if family is RECURRENT:
            opened = open_network(subject, network, given, job.seed)
            found = _of_recurrent(opened, given, trials, job, influence)
            each = {site: _joined(results) for site, results in found.items()}
            return finish_sites(job, each, subject.to_inputs())
        if stray:
            raise InputError(
                f"{subject.name}: It is not a recurrent network. "
                f"Leave out {listing(sorted(stray))}."
            )
        if is_toy:
            checkpoint = subject.checkpoint
            with blaming(subject.name):
                toy = family.build(checkpoint)
            results = {"toy": describe_toy(toy.model, seed=job.seed)}
            results["toy"].warnings.extend(toy.warnings)
        else:
            options = {name: getattr(network, name) for name in ("activation", "site", "check")}
            results = {"modadd": modadd_of(subject, job, arithmetic, **options)}
        return job.finish(_joined(results), inputs=subject.to_inputs())


def _joined(results: dict[str, Result]) -> Result:
    # The first instrument's digest of the tokens stands: memory may read fewer of them.
    first = next(iter(results.values())).inputs
    return combined("explain", *results.values(), inputs={"instruments": list(results)} | first)


def _family(subject: GivenModel, data: GivenData, network: NetworkOptions) -> Family:
    """Code whose weights are of no other family is taken to run on sequences."""
    is_code = subject.runnable is not None
    if isinstance(subject.model, Rnn | RecurrentStack) or subject.runnable is subject.model:
        return RECURRENT
    if is_code and (data.is_given or network.site is not None):
        return RECURRENT
    try:
        checkpoint = subject.checkpoint
        with blaming(subject.name):
            return family_of(checkpoint, mapped=network.map is not None)
    except InputError:
        if is_code:
            return RECURRENT
        raise


def _of_recurrent(
    network: Network,
    data: GivenData,
    trials: VariableOptions,
    job: Job,
    influence: bool,
) -> dict[str, dict[str, Result]]:
    """For each site, what each instrument finds."""
    source, memory = network.source, partial(memory_on_task, network, data, trials, job)
    # Only an array's shape can make numbers of what would otherwise be tokens.
    intake = source.intake if data.is_given and data.array is not None else Intake()
    if not data.is_given or data.is_series(intake):
        return {site: {"memory": found} for site, found in memory(influence=influence).items()}
    corpus = data.corpus(data.limit)
    start = data.of_corpus(corpus, data.limit or usual_positions(source))
    if trials.variables is not None:  # A wrong table should not wait for the factor map.
        variables_beside(trials.variables, data, source.intake, start)
    # Memory needs float64, which would double the size of a long text's states.
    precise = [Recorder(start.sequences, site, among=len(network.sites)) for site in network.sites]
    protocol = MapSettings.of("heldout", 2, None, data.options.washout)
    whole = data.of_corpus(corpus, None)
    # The factor map leads, so that a caution about its controls opens the summary.
    maps = factors_of(network, data, whole, job, protocol=protocol, beside=precise)
    results = {site: {"factors": found} for site, found in maps.items()}
    received = source.received(start.sequences)
    recordings = {recorder.site: recorder.finish(received) for recorder in precise}
    try:
        for site, found in memory(excerpt=start, recordings=recordings).items():
            results[site]["memory"] = found
    except InputError as error:
        if trials.variables is not None:
            raise
        for found in maps.values():
            found.warnings.append(f"The memory instrument was left out. {error}")
    if influence:
        each = {site: list(own.values()) for site, own in results.items()}
        for site, found in with_influence(network, whole.sequences, each, job).items():
            results[site]["factors"] = found
    return results
