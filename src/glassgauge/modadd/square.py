"""The exact Fourier account of one layer of squares, for the real weights at every frequency.

(A[x] + B[y])² is a function of x, a function of y, and the product 2·A[x]·B[y]. Where a neuron has
waves a·cos(kx + α), b·cos(ky + β) and d·cos(kz + ψ), that product gives the logits
(abd/2)·cos(k(x + y − z) + α + β − ψ). No other term depends on x + y − z alone.
"""

import numpy as np

from glassgauge.core import Measure, Result
from glassgauge.core.rounding import hedged
from glassgauge.core.typing import Floats
from glassgauge.modadd.fourier import mean_square, ratio, waves
from glassgauge.modadd.ties import jittered_tables
from glassgauge.models import ModaddTables

TERMS = ("x + y − z", "other products of x and y", "x alone", "y alone", "neither operand")
_GRAM_ROWS = 512


def describe_square(tables: ModaddTables) -> Result:
    """`tables` hold the weights, and the square stands in place of their ReLU."""
    return hedged([_account(tables), _account(jittered_tables(tables))])


def _account(tables: ModaddTables) -> Result:
    p, centre = tables.modulus, tables.A.mean(0) + tables.B.mean(0)
    A, B = tables.A - tables.A.mean(0), tables.B - tables.B.mean(0)
    out, skip_x, skip_y = (
        table - table.mean(1, keepdims=True) for table in (tables.O, tables.skip_x, tables.skip_y)
    )
    # The mean logit of z = x + y − d, for each d, has this transform.
    product = np.fft.rfft(A, axis=0) * np.fft.rfft(B, axis=0) * np.fft.rfft(out).conj().T
    by_miss = np.fft.irfft(2 * product.sum(1) / p**2, p)
    of_x, of_y = ((T * (T + 2 * centre)) @ out + skip for T, skip in ((A, skip_x), (B, skip_y)))
    constant = of_x.mean(0) + of_y.mean(0) + centre**2 @ out
    signal = np.mean(by_miss**2)
    others = max(_power_of_products(A, B, out) - signal, 0)
    powers = np.array(
        [signal, others, of_x.var(0).mean(), of_y.var(0).mean(), np.mean(constant**2)]
    )
    wave, ks = waves(by_miss)[1:], ("frequency_from_1",)
    # A wave that is only rounding has no phase.
    phased = np.abs(wave) ** 2 * mean_square(np.arange(1, len(wave) + 1), p) > 1e-12 * powers.sum()
    phases = [a if has else None for a, has in zip(np.angle(wave, deg=True), phased, strict=True)]
    measures = {
        "square_terms": Measure(TERMS, "exact", dims=("square_term",)),
        "square_shares": Measure(ratio(powers, powers.sum()), "exact", dims=("square_term",)),
        "square_amplitude": Measure(np.abs(wave), "exact", dims=ks),
        "square_phase_degrees": Measure(phases, "exact", dims=ks),
        "square_margin": Measure(by_miss[0] - by_miss[1:].max(), "exact"),
    }
    return Result("modadd", measures)


def _power_of_products(A: Floats, B: Floats, out: Floats) -> float:
    """The mean square of Σ 2·A[x]·B[y]·O[z] over x, y and z, from the neurons' Gram matrices."""
    parts = (slice(at, at + _GRAM_ROWS) for at in range(0, len(out), _GRAM_ROWS))
    total = sum(np.sum((A.T[i] @ A) * (B.T[i] @ B) * (out[i] @ out.T)) for i in parts)
    return float(4 * total / len(A) ** 3)
