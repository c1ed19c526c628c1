"""`glassgauge factors`."""

from typing import Annotated

from typer import Argument, Option

import glassgauge
from glassgauge.cli import network_options, options
from glassgauge.cli.output import run

DATA_HELP = "The text: bytes, characters with --vocab, or token ids in .npy."
Vocab = Annotated[
    str | None, Option(metavar="FILE", help="Each token's id: JSON, or one token a line.")
]
Separator = Annotated[
    str | None,
    Option(metavar="TEXT", help=r"Split the data into sequences here: ' ', '\n', or a token id."),
]
Limit = Annotated[int | None, Option(metavar="N", help="Use only the first N tokens.")]


def command(
    data: Annotated[str, Option(metavar="FILE", help=DATA_HELP, show_default=False)],
    model: Annotated[
        str | None, Argument(metavar="MODEL", help="A PyTorch, Keras, ONNX or array file.")
    ] = None,
    activations: Annotated[
        str | None,
        Option(metavar="FILE", help="In place of MODEL: a .npy file of positions by units."),
    ] = None,
    offsets: Annotated[
        str | None,
        Option(help="Ranges or a list, as 0-7,12. 0 is the current token.", show_default="0-31"),
    ] = None,
    order: Annotated[int, Option(help="Tokens in a conjunction, from 1 to 4.")] = 2,
    layer: network_options.Layer = None,
    limit: Limit = None,
    protocol: Annotated[
        str, Option(help="heldout, or original for the note's in-sample figure on 1,024 tokens.")
    ] = "heldout",
    vocab: Vocab = None,
    separator: Separator = None,
    washout: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Leave out the first N positions of each sequence.",
            show_default="the largest offset for one sequence, 0 for several",
        ),
    ] = None,
    controls: Annotated[
        bool, Option(help="Also score future tokens and an untrained twin.")
    ] = True,
    activation: network_options.Activation = None,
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
    run(
        lambda progress: glassgauge.explain_factors(
            model,
            data=data,
            activations=activations,
            offsets=offsets,
            order=order,
            layer=layer,
            limit=limit,
            protocol=protocol,
            vocab=vocab,
            separator=separator,
            washout=washout,
            controls=controls,
            activation=activation,
            state=state,
            map=map,
            check=check,
            raise_limits=raise_limits,
            seed=seed,
            threads=threads,
            out=out,
            force=force,
            progress=progress,
        ),
        as_json=as_json,
        out=out,
    )
