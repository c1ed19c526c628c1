"""Options that say how to read a network, and which part of it to study."""

from functools import partial
from typing import Annotated

from typer import Option

option = partial(Option, rich_help_panel="Reading the network")
#: For a fact that a file may record.
recorded = partial(option, show_default="recorded")

Activation = Annotated[str | None, recorded(help="The recurrence: linear, tanh, relu or relu-pre.")]
Layer = Annotated[
    int | None, option(help="The layer to study, from 0 or back from -1.", show_default="the last")
]
State = Annotated[str, option(help="h for the layer's output, or c for an LSTM's cell state.")]
Map = Annotated[
    str | None,
    option(
        metavar="PAIRS", help="The file's own names for the weights, as W_h=enc_w_hh,W_x=enc_w_ih."
    ),
]
Check = Annotated[
    str | None,
    option(
        metavar="FILE",
        help="A .npz of inputs, with your own outputs or states. Stop unless ours match them.",
    ),
]
RaiseLimits = Annotated[
    float,
    option(metavar="FACTOR", help="Multiply the limits on file size, units and positions by this."),
]
