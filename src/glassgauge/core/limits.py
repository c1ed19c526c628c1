"""Largest accepted sizes. Each is well above real use.

They turn a typo, or a damaged or hostile file, into a quick message, where it would otherwise fill
memory. The user can raise those on files, models and data.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from glassgauge.core.checks import real_number
from glassgauge.core.errors import InputError

# On options.
MAX_LENGTH = 100_000
MAX_LAG = 1_000_000
MAX_SAMPLES = 10**9
MAX_SEED = 2**63 - 1
MAX_LEDGER_SEEDS = 100
MAX_THREADS = 4_096
MAX_UNIT_NUMBER = 2**20
#: Numbers in any one array whose size is a product of options: 2 GiB of float64.
MAX_ARRAY_SIZE = 2**28

MAX_POPULATION = 10_000_000
MAX_STEPS = 10**9
MAX_BATCH = 10**6
#: A model to a vector lane pays off only while a block of models stays in cache.
MAX_LANE_HIDDEN = 64
MAX_LANE_FEATURES = 512
#: Vectors of working memory for each thread: 512 MiB.
MAX_LANE_SCRATCH = 2**23

# On files, models and data: `raised_limits` multiplies these.
MAX_FILE_BYTES = 2**31
#: What a file's arrays take as float64, with compression undone and sparse matrices filled in.
MAX_UNPACKED_BYTES = 2**32
#: In one recurrent layer. A dense matrix of this side is 2 GiB of float64.
MAX_UNITS = 2**14
#: Time steps in a data set, over all its sequences.
MAX_POSITIONS = 10**8

_factor: ContextVar[float] = ContextVar("limit_factor", default=1.0)


@contextmanager
def raised_limits(factor: float) -> Iterator[None]:
    """Multiply every limit by `factor` inside the block, in this thread."""
    token = _factor.set(real_number("raise_limits", factor, least=1))
    try:
        yield
    finally:
        _factor.reset(token)


def limit_factor() -> float:
    """The factor in force, to hand on to another thread or process."""
    return _factor.get()


def require_within(what: str, amount: int, limit: int) -> None:
    """Refuse an amount past its limit. `what` is the subject of the message's first sentence.

    >>> with raised_limits(2):
    ...     require_within("The number of units", 150, 100)
    """
    allowed = limit * _factor.get()
    if amount > allowed:
        raise InputError(
            f"{what} is {amount:,}, above the limit of {int(allowed):,}. If that is as intended "
            f"and there is the memory for it, set --raise-limits FACTOR to {-(-amount // limit):,} "
            "or more."
        )
