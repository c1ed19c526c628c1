"""The note's Gaussian model of a saturated unit, as printed and as it is.

The model is sign(w·h + bias) for independent ±1 inputs h, and its R² is the share of variance that
the two inputs with the largest weights explain. That conditions on two hidden units. A factor map
conditions on two tokens, which is a different quantity.
"""

import math

import numpy as np
from scipy import integrate, special

from glassgauge.core import Measure
from glassgauge.core.checks import whole_number
from glassgauge.core.docstrings import sharing
from glassgauge.core.parameters import RUNNING
from glassgauge.core.seeds import generator
from glassgauge.core.typing import Floats

#: The R² that the note states for each width.
CLAIMED_R2 = {64: 0.88, 128: 0.83, 256: 0.78, 512: 0.74}
#: What the note takes for the two largest of 128 half-normal draws.
CLAIMED_TOP_TWO = (2.51, 2.45)
LEAST_HIDDEN = 3
_NUMBERS_IN_A_SIMULATION = 2**21


def expected_top_two(hidden: int) -> tuple[float, float]:
    """The means of the two largest of `hidden` half-normal draws, by quadrature.

    >>> np.round(expected_top_two(128), 2).tolist()
    [2.83, 2.5]
    """

    def mean(rank: int) -> float:
        def exceeds(x: float) -> float:
            return float(special.bdtrc(rank - 1, hidden, special.erfc(x / math.sqrt(2))))

        return float(integrate.quad(exceeds, 0, 12)[0])

    return mean(1), mean(2)


def equation_4(hidden: int, first: float, second: float) -> float:
    signal = first**2 + second**2
    return (signal / (signal + hidden - 2)) ** 2


def equation_5(hidden: int) -> float:
    """The note's formula for the largest of `hidden` half-normal draws."""
    quantile = float(special.ndtri(hidden / (hidden + 1)))
    return quantile * math.sqrt(2 / math.pi) * (hidden + 1) / hidden


def equation_7(hidden: int, first: float, second: float) -> float:
    return math.erf((first + second) / math.sqrt(2 * (hidden - 2))) ** 2


def equation_7_limit(hidden: int) -> float:
    """Its second form, which needs no order statistics."""
    return math.erf(2 * math.sqrt(math.log(hidden) / hidden)) ** 2


def top_two_and_rest(weights: Floats) -> tuple[Floats, Floats, Floats]:
    """For each row: the two largest sizes, and the norm of the other weights."""
    sizes = np.sort(np.abs(weights), axis=1)
    return sizes[:, -1], sizes[:, -2], np.linalg.norm(sizes[:, :-2], axis=1)


def corrected_r2(weights: Floats) -> Floats:
    """Each row's R², with the other inputs' sum taken as Gaussian.

    The note keeps only the case in which the two inputs agree. Half the time they nearly cancel.
    """
    first, second, rest = top_two_and_rest(weights)
    scale = math.sqrt(2) * np.maximum(rest, 1e-150)
    agreeing, opposed = special.erf((first + second) / scale), special.erf((first - second) / scale)
    return np.asarray((agreeing**2 + opposed**2) / 2)


def simulated_r2(weights: Floats, rng: np.random.Generator, bias: Floats | None = None) -> Floats:
    """Each row's R², from drawing the other inputs. NaN for a unit that never changes sign."""
    sizes = np.sort(np.abs(weights), axis=1)
    rows, hidden = sizes.shape
    draws = 2 * max(_NUMBERS_IN_A_SIMULATION // (2 * max(rows, hidden)), 256)
    # Rows share their draws. Random signs keep their sampling errors from moving together.
    others = sizes[:, :-2] * rng.choice([-1.0, 1.0], (rows, hidden - 2))
    rest = others @ rng.choice([-1.0, 1.0], (hidden - 2, draws))
    offset = np.zeros(rows) if bias is None else bias
    means = np.empty((2, 4, rows))  # Two independent halves, so that squaring adds no bias.
    for cell, (one, other) in enumerate(((1, 1), (1, -1), (-1, 1), (-1, -1))):
        given = (one * sizes[:, -1] + other * sizes[:, -2] + offset)[:, None]
        signs = (np.sign(given + rest) + np.sign(given - rest)) / 2
        means[:, cell] = signs.reshape(rows, 2, -1).mean(axis=2).T
    squared_mean = means.mean(axis=1).prod(axis=0)
    between, total = means.prod(axis=0).mean(axis=0) - squared_mean, 1 - squared_mean
    return np.asarray(np.divide(between, total, out=np.full(rows, np.nan), where=total > 0))


def sampled_mean(values: Floats) -> Measure:
    """The mean of independent values, leaving out NaN."""
    values = values[np.isfinite(values)]
    error = values.std(ddof=1) / math.sqrt(len(values)) if len(values) > 1 else None
    return Measure(values.mean() if len(values) else None, "estimate", error)


@sharing(RUNNING)
def gaussian_predictions(hidden: int, *, seed: int = 0) -> dict[str, Measure]:
    """The R² of the conjunction note's model of a saturated unit, for Gaussian weights.

    The model is the sign of a weighted sum of independent ±1 inputs, and its R² is the share of
    variance that the two inputs with the largest weights explain.

    Args:
        hidden: The number of those inputs, which is the network's width. It is at least 3.

    Returns:
        A dict of three measures, `gaussian_r2_simulated`, `gaussian_r2_corrected` by our formula,
        and `gaussian_r2_printed` by the note's. Each formula's error is its distance from the
        simulation.

    Example:
        >>> from glassgauge import factors
        >>> round(factors.gaussian_predictions(128)["gaussian_r2_simulated"].value, 2)
        0.07
    """
    whole_number("hidden", hidden, LEAST_HIDDEN)
    rng = generator(seed, "gaussian model")
    weights = rng.standard_normal((min(max(2**18 // hidden, 128), 2048), hidden))
    simulated = sampled_mean(simulated_r2(weights, rng))
    formulas = {
        "gaussian_r2_corrected": float(corrected_r2(weights).mean()),
        "gaussian_r2_printed": equation_7_limit(hidden),
    }
    return {"gaussian_r2_simulated": simulated} | {
        name: Measure(value, "approximation", abs(value - simulated.value))
        for name, value in formulas.items()
    }
