"""The memory window: how long until every input has faded for good."""

import math
from typing import Generic

import numpy as np

from glassgauge.core import Measure, Result
from glassgauge.core.checks import real_number
from glassgauge.core.notices import Remark
from glassgauge.core.progress import reached
from glassgauge.core.rounding import ROUNDING, SAFETY, with_jitter
from glassgauge.core.typing import Floats
from glassgauge.dynamics.eigenbasis import eigenbases
from glassgauge.memory.linear.eigenvalues import why_not_stable
from glassgauge.memory.linear.modal_window import modal_window
from glassgauge.memory.linear.norms import largest_singular_values
from glassgauge.memory.linear.wide import Matrix, Wide, doubled_orbit, widely
from glassgauge.memory.requirements import require_linear
from glassgauge.models import Rnn

EPSILON = 0.01
# Matrix entries to look at before settling for a bound. It takes ρ within about 1e-7 of 1.
_SCAN_BUDGET = 2**27
_LEAST_SCAN = 10_000
_BLOCK_ENTRIES = 2**16
# Norms within this share of ε are noted. Powers that are less sure give no exact window.
_NEAR = 1e-3
# Powers that are good to this share still give a bound, or a window with an error.
_ROUGH = 0.1


def memory_window(model: Rnn, *, epsilon: float = EPSILON) -> Result:
    """How many steps it takes until every input to a linear network has faded for good.

    That is the first s from which ‖W_h^s‖₂ stays at most ε. The usual log ε / log ρ is right only
    for a normal matrix, and for the example it gives 44.

    Args:
        model: An `Rnn` with a linear recurrence.
        epsilon: ε, the share of an input that counts as faded, between 0 and 1.

    Returns:
        A result with `memory_window`, in steps. It is None for an unstable network.

    Example:
        >>> from glassgauge import memory, models
        >>> sheared = models.Rnn(W_h=[[0.9, 10], [0, 0.9]], W_x=[0, 1])
        >>> memory.memory_window(sheared).value("memory_window")
        112
    """
    require_linear(model, "The memory window")
    epsilon = real_number("epsilon", epsilon, above=0, below=1)
    obstacle = why_not_stable(model.W_h)
    window = None if obstacle else _checked_window(model.W_h, epsilon)
    warnings: list[str] = []
    if window is None:
        lost = "rounding swamps the powers of W_h, and longer numbers would take too long"
        why, kind = obstacle or (lost, "approximation")
        window = Measure(None, kind)
        warnings.append(f"memory_window is null, because {why}.")
    elif window.kind == "bound":
        warnings.append("The powers of W_h take too long to scan: memory_window is an upper bound.")
    elif window.kind == "approximation":
        note = f"A power of W_h is within rounding of {epsilon:g}, so memory_window is in doubt."
        warnings.append(Remark(note))
    return Result("memory", {"memory_window": window}, warnings=warnings)


@np.errstate(all="ignore")
def _checked_window(W_h: Floats, epsilon: float) -> Measure | None:
    """In float64 where its rounding can't have changed the answer, and else in longer numbers."""
    if (bases := eigenbases(W_h)) and (window := modal_window(*bases, epsilon)):
        return Measure(window, "exact")
    search = _Search(W_h, np.eye(len(W_h)), epsilon)
    scanned = search.window()
    found = scanned or search.bound()
    doubt = _doubt(W_h, found, search.period, epsilon if scanned else 0) if found else math.inf
    if doubt < search.closest and scanned:
        return Measure(scanned, "exact")
    if doubt < _ROUGH and not scanned:
        return Measure(found, "bound")
    eye, tie = np.eye(len(W_h)), 8 * len(W_h) * ROUNDING
    if precise := widely(lambda wide: _bracketed(wide(W_h), wide(eye), epsilon, tie)):
        return precise
    if doubt < _ROUGH and (rough := _bracketed(W_h, eye, epsilon, doubt)):
        return rough
    bound = widely(lambda wide: _Search(wide(W_h), wide(eye), epsilon).bound())
    return Measure(bound, "bound") if bound else None


def _doubt(W_h: Floats, window: int, period: int, epsilon: float) -> float:
    """The share of ε by which rounding may have moved the norms that decide the window."""
    stack = with_jitter(W_h, 2 if len(W_h) < 100 else 1)
    before = np.linalg.matrix_power(stack, window - 1)
    # An error in one power can grow in the next ones, as any state can.
    later = before @ np.linalg.matrix_power(stack, period // 2 + 1)
    powers = np.array([before, before @ stack, later])
    sizes = np.maximum(np.abs(powers[:, 0]).max(axis=(1, 2)), [0, epsilon, epsilon])
    gaps = np.sqrt(np.square(powers[:, 1:] - powers[:, :1]).sum(axis=(2, 3))).max(axis=1)
    return SAFETY * float((gaps / sizes).max() + len(W_h) * ROUNDING)


def _bracketed(matrix: Matrix, eye: Matrix, epsilon: float, doubt: float) -> Measure | None:
    """The window, with its range over all levels within a share `doubt` of ε."""
    search = _Search(matrix, eye, epsilon)
    if (window := search.window()) is None:
        return None
    if search.closest > doubt:
        return Measure(window, "exact")
    ends = [_Search(matrix, eye, epsilon * (1 + way * doubt)).window() for way in (1, -1)]
    if None in ends:
        return None
    error = max(abs(end - window) for end in ends if end)
    return Measure(window, "approximation", error) if error else Measure(window, "exact")


class _Search(Generic[Matrix]):
    """Bisection on W, W², W⁴ and so on, in either arithmetic."""

    def __init__(self, matrix: Matrix, eye: Matrix, epsilon: float) -> None:
        self.squares: list[Matrix] = [matrix]
        self.eye: Matrix = eye
        self.epsilon, self.period = epsilon, 1
        #: The least share of ε by which any norm has missed it.
        self.closest = _NEAR

    def window(self) -> int | None:
        """Scan on from some crossing, since the norm can rise again. None if that takes too long.

        If ‖W^m‖ ≤ 1, no power exceeds the one m before it, so m small ones in a row prove the rest.
        """
        matrix, epsilon, size = self.squares[0], self.epsilon, self.eye.shape[0]
        if not self._square_down_to(epsilon):
            return None
        period = self.period = 1 if self._norm(matrix, 1.0) <= 1 else self._some_crossing(1.0)[0]
        window, power = self._some_crossing(epsilon)
        if isinstance(matrix, Wide):
            matrix.arithmetic.foresee(size, size, size * period)
        block = 1 << max(1, min(_BLOCK_ENTRIES // size**2, 4 * period)).bit_length() - 1
        first_powers, stride = doubled_orbit(matrix, self.eye, block)
        position, give_up = window, window + max(_SCAN_BUDGET // size**2, _LEAST_SCAN)
        while position < window + period:
            reached("memory window", position, window + period)
            powers = _floats(power @ first_powers, epsilon).reshape(size, block, size)
            if position > give_up or not np.isfinite(powers).all():
                return None
            # The Frobenius norm is no smaller than the 2-norm, and far cheaper.
            squared = np.einsum("isj,isj->s", powers, powers)
            (suspects,) = np.nonzero(squared > ((1 - _NEAR) * epsilon) ** 2)
            if suspects.size:
                norms = largest_singular_values(powers.swapaxes(0, 1)[suspects])
                self.closest = min(self.closest, float(np.abs(norms / epsilon - 1).min()))
                if (above := suspects[norms > epsilon]).size:
                    window = position + int(above[-1]) + 1
            position, power = position + block, power @ stride
        return window

    def bound(self) -> int | None:
        """No power exceeds the product of the squares' norms. The 2 allows for rounding."""
        if not self._square_down_to(self.epsilon):
            return None
        growth = 2 * math.prod(max(1.0, self._norm(square, 1.0)) for square in self.squares)
        level = self.epsilon / growth
        return self._some_crossing(level)[0] if level and self._square_down_to(level) else None

    def _square_down_to(self, level: float) -> bool:
        while (norm := self._norm(self.squares[-1], level)) > level:
            if len(self.squares) > 64 or norm == math.inf:
                return False
            self.squares.append(self.squares[-1] @ self.squares[-1])
        return True

    def _some_crossing(self, level: float) -> tuple[int, Matrix]:
        """An s with ‖W^s‖ ≤ level < ‖W^(s−1)‖, and W^s."""
        last_above, power = 0, self.eye
        for bit in reversed(range(len(self.squares) - 1)):
            trial = power @ self.squares[bit]
            if self._norm(trial, level) > level:
                last_above, power = last_above + 2**bit, trial
        return last_above + 1, power @ self.squares[0]

    def _norm(self, matrix: Matrix, level: float) -> float:
        reached("memory window", 0, 1)
        values = _floats(matrix, level)
        if not np.isfinite(values).all():
            return math.inf
        norm = float(largest_singular_values(values))
        self.closest = min(self.closest, abs(norm / self.epsilon - 1))
        return norm


def _floats(matrix: Floats | Wide, level: float) -> Floats:
    """Good enough to hold against `level`, which takes less for a matrix far above it."""
    if isinstance(matrix, Wide):
        return matrix.floats(max(level, 2.0 ** min(matrix.size - 30, 900)))
    return matrix
