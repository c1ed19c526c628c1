"""Linear read-outs for numbers and for classes, each with the ridge that suits it."""

from dataclasses import dataclass

import numpy as np

from glassgauge.core.typing import Floats

#: Beside the largest variance. The smallest read a noiseless network's faint traces.
PENALTIES = 10.0 ** np.r_[np.arange(2, -4, -0.5), np.arange(-4, -11, -1)]
_FAINTEST = 1e-12  # A Gram matrix keeps too few digits of any smaller variance.
_ROUNDING = 1e-12  # Of the states' own size.


@dataclass(frozen=True, eq=False)
class Readout:
    """For centred states. It gives centred numbers, or a score for each class."""

    weights: Floats  # (units, columns)
    offsets: Floats  # (columns,)
    #: How many directions' worth of the targets' noise it has taken up.
    freedom: float


class Ridge:
    """One decomposition of the training trials' states, for any targets."""

    def __init__(self, states: Floats) -> None:
        self._centred = centred = states - states.mean(axis=0)
        is_wide = centred.shape[1] > len(centred)
        variances, axes = np.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
        real = variances > max(_FAINTEST * variances[-1], _ROUNDING**2 * np.sum(states**2), 1e-200)
        self._variances = variances = variances[real]
        self._basis = axes[:, real] if is_wide else centred @ (axes[:, real] / np.sqrt(variances))
        penalties = PENALTIES[:, None] * variances.max(initial=0)
        self._lost = penalties / (variances + penalties)  # (penalty, direction)
        # With a direction for each trial, nothing lies outside them, and rounding must not seem to.
        self._has_rest = len(variances) < len(states) - 1
        squares = self._basis**2
        outside = (1 - 1 / len(states) - squares.sum(axis=1)).clip(1e-14) * self._has_rest
        self._slack = outside + self._lost @ squares.T  # 1 − leverage, (penalty, trial)

    def leave_one_out(self, targets: Floats) -> Floats:
        """The squared error (penalty, column) of each trial when the others predict it, summed."""
        along = self._basis.T @ targets
        rest = (targets - self._basis @ along) * self._has_rest
        misses = rest + self._basis @ (self._lost[:, :, None] * along)
        return np.asarray(np.einsum("ptc,ptc,pt->pc", misses, misses, self._slack**-2))

    def fit(self, targets: list[Floats], are_classes: list[bool]) -> list[Readout]:
        """Each target is (trials, columns): numbers, or a one-hot code of classes."""
        codes = [
            _class_code(target.mean(axis=0))[target.argmax(axis=1)]
            if is_class
            else target - target.mean(axis=0)
            for target, is_class in zip(targets, are_classes, strict=True)
        ]
        edges = np.cumsum([0, *(code.shape[1] for code in codes)])[:-1]
        best = np.add.reduceat(self.leave_one_out(np.hstack(codes)), edges, axis=1).argmin(axis=0)
        readouts = []
        for target, code, choice, is_class in zip(targets, codes, best, are_classes, strict=True):
            kept, along = 1 - self._lost[choice, :, None], self._basis.T @ code
            weights = self._centred.T @ (self._basis @ (kept * along / self._variances[:, None]))
            offsets = np.zeros(code.shape[1])
            if is_class:
                fitted = along.T @ (kept * along) / len(code)
                weights, offsets = _discriminant(weights, fitted, target.mean(axis=0))
            readouts.append(Readout(weights, offsets, float(np.sum(kept**2))))
        return readouts


def _class_code(shares: Floats) -> Floats:
    """A row for each class, of mean 0 and with variance 1 in each direction that classes span."""
    return np.asarray(
        (np.eye(len(shares)) - shares) / np.sqrt(np.where(shares > 0, shares, np.inf))
    )


def _discriminant(weights: Floats, fitted: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """Fisher's classifier with the same ridge, and equal odds, from the regression on the code.

    The regression's own largest output would never name a class that lies between two others.
    """
    code = _class_code(shares)
    explained, axes = np.linalg.eigh(fitted)
    spread_out = (axes / (1 - explained).clip(1e-10)) @ axes.T @ code.T
    offsets = -0.5 * np.sum((code @ fitted) * spread_out.T, axis=1)
    return weights @ spread_out, np.where(shares > 0, offsets, -np.inf)
