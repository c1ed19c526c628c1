"""What every method of proof gives back.

A cost is a number of operations over that of enumeration. A multiply-add, a lone sum or product,
a comparison and a call of `exp` are one operation each. Moving and indexing numbers is free.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array, Floats

Method = Literal["arcs", "pairs", "shared frequencies", "own frequencies"]

#: Covers underflow, where errors are absolute and not relative, even in a sum of squares.
TINY = 1e-145


class NoProofError(InputError):
    """No method of proof applies to the network."""


@dataclass(frozen=True)
class Proof:
    """One point of cost against certified accuracy."""

    method: Method
    #: The frequencies that it keeps: in all, or for each neuron where those are its own.
    size: int
    accuracy: float
    cost: float


@dataclass(frozen=True, eq=False)
class Attempt:
    """What one method came to."""

    proofs: list[Proof]
    #: (p, p): lower bounds on the margins, which are above 0 for the pairs that `best` proves.
    margins: Floats
    #: The frequencies, strongest first, of which a proof keeps the first so many.
    frequencies: Array

    @property
    def best(self) -> Proof:
        return min(self.proofs, key=merit)


def merit(proof: Proof) -> tuple[float, float]:
    """Least for the cheapest of the proofs that prove most."""
    return -proof.accuracy, proof.cost


def sharpened(margins: Floats, others: Floats) -> Floats:
    """The better of two bounds, but with no pair proved that `margins` does not prove."""
    return np.maximum(margins, np.where(margins > 0, others, np.minimum(others, 0)))
