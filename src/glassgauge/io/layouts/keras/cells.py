"""The weights of a Keras recurrent layer, as our cells."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.notices import Assumption
from glassgauge.core.typing import Array
from glassgauge.io.layouts.gated import regated
from glassgauge.io.layouts.keras.layers import Layer, class_of
from glassgauge.io.layouts.reading import assumed, overridden
from glassgauge.io.layouts.unsupported import refusal
from glassgauge.models.cells import Cell, ElmanCell, GruCell, LstmCell

#: Keras stacks a GRU's gates as z, r, n. Its LSTM's order is ours.
_GATE_ORDERS = {"SimpleRNN": (0,), "GRU": (1, 0, 2), "LSTM": (0, 1, 2, 3)}


class CellReader:
    """Reads layers, and gathers a warning for each thing that it assumes."""

    def __init__(
        self, tensors: Mapping[str, Array], version: str | None, activation: str | None
    ) -> None:
        self._tensors, self._version, self._activation = tensors, str(version or ""), activation
        self._release = tuple(int(part) for part in re.findall(r"\d+", self._version)[:2])
        self._is_tf = "tf" in self._version
        self.warnings: list[str] = []

    def function(self, name: object) -> str | None:
        """Our name for one of Keras's activations, if we have it."""
        if name == "hard_sigmoid" and self._release:
            return "hard-sigmoid-6" if self._release >= (3,) else "hard-sigmoid-5"
        if name is None:
            return "linear"
        return str(name) if name in ("linear", "tanh", "relu", "sigmoid") else None

    def cells(self, layer: Layer) -> list[Cell]:
        for option in ("go_backwards", "time_major"):
            if layer.config.get(option):
                raise refusal(f"{option}=True in {layer}")
        if layer.config.get("stateful"):
            self.warnings.append(
                Assumption(f"{layer} is stateful. Here each sequence starts from 0.")
            )
        arrays = [self._tensors[name] for name in layer.weights]
        parts = _parts(layer)
        if len(parts) > 1 and any("/cells/" in name for name in layer.weights):
            arrays = [self._tensors[name] for name in _in_cell_order(layer.weights, parts)]
        counts = [2 + config.get("use_bias", len(arrays) > 2) for _, config in parts]
        if sum(counts) != len(arrays):
            raise InputError(
                f"Its {layer} should have {sum(counts)} weights, but has {len(arrays)}. "
                "Build the model before saving it, without quantisation."
            )
        return [
            self._cell(layer, kind, config, *(arrays.pop(0) for _ in range(count)))
            for (kind, config), count in zip(parts, counts, strict=True)
        ]

    def _cell(self, layer: Layer, kind: str, config: dict[str, Any], *arrays: Array) -> Cell:
        kernel, recurrent, *biases = (np.asarray(array, np.float64) for array in arrays)
        order, units = _GATE_ORDERS[kind], len(recurrent)
        rows = len(order) * units
        bias = biases[0] if biases else np.zeros(rows)
        is_cudnn = kind != "SimpleRNN" and bias.shape == (2 * rows,)
        fits = bias.shape == (rows,) or is_cudnn or (kind == "GRU" and bias.shape == (2, rows))
        if not (fits and kernel.shape[1:] == recurrent.shape[1:] == (rows,)):
            shapes = ", ".join(str(array.shape) for array in arrays)
            raise InputError(f"The shapes disagree in {layer}: {shapes}. Save the model again.")
        W_x, W_h = (
            regated(_from_cudnn(matrix, len(order)) if is_cudnn else matrix.T, order)
            for matrix in (kernel, recurrent)
        )
        b, *second = (regated(row, order) for row in bias.reshape(-1, rows))
        if is_cudnn:
            config = {"activation": "tanh", "recurrent_activation": "sigmoid"} | config
            self.warnings.append(
                Assumption(f"{layer} has two biases a gate, so was read in cuDNN's layout.")
            )
        activation = self._main_function(layer, config)
        if kind == "SimpleRNN":
            return ElmanCell(W_h, W_x, b, activation)
        gates = self._gate_function(layer, config)
        if kind == "LSTM":
            return LstmCell(W_h, W_x, b + sum(second), activation, gates)
        reset_after = bool(second) if biases else self._reset_after(layer, config)
        return GruCell(W_h, W_x, b, second[0] if second else None, reset_after, activation, gates)

    def _main_function(self, layer: Layer, config: dict[str, Any]) -> str:
        if "activation" in config:
            recorded = self._required(layer, config["activation"])
            self.warnings += overridden("activation", self._activation, recorded)
            return self._activation or recorded
        if self._activation is None:
            self.warnings.append(assumed("activation", "tanh"))
        return self._activation or "tanh"

    def _gate_function(self, layer: Layer, config: dict[str, Any]) -> str:
        if "recurrent_activation" in config:
            return self._required(layer, config["recurrent_activation"])
        default = "hard_sigmoid" if self._has_old_defaults else "sigmoid"
        note = (
            f"The file does not record its gates' activation; assumed {default}, the default of "
            f"Keras {self._version or 3}."
        )
        self.warnings.append(
            f"{note} That holds for TensorFlow 2. TensorFlow 1.13 to 1.15 wrote the same version, "
            "and used hard_sigmoid. Confirm it with --check, or save the whole model."
            if self._version == "2.2.4-tf"
            else Assumption(note)
        )
        return self._required(layer, default)

    def _reset_after(self, layer: Layer, config: dict[str, Any]) -> bool:
        if layer.config:
            return bool(config.get("reset_after", False))  # Releases before the option had none.
        usual = not (self._release and self._release < ((2, 2) if self._is_tf else (2, 4)))
        self.warnings.append(
            Assumption(f"{layer} has no bias to show its variant; assumed reset_after={usual}.")
        )
        return usual

    @property
    def _has_old_defaults(self) -> bool:
        return bool(self._release) and self._release < ((2, 2) if self._is_tf else (2, 3))

    def _required(self, layer: Layer, name: object) -> str:
        function = self.function(name)
        if function is None:
            shown = name.get("config", name) if isinstance(name, dict) else name
            raise InputError(
                f"Its {layer} has the activation {str(shown)[:80]}, which is not supported. These "
                "are: linear, tanh, relu, sigmoid, and hard_sigmoid where the file records its "
                "Keras version."
            )
        return function


def _parts(layer: Layer) -> list[tuple[str, dict[str, Any]]]:
    """The kind and options of each cell in a layer: a generic RNN layer may hold a stack."""
    if layer.kind != "RNN":
        return [(layer.kind.removeprefix("CuDNN"), layer.config)]
    cell = layer.config["cell"]
    cells = cell["config"]["cells"] if class_of(cell) == "StackedRNNCells" else [cell]
    for kind in map(class_of, cells):
        if not kind.endswith("Cell") or kind.removesuffix("Cell") not in _GATE_ORDERS:
            raise refusal(f"the custom cell {kind} in {layer}")
    return [(class_of(cell).removesuffix("Cell"), cell["config"]) for cell in cells]


def _in_cell_order(weights: list[str], parts: list[tuple[str, dict[str, Any]]]) -> list[str]:
    """A .keras file keeps a stack's cells by class and count, as it does a model's layers."""
    kinds, ordered = [kind for kind, _ in parts], []
    for number, kind in enumerate(kinds):
        count = kinds[:number].count(kind)
        group = ("simple_rnn" if kind == "SimpleRNN" else kind.lower()) + "_cell"
        group += f"_{count}" if count else ""
        ordered += [name for name in weights if f"/cells/{group}/" in name]
    return ordered


def _from_cudnn(kernel: Array, gates: int) -> Array:
    """cuDNN takes the numbers of each gate's (inputs, units) block as a (units, inputs) matrix."""
    blocks = np.split(kernel, gates, axis=1)
    return np.concatenate([block.reshape(block.shape[::-1]) for block in blocks])
