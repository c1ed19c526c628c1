"""The model argument, and the options that every command takes."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_option = partial(Option, rich_help_panel="Output and running")

model = partial(
    Argument,
    metavar="MODEL",
    help="A PyTorch, Keras, ONNX, MATLAB, HDF5, .npz or .safetensors file; a language model, as "
    "hf:NAME or a Hugging Face folder; with --code, any path.",
    show_default=False,
)
out = partial(_option, metavar="DIR")

Model = Annotated[str, model()]
Activations = Annotated[
    str | None,
    Option(metavar="FILE", help="In place of MODEL: recorded states, positions by units."),
]
Influence = Annotated[
    bool, Option(help="Also replace single inputs and rerun, to see what the network depends on.")
]
Seed = Annotated[int, _option(help="Seed of all random numbers.")]
Threads = Annotated[int | None, _option(help="Threads to use.", show_default="all cores")]
Out = Annotated[
    Path | None, out(help="Write report.html, result.json, arrays.nc and any trained model here.")
]
Force = Annotated[bool, _option("--force", help="Replace an earlier result in --out.")]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Run on this Dask scheduler.", show_default="local cores"),
]
Json = Annotated[bool, _option("--json", help="Print result.json and nothing else.")]
