"""How a byte model is trained: the options, their presets, and the starting weights."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from glassgauge.core.checks import one_of, real_number, whole_number
from glassgauge.core.errors import InputError
from glassgauge.core.limits import MAX_ARRAY_SIZE
from glassgauge.core.seeds import generator
from glassgauge.models import Rnn

BYTE_VALUES = 256
MAX_HIDDEN = 8_192
#: A saved optimiser's state is numbered in this order.
WEIGHT_NAMES = ("W_h", "W_x", "b_h", "W_y", "b_y")
OPTIMIZERS = ("sgd", "adam", "adamw")
INITS = ("xavier", "gaussian", "uniform", "small")
KEEPS = ("last", "best")
SCHEDULES = ("constant", "cosine")
# These suit a loss that is summed over a window's steps and averaged over the batch.
_DEFAULT_RATES = {"sgd": 0.01, "adam": 0.002, "adamw": 0.002}


@dataclass(frozen=True)
class ByteRecipe:
    """`bytes` is how much of the text to train on, and None is all that is not held out."""

    hidden: int = 128
    optimizer: str = "adam"
    init: str = "gaussian"
    recurrent_std: float | None = None
    input_std: float | None = None
    bytes: int | None = None
    epochs: int = 1
    batch: int = 16
    window: int = 50
    lr: float | None = None
    schedule: str = "constant"
    clip: float = 5.0
    weight_decay: float | None = None
    min_lr: float = 0.0
    keep: str = "last"

    def __post_init__(self) -> None:
        whole_number("hidden", self.hidden, 1, MAX_HIDDEN)
        one_of("optimizer", self.optimizer, OPTIMIZERS)
        one_of("init", self.init, INITS)
        one_of("schedule", self.schedule, SCHEDULES)
        one_of("keep", self.keep, KEEPS)
        for name in ("epochs", "batch", "window"):
            whole_number(name, getattr(self, name), 1)
        if self.bytes is not None:
            whole_number("bytes", self.bytes, 2)
        real_number("clip", self.clip, above=0)
        for name in ("recurrent_std", "input_std", "lr", "weight_decay", "min_lr"):
            if getattr(self, name) is not None:
                real_number(name, getattr(self, name), least=0, most=1e6)
        if self.batch * self.window * max(self.hidden, BYTE_VALUES) > MAX_ARRAY_SIZE:
            raise InputError("One step would not fit in memory. Lower --batch or --window.")

    @property
    def rate(self) -> float:
        return _DEFAULT_RATES[self.optimizer] if self.lr is None else self.lr

    @property
    def decay(self) -> float:
        usual = 0.01 if self.optimizer == "adamw" else 0.0
        return usual if self.weight_decay is None else self.weight_decay

    def spelt_out(self) -> dict[str, Any]:
        """Every option, with the rate and the decay that the optimiser implies."""
        return asdict(self) | {"lr": self.rate, "weight_decay": self.decay}

    def rate_at(self, share_done: float) -> float:
        """The cosine stops falling at `min_lr`, which never raises the first step's rate."""
        cosine = (1 + math.cos(math.pi * share_done)) / 2 if self.schedule == "cosine" else 1
        return max(self.rate * cosine, min(self.min_lr, self.rate))

    def initial_model(self, seed: int) -> Rnn:
        """`xavier` has std 1/√fan-in and `gaussian` 0.1.

        `uniform` is torch's U(±1/√hidden), and `small` is U(±0.5/hidden). Biases start at 0.
        """
        rng, hidden = generator(seed, "byte model"), self.hidden
        weights = []
        for shape, given in (
            ((hidden, hidden), self.recurrent_std),
            ((hidden, BYTE_VALUES), self.input_std),
            ((BYTE_VALUES, hidden), None),
        ):
            if self.init in ("uniform", "small"):
                draw = rng.uniform(-(3**0.5), 3**0.5, shape)
                std = (3 * hidden if self.init == "uniform" else 12 * hidden**2) ** -0.5
            else:
                draw = rng.standard_normal(shape)
                std = shape[1] ** -0.5 if self.init == "xavier" else 0.1
            weights.append(draw * (std if given is None else given))
        return Rnn(weights[0], weights[1], weights[2], activation="tanh")


#: The memoriser follows its authors' trainer. Of its streaming runs, the note gives only the
#: optimiser and the start.
PRESETS = {
    "adam": ByteRecipe(),
    "xavier": ByteRecipe(optimizer="adamw", init="xavier"),
    "memoriser": ByteRecipe(
        optimizer="sgd",
        init="small",
        bytes=1024,
        epochs=4000,
        batch=1,
        schedule="cosine",
        min_lr=1e-4,
        keep="best",
    ),
}
#: The options that the first release lacked, at the values that do what it did.
AS_FIRST_RELEASE = {"min_lr": 0.0, "keep": "last"}
_FIRST_MEMORISER = {"init": "xavier", **AS_FIRST_RELEASE}
EARLIER_PRESET = (
    "The work stored in this folder began with Xavier's start, no floor to the rate and the last "
    "epoch kept, as an earlier memoriser preset had it, and it goes on so. For the authors' "
    "recipe, give --out another folder."
)


def with_first_preset(preset: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that make the preset mean what it meant in the first release."""
    given = {name: value for name, value in options.items() if value is not None}
    return {**options, **_FIRST_MEMORISER, **given} if preset == "memoriser" else dict(options)


def recipe_from(preset: str, **options: Any) -> ByteRecipe:
    """The preset, with each option that is not None in place of its own."""
    given = {name: value for name, value in options.items() if value is not None}
    return replace(PRESETS[one_of("preset", preset, list(PRESETS))], **given)
