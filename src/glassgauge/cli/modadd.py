"""`glassgauge modadd`."""

from typing import Annotated

from typer import Option

import glassgauge
from glassgauge.cli import options
from glassgauge.cli.output import run


def command(
    model: options.Model,
    config: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="The run's JSON config.",
            show_default="config_<id>.json beside model_<id>.pt",
        ),
    ] = None,
    modulus: Annotated[
        int | None, Option(metavar="P", help="The p of (x + y) mod p.", show_default="recorded")
    ] = None,
    attention: Annotated[
        str | None,
        Option(
            help="learned, constant, uniform, or the attn_coeff of Zhong et al., from 0 to 1.",
            show_default="recorded",
        ),
    ] = None,
    activation: Annotated[
        str | None, Option(help="relu, gelu, gelu-tanh or tanh.", show_default="recorded")
    ] = None,
    exhaustive: Annotated[
        bool, Option("--exhaustive", help="Enumerate all pairs even above modulus 512.")
    ] = False,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Show which algorithm a modular-addition network uses, how exactly, and what that proves.

    What neither the file nor its config records is assumed, with a warning.
    """
    run(
        lambda progress: glassgauge.explain_modadd(
            model,
            config=config,
            modulus=modulus,
            attention=attention,
            activation=activation,
            exhaustive=exhaustive,
            seed=seed,
            threads=threads,
            out=out,
            force=force,
            progress=progress,
        ),
        as_json=as_json,
        out=out,
    )
