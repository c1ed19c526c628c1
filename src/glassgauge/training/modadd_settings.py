"""The settings of a modular-addition run, and the random start that its seed gives."""

from dataclasses import dataclass

import numpy as np

from glassgauge.core.checks import one_of, real_number, whole_number
from glassgauge.core.errors import InputError
from glassgauge.core.limits import MAX_ARRAY_SIZE
from glassgauge.core.seeds import generator
from glassgauge.core.typing import Array
from glassgauge.models.modadd import MAX_MODULUS
from glassgauge.models.modadd_task import NO_ANSWER, Operation, checked_operation, right_answers

MAX_WIDTH = 4_096
MAX_NEURONS = 32_768
MAX_EPOCHS = 10**7


@dataclass(frozen=True)
class ModaddSettings:
    """One layer that reads x, y and "=". The defaults are those of Yip et al."""

    modulus: int = 59
    width: int = 128
    heads: int = 4
    neurons: int = 512
    attention: str = "constant"
    epochs: int = 10_000
    train_fraction: float = 0.8
    lr: float = 1e-3
    weight_decay: float = 1.0
    operation: Operation = "add"

    def __post_init__(self) -> None:
        checked = {
            "modulus": whole_number("modulus", self.modulus, 2, MAX_MODULUS),
            "width": whole_number("width", self.width, 1, MAX_WIDTH),
            "heads": whole_number("heads", self.heads, 1, MAX_WIDTH),
            "neurons": whole_number("neurons", self.neurons, 1, MAX_NEURONS),
            "attention": one_of("attention", self.attention, ("constant", "learned")),
            "epochs": whole_number("epochs", self.epochs, 0, MAX_EPOCHS),
            "train_fraction": real_number("train_fraction", self.train_fraction, above=0, most=1),
            "lr": real_number("lr", self.lr, above=0, most=1e3),
            "weight_decay": real_number("weight_decay", self.weight_decay, least=0, most=1e6),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        checked_operation(self.operation, self.modulus)
        if self.width % self.heads:
            raise InputError(
                f"--width {self.width} can't be shared among {self.heads} heads. "
                "Make it a multiple of --heads."
            )
        if self.modulus**2 * max(self.neurons, self.modulus, self.heads) > MAX_ARRAY_SIZE:
            raise InputError(
                f"A full batch at --modulus {self.modulus} with {self.neurons:,} neurons holds "
                f"more than {MAX_ARRAY_SIZE:,} numbers. Lower --modulus or --neurons."
            )

    @property
    def y_offset(self) -> int:
        """Constant attention can't tell x from y, so where their order matters y has own tokens."""
        ordered = self.operation in ("subtract", "divide")
        return self.modulus * (ordered and self.attention == "constant")

    def answers(self) -> Array:
        """The right answer of each pair, numbered x·p + y."""
        p = self.modulus
        return right_answers(self.operation, *np.divmod(np.arange(p * p), p), p)

    def split(self, seed: int) -> tuple[Array, Array]:
        """The training pairs and the held-out pairs, each numbered x·p + y."""
        pairs = generator(seed, "modadd split").permutation(self.modulus**2)
        pairs = pairs[self.answers()[pairs] != NO_ANSWER]
        size = max(1, int(self.train_fraction * len(pairs)))
        return np.sort(pairs[:size]), np.sort(pairs[size:])

    def initial_weights(self, seed: int) -> dict[str, Array]:
        """Drawn by NumPy, so every device starts alike, at the scale that TransformerLens uses."""
        p, d, n, heads = self.modulus, self.width, self.neurons, self.heads
        shapes: dict[str, tuple[int, ...]] = {
            "embed.W_E": (p + self.y_offset + 1, d),
            "pos_embed.W_pos": (3, d),
            "blocks.0.attn.W_V": (heads, d, d // heads),
            "blocks.0.attn.W_O": (heads, d // heads, d),
            "blocks.0.mlp.W_in": (d, n),
            "blocks.0.mlp.W_out": (n, d),
            "unembed.W_U": (d, p),
        }
        if self.attention == "learned":
            shapes |= {f"blocks.0.attn.W_{part}": (heads, d, d // heads) for part in "QK"}
        rng = generator(seed, "modadd weights")
        weights = {name: rng.normal(0, 0.8 / np.sqrt(d), shape) for name, shape in shapes.items()}
        weights |= {"blocks.0.mlp.b_in": np.zeros(n), "blocks.0.mlp.b_out": np.zeros(d)}
        return {name: array.astype(np.float32) for name, array in weights.items()}
