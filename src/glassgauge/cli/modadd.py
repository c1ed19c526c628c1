"""`glassgauge modadd`."""

from typing import Annotated

from typer import Option

from glassgauge.cli import network_options, options
from glassgauge.cli.forwarding import forward
from glassgauge.cli.network_options import recorded


def command(
    model: options.Model,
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
    modulus: Annotated[int | None, recorded(metavar="P", help="The p of (x + y) mod p.")] = None,
    attention: Annotated[
        str | None,
        recorded(
            help="learned, constant, uniform, or the attn_coeff of Zhong et al., from 0 to 1."
        ),
    ] = None,
    activation: Annotated[
        str | None, recorded(help="The MLP's: relu, gelu, gelu-tanh, tanh or square.")
    ] = None,
    raise_limits: network_options.RaiseLimits = 1.0,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Show which algorithm a modular-addition network uses, how exactly, and what that proves.

    What neither the file nor its config records is assumed, with a warning.
    """
    forward("explain_modadd", locals())
