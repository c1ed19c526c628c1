"""The capacity curves of a network with unit state covariance: its features' squared lengths."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from glassgauge.core.progress import paced, reached
from glassgauge.core.rounding import ACCURACY
from glassgauge.core.typing import Array, Floats
from glassgauge.memory.linear.input_normal import Sections, input_normal_form, squared_features

# By default the curve runs until this little capacity is left, or it grows too long or slow.
_NEGLIGIBLE = 1e-10
_LONGEST_DEFAULT_LAG = 50_000
_DEFAULT_WORK = 1e10  # Multiply-adds.
# With so many units for each input, running the sections is quicker than a matrix product a lag.
_UNITS_FOR_SECTIONS = 64
_MOST_DOUBLINGS = 64


class Capacity(NamedTuple):
    curves: Floats  # (lag, input)
    totals: Floats  # (input,), over all lags
    #: Of the curves' sum at any one lag, and of the totals' sum.
    error: float = 0.0
    total_error: float = 0.0

    def is_exact(self, drives: int) -> bool:
        """The total of a lone input, with no noise beside it, is the rank."""
        return max(self.error, self.total_error * (drives > 1)) <= ACCURACY


def curves_of_sections(sections: Sections, inputs: int, lags: int | None) -> Capacity:
    """For the first so many of the sections' inputs. The rest are noise."""
    size, drives = sections.directions.shape
    if drives > inputs or size < _UNITS_FOR_SECTIONS * inputs:
        return curves_of_form(*input_normal_form(sections, inputs), lags)
    totals = np.array([float(size)]) if inputs == 1 else _summed(sections)
    if totals is None:
        totals = _totals(*input_normal_form(sections, inputs))
    return _until_spent(squared_features(sections), totals, size, lags)


def curves_of_form(A: Array, B: Array, lags: int | None) -> Capacity:
    """For A·Aᴴ + B·Bᴴ = I, where B may lack the columns of noise."""

    def squares(features: Array) -> Iterator[Floats]:
        while True:
            yield (features.real**2 + features.imag**2).sum(axis=0, keepdims=True)
            features = A @ features

    return _until_spent(squares(B), _totals(A, B), len(A), lags)


def _until_spent(blocks: Iterator[Floats], totals: Floats, size: int, lags: int | None) -> Capacity:
    longest = int(np.clip(_DEFAULT_WORK / (size**2 * len(totals)), 4 * size, _LONGEST_DEFAULT_LAG))
    curves, remaining = list[Floats](), totals.sum()
    for squares in islice(chain.from_iterable(blocks), lags or longest + 1):
        reached("capacity by lag", len(curves), lags or longest + 1)
        if lags and remaining > 1:  # A curve that is nearly spent will stop early.
            paced("capacity by lag", len(curves), lags, shrink="Lower --max-lag")
        curves.append(squares)
        held = squares.sum()
        remaining -= held
        if held < 1e-280 or (lags is None and remaining < _NEGLIGIBLE):
            break
    padding = ((0, (lags or len(curves)) - len(curves)), (0, 0))
    return Capacity(np.pad(np.minimum(curves, 1.0), padding), totals)


def _summed(sections: Sections) -> Floats | None:
    """Each input's total, lag by lag. None where the slowest mode would take too long to fade."""
    size, inputs = sections.directions.shape
    most = size**2 / inputs**2  # About where `_totals` is quicker.
    if np.abs(sections.poles).max() ** most > 1e-9:
        return None
    totals, count = np.zeros(inputs), 0
    for block in squared_features(sections):
        totals, count = totals + block.sum(axis=0), count + len(block)
        reached("capacity in all", int(totals.sum()), size)
        # The totals add up to the size, which shows that no more is to come.
        if size - totals.sum() < _NEGLIGIBLE and block.sum() < 1e-17:
            return np.asarray(totals)
        if count > 2 * most:
            break
    return None


@np.errstate(all="ignore")
def _totals(A: Array, B: Array) -> Floats:
    """Σ ‖A^s·B‖² for each input, by doubling. No power of A exceeds 1, so squaring is safe."""
    seen, power = np.eye(len(A)), A
    for done in range(_MOST_DOUBLINGS):
        reached("capacity in all", done, _MOST_DOUBLINGS)
        if np.linalg.norm(power) < 1e-9:
            return np.asarray(np.sum(B.conj() * (seen @ B), axis=0).real)
        seen, power = seen + power.conj().T @ seen @ power, power @ power
    return np.full(B.shape[1], np.nan)
