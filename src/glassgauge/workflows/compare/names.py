"""What the names of checkpoints say: their order, their step, and a short label for each."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

SUFFIXES = (
    *(".pt", ".pth", ".ckpt", ".bin", ".tar", ".safetensors", ".npz"),
    *(".h5", ".hdf5", ".keras", ".onnx", ".mat"),
)
_NUMBER = re.compile(r"(\d+(?:\.\d+)?(?:e-\d+)?(?:[kKM](?![A-Za-z]))?)")
_MULTIPLES = {"k": 10**3, "K": 10**3, "M": 10**6}
#: Where several numbers vary, the one after the first of these words is the step.
_OF_TRAINING = ("step", "steps", "iter", "iteration", "epoch", "ep")
#: After these a number only tells runs apart, and after these it is a step with no other name.
_OF_RUNS = ("seed", "s", "run", "rep", "repeat", "replicate", "trial", "fold")
_OF_FILES = ("", "checkpoint", "ckpt", "chkpt", "model", "weights", "net", "snapshot", "state")


@dataclass(frozen=True)
class Series:
    """The number in each name, and what it counts."""

    steps: list[float]
    name: str = "step"


def stem(name: str) -> str:
    """
    >>> stem("run/epoch_3.pth.tar"), stem("lr0.01")
    ('run/epoch_3', 'lr0.01')
    """
    while (suffix := PurePath(name).suffix).lower() in SUFFIXES:
        name = name.removesuffix(suffix)
    return name


def number(text: str) -> float:
    value = float(text.rstrip("kKM")) * _MULTIPLES.get(text[-1], 1)
    return int(value) if value.is_integer() and value < 2**53 else value


def natural(name: str) -> list[tuple[str, float]]:
    """A key that sorts 400 before 1000."""
    pieces = [*_NUMBER.split(name), "0"]
    return [(word, number(digits)) for word, digits in zip(pieces[::2], pieces[1::2], strict=True)]


def _pattern(name: str) -> tuple[str, ...]:
    return tuple(_NUMBER.split(stem(name))[::2])


def numbered_majority(names: Sequence[str]) -> list[str]:
    """The names that differ only in their numbers, if they are most of them, or else none.

    >>> numbered_majority(["best.pt", "net_1.pt", "net_20.pt"])
    ['net_1.pt', 'net_20.pt']
    """
    for pattern, count in Counter(map(_pattern, names)).most_common(1):
        if len(pattern) > 1 and count > max(len(names) / 2, 1):
            return [name for name in names if _pattern(name) == pattern]
    return []


def series_of(names: Sequence[str]) -> Series | None:
    """None unless the names are alike but for their numbers, and one of those is a step.

    >>> series_of(["epoch=1-step=1k.ckpt", "epoch=0-step=400.ckpt"])
    Series(steps=[1000, 400], name='step')
    >>> series_of(["seed0.pt", "seed1.pt"]), series_of(["gru.pt", "lstm.pt"])
    (None, None)
    """
    if numbered_majority(names) != list(names):
        return None
    words = [re.findall("^|[a-z]+", text.lower().split("/")[-1])[-1] for text in _pattern(names[0])]
    rows = [list(map(number, _NUMBER.findall(stem(name)))) for name in names]
    columns = zip(words, map(list, zip(*rows, strict=True)), strict=False)
    varying = [(word, column) for word, column in columns if len(set(column)) > 1]
    distinct = [(word, column) for word, column in varying if len(set(column)) == len(names)]
    if not distinct or any(word in _OF_RUNS for word, _ in varying):
        return None
    ranks = {word: rank for rank, word in enumerate(_OF_TRAINING)}
    word, steps = min(distinct, key=lambda each: ranks.get(each[0], len(ranks)))
    # A step that starts again in each epoch, or a day in each month, is no axis.
    before = varying[: varying.index((word, steps))]
    counters = [column for own, column in varying if own in _OF_TRAINING]
    counters += [c for own, c in before if own in _OF_FILES and all(x == int(x) for x in c)]
    order = sorted(range(len(steps)), key=steps.__getitem__)
    if any([column[at] for at in order] != sorted(column) for column in counters):
        return None
    return Series(steps, "step" if word in _OF_FILES else word)


def telling_parts(paths: Sequence[str]) -> list[str]:
    """The paths without the folders at either end that all have.

    >>> telling_parts(["runs/a/model.pt", "runs/b/model.pt"]), telling_parts(["r/a.pt", "r/a.npz"])
    (['a', 'b'], ['a.pt', 'a.npz'])
    """
    parts = [PurePath(path).parts or (path,) for path in paths]
    room = min(map(len, parts)) - 1
    first = next(at for at in range(room + 1) if at == room or len({p[at] for p in parts}) > 1)
    room -= first
    last = next(at for at in range(room + 1) if at == room or len({p[~at] for p in parts}) > 1)
    names = ["/".join(each[first : len(each) - last]) for each in parts]
    stems = list(map(stem, names))
    return stems if len(set(stems)) == len(set(names)) else names
