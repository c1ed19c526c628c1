"""`glassgauge memory`."""

from typing import Annotated

from typer import Option

from glassgauge.cli import network_options, options
from glassgauge.cli import task_options as task
from glassgauge.cli.forwarding import forward, with_flags
from glassgauge.workflows.explain.options import DataOptions, NetworkOptions
from glassgauge.workflows.explain.variable_options import VariableOptions


@with_flags()
def command(
    model: Annotated[str | None, options.model()] = None,
    *,
    activations: options.Activations = None,
    noise: Annotated[
        float, Option(help="State noise for the capacity, for inputs of unit variance.")
    ] = 0.0,
    max_lag: Annotated[
        int | None, Option(help="The capacity curve's last lag.", show_default="until it ends")
    ] = None,
    samples: Annotated[
        int | None, Option(help="Sequences for the sampled loss.", show_default="about 20,000")
    ] = None,
    delay: Annotated[int | None, task.delay(show_default="none, and so no loss")] = None,
    sparsity: Annotated[float | None, task.sparsity(show_default="0")] = None,
    length: Annotated[int | None, task.length(show_default="25")] = None,
    distribution: Annotated[
        str | None,
        task.option(
            help="An input that is on: uniform, gaussian or constant.", show_default="uniform"
        ),
    ] = None,
    persistence: Annotated[float | None, task.persistence(show_default="0")] = None,
    importance: Annotated[str | None, task.importance(show_default="1")] = None,
    influence: options.Influence = True,
    trials: VariableOptions,
    data: DataOptions,
    network: NetworkOptions,
    raise_limits: network_options.RaiseLimits = 1.0,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Show what an RNN remembers, how that lies in its state, and what the crowding costs.

    A model from `glassgauge train` records its task, which then supplies the defaults.
    With --data, memory is measured on that data, in place of random inputs.
    With --variables, it shows which of a task's variables are held, and which are used.
    """
    forward("explain_memory", locals())
