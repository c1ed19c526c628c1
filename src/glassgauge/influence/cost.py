"""How many stretches there is time for. It follows from sizes alone, so a seed fixes the result.

Work is counted in rough nanoseconds of one core. Only ratios of it matter.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from glassgauge.influence.readings import Reading
from glassgauge.influence.stretches import GROUPS
from glassgauge.sources.base import Source
from glassgauge.sources.stepping import SteppedSource
from glassgauge.sources.units import whole_of

MULTIPLY_ADD = 0.06
#: For one number: to make it in a step, and to take it into the sums.
_MADE, _SUMMED = 10.0, 12.0
_OWN_CODE_STEP = 200.0
_COSTLY_HEAD = 1.5
SMALLEST_BATCH = 8
FEWEST_STRETCHES, USEFUL_STRETCHES, MOST_STRETCHES = GROUPS, 2**8, 2**13
#: Well under the start of a process. So much is spent, if need be, on a useful number of stretches.
UNNOTICED = 4e8


def step_work(source: Source, sites: Sequence[str]) -> float:
    """For one step of one sequence, as far as these sites."""
    source = whole_of(source)
    if not isinstance(source, SteppedSource):
        products = max(source.studying(site).multiply_adds for site in sites)
        made = sum(source.sites[site] for site in sites)
        return _OWN_CODE_STEP + MULTIPLY_ADD * products + _MADE * made
    size = source.reaching(sites).state_size
    return (MULTIPLY_ADD * source.multiply_adds / source.dynamics.state_size + _MADE) * size


def reading_work(source: Source, readings: Sequence[Reading]) -> float:
    """For one scored step of one run."""
    source = whole_of(source)
    work = sum(_SUMMED * each.units + _MADE * each.size * each.predicts / 2 for each in readings)
    if isinstance(source, SteppedSource) and any(r.site == source.output_site for r in readings):
        work += MULTIPLY_ADD * source.output_size * source.units
    return work


def stretch_counts(work: float, full: float, bare: float, most: int) -> tuple[int, int]:
    """The stretches in all, and those with outputs. One costs `full` with them, and else `bare`.

    A costly head gets half of the work, or what the others can't use.

    >>> stretch_counts(10_000, 11, 10, 5_000), stretch_counts(10_000, 50, 10, 5_000)
    ((904, 904), (616, 96))
    """
    if full <= _COSTLY_HEAD * bare:
        return (_whole_count(min(work / full, most)),) * 2
    headed = _whole_count(min(max(work / full / 2, (work - most * bare) / (full - bare)), most))
    others = max(work - headed * full, work / 2) / bare
    return max(_whole_count(min(headed + others, most)), headed), headed


def _whole_count(count: float) -> int:
    return max(int(count) // SMALLEST_BATCH * SMALLEST_BATCH, FEWEST_STRETCHES)


def batch_edges(count: int, most: int) -> list[int]:
    """Batches start small and double, so that a rare pair of offsets can have just a few.

    >>> batch_edges(300, 100)
    [0, 32, 64, 128, 228, 300]
    """
    edges = [0]
    while edges[-1] < count:
        edges.append(min(edges[-1] + min(max(edges[-1], FEWEST_STRETCHES), most), count))
    return edges


def shared_out(
    work: float, units: Mapping[int, int], costs: Mapping[int, float], edges: Sequence[int]
) -> dict[int, int]:
    """The stretches for each gap between two offsets, given its units and a stretch's cost.

    Gaps get a first few in turn, from the commonest. Then more go where they help most.

    >>> shared_out(200, {1: 90, 5: 1}, {1: 1.0, 5: 1.0}, [0, 32, 64, 128, 256])
    {1: 128, 5: 64}
    """
    levels = [edge for edge in edges if edge >= min(FEWEST_STRETCHES, edges[-1])]
    given: dict[int, int] = {}
    for gap in sorted(units, key=lambda gap: (-units[gap], gap)):
        if not given or levels[0] * costs[gap] <= work:
            given[gap], work = levels[0], work - levels[0] * costs[gap]
    following, open_gaps = dict(pairwise(levels)), set(given)
    while open_gaps:
        gap = min(open_gaps, key=lambda gap: (given[gap] / np.sqrt(units[gap] / costs[gap]), gap))
        more = following.get(given[gap], given[gap]) - given[gap]
        if 0 < more * costs[gap] <= work:
            given[gap], work = given[gap] + more, work - more * costs[gap]
        else:
            open_gaps.remove(gap)
    return given
