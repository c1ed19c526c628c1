"""The exact loss of a ReLU read-out on uniform or Gaussian inputs, as a Fourier series.

The pre-activation is S = c + Σ a_f·X_f, over factors f: one for each lag and input. The loss needs
E[ReLU(S)²] and E[X·ReLU(S)], where X is the target. Where |S| ≤ Π, with ω_n = (2n + 1)π/Π,

    |S| = Π/2 − (4/Π)·Σ cos(ω_n·S)/ω_n²      S·|S| = Π·S − (8/Π)·Σ sin(ω_n·S)/ω_n³

hold exactly. So both expectations are sums over the characteristic function, which is a product
over factors. There is no quadrature error and no cancellation near ω = 0, and the omitted tail has
a proved bound.

To keep the series short when the a_f differ widely in size, the outcomes are split by the largest
factor that is on. Each level of sizes gets its own Π, and decays on its own scale.
"""

import math

import numpy as np

from glassgauge.core.jit import helper, kernel
from glassgauge.core.typing import Array, Floats

_CHUNK = 64  # Frequencies that are worked on together, in vector registers.
_MOST_CHUNKS = 2**16
_LEVEL_RATIO = 24.0
_GAUSSIAN_REACH = 9.0  # Standard deviations. The mass beyond is 1e-19.
ROUNDING = 2e-15
_FAST = {"contract", "reassoc", "arcp", "nsz"}
# A factor's part in a level: it must be off, it is among those of which one must be on, or is free.
_OFF, _LEADING, _FREE = 0, 1, 2

#: Of a part of the distribution: its mass, and its integrals of s, s², X and X·s, with s = S − c.
Moments = tuple[float, float, float, float, float]
#: Each factor's coefficient, chance of being on, and the range of X when it is; then the chance of
#: being off, the target's index, and whether inputs are Gaussian.
Factors = tuple[Floats, Floats, Floats, float, int, bool]


@helper
def _product(u: Moments, v: Moments) -> Moments:
    """The moments of the sum of two independent parts."""
    return (
        u[0] * v[0],
        u[1] * v[0] + u[0] * v[1],
        u[2] * v[0] + 2 * u[1] * v[1] + u[0] * v[2],
        u[3] * v[0] + u[0] * v[3],
        u[4] * v[0] + u[3] * v[1] + u[1] * v[3] + u[0] * v[4],
    )


@helper
def _on_moments(factors: Factors, f: int) -> Moments:
    a, on, span, _, target, gaussian = factors
    mean, square = (0.0, on[f]) if gaussian else (on[f] / 2, on[f] / 3)
    x = span[f] if f == target else 0.0
    return on[f], a[f] * mean, a[f] ** 2 * square, x * mean, x * a[f] * square


@helper
def _on_envelope(factors: Factors, f: int, omega: float) -> Moments:
    """Bounds on |E e^{iωaX}| and |E X·e^{iωaX}| from ω on, in the places of the mass and of X."""
    a, on, span, _, target, gaussian = factors
    theta = abs(a[f]) * omega + 1e-100
    if gaussian:
        plain = math.exp(-theta * theta / 2)
        weighted = theta * plain if theta > 1 else 0.61
    else:
        plain, weighted = min(1.0, 2 / theta), min(0.5, (1 + 2 / theta) / theta)
    return on[f] * plain, 0.0, 0.0, on[f] * weighted * (span[f] if f == target else 0.0), 0.0


@helper
def _level_moments(factors: Factors, roles: Array, omega: float, out: Floats) -> None:
    """Each step's moments of the level's cases, or with ω > 0 their envelopes, into (step, 5)."""
    off, per_step = (factors[3], 0.0, 0.0, 0.0, 0.0), len(roles) // len(out)
    led, unled = (0.0, 0.0, 0.0, 0.0, 0.0), (1.0, 0.0, 0.0, 0.0, 0.0)
    for f in range(len(roles)):
        on = _on_envelope(factors, f, omega) if omega else _on_moments(factors, f)
        either = off if roles[f] == _OFF else (off[0] + on[0], on[1], on[2], on[3], on[4])
        led = _product(led, either)
        if roles[f] == _LEADING:
            new = _product(unled, on)
            led = (
                led[0] + new[0],
                led[1] + new[1],
                led[2] + new[2],
                led[3] + new[3],
                led[4] + new[4],
            )
        unled = _product(unled, either if roles[f] == _FREE else off)
        for index in range(5):
            out[f // per_step, index] = led[index]


@helper
def _first_phases(rates: Floats, rows: int, spacing: float) -> tuple[Floats, Floats]:
    """cos and sin of rate·ω_n over the first chunk, and in a last column a whole chunk's turn."""
    cos, sin = np.empty((rows, _CHUNK + 8)), np.empty((rows, _CHUNK + 8))
    for row in range(rows):
        angle = rates[row] * spacing
        c, s = math.cos(angle / 2), math.sin(angle / 2)
        turn_c, turn_s = c * c - s * s, 2 * c * s
        for n in range(_CHUNK):
            cos[row, n], sin[row, n] = c, s
            c, s = c * turn_c - s * turn_s, s * turn_c + c * turn_s
        cos[row, _CHUNK], sin[row, _CHUNK] = math.cos(angle * _CHUNK), math.sin(angle * _CHUNK)
    return cos, sin


@helper
def _turn(cos: Floats, sin: Floats) -> None:
    for row in range(len(cos)):
        turn_c, turn_s = cos[row, _CHUNK], sin[row, _CHUNK]
        for n in range(_CHUNK):
            c, s = cos[row, n], sin[row, n]
            cos[row, n], sin[row, n] = c * turn_c - s * turn_s, s * turn_c + c * turn_s


# Rows of the work array. Each complex quantity takes two: its real and its imaginary part.
_OMEGA, _INVERSE, _ON, _ON_X, _LED, _UNLED, _LED_X, _UNLED_X, _ROWS = 0, 1, 2, 4, 6, 8, 10, 12, 14


@helper
def _on_transforms(factors: Factors, f: int, cos: Floats, sin: Floats, work: Floats) -> None:
    """E e^{iωaX} over the cases where the factor is on, and for the target E X·e^{iωaX} too."""
    a, on, span, _, target, gaussian = factors
    mass, half = on[f], a[f] / 2
    if gaussian:
        for n in range(_CHUNK):
            theta = a[f] * work[_OMEGA, n]
            work[_ON, n], work[_ON + 1, n] = mass * math.exp(-theta * theta / 2), 0.0
            work[_ON_X, n], work[_ON_X + 1, n] = 0.0, theta * work[_ON, n]
        return
    # With x = aω/2 the first is e^{ix}·sin(x)/x.
    scale, at_zero = (mass / half, 0.0) if abs(half) > 1e-200 else (0.0, mass)
    for n in range(_CHUNK):
        sinc = scale * sin[f, n] * work[_INVERSE, n] + at_zero
        work[_ON, n], work[_ON + 1, n] = sinc * cos[f, n], sinc * sin[f, n]
    if f == target:
        for n in range(_CHUNK):
            x, c, s = half * work[_OMEGA, n], cos[f, n], sin[f, n]
            series = x * (1 / 3 - x * x * (1 / 30 - x * x * (1 / 840 - x * x / 45360)))
            odd = mass * (series if abs(x) < 0.08 else (s - x * c) / (x * x))
            work[_ON_X, n] = span[f] / 2 * (work[_ON, n] - odd * s)
            work[_ON_X + 1, n] = span[f] / 2 * (work[_ON + 1, n] + odd * c)


@helper
def _include(work: Floats, on: int, off: float, leads: bool, source: int, into: int) -> None:
    """Multiply a factor into the transforms of the cases with a leading factor on, and without."""
    lead = 1.0 if leads else 0.0
    for n in range(_CHUNK):
        re, im = work[on, n], work[on + 1, n]
        led_re, led_im = work[source, n], work[source + 1, n]
        un_re, un_im = work[source + 2, n], work[source + 3, n]
        new_re, new_im = un_re * re - un_im * im, un_re * im + un_im * re
        work[into, n] = led_re * (re + off) - led_im * im + lead * new_re
        work[into + 1, n] = led_re * im + led_im * (re + off) + lead * new_im
        work[into + 2, n] = un_re * off + (1 - lead) * new_re
        work[into + 3, n] = un_im * off + (1 - lead) * new_im


@helper
def _level_series(
    factors: Factors, roles: Array, offsets: Floats, reach: float, chunks: int
) -> tuple[Floats, Floats]:
    """Σ Im E[e^{iωS}]/ω³ and Σ Re E[X·e^{iωS}]/ω² at each step, over the level's cases."""
    a, _, _, off, target, _ = factors
    spacing, per_step = 2 * math.pi / reach, len(a) // len(offsets)
    cos, sin = _first_phases(a, len(a), spacing / 2)
    # Without a hidden bias, one row of phases serves every step.
    shifted = False
    for offset in offsets:
        shifted |= offset != offsets[0]
    offset_cos, offset_sin = _first_phases(offsets, len(offsets) if shifted else 1, spacing)
    sines, cosines = np.zeros(len(offsets)), np.zeros(len(offsets))
    work = np.empty((_ROWS, _CHUNK))
    for chunk in range(chunks):
        for n in range(_CHUNK):
            for row in range(_LED, _ROWS):
                work[row, n] = 0.0
            work[_OMEGA, n] = (chunk * _CHUNK + n + 0.5) * spacing
            work[_INVERSE, n], work[_UNLED, n] = 1 / work[_OMEGA, n], 1.0
        all_off = 1.0
        for f in range(len(a)):
            leads = roles[f] == _LEADING
            if roles[f] == _OFF:
                all_off *= off
            else:
                _on_transforms(factors, f, cos, sin, work)
                if f == target:
                    _include(work, _ON_X, 0.0, leads, _LED, _LED_X)
                elif f > target and roles[target] != _OFF:
                    _include(work, _ON, off, leads, _LED_X, _LED_X)
                _include(work, _ON, off, leads, _LED, _LED)
            if (f + 1) % per_step == 0:
                step, sine, cosine = f // per_step, 0.0, 0.0
                row = step if shifted else 0
                for n in range(_CHUNK):
                    c, s, inverse = offset_cos[row, n], offset_sin[row, n], work[_INVERSE, n]
                    sine += (work[_LED, n] * s + work[_LED + 1, n] * c) * inverse**3
                    cosine += (work[_LED_X, n] * c - work[_LED_X + 1, n] * s) * inverse**2
                sines[step] += all_off * sine
                cosines[step] += all_off * cosine
        _turn(cos, sin)
        _turn(offset_cos, offset_sin)
    return sines, cosines


@helper
def _add_level(
    factors: Factors, roles: Array, offsets: Floats, tolerance: float, out: Floats
) -> None:
    """Add a level's part of E[ReLU(S)²], of E[X·ReLU(S)] and of the loss's error, to (3, step)."""
    a, gaussian, steps = factors[0], factors[5], len(offsets)
    per_step = len(a) // steps
    # Where S stays on one side of 0, its moments are all that is needed.
    sides, reach, lowest, highest, squares = np.zeros(steps), 0.0, 0.0, 0.0, 0.0
    for step in range(steps):
        for f in range(step * per_step, (step + 1) * per_step):
            if roles[f] != _OFF:
                lowest, highest = lowest + min(a[f], 0.0), highest + max(a[f], 0.0)
                squares += a[f] ** 2
        spread = _GAUSSIAN_REACH * math.sqrt(squares)
        low, high = (-spread, spread) if gaussian else (lowest, highest)
        low, high = low + offsets[step], high + offsets[step]
        sides[step] = 1.0 if low >= 0 else -1.0 if high <= 0 else 0.0
        if not sides[step]:
            reach = max(reach, -low, high)

    moments, tails, chunks, excess = np.empty((steps, 5)), np.zeros(steps), 0, 2.0
    while reach and excess > 1 and chunks < _MOST_CHUNKS:
        chunks = int(chunks * min(max(excess**0.25, 1.15), 8.0)) + 1
        omega, excess = (chunks * _CHUNK - 0.5) * 2 * math.pi / reach, 0.0
        _level_moments(factors, roles, omega, moments)
        for step in range(steps):
            tail = (moments[step, 0] / omega + 2 * moments[step, 3]) / (math.pi * omega)
            tails[step] = 0.0 if sides[step] else tail
            excess += tails[step] / (steps * tolerance)
    sines, cosines = _level_series(factors, roles, offsets, reach or 1.0, chunks)

    _level_moments(factors, roles, 0.0, moments)
    for step in range(steps):
        mass, first, second, x, cross = moments[step]
        c = offsets[step]
        square, product = second + 2 * c * first + c * c * mass, cross + c * x
        if sides[step] > 0:
            out[0, step] += square
            out[1, step] += product
        elif sides[step] == 0:
            out[0, step] += (square + reach * (first + c * mass) - 8 / reach * sines[step]) / 2
            out[1, step] += (product + reach / 2 * x - 4 / reach * cosines[step]) / 2
            out[2, step] += tails[step] + ROUNDING * reach * (reach * mass + abs(x))


@helper
def _positive_part(factors: Factors, offsets: Floats, tolerance: float, out: Floats) -> None:
    a, _, _, off, target, _ = factors
    roles, per_step, largest = np.empty(len(a)), len(a) // len(offsets), 0.0
    for f in range(len(a)):
        roles[f], largest = _FREE, max(largest, abs(a[f]))
    top = largest
    while top > 0:
        floor = top / _LEVEL_RATIO if top > 1e-12 * largest else 0.0
        top = 0.0
        for f in range(len(a)):
            if roles[f] != _FREE:
                roles[f] = _OFF
            elif abs(a[f]) > floor:
                roles[f] = _LEADING
            else:
                top = max(top, abs(a[f]))
        tolerance /= 2
        _add_level(factors, roles, offsets, tolerance, out)
    # What is left is the case where every factor that matters is off, and S is just the offset.
    all_off = 1.0
    idle_target = _on_moments(factors, target)[3] if a[target] == 0 else 0.0
    for f in range(len(a)):
        all_off *= off if a[f] else 1.0
        if (f + 1) % per_step == 0:
            answer = max(offsets[f // per_step], 0.0)
            out[0, f // per_step] += all_off * answer**2
            out[1, f // per_step] += all_off * answer * (idle_target if f >= target else 0.0)


def _positive_parts(
    coefficients: Floats,  # (case, factor)
    chances: Floats,  # (case, factor)
    spans: Floats,  # (case, factor)
    off: float,
    targets: Array,  # (case,)
    gaussian: bool,
    offsets: Floats,  # (case, step)
    tolerances: Floats,  # (case,)
    out: Floats,  # (case, 3, step)
) -> None:
    for case in range(len(coefficients)):
        factors = (coefficients[case], chances[case], spans[case], off, targets[case], gaussian)
        _positive_part(factors, offsets[case], tolerances[case], out[case])


#: Adds E[ReLU(S)²], E[X·ReLU(S)] and a bound on the error of the loss to `out`, for each case.
positive_parts = kernel(_positive_parts, fastmath=_FAST)
