"""How fast one core can multiply and add in float32: the limit for both trainers."""

from functools import partial

import numba

from glassgauge.training.lanes import vector

_CHAINS, _ROUNDS = 12, 10**7


@numba.njit
def _multiply_adds(array, rounds):
    """Independent chains, which keep the multiply-add units full and fit in the registers."""
    rows, sums = vector.rows_of(array), vector.local_rows(_CHAINS)
    for i in range(_CHAINS):
        sums[i] = rows[i]
    factor = rows[_CHAINS]
    for _ in range(rounds):
        for i in range(_CHAINS):
            sums[i] = vector.fma(sums[i], factor, factor)
    for i in range(_CHAINS):
        rows[i] = sums[i]


def multiply_adds_job():
    """A job to time, and how many multiply-adds it does."""
    job = partial(_multiply_adds, vector.aligned_zeros((_CHAINS + 1,)), _ROUNDS)
    return job, _CHAINS * _ROUNDS * vector.WIDTH
