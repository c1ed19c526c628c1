"""`glassgauge factors`."""

from typing import Annotated

from typer import Option

from glassgauge.cli import network_options, options
from glassgauge.cli.forwarding import forward, with_flags
from glassgauge.workflows.explain.options import NOT_FOR_TOKENS, DataOptions, NetworkOptions


@with_flags(without=NOT_FOR_TOKENS, required=("data",))
def command(
    model: Annotated[str | None, options.model()] = None,
    *,
    activations: options.Activations = None,
    offsets: Annotated[
        str | None,
        Option(help="Ranges or a list, as 0-7,12. 0 is the current token.", show_default="0-31"),
    ] = None,
    order: Annotated[int, Option(help="Tokens in a conjunction, from 1 to 4.")] = 2,
    protocol: Annotated[
        str, Option(help="heldout, or original for the note's in-sample figure on 1,024 tokens.")
    ] = "heldout",
    controls: Annotated[
        bool, Option(help="Also score future tokens and an untrained twin.")
    ] = True,
    influence: options.Influence = True,
    data: DataOptions,
    network: NetworkOptions,
    raise_limits: network_options.RaiseLimits = 1.0,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Show which past tokens each unit depends on, beyond what chance would show."""
    forward("explain_factors", locals())
