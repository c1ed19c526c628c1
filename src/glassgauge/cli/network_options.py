"""Options that say how to read a recurrent network."""

from typing import Annotated

from typer import Option

_PANEL = "Reading the network"

Activation = Annotated[
    str | None,
    Option(help="The recurrence: linear, tanh, relu or relu-pre.", rich_help_panel=_PANEL),
]
Layer = Annotated[
    int | None,
    Option(help="The layer to study, from 0.", show_default="the last", rich_help_panel=_PANEL),
]
State = Annotated[
    str,
    Option(help="h for the layer's output, or c for an LSTM's cell state.", rich_help_panel=_PANEL),
]
Map = Annotated[
    str | None,
    Option(
        metavar="PAIRS",
        help="The file's own names for the weights, as W_h=enc_w_hh,W_x=enc_w_ih.",
        rich_help_panel=_PANEL,
    ),
]
Check = Annotated[
    str | None,
    Option(
        metavar="FILE",
        help="A .npz of inputs, with your own outputs or states. Stop unless ours match them.",
        rich_help_panel=_PANEL,
    ),
]
RaiseLimits = Annotated[
    float,
    Option(
        metavar="FACTOR",
        help="Multiply the limits on file size, units and positions by this.",
        rich_help_panel=_PANEL,
    ),
]
