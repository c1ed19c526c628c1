"""`glassgauge dynamics`."""

from typing import Annotated

from typer import Option

from glassgauge.cli import network_options, options
from glassgauge.cli.forwarding import forward, with_flags
from glassgauge.workflows.explain.dynamics import NOT_FOR_DYNAMICS
from glassgauge.workflows.explain.options import DataOptions, NetworkOptions
from glassgauge.workflows.explain.variable_options import VariableOptions


@with_flags(without=NOT_FOR_DYNAMICS)
def command(
    model: options.Model,
    *,
    hold: Annotated[
        list[str] | None,
        Option(
            metavar="INPUT",
            help="An input to hold still, as 0,1,0; or a token, or its id. It can be repeated.",
            show_default="0, and the inputs at which the data rests",
        ),
    ] = None,
    noise: Annotated[
        float, Option(help="State noise for the capacity, for inputs of unit variance.")
    ] = 0.001,
    task: VariableOptions,
    data: DataOptions,
    network: NetworkOptions,
    raise_limits: network_options.RaiseLimits = 1.0,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Find an RNN's fixed points, slow points, line attractors and cycles, and what each holds.

    The search starts from the states that --data leads to, or without it, pulses of its own.
    """
    forward("explain_dynamics", locals())
