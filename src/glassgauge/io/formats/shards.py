"""A state dict in several files, as Hugging Face's libraries split one."""

import os
import re
from pathlib import Path
from typing import Any

from glassgauge.core.errors import InputError, listing
from glassgauge.core.limits import MAX_FILE_BYTES, require_within
from glassgauge.io.files import blaming, readable_file
from glassgauge.io.formats.detection import read_file
from glassgauge.io.formats.safetensors import with_twins

_SHARD = re.compile(r"(.+)-\d{5}-of-(\d{5})(\..+)")
_KERAS_SHARD = re.compile(r"(.+)_\d{5}\.weights\.h5")
_OF_KERAS = (
    "It is one part of Keras weights that were saved in shards. Load them, and save the model in "
    'one piece: model.save("model.keras")'
)


def read_whole(path: Path) -> tuple[Any, list[Path]]:
    """What a file holds, and the files that took: all the shards, given one or their index."""
    keras = _KERAS_SHARD.fullmatch(path.name)
    if keras and path.with_name(f"{keras[1]}.weights.json").exists():
        raise InputError(_OF_KERAS)
    if shard := _SHARD.fullmatch(path.name):
        stem, count, suffix = shard.groups()
        beside = path.with_name(f"{stem}{suffix}.index.json")
        if beside.exists() and path.name in (names := _listed(index := _part(beside))):
            return _joined(path.parent, names, index)
        numbered = [f"{stem}-{number:05}-of-{count}{suffix}" for number in range(int(count) + 1)]
        from_zero = path.with_name(numbered[0]).exists()
        names = numbered[:-1] if from_zero else numbered[1:]
        return _joined(path.parent, sorted({*names, path.name}), {})
    tree = read_file(path)
    if not (names := _listed(tree)):
        return tree, [path]
    if path.name.endswith(".weights.json"):
        raise InputError(_OF_KERAS)
    return _joined(path.parent, names, tree)


def _listed(tree: Any) -> list[str]:
    """The shards that it names, if it is an index."""
    return sorted(set(map(str, _section(tree, "weight_map").values())))


def _section(tree: Any, name: str) -> dict[str, Any]:
    return dict(tree[name]) if isinstance(tree, dict) and isinstance(tree.get(name), dict) else {}


def _joined(folder: Path, names: list[str], index: dict[str, Any]) -> tuple[Any, list[Path]]:
    if outside := [name for name in names if Path(name).name != name]:
        raise InputError(
            f"It names shards outside its folder ({listing(outside, 3)}), and such paths are never "
            "followed. Put the shards beside it, and give their names alone."
        )
    if missing := [name for name in names if not os.path.isfile(folder / name)]:  # noqa: PTH113
        raise InputError(
            f"The model is in {len(names)} shards, and its folder lacks {listing(missing, 3)}. Put "
            "them all in one folder."
        )
    files = [folder / name for name in names]
    require_within("The shards' size", sum(f.stat().st_size for f in files), MAX_FILE_BYTES)
    whole = _section(index, "metadata")
    for part in map(_part, files):
        if twice := [n for n in part if all(hasattr(d.get(n), "shape") for d in (whole, part))]:
            raise InputError(f"Several shards hold {listing(twice, 3)}. Save it in one piece.")
        whole |= part
    if lost := [name for name in _section(index, "weight_map") if name not in whole]:
        raise InputError(
            f"No shard holds {listing(lost, 3)}, which the index lists. Use the files of one save."
        )
    return with_twins(whole), files


def _part(path: Path) -> dict[str, Any]:
    with blaming(path.name):
        if not isinstance(part := read_file(readable_file(path)), dict):
            raise InputError("It is no part of a state dict. Save the model in one piece.")
    return part
