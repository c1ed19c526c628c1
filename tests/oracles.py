"""Slow, independent routes to what glassgauge computes."""

import itertools
from fractions import Fraction
from math import factorial, prod

import mpmath
import numpy as np


def _partial_power(coefficients, offset, power):
    """E[ReLU(offset + Σ a·U)^power], by integrating over each uniform U in turn, in rationals."""
    coefficients = [a for a in coefficients if a]
    degree = power + len(coefficients)
    total = sum(
        (-1) ** (len(corner) - sum(corner))
        * max(offset + sum(a for a, on in zip(coefficients, corner, strict=True) if on), 0)
        ** degree
        for corner in itertools.product((0, 1), repeat=len(coefficients))
    )
    return Fraction(total) * factorial(power) / factorial(degree) / prod(coefficients)


def rational_relu_loss(response, delay, density, offset=0.0):
    """L(t) at t = len(response), summing over which inputs are on. Exact for the given floats."""
    a, p, c = [Fraction(x) for x in response], Fraction(density), Fraction(offset)
    loss = p / 3 if delay < len(a) else 0
    for pattern in itertools.product((0, 1), repeat=len(a)):
        chance = prod(p if on else 1 - p for on in pattern)
        if not chance:
            continue
        loss += chance * _partial_power([x for x, on in zip(a, pattern, strict=True) if on], c, 2)
        if delay < len(a) and pattern[delay]:
            rest = [x for s, x in enumerate(a) if pattern[s] and s != delay]
            if a[delay]:  # By parts: ∫ u·ReLU(s + a·u) du = ReLU(s + a)²/2a − ∫ ReLU(s + a·u)²/2a.
                cross = _partial_power(rest, c + a[delay], 2)
                cross = (cross - _partial_power([*rest, a[delay]], c, 2)) / (2 * a[delay])
            else:
                cross = _partial_power(rest, c, 1) / 2
            loss -= 2 * chance * cross
    return float(loss)


def enumerated_loss(model, task):
    """The loss at each step on 0/1 inputs, by running the network on every possible sequence."""
    inputs, shape = task.inputs, (task.length, model.input_size)
    x = np.array(list(itertools.product((0.0, 1.0), repeat=prod(shape)))).reshape(-1, *shape)
    p, persistence = inputs.density, inputs.persistence
    expected = np.concatenate(
        [np.full_like(x[:, :1], p), p + persistence * (x[:, :-1] - p)], axis=1
    )
    chances = np.where(x == 1, expected, 1 - expected).prod(axis=(1, 2))
    targets = np.roll(x, task.delay, axis=1) * (np.arange(task.length) >= task.delay)[:, None]
    importance = task.importance
    weights = importance if isinstance(importance, tuple) else importance ** np.arange(shape[1])
    return chances @ ((model.outputs(x) - targets) ** 2 @ np.array(weights))


def precise_capacity(W_h, W_x, lags, noise=0.0, digits=120):
    """wᵀ·G⁻¹·w (lag, input) straight from the definition, in very long floats."""
    with mpmath.workdps(digits):
        A, B = mpmath.matrix(W_h.tolist()), mpmath.matrix(W_x.tolist())
        gram, power = B * B.T + mpmath.mpf(noise) ** 2 * mpmath.eye(len(W_h)), A
        while mpmath.mnorm(power, 1) > mpmath.mpf(10) ** (-digits // 2):
            gram, power = gram + power * gram * power.T, power * power
        inverse, curves = gram**-1, []
        for _ in range(lags):
            scores = B.T * inverse * B
            curves.append([float(scores[j, j]) for j in range(B.cols)])
            B = A * B
    return np.array(curves)
