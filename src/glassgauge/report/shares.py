"""A share of pairs, in words."""

import math


def percent(share: float) -> str:
    """Rounded down, so that nothing short of all pairs reads as 100%.

    >>> percent(1), percent(0.99999), percent(0.583)
    ('100%', '99.9%', '58.3%')
    """
    return f"{math.floor(share * 1000 + 1e-9) / 10:g}%"
