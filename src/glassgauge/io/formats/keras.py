"""Keras's files, read without Keras: .keras archives, .h5 models, and weights alone."""

import io
import json
import re
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from glassgauge.core.errors import InputError
from glassgauge.io.formats import hdf5
from glassgauge.io.formats.described import Described

CONFIG = "config.json"
_WEIGHTS = "model.weights.h5"
_OPTIMISERS = ("optimizer", "optimizer_weights")
# Keras 2 gave the group of layers another name, and on Windows joined paths with backslashes.
_LAYER_GROUP = re.compile(r"(?:layers|_layer_checkpoint_dependencies)[/\\]([^/\\]+)")


@dataclass(frozen=True)
class SavedModel:
    """What a Keras file holds beside its tensors."""

    version: str | None
    #: The architecture, which a file of weights alone lacks.
    config: dict[str, Any] | None
    #: The names of each layer's tensors, in the order of `get_weights`.
    weights: dict[str, list[str]]
    #: Whether layers are filed by class and count (lstm, lstm_1), and so in no useful order.
    #: Otherwise they are filed by name, from input to output.
    by_class: bool


def read_archive(path: Path) -> Described:
    with zipfile.ZipFile(path) as archive:
        if _WEIGHTS not in archive.namelist():
            raise InputError(
                f"It is a Keras archive without {_WEIGHTS}: damaged, or saved in shards. "
                'Save it in one piece: model.save("model.keras")'
            )
        config = json.loads(archive.read(CONFIG))
        version = json.loads(archive.read("metadata.json"))["keras_version"]
        with archive.open(_WEIGHTS) as member:
            size = archive.getinfo(_WEIGHTS).file_size
            contents = hdf5.read(io.BytesIO(member.read(size)), skip=_OPTIMISERS)
    return Described(contents.arrays, SavedModel(str(version), config, _by_class(contents), True))


def read_hdf5(path: Path) -> Described | dict[str, Any]:
    """A Keras model or its weights. Any other HDF5 file gives its datasets, by dotted name."""
    with path.open("rb") as file:
        contents = hdf5.read(file, skip=_OPTIMISERS)
    root = contents.attributes[""]
    group = "model_weights" if "model_weights" in contents.attributes else ""
    if layers := _name_list(contents.attributes[group], "layer_names"):
        config = json.loads(root["model_config"]) if "model_config" in root else None
        version = root.get("keras_version", contents.attributes[group].get("keras_version"))
        weights = {name: _weights_in(contents, f"{group}/{name}".lstrip("/")) for name in layers}
        return Described(contents.arrays, SavedModel(version, config, weights, False))
    if "vars" in contents.attributes:
        return Described(contents.arrays, SavedModel(None, None, _by_class(contents), True))
    words = {name: value for name, value in root.items() if isinstance(value, str)}
    return words | {name.replace("/", "."): array for name, array in contents.arrays.items()}


def describe(model: Any) -> Described:
    """A live Keras model."""
    arrays = {
        layer.name: {f"{layer.name}/{n}": array for n, array in enumerate(layer.get_weights())}
        for layer in model.layers
    }
    weights = {layer: list(named) for layer, named in arrays.items()}
    try:
        config = json.loads(model.to_json())
    except (NotImplementedError, TypeError, ValueError):
        config = {"class_name": type(model).__name__}
    return Described(
        {name: array for named in arrays.values() for name, array in named.items()},
        SavedModel(sys.modules["keras"].__version__, config, weights, False),
    )


def _weights_in(contents: hdf5.Contents, group: str) -> list[str]:
    return [f"{group}/{name}" for name in _name_list(contents.attributes[group], "weight_names")]


def _name_list(attributes: dict[str, Any], key: str) -> list[str]:
    """A list too long for one attribute is saved in numbered pieces."""
    pieces = [key] if key in attributes else [f"{key}{n}" for n in range(len(attributes))]
    return [str(name) for piece in pieces for name in attributes.get(piece, [])]


def _by_class(contents: hdf5.Contents) -> dict[str, list[str]]:
    weights: dict[str, list[str]] = {}
    for path in contents.attributes:
        if found := _LAYER_GROUP.match(path):
            names = weights.setdefault(found[1], [])
            if path in contents.arrays:
                names.append(path)
    return weights
