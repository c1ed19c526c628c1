"""The options that say what a modular-arithmetic network was meant to do. Nothing heavy loads."""

from dataclasses import dataclass

from glassgauge.core.options import Options, option


@dataclass(frozen=True, eq=False)
class ArithmeticOptions(Options):
    title = "Modular arithmetic"

    modulus: int | None = option(
        "The p of (x + y) mod p.", typed=int | None, metavar="P", otherwise="recorded"
    )
    operation: str | None = option(
        "add, subtract, multiply, divide or unknown.",
        otherwise="recorded, or read from its answers",
    )
    train_pairs: object = option(
        "The (x, y) of each training pair, in .npy, .npz, JSON or CSV.",
        metavar="FILE",
        otherwise="recorded",
        in_python="An array with a row for each pair does too.",
    )
