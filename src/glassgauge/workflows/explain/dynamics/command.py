"""`glassgauge dynamics`."""

from dataclasses import replace
from typing import Any

from glassgauge.core import InputError, Result
from glassgauge.core.checks import real_number
from glassgauge.core.docstrings import sharing
from glassgauge.core.limits import require_within
from glassgauge.core.options import expanding
from glassgauge.core.parameters import RUNNING
from glassgauge.core.result import combined
from glassgauge.core.seeds import generator
from glassgauge.core.typing import PathLike, Progress
from glassgauge.data.tokens import Tokens
from glassgauge.dynamics.analysis import analyse
from glassgauge.dynamics.exploring.holds import given_holds, usual_holds
from glassgauge.dynamics.exploring.visits import own_pace, whole_dynamics
from glassgauge.dynamics.search.held import HeldNetwork
from glassgauge.dynamics.search.portrait import forecast_spectra
from glassgauge.io.files import blaming
from glassgauge.sources.stepping import SteppedSource
from glassgauge.workflows.command_result import CommandResult
from glassgauge.workflows.explain.dynamics import NOT_FOR_DYNAMICS
from glassgauge.workflows.explain.dynamics.exploration import explore
from glassgauge.workflows.explain.dynamics.linear_theory import linear_theory
from glassgauge.workflows.explain.dynamics.no_input import with_an_input
from glassgauge.workflows.explain.given import GivenModel
from glassgauge.workflows.explain.given_variables import require_trials
from glassgauge.workflows.explain.memory import never_exact
from glassgauge.workflows.explain.networks import LINEAR_IN_DOUBT, Network, open_network
from glassgauge.workflows.explain.options import READING, DataOptions, NetworkOptions
from glassgauge.workflows.explain.sequences import GivenData
from glassgauge.workflows.explain.time_units import with_times
from glassgauge.workflows.explain.variable_options import VariableOptions
from glassgauge.workflows.job import Job, running

#: Each fixed point takes a dense eigendecomposition of this side.
MAX_STATE = 4_096
_TIMES = ("fixed_point_time_constant", "cycle_period", "linear_memory_window")
_INPUTS_SAMPLED = 2_048


@sharing(VariableOptions.meanings(), READING, RUNNING)
@expanding(without=NOT_FOR_DYNAMICS)
def explain_dynamics(
    model: object,
    *,
    hold: object = None,
    noise: float = 0.001,
    task: VariableOptions,
    data: DataOptions,
    network: NetworkOptions,
    raise_limits: float = 1.0,
    seed: int = 0,
    threads: int | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> CommandResult:
    """An RNN's fixed points, slow points, line attractors and cycles, with its input held still.

    The whole state is studied, that of every layer. The search starts from the states that `data`
    leads to, and without `data` the network is explored with pulses. At each stable point, the
    linearised network gets the theory of linear memory.

    Args:
        model: As for `explain_memory`, but its step must be within reach: weights that can be read,
            or what `from_step` returns.
        hold: The input to hold still, or a list of them, as numbers or as text such as "0,1". For a
            network that reads tokens it is an id or a token. By default it is 0 and the inputs at
            which `data` rests.
        noise: The state noise for the linearised network's capacity, for inputs of unit variance.

    Returns:
        A result with `fixed_point_count`, `slow_point_count`, `line_attractor_count` and
        `cycle_count`. For each fixed point it has `fixed_point_stable`,
        `fixed_point_unstable_modes` and `fixed_point_time_constant`, in steps, and the array
        `fixed_points` has the points themselves. `long_run` says what the state does in the end
        under each `held_input`.

    Example:
        >>> from glassgauge import explain_dynamics
        >>> latch = explain_dynamics({"W_h": [[2.0]], "W_x": [1.0]}, activation="tanh")
        >>> latch.value("fixed_point_unstable_modes"), latch.value("index_sum")
        ([0, 0, 1], [1])
    """
    with running(
        "dynamics",
        seed=seed,
        threads=threads,
        out=out,
        force=force,
        progress=progress,
        raise_limits=raise_limits,
    ) as job:
        noise, given = real_number("noise", noise, least=0), GivenData(data)
        require_trials(task.variables, given)
        subject = GivenModel.of(model, network.code)
        opened = open_network(*with_an_input(subject, network), given, job.seed, needs_input=False)
        with blaming(subject.name):
            source = _stepped(opened)
        result = _dynamics_of(source, given, hold, task, noise, job)
        warnings = [each for each in opened.warnings if "Set --layer" not in each]
        if opened.may_not_be_linear and max(result.value("fixed_point_radius") or [0]) > 1:
            warnings.insert(0, LINEAR_IN_DOUBT)
        settings = {name: opened.inputs[name] for name in ("leak", "head_reads", "map", "check")}
        result = replace(result, inputs=result.inputs | settings)
        result = never_exact(result) if opened.is_unconfirmed else result
        return job.finish(result, inputs=subject.to_inputs(), warnings=warnings)


def _stepped(network: Network) -> SteppedSource:
    source = network.source
    if not isinstance(source, SteppedSource):
        raise InputError(
            f"It was run as a {source.kind}, a whole sequence at a time, and fixed points need the "
            "step from one state to the next. If it is recurrent, give that step to "
            "glassgauge.from_step(step, initial_state=..., input_size=...), and pass what that "
            "returns as the model, or return it from --code."
        )
    if not source.deterministic:
        raise InputError(
            "Its step gives other values each time that it is run, so it has no fixed points. Give "
            "the step without its noise or dropout."
        )
    size = whole_dynamics(source).state_size
    require_within("The size of its state", size, MAX_STATE)
    forecast_spectra(size, points=1)
    return source


def _dynamics_of(
    source: SteppedSource,
    data: GivenData,
    hold: object,
    task: VariableOptions,
    noise: float,
    job: Job,
) -> Result:
    dynamics, rng = whole_dynamics(source), generator(job.seed, "exploring")
    pace = own_pace(dynamics, rng)
    explored = explore(source, data, task.variables, pace, rng)
    visits, sequences = explored.visits, explored.sequences
    tokens = sequences if isinstance(sequences, Tokens) else None
    if hold is not None:
        holds = given_holds(hold, dynamics, tokens, source.intake.vocabulary_size)
        if sequences is None and any(each.values.any() for each in holds):
            raise InputError("The network has no input that moves it, so leave out --hold.")
    else:
        holds = usual_holds(
            dynamics, sequences if data.is_given else None, reads_tokens=bool(tokens)
        )
    common: dict[str, Any] = {"seed": job.seed, "progress": job.progress}
    found = analyse(source, visits, holds, pace=pace, variables=explored.variables, **common)
    inputs = None
    if sequences is not None:
        inputs = dynamics.inputs_at(sequences, rng.integers(len(sequences), size=_INPUTS_SAMPLED))
    extent = HeldNetwork(dynamics, holds[0].values, visits.states).extent
    theory = linear_theory(dynamics, found, inputs, extent, noise=noise, **common)
    warnings = list(explored.warnings)
    if visits.ran_away:
        warnings.append(
            "Some states grew to a million times the size of the first, and were left out."
        )
    settings = {
        "source": source.kind,
        "state_size": dynamics.state_size,
        "dt": task.dt,
        "noise": noise,
    }
    first = Result("dynamics", {}, explored.inputs | settings, warnings=warnings)
    return with_times(combined("dynamics", first, found, theory), task.dt, _TIMES)
