"""Options that say how to read the user's data."""

from functools import partial
from typing import Annotated

from typer import Option

_option = partial(Option, rich_help_panel="Reading the data")

data = partial(_option, metavar="FILE", show_default=False)
limit = partial(_option, metavar="N", help="Use only the first N positions.")

Data = Annotated[
    str | None,
    data(help="A text; token ids or numbers in .npy or .npz; or numbers in CSV or TSV."),
]
Columns = Annotated[
    str | None,
    _option(
        metavar="LIST",
        help="The columns of a series that are the inputs, by name or by number from 0.",
        show_default="all but a time or index",
    ),
]
Vocab = Annotated[
    str | None,
    _option(
        metavar="FILE", help="Each token's id: JSON, or one token a line.", show_default="bytes"
    ),
]
Separator = Annotated[
    str | None,
    _option(metavar="TEXT", help=r"Split tokens into sequences here: ' ', '\n', or a token id."),
]
Washout = Annotated[
    int | None,
    _option(
        metavar="N",
        help="Leave out the first N positions of each sequence.",
        show_default="the longest lag or offset for one sequence, 0 for several",
    ),
]
