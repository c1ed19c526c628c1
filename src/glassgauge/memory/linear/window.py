"""The memory window: how long until every input has faded for good."""

import math

import numpy as np

from glassgauge.core import Measure, Result
from glassgauge.core.checks import real_number
from glassgauge.core.typing import Floats
from glassgauge.memory.features import orbit
from glassgauge.memory.linear.eigenvalues import Spectrum
from glassgauge.memory.requirements import require_linear
from glassgauge.models import Rnn

EPSILON = 0.01
# Matrix entries to look at before settling for a bound. It takes ρ within about 1e-7 of 1.
_SCAN_BUDGET = 2**27
_LEAST_SCAN = 10_000
_BLOCK_ENTRIES = 2**16


def memory_window(model: Rnn, *, epsilon: float = EPSILON) -> Result:
    """The first s from which ‖W_h^s‖₂ stays at most ε.

    log ε / log ρ is right only for a normal matrix. For this one it gives 44:

    >>> memory_window(Rnn(W_h=[[0.9, 10], [0, 0.9]], W_x=[0, 1])).value("memory_window")
    112
    """
    require_linear(model, "The memory window")
    epsilon = real_number("epsilon", epsilon, above=0, below=1)
    stable = Spectrum.of(model.W_h).stable
    squares = _repeated_squares(model.W_h, epsilon) if stable else None
    if squares is None:
        why = "the powers of W_h overflow" if stable else "the network is unstable"
        warning = f"memory_window is null, because {why}."
        return Result("memory", {"memory_window": Measure(None, "exact")}, warnings=[warning])
    window = _last_crossing(squares, epsilon)
    if window is not None:
        return Result("memory", {"memory_window": Measure(window, "exact")})
    # No power exceeds the product of the squares' norms. The 2 allows for rounding.
    growth = 2 * math.prod(max(1.0, _norm(square)) for square in squares)
    while _norm(squares[-1]) > epsilon / growth:
        squares.append(squares[-1] @ squares[-1])
    bound = Measure(_some_crossing(squares, epsilon / growth)[0], "bound")
    warning = "The network forgets too slowly to scan: memory_window is an upper bound."
    return Result("memory", {"memory_window": bound}, warnings=[warning])


@np.errstate(all="ignore")
def _repeated_squares(matrix: Floats, level: float) -> list[Floats] | None:
    """W, W², W⁴ and so on, until the norm is at most `level`."""
    squares = [matrix]
    while _norm(squares[-1]) > level:
        squares.append(squares[-1] @ squares[-1])
        if len(squares) > 64 or not np.isfinite(squares[-1]).all():
            return None
    return squares


def _some_crossing(squares: list[Floats], level: float) -> tuple[int, Floats]:
    """By bisection, an s with ‖W^s‖ ≤ level < ‖W^(s−1)‖, and W^s."""
    last_above, power = 0, np.eye(len(squares[0]))
    for bit in reversed(range(len(squares) - 1)):
        trial = power @ squares[bit]
        if _norm(trial) > level:
            last_above, power = last_above + 2**bit, trial
    return last_above + 1, power @ squares[0]


def _last_crossing(squares: list[Floats], epsilon: float) -> int | None:
    """Scan on from some crossing, since the norm can rise again. None if that takes too long.

    If ‖W^m‖ ≤ 1, no power exceeds the one m before it, so m small powers in a row prove the rest.
    """
    matrix = squares[0]
    period = 1 if _norm(matrix) <= 1 else _some_crossing(squares, 1.0)[0]
    window, power = _some_crossing(squares, epsilon)
    block = max(1, min(_BLOCK_ENTRIES // matrix.size, 16 * period))
    first_powers = orbit(matrix, np.eye(len(matrix)), block)
    position, give_up = window, window + max(_SCAN_BUDGET // matrix.size, _LEAST_SCAN)
    while position < window + period:
        if position > give_up:
            return None
        powers = first_powers @ power
        # The Frobenius norm is no smaller than the 2-norm, and far cheaper.
        (suspects,) = np.nonzero(np.einsum("sij,sij->s", powers, powers) > epsilon**2)
        last = next((int(s) for s in suspects[::-1] if _norm(powers[s]) > epsilon), None)
        if last is not None:
            window = position + last + 1
        position, power = position + block, powers[-1] @ matrix
    return window


def _norm(matrix: Floats) -> float:
    return float(np.linalg.norm(matrix, 2))
