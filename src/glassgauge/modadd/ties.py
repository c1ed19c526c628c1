"""Margins that are too near 0 for float64 to give their sign."""

from dataclasses import replace

import numpy as np

from glassgauge.core.rounding import ROUNDING, jittered
from glassgauge.core.seeds import generator
from glassgauge.core.typing import Array, Floats
from glassgauge.dynamics.exact_roots import as_integers
from glassgauge.models import ModaddMlp, ModaddNetwork, ModaddTables, ModaddTransformer
from glassgauge.models.modadd import MAX_WEIGHT
from glassgauge.models.modadd_function import ModaddFunction

_PROBES = 128
# The largest of so many logits' changes needs little to spare.
_SAFETY = 4
# Long-integer products that `exact_margins` may take: a few seconds' worth.
_MOST_PRODUCTS = 2e7


def jittered_tables(tables: ModaddTables) -> ModaddTables:
    given = tables.A, tables.B, tables.O, tables.skip_x, tables.skip_y
    # A and B get different draws, since the same one would keep equal tables equal.
    return ModaddTables(*(_shaken(table, i == 1) for i, table in enumerate(given)))


def _shaken(weights: Floats, draw: int = 0) -> Floats:
    return jittered(weights, draw).clip(-MAX_WEIGHT, MAX_WEIGHT)


@np.errstate(all="ignore")
def logit_noise(model: ModaddNetwork, runner: ModaddNetwork) -> float:
    """More than rounding moves a margin, when `runner` computes the logits of `model`.

    For tables that is proved. Other networks are run again on jittered weights.
    """
    if isinstance(model, ModaddTables):
        hidden = np.maximum(model.A.max(0) + model.B.max(0), 0)
        largest = hidden @ np.abs(model.O).max(1)
        largest += np.abs(model.skip_x).max() + np.abs(model.skip_y).max()
        return float((len(hidden) + 4) * ROUNDING * largest)
    if isinstance(model, ModaddFunction):
        return model.noise
    if not isinstance(model, ModaddMlp | ModaddTransformer):
        return 0.0
    x, y = generator(0, "modadd rounding").integers(model.modulus, size=(2, _PROBES))
    shaken = replace(model, weights={name: _shaken(w) for name, w in model.weights.items()})
    return _SAFETY * float(np.abs(shaken.logits(x, y) - runner.logits(x, y)).max())


def exact_margins(tables: ModaddTables, x: Array, y: Array, noise: float) -> Floats | None:
    """These pairs' margins in whole numbers, rounded once. None if that would take too long."""
    p, neurons = tables.A.shape
    if 8 * neurons * (len(x) + p) > _MOST_PRODUCTS:
        return None
    logits, place = tables.logits(x, y), (np.arange(len(x)), (x + y) % p)
    logits[place] = -np.inf
    # Only a wrong answer within the noise of the largest one can be the largest.
    rivals = logits >= logits.max(1, keepdims=True) - noise
    if rivals.sum() * neurons > _MOST_PRODUCTS:
        return None
    (A, B), inner = as_integers(np.array([tables.A, tables.B]))
    out, outer = as_integers(tables.O)
    margins = np.empty(len(x))
    for pair, (first, second, answer) in enumerate(zip(x, y, place[1], strict=True)):
        z = np.append(answer, np.flatnonzero(rivals[pair]))
        skips, direct = as_integers(np.array([tables.skip_x[first, z], tables.skip_y[second, z]]))
        through = np.maximum(A[first] + B[second], 0) @ out[:, z]
        right, *wrong = (through << direct) + (skips.sum(0) << inner + outer)
        margins[pair] = (right - max(wrong)) / (1 << inner + outer + direct)
    return margins
