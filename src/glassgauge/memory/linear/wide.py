"""Matrices of numbers as long as it takes, each with a proved bound on its error.

A matrix is a stack of limbs: whole numbers so short that BLAS multiplies and sums them without
rounding. That is hundreds of times faster than a matrix of long Python numbers.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from glassgauge.core.typing import Floats

_BITS = 20
# Limbs stay near 2^19 in size, so this many of their products sum exactly in float64.
_LONGEST_SUM = 30_000
# Multiply-adds for one quantity, over all its attempts: a few seconds.
_WORK_BUDGET = 1e11
_MOST_ENTRIES = 2**25
_LIMBS = (8, 14, 24, 48, 96, 192, 384)
_GOOD_BITS = 56

Answer = TypeVar("Answer")


class _TooShortError(Exception):
    """The numbers need more limbs."""


class _TooCostlyError(Exception):
    """The budget is spent."""


@dataclass
class Arithmetic:
    """The length of the numbers, and the work that is left for them."""

    limbs: int
    work: float

    def __call__(self, values: Floats) -> "Wide":
        top = math.frexp(np.abs(values).max(initial=0))[1] // _BITS
        limbs, rest = list[Floats](), values
        while not limbs or (rest.any() and len(limbs) <= self.limbs):
            place = _BITS * (top - len(limbs))
            limbs.append(np.rint(np.ldexp(rest, -place)))
            rest = rest - np.ldexp(limbs[-1], place)
        lost = _log2(rest.size * np.abs(rest).max(initial=0))
        return self.carried(np.array(limbs), top, lost)

    def require(self, enough: bool) -> None:
        """Start again with longer numbers, unless these are enough."""
        if not enough:
            raise _TooShortError

    def foresee(self, rows: int, inner: int, columns: int) -> None:
        """Give up at once where a product of full-length numbers of this shape is too costly."""
        if _cost(self.limbs**2 // 2, rows, inner, columns) > self.work:
            raise _TooCostlyError

    def carried(self, sums: Floats, top: int, error: float) -> "Wide":
        """The matrix with these oversized limbs, cut to length."""
        limbs = np.concatenate([np.zeros((2, *sums.shape[1:])), sums])
        self.work -= 300 * limbs.size + 2e6
        for _ in range(2):
            carries = np.rint(limbs[1:] * 2.0**-_BITS)
            limbs[1:] -= carries * 2.0**_BITS
            limbs[:-1] += carries
        (used,) = np.nonzero(limbs.any(axis=(1, 2)))
        first, last = (int(used[0]), int(used[-1])) if used.size else (2, 2)
        top += 2 - first
        if last - first >= self.limbs:
            last = first + self.limbs - 1
            error = _log_sum(error, _BITS * (top - self.limbs + 1) + _log2(limbs[0].size) / 2)
        return Wide(limbs[first : last + 1], top, error, self)


@dataclass(frozen=True, eq=False)
class Wide:
    """Σ limbs[i]·2^(20·(top − i)), within 2^error of the true matrix in the Frobenius norm."""

    limbs: Floats
    top: int
    error: float
    arithmetic: Arithmetic

    @property
    def shape(self) -> tuple[int, ...]:
        return self.limbs.shape[1:]

    @property
    def T(self) -> "Wide":
        limbs = np.ascontiguousarray(self.limbs.swapaxes(1, 2))
        return Wide(limbs, self.top, self.error, self.arithmetic)

    @cached_property
    def size(self) -> float:
        """log₂ of a bound on the true matrix's Frobenius norm."""
        leading = sum(
            float(np.linalg.norm(limb)) / 2 ** (_BITS * i) for i, limb in enumerate(self.limbs[:3])
        )
        return _log_sum(_log2(1.001 * leading) + _BITS * self.top, self.error)

    def __matmul__(self, other: "Wide") -> "Wide":
        (rows, inner), columns = self.shape, other.shape[1]
        whole = len(self.limbs) + len(other.limbs) - 1
        kept, top = min(whole, self.arithmetic.limbs + 1), self.top + other.top
        pairs = sum(min(len(other.limbs), kept - i) for i in range(len(self.limbs)))
        self.arithmetic.work -= _cost(pairs, rows, inner, columns)
        terms = inner * min(kept, len(self.limbs), len(other.limbs))
        too_big = terms > _LONGEST_SUM or kept * rows * columns > _MOST_ENTRIES
        if too_big or self.arithmetic.work < 0:
            raise _TooCostlyError
        sums = np.zeros((kept, rows, columns))
        if rows == 1:  # All of a row's limbs then go in one product, which reads `other` once.
            for i, limb in enumerate(other.limbs[:kept]):
                part = self.limbs[: kept - i, 0]
                sums[i : i + len(part), 0] += part @ limb
        else:
            for i, limb in enumerate(self.limbs):
                part = other.limbs[: kept - i]
                sums[i : i + len(part)] += limb @ part
        error = _log_sum(self.size + other.error, other.size + self.error)
        if kept < whole:
            dropped = _BITS * (top - kept + 2) + _log2(inner * kept * math.sqrt(rows * columns))
            error = _log_sum(error, dropped)
        return self.arithmetic.carried(sums, top, error)

    def __add__(self, other: "Wide") -> "Wide":
        return self._joined(other, np.add)

    def exactly(self) -> "Wide":
        """These very numbers, for a matrix that is free to be whatever it came out as."""
        return Wide(self.limbs, self.top, -math.inf, self.arithmetic)

    def shortened(self, limbs: int) -> "Wide":
        """Its leading limbs alone, for a matrix that is free to be any near this one."""
        return Wide(self.limbs[:limbs], self.top, -math.inf, self.arithmetic)

    def beside(self, other: "Wide") -> "Wide":
        return self._joined(other, lambda left, right: np.concatenate([left, right], axis=2))

    def _joined(self, other: "Wide", join: Callable[[Floats, Floats], Floats]) -> "Wide":
        top = max((part.top for part in (self, other) if part.limbs.any()), default=0)
        length, error = self.arithmetic.limbs + 1, _log_sum(self.error, other.error)
        aligned = [np.zeros((length, *part.shape)) for part in (self, other)]
        for part, limbs in zip((self, other), aligned, strict=True):
            if part.limbs.any():
                start = min(top - part.top, length)
                limbs[start : start + len(part.limbs)] = part.limbs[: length - start]
                if start + len(part.limbs) > length:
                    error = _log_sum(error, _BITS * (top - length + 1) + _log2(limbs[0].size) / 2)
        return self.arithmetic.carried(join(*aligned), top, error)

    @np.errstate(all="ignore")
    def floats(self, scale: float | None = None) -> Floats:
        """In float64, good to a rounding of `scale`: by default of 1, or of its size if less."""
        wanted = min(max(self.size, -200), 0) if scale is None else _log2(scale)
        self.arithmetic.require(self.error <= wanted - _GOOD_BITS)
        values = np.zeros(self.shape)
        for i in reversed(range(len(self.limbs))):
            values += np.ldexp(self.limbs[i], max(min(_BITS * (self.top - i), 2_000), -2_000))
        return np.where(np.abs(values) <= 2.0**self.error, 0.0, values)


Matrix = TypeVar("Matrix", Floats, Wide)


def widely(compute: Callable[[Arithmetic], Answer], work: float | None = None) -> Answer | None:
    """Run `compute` with ever longer numbers, until they suffice. None if that costs too much.

    >>> tiny, one = np.array([[1e-40]]), np.ones((1, 1))
    >>> widely(lambda wide: (wide(one) + wide(tiny) + wide(-one)).floats()).item()
    1e-40
    """
    work = _WORK_BUDGET if work is None else work
    for limbs in _LIMBS:
        arithmetic = Arithmetic(limbs, work)
        try:
            return compute(arithmetic)
        except _TooShortError:
            work = arithmetic.work
        except _TooCostlyError:
            break
    return None


def doubled_orbit(matrix: Matrix, start: Matrix, lags: int) -> tuple[Matrix, Matrix]:
    """matrix^s·start side by side, for s below the power of two from `lags` up, and that power."""
    for _ in range((lags - 1).bit_length()):
        later = matrix @ start
        start = start.beside(later) if isinstance(start, Wide) else np.hstack([start, later])
        matrix = matrix @ matrix
    return start, matrix


def fading_squares(matrix: Wide, bits: float = 2 * _GOOD_BITS) -> list[Wide]:
    """W, W², W⁴ and so on, until the rest of a sum over all powers is under 2^−bits of it."""
    squares, growth = [matrix], 0.0
    while squares[-1].size > -2 * growth - bits:
        last = squares[-1]
        matrix.arithmetic.require(last.error < max(last.size - 8, -8))
        if len(squares) > 64:
            raise _TooCostlyError
        squares.append(last @ last)
        growth = max(growth, last.size)
    return squares


def _cost(pairs: int, rows: int, inner: int, columns: int) -> float:
    return pairs * (rows * columns * (inner + 40) + 5e3)


def _log2(value: float) -> float:
    return math.log2(value) if value else -math.inf


def _log_sum(one: float, other: float) -> float:
    low, high = sorted((one, other))
    return high if low == -math.inf else high + math.log2(1 + 2 ** (low - high))
