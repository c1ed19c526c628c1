"""`glassgauge factors`."""

from typing import Annotated

from typer import Option

from glassgauge.cli import data_options, network_options, options
from glassgauge.cli.forwarding import forward


def command(
    model: Annotated[str | None, options.model()] = None,
    *,
    activations: Annotated[
        str | None,
        Option(metavar="FILE", help="In place of MODEL: a .npy file of positions by units."),
    ] = None,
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
    data: Annotated[str, data_options.data(help="A text, or token ids in .npy or .npz.")],
    vocab: data_options.Vocab = None,
    separator: data_options.Separator = None,
    limit: Annotated[int | None, data_options.limit(show_default="all")] = None,
    washout: data_options.Washout = None,
    activation: network_options.Activation = None,
    layer: network_options.Layer = None,
    state: network_options.State = "h",
    map: network_options.Map = None,
    check: network_options.Check = None,
    raise_limits: network_options.RaiseLimits = 1.0,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    out: options.Out = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Show which past tokens each unit depends on, beyond what chance would show."""
    forward("explain_factors", locals())
