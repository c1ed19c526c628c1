"""Capacity by polynomial degree, after Dambre, Verstraeten, Schrauwen and Massar (2012).

Products of orthonormal polynomials of independent inputs are themselves orthonormal, so their
capacities add up, to at most the number of units.
"""

from collections import Counter
from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np

from glassgauge.core import Measure, Result
from glassgauge.core.measure import stacked
from glassgauge.core.notices import Remark
from glassgauge.core.progress import waited_for
from glassgauge.core.typing import Array, Floats
from glassgauge.memory.measured.clock import Columns
from glassgauge.memory.measured.held_out import target_scores
from glassgauge.memory.measured.lagged import LaggedStates
from glassgauge.memory.measured.selection import estimate_from_draws, redrawn

#: For each degree, how many of the latest inputs its products draw on: about 800 products each.
_VARIABLES = {2: 40, 3: 16}
_POSITIONS = 2**15
_FALSE_ALARMS = 0.01  # The chance that any product counts by luck.


def capacity_by_degree(lagged: LaggedStates, white: Columns, linear: Measure) -> Result:
    """`linear` is the capacity of degree 1. The inputs must be independent."""
    from scipy.special import stdtrit  # Here, since it is slow to load.

    width = lagged.width
    if width > min(_VARIABLES.values()):
        note = f"capacity_per_degree is left out: {width} inputs have too many products to try."
        return Result("memory", {}, warnings=[Remark(note)])
    widening = float(lagged.widening.max())
    lagged = lagged.thinned(max(_POSITIONS, 100 * lagged.states.shape[1]))
    polynomials = np.stack([_orthonormal(signal) for signal in lagged.signals.T], axis=1)
    totals, windows = [linear], [lagged.lags]
    for degree, variables in _VARIABLES.items():
        lags = min(variables // width, lagged.lags)
        scores = target_scores(lagged, white, _products(polynomials, lags, degree))
        means, errors = redrawn(scores)
        threshold = stdtrit(len(scores) - 1, 1 - _FALSE_ALARMS / scores.shape[1])
        total = estimate_from_draws(np.sum(means * (means > threshold * errors), axis=1))
        totals.append(replace(total, error=widening * total.error))
        windows.append(lags)
    measures = {"capacity_per_degree": stacked(totals, (len(totals),), ("degree",))}
    # A product of three inputs is rarely non-zero where each of them is mostly the same value.
    signal = lagged.signals[:, 0]
    rare = lagged.positions * np.mean(signal != np.median(signal)) ** 3 < 100
    note = "The inputs are too sparse to show most products, so capacity_per_degree is too low."
    return Result("memory", measures, inputs={"degree_lags": windows}, warnings=[note] * int(rare))


def _orthonormal(signal: Floats) -> Floats:
    """(positions, degree) under the signal's own distribution: Legendre's, if it is uniform.

    A degree that the signal has too few values for is 0.
    """
    powers = np.vander(signal / (signal.std() or 1.0), max(_VARIABLES) + 1, increasing=True)
    basis, triangle = waited_for(np.linalg.qr, powers)
    exists = np.abs(triangle.diagonal()) > 1e-8 * np.linalg.norm(powers, axis=0)
    return np.asarray(basis * exists * np.sqrt(len(signal)))


def _products(polynomials: Floats, lags: int, degree: int) -> Columns:
    """Every product of that total degree, from polynomials (positions, signal, degree)."""
    _, width, orders = polynomials.shape
    choices = combinations_with_replacement(range(lags * width), degree)
    factors = [[v * orders + power for v, power in Counter(choice).items()] for choice in choices]
    # Row 0 is a polynomial of degree 0, so it pads a product without changing it.
    rows = np.array([[*found, *[0] * (degree - len(found))] for found in factors]).T

    def products(places: Array) -> Floats:
        recent = polynomials[places[:, None] - np.arange(lags)].reshape(len(places), -1).T.copy()
        product = recent[rows[0]]
        for row in rows[1:]:
            product *= recent[row]
        return np.asarray(product.T)

    return products
