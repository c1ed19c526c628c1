"""The neurons of one frequency as a quadrature rule, with its errors and bounds on them.

With widths w that sum to 2π, input phases φ and output phases ψ, the claim is that for all s, t

    Σ w·|cos(s + φ)|·cos(t + ψ) ≈ (4/3)·cos(2s − t)   and   Σ w·cos(s + φ)·cos(t + ψ) ≈ 0.

These are the two halves of ReLU(u) = (|u| + u)/2. Every figure here is divided by 4/3.
"""

import numpy as np
import scipy
from numpy.typing import ArrayLike

from glassgauge.core import InputError
from glassgauge.core.typing import Array, Floats
from glassgauge.modadd.fourier import angles, wrapped
from glassgauge.models.modadd import EPSILON, checked_weights

INTEGRAL = 4 / 3
# Arcs in a half period, at the least. The allowance between their ends is then about 10⁻⁶.
_ARCS = 2_048
_TOKEN_BLOCK = 256


class Quadrature:
    """The neurons of one frequency as a quadrature rule, with its errors and bounds on them.

    With widths w, input phases φ and output phases ψ, the claim is that for all s and t the first
    sum, `Σ w·|cos(s + φ)|·cos(t + ψ)`, is near (4/3)·cos(2s − t), and the second sum,
    `Σ w·cos(s + φ)·cos(t + ψ)`, is near 0. Every error and bound is divided by 4/3.

    Args:
        widths: Each neuron's weight in the sums, (neurons,). They are scaled to sum to 2π.
        phases: Each neuron's input phase φ, in radians.
        output_phases: Each neuron's output phase ψ, in radians.

    Example:
        >>> import numpy as np
        >>> from glassgauge import modadd
        >>> phases = np.arange(64) * 2 * np.pi / 64
        >>> rule = modadd.Quadrature(np.ones(64), phases, 2 * phases)
        >>> rule.abs_error(59, 1) <= rule.quadrature_bound() < 0.01 < rule.lipschitz_bound()
        True
    """

    def __init__(self, widths: ArrayLike, phases: ArrayLike, output_phases: ArrayLike) -> None:
        given = {"widths": widths, "phases": phases, "output_phases": output_phases}
        w, phi, psi = checked_weights(given).values()
        if not (w.ndim == 1 and w.shape == phi.shape == psi.shape and w.any() and (w >= 0).all()):
            raise InputError("Give each neuron two phases and a width, none negative, not all 0.")
        self.widths = 2 * np.pi * (w / w.sum())
        self.phases, self.output_phases = wrapped(phi), wrapped(psi)
        # Each figure is a sum of a few terms for each neuron, with sizes that total under 100.
        self._rounding = 100 * (len(w) + 16 + np.abs([phi, psi]).max()) * EPSILON

    def abs_error(self, modulus: int, frequency: int) -> float:
        """The first sum's largest error at s = πk(x + y)/p and t = 2πkz/p, over all tokens.

        Args:
            modulus: The p of (x + y) mod p.
            frequency: The neurons' frequency k.

        Returns:
            The error, divided by 4/3.

        Example:
            >>> import numpy as np
            >>> from glassgauge import modadd
            >>> phases = np.arange(64) * 2 * np.pi / 64
            >>> rule = modadd.Quadrature(np.ones(64), phases, 2 * phases)
            >>> round(rule.abs_error(59, 1), 4)
            0.0024
        """
        return self._largest_error(modulus, frequency, absolute=True)

    def id_error(self, modulus: int, frequency: int) -> float:
        """The second sum's largest size at s = πk(x + y)/p and t = 2πkz/p, over all tokens.

        Args:
            modulus: The p of (x + y) mod p.
            frequency: The neurons' frequency k.

        Returns:
            The size, divided by 4/3.

        Example:
            >>> import numpy as np
            >>> from glassgauge import modadd
            >>> phases = np.arange(64) * 2 * np.pi / 64
            >>> rule = modadd.Quadrature(np.ones(64), phases, 2 * phases)
            >>> round(rule.id_error(59, 1), 4)
            0.0
        """
        return self._largest_error(modulus, frequency, absolute=False)

    def _largest_error(self, modulus: int, frequency: int, *, absolute: bool) -> float:
        # Adding p to x + y adds kπ to s, which changes at most the error's sign.
        tokens, k = np.arange(modulus), np.array(frequency)
        turns, largest = np.exp(1j * angles(k, tokens, modulus)), 0.0
        for start in range(0, modulus, _TOKEN_BLOCK):
            s = angles(k, tokens[start : start + _TOKEN_BLOCK], 2 * modulus)
            heights = np.cos(s[:, None] + self.phases)
            error = (np.abs(heights) if absolute else heights) @ self._arrows
            error -= absolute * INTEGRAL * np.exp(-2j * s)
            largest = max(largest, np.abs(np.outer(error, turns).real).max())
        return float(largest / INTEGRAL)

    @property
    def _arrows(self) -> Array:
        arrows: Array = self.widths * np.exp(1j * self.output_phases)
        return arrows

    def quadrature_bound(self) -> float:
        """A bound on the first sum's error for all real s and t, in O(n log n).

        The worst t gives `|G(s) − (4/3)e^{−2is}|`, where `G(s) = Σ w·|cos(s + φ)|·e^{iψ}`. Between
        the zeros of the cosines, `G = P·e^{is} + Q·e^{−is}`. That bounds the second derivative, and
        so how far the error can rise between the ends of an arc.

        Returns:
            The bound, divided by 4/3.

        Example:
            >>> import numpy as np
            >>> from glassgauge import modadd
            >>> phases = np.arange(64) * 2 * np.pi / 64
            >>> rule = modadd.Quadrature(np.ones(64), phases, 2 * phases)
            >>> round(rule.quadrature_bound(), 4)
            0.0024
        """
        zeros = (np.pi / 2 - self.phases) % np.pi
        order = np.argsort(zeros)
        zeros = zeros[order]
        # |cos(s + φ)| = ±sin(s − zero), with the minus sign until s passes the zero.
        up = self._arrows[order] * np.exp(-1j * zeros) / 2j
        down = -self._arrows[order] * np.exp(1j * zeros) / 2j
        edges = np.union1d(zeros, np.linspace(0, np.pi, _ARCS + 1))
        passed = np.searchsorted(zeros, edges[:-1], side="right")
        P, Q = (2 * np.append(0, np.cumsum(terms))[passed] - terms.sum() for terms in (up, down))
        turns = np.exp(1j * np.stack([edges[:-1], edges[1:]]))
        ends = np.abs(P * turns + Q / turns - INTEGRAL / turns**2).max(0)
        bulge = np.diff(edges) ** 2 / 8 * (np.abs(P) + np.abs(Q) + 4 * INTEGRAL)
        return self._bound((ends + bulge).max())

    def id_bound(self) -> float:
        """The supremum of the second sum over all real s and t.

        Returns:
            The supremum, divided by 4/3.

        Example:
            >>> import numpy as np
            >>> from glassgauge import modadd
            >>> phases = np.arange(64) * 2 * np.pi / 64
            >>> rule = modadd.Quadrature(np.ones(64), phases, 2 * phases)
            >>> round(rule.id_bound(), 4)
            0.0
        """
        turns = np.exp(1j * self.phases)
        return self._bound((abs(self._arrows @ turns) + abs(self._arrows @ turns.conj())) / 2)

    def lipschitz_bound(self) -> float:
        """The poster's bound on the first sum's error. It holds where ψ = 2φ exactly.

        Returns:
            The bound, divided by 4/3.

        Example:
            >>> import numpy as np
            >>> from glassgauge import modadd
            >>> phases = np.arange(64) * 2 * np.pi / 64
            >>> rule = modadd.Quadrature(np.ones(64), phases, 2 * phases)
            >>> round(rule.lipschitz_bound(), 4)
            0.2313
        """
        return self._bound(self._box_error(np.pi))

    def angle_error(self) -> float:
        """The most that taking ψ = 2φ can change the first sum.

        Returns:
            The change, divided by 4/3. With `lipschitz_bound`, it bounds the error for any ψ.

        Example:
            >>> import numpy as np
            >>> from glassgauge import modadd
            >>> phases = np.arange(64) * 2 * np.pi / 64
            >>> rule = modadd.Quadrature(np.ones(64), phases, 2 * phases)
            >>> round(rule.angle_error(), 4)
            0.0
        """
        return self._bound(self.widths @ np.abs(wrapped(self.output_phases - 2 * self.phases)))

    def lipschitz_quarter(self) -> float:
        """The poster's figure for a quarter period. It is no bound: that is not a period.

        Returns:
            The figure, divided by 4/3.

        Example:
            >>> import numpy as np
            >>> from glassgauge import modadd
            >>> phases = np.arange(64) * 2 * np.pi / 64
            >>> rule = modadd.Quadrature(np.ones(64), phases, 2 * phases)
            >>> round(rule.lipschitz_quarter(), 4)
            0.2313
        """
        return self._box_error(np.pi / 2) / INTEGRAL

    def _box_error(self, period: float) -> float:
        """2·Σ ∫ |u − φ| du over the circle, for boxes in phase order at their best rotation."""
        order = np.argsort(self.phases % period)
        widths = self.widths[order] * period / (2 * np.pi)
        right = np.cumsum(widths) - self.phases[order] % period
        left = right - widths

        def slope(rotation: float) -> float:
            return float(np.sum(np.abs(right + rotation) - np.abs(left + rotation)))

        def area(u: Floats) -> Floats:
            return u * np.abs(u) / 2

        # The total is convex in the rotation, and any rotation gives a true bound.
        best = scipy.optimize.brentq(slope, -2 * period, 2 * period)
        return float(2 * (2 * np.pi / period) * np.sum(area(right + best) - area(left + best)))

    def _bound(self, value: float) -> float:
        return float((value + self._rounding) / INTEGRAL)
