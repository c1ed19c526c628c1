"""The options on the data and the network. A field is a keyword and a flag of each command.

The command line imports this to print its help, so it must load nothing heavy.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from glassgauge.core.options import Options, option

#: The options that a factor map has no use for.
NOT_FOR_TOKENS = ("columns", "scale", "readout")
ALL_LAYERS = "all"
_OF_THE_NETWORK = "Reading the network"


@dataclass(frozen=True, eq=False)
class DataOptions(Options):
    """A file, bytes or an array, and how to read it."""

    title = "Reading the data"

    data: object = option(
        "A text; token ids or numbers in .npy or .npz; or numbers in CSV or TSV.",
        metavar="FILE",
        otherwise=False,
        in_python="It is a path, bytes or an array. Numbers are (time,), (time, features) or "
        "(trials, time, features), and ids are (positions,) or (sequences, positions).",
    )
    columns: str | int | Sequence[str | int] | None = option(
        "The columns of a series that are the inputs, by name or by number from 0.",
        metavar="LIST",
        otherwise="all but a time or index",
    )
    scale: str = option(
        "Scale each input: none, standard (mean 0, variance 1) or minmax (0 to 1).",
        default="none",
        typed=str,
    )
    vocab: object = option(
        "Each token's id: JSON, or one token a line.", metavar="FILE", otherwise="bytes"
    )
    tokenizer: object = option(
        "A Hugging Face tokenizer for the text: hf:NAME, a folder or a tokenizer.json.",
        metavar="NAME",
        otherwise="a language model's own",
    )
    separator: str | bytes | int | None = option(
        r"Split tokens into sequences here: ' ', '\n', or a token id.", metavar="TEXT"
    )
    context: int | None = option(
        "Cut the data into windows of N positions, and start the network afresh in each.",
        typed=int | None,
        metavar="N",
        otherwise="128 for a language model, else whole sequences",
    )
    time_first: bool | None = option(
        "Arrays are (time, trials, ...), in --data, --activations and --check alike.",
        typed=bool | None,
        otherwise="trials first, unless --check shows otherwise",
    )
    limit: int | None = option(
        "Use only the first N positions.",
        typed=int | None,
        metavar="N",
        otherwise="all for a factor map; less for memory, or for a language model",
    )
    washout: int | None = option(
        "Leave out the first N positions of each sequence.",
        typed=int | None,
        metavar="N",
        otherwise="the longest lag for one sequence, 0 for several, or up to 32 in windows",
    )
    # It is here because it also applies to --activations, which take no option on a network.
    units: str | int | Iterable[int] | None = option(
        "Study only these units, as 0-255,300.",
        metavar="LIST",
        otherwise="all",
        title=_OF_THE_NETWORK,
        in_python="A list of numbers does too.",
    )


@dataclass(frozen=True, eq=False)
class NetworkOptions(Options):
    """How to get at a network, and which part of it to study."""

    title = _OF_THE_NETWORK

    code: str | None = option(
        "Run your own function on MODEL's path, and study the network that it returns.",
        metavar="FILE.py:NAME",
        in_python='It is named as "FILE.py:NAME".',
    )
    site: str | Sequence[str] | None = option(
        "The submodule, or other site, to study. It may hold wildcards.",
        typed=list[str] | None,
        metavar="NAME",
        otherwise="the last recurrent state, or all of a language model's blocks",
        in_python="A list names several.",
    )
    activation: str | None = option(
        "The recurrence: linear, tanh, relu, sigmoid, relu-pre or tanh-pre.", otherwise="recorded"
    )
    readout: str | None = option("The read-out: linear or relu.", otherwise="recorded")
    leak: float | Sequence[float] | None = option(
        "An Elman layer's dt/tau, above 0 and at most 1: how far it moves in a step.",
        typed=float | None,
        metavar="ALPHA",
        otherwise="recorded",
        in_python="A list gives one for each unit.",
    )
    head_reads: str | None = option(
        "What the head of relu-pre or tanh-pre reads: the state, or its rate.",
        metavar="state|rate",
        otherwise="recorded",
    )
    layer: int | str | None = option(
        "The layer to study, from 0 or back from -1, or all.",
        metavar="N|all",
        otherwise="the last, or all of a language model's",
    )
    state: str = option(
        "h for the layer's output, or c for an LSTM's cell state.", default="h", typed=str
    )
    map: str | Mapping[str, str] | None = option(
        "The file's own names for the weights, as W_h=enc_w_hh,W_x=enc_w_ih.",
        metavar="PAIRS",
        in_python="A dict does too.",
    )
    check: object = option(
        "A .npz of inputs, with your own outputs or states. Stop unless ours match them.",
        metavar="FILE",
        in_python="A dict of `inputs` with `outputs` or `states` does too.",
    )
    device: object = option(
        "Where torch runs a language model: cpu, cuda, mps and so on.",
        metavar="NAME",
        otherwise="cpu",
    )


#: What all of those mean, for the docstrings of the functions that take them.
READING = DataOptions.meanings() | NetworkOptions.meanings()
#: The network options that say how to read weights, and so mean nothing for code that is run.
OF_WEIGHTS = ("activation", "readout", "leak", "head_reads", "layer", "state", "map")
