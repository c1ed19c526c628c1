"""Options on reading a network, for the commands that declare their own."""

from functools import partial
from typing import Annotated

from typer import Option

from glassgauge.workflows.explain.options import NetworkOptions

option = partial(Option, rich_help_panel=NetworkOptions.title)
#: For a fact that a file may record.
recorded = partial(option, show_default="recorded")

RaiseLimits = Annotated[
    float,
    option(metavar="FACTOR", help="Multiply the limits on file size, units and positions by this."),
]
