"""The four operations mod p, and how each is addition under other names."""

from dataclasses import dataclass
from math import isqrt
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from glassgauge.core.checks import one_of
from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array

Operation = Literal["add", "subtract", "multiply", "divide"]
OPERATIONS: tuple[Operation, ...] = get_args(Operation)
UNKNOWN = "unknown"
#: The right answer of a pair that has none, such as x/0.
NO_ANSWER = -1


def is_prime(number: int) -> bool:
    return all(number % divisor for divisor in range(2, isqrt(number) + 1))


def operations_mod(modulus: int) -> tuple[Operation, ...]:
    return OPERATIONS if is_prime(modulus) else OPERATIONS[:-1]


def checked_operation(operation: object, modulus: int) -> Operation:
    chosen = one_of("operation", operation, OPERATIONS)
    if chosen not in operations_mod(modulus):
        raise InputError(f"--operation divide needs a prime modulus, and {modulus} is not one.")
    return chosen


def right_answers(operation: str, x: Array, y: Array, modulus: int) -> Array:
    """
    >>> [int(right_answers(name, np.array(3), np.array(5), 7)) for name in OPERATIONS]
    [1, 5, 1, 2]
    """
    if operation == "divide":
        inverses = np.array([0, *(pow(v, -1, modulus) for v in range(1, modulus))])
        return np.where(y == 0, NO_ANSWER, x * inverses[y] % modulus)
    combine = {"add": np.add, "subtract": np.subtract, "multiply": np.multiply}[operation]
    answers: Array = combine(x, y) % modulus
    return answers


def marked_pairs(pairs: ArrayLike, modulus: int) -> Array:
    """(p, p) booleans, from themselves or from a row (x, y) for each pair.

    A third column that is the same in every row is the "=" token, and is passed over.
    """
    given, p = np.asarray(pairs), modulus
    if given.dtype == bool and given.shape == (p, p) and given.any():
        return given
    has_rows = given.dtype.kind in "iuf" and given.ndim == 2 and given.size
    if has_rows and given.shape[1] == 3 and (given[:, 2] == given[0, 2]).all():
        given = given[:, :2]
    if not has_rows or given.shape[1] != 2:
        raise InputError(
            f"The training pairs are {given.dtype} of shape {given.shape}. Give a row (x, y) for "
            f"each pair, or ({p}, {p}) booleans that mark at least one."
        )
    if (wrong := ~np.isin(given, np.arange(p)).all(1)).any():
        x, y = given[wrong.argmax()]
        raise InputError(
            f"Training pair {wrong.argmax() + 1:,} is ({x:g}, {y:g}), and operands are whole "
            f"numbers from 0 to {p - 1}. Give the pairs of this network's own run."
        )
    marked = np.zeros((p, p), bool)
    marked[tuple(given.astype(np.intp).T)] = True
    return marked


@dataclass(frozen=True, eq=False)
class Labels:
    """Tokens in an order that makes the operation addition: x[i] with y[j] gives x[i + j]."""

    x: Array
    y: Array

    @property
    def period(self) -> int:
        return len(self.x)

    @classmethod
    def of(cls, operation: str, modulus: int) -> "Labels | None":
        """Products are sums of discrete logarithms, without 0. None if there are none to take.

        >>> Labels.of("divide", 7)
        Labels(x=array([1, 3, 2, 6, 4, 5]), y=array([1, 5, 4, 6, 2, 3]))
        """
        if operation in ("add", "subtract"):
            tokens = np.arange(modulus)
        elif modulus > 2 and is_prime(modulus):
            cycles = ([pow(g, n, modulus) for n in range(modulus - 1)] for g in range(2, modulus))
            tokens = np.array(next(cycle for cycle in cycles if cycle.count(1) == 1))
        else:
            return None
        inverted = operation in ("subtract", "divide")
        return cls(tokens, tokens[-np.arange(len(tokens))] if inverted else tokens)


@dataclass(frozen=True, eq=False)
class Training:
    """What our trainer taught a network: the operation, and which of the (p, p) pairs it saw."""

    operation: Operation
    seen: Array

    def to_record(self) -> dict[str, str]:
        return {"operation": self.operation, "pairs": np.packbits(self.seen).tobytes().hex()}

    @classmethod
    def from_record(cls, record: Any, modulus: int) -> "Training":
        try:
            bits = np.unpackbits(np.frombuffer(bytes.fromhex(record["pairs"]), np.uint8))
            if not (0 <= len(bits) - modulus**2 < 8 and bits[: modulus**2].any()):
                raise ValueError
            seen = bits[: modulus**2].reshape(modulus, modulus) > 0
            return cls(checked_operation(record["operation"], modulus), seen)
        except (KeyError, TypeError, ValueError):
            raise InputError(
                f"Its record of training is damaged, or is not for modulus {modulus}. Leave "
                "--modulus out, or save the model again."
            ) from None
