"""The layers of a Keras model and their wiring, from the architecture that its file records."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from glassgauge.core.errors import InputError
from glassgauge.io.formats.keras import SavedModel

RECURRENT = ("SimpleRNN", "GRU", "LSTM", "CuDNNGRU", "CuDNNLSTM", "RNN")
#: Outside training, these hand on what they are given.
TRANSPARENT = (
    "ActivityRegularization",
    "AlphaDropout",
    "Dropout",
    "GaussianDropout",
    "GaussianNoise",
    "Identity",
    "InputLayer",
    "Masking",
    "SpatialDropout1D",
)


@dataclass(frozen=True)
class Layer:
    name: str
    kind: str
    #: The names of its tensors.
    weights: list[str]
    config: dict[str, Any] = field(default_factory=dict)
    #: For each tensor that it is given, the layer that made it and which of its outputs it is.
    sources: list[tuple[str, int]] = field(default_factory=list)

    @property
    def is_transparent(self) -> bool:
        is_identity = self.kind == "Activation" and self.config["activation"] == "linear"
        return is_identity or self.kind in TRANSPARENT

    def __str__(self) -> str:
        return f"{self.kind} {self.name!r}"


def class_of(entry: dict[str, Any]) -> str:
    """A layer's class. A user's own class may share a built-in one's name, so it is told apart."""
    module = entry.get("module") or "keras"
    is_built_in = module.partition(".")[0] in ("keras", "tf_keras")
    return str(entry["class_name"]) if is_built_in else f"{module}.{entry['class_name']}"


def class_and_count(group: str) -> tuple[str, int]:
    """What the name of a layer's group says in a file that is ordered by class.

    >>> class_and_count("simple_rnn_2"), class_and_count("conv1d")
    (('simplernn', 2), ('conv1d', 0))
    """
    found = re.fullmatch(r"(.*)_(\d+)", group)
    name, count = (found[1], int(found[2])) if found else (group, 0)
    return name.replace("_", "").lower(), count


def recorded_layers(saved: SavedModel, model: dict[str, Any]) -> list[Layer]:
    kind = model["class_name"]
    config = model.get("config", {})
    entries = config if isinstance(config, list) else config.get("layers")  # A list before 2.2.3.
    if kind not in ("Sequential", "Functional", "Model") or entries is None:
        raise InputError(
            f"It is a subclassed Keras model ({kind}), whose wiring is in its code, which is never "
            "run. Put its layers in a keras.Sequential, and save that."
        )
    by_class = {class_and_count(group): names for group, names in saved.weights.items()}
    seen: Counter[str] = Counter()
    layers: list[Layer] = []
    for entry in entries:
        name = str(entry.get("name") or entry["config"]["name"])
        group = entry["class_name"].replace("_", "").lower()
        weights = by_class.get((group, seen[group])) if saved.by_class else saved.weights.get(name)
        seen[group] += 1
        calls = entry.get("inbound_nodes", [])
        previous = [(layer.name, 0) for layer in layers[-1:]]
        sources = previous if kind == "Sequential" else list(_sources(calls))
        label, options = class_of(entry), entry["config"]
        if label == "TimeDistributed":
            label, options = class_of(options["layer"]), options["layer"]["config"]
            label = f"TimeDistributed {label}" if label in RECURRENT else label
        if _forces_training(calls) and (label in TRANSPARENT or _drops_out(options)):
            label = f"{label} with training=True"
        layers.append(Layer(name, label, weights or [], options, sources))
    return layers


def _sources(node: Any) -> Iterator[tuple[str, int]]:
    """Both Keras 2 and 3 name a tensor as [layer, call, output], at some depth."""
    if isinstance(node, dict):
        for key, child in node.items():
            if key != "mask":
                yield from _sources(child)
    elif isinstance(node, list):
        if [type(part) for part in node[:3]] == [str, int, int]:
            yield node[0], node[2]
        for child in node:
            yield from _sources(child)


def _forces_training(node: Any) -> bool:
    if isinstance(node, dict):
        return node.get("training") is True or _forces_training(node.get("kwargs"))
    return isinstance(node, list) and any(_forces_training(child) for child in node)


def _drops_out(options: dict[str, Any]) -> bool:
    return bool(options.get("dropout") or options.get("recurrent_dropout") or "cell" in options)
