"""`glassgauge modadd`."""

from typing import Annotated

from typer import Option

from glassgauge.cli import network_options, options
from glassgauge.cli.forwarding import forward, with_flags
from glassgauge.cli.network_options import recorded
from glassgauge.workflows.explain.modadd_options import ArithmeticOptions


@with_flags()
def command(
    model: options.Model,
    *,
    exhaustive: Annotated[
        bool, Option("--exhaustive", help="Enumerate all pairs even above modulus 512.")
    ] = False,
    config: Annotated[
        str | None,
        network_options.option(
            metavar="FILE",
            help="The run's JSON config.",
            show_default="config_<id>.json beside model_<id>.pt",
        ),
    ] = None,
    arithmetic: ArithmeticOptions,
    attention: Annotated[
        str | None,
        recorded(
            help="learned, constant, uniform, or the attn_coeff of Zhong et al., from 0 to 1."
        ),
    ] = None,
    activation: Annotated[
        str | None, recorded(help="The MLP's: relu, gelu, gelu-tanh, tanh or square.")
    ] = None,
    code: Annotated[
        str | None,
        network_options.option(
            metavar="FILE.py:NAME",
            help="Run your own function on MODEL's path. It returns a module or a function(x, y).",
        ),
    ] = None,
    site: Annotated[
        str | None,
        network_options.option(
            metavar="NAME", help="With --code, the submodule whose output the neurons get."
        ),
    ] = None,
    check: Annotated[
        str | None,
        network_options.option(
            metavar="FILE",
            help="A .npz of inputs (x, y), with your own outputs. Stop unless ours match them.",
        ),
    ] = None,
    raise_limits: network_options.RaiseLimits = 1.0,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Show which algorithm a modular-arithmetic network uses, how exactly, and what that proves.

    What neither the file nor its config records is assumed, with a warning.
    """
    forward("explain_modadd", locals())
