"""A network built by hand to be the integrator, for any modulus."""

from collections.abc import Sequence

import numpy as np

from glassgauge.core.checks import whole_number
from glassgauge.core.errors import InputError
from glassgauge.modadd.fourier import angles
from glassgauge.models import ModaddTables
from glassgauge.models.modadd import MAX_MODULUS

_MOST_NEURONS = 2**15


def integrator(modulus: int, frequencies: Sequence[int], neurons: int = 64) -> ModaddTables:
    """Build by hand a network that adds mod p, by computing an integral for each frequency.

    Each frequency's neurons have even phases φ and output phases 2φ. With many neurons, logit z
    tends to `Σ_k |cos(πk(x − y)/p)|·cos(2πk(x + y − z)/p)`.

    Args:
        modulus: The p of (x + y) mod p.
        frequencies: The frequencies k, each from 1 to p/2.
        neurons: The number of neurons for each frequency.

    Returns:
        The network, as `ModaddTables`.

    Example:
        >>> from glassgauge import modadd
        >>> int(modadd.integrator(59, [3, 15, 17]).logits(40, 30).argmax())
        11
    """
    p = whole_number("modulus", modulus, 2, MAX_MODULUS)
    ks = np.array([whole_number("frequencies", k, 1, p // 2) for k in frequencies])
    if not ks.size:
        raise InputError("An integrator needs at least one frequency.")
    n = whole_number("neurons", neurons, 1, _MOST_NEURONS // len(ks))
    phases = np.tile(2 * np.pi * (np.arange(n) + 0.5) / n, len(ks))[:, None]
    turns = angles(np.repeat(ks, n), np.arange(p), p)
    inward = np.cos(turns + phases).T / 2
    # Each box has width 2π/n, and the integral of the ReLU is 2/3.
    return ModaddTables(inward, inward, np.cos(turns + 2 * phases) * 3 * np.pi / n)
