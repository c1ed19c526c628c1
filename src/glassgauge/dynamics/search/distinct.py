"""Which of the states that stand still are one fixed point, and which lie on one continuum."""

from dataclasses import dataclass

import numpy as np

from glassgauge.core.typing import Array, Floats
from glassgauge.dynamics.linearised import solved
from glassgauge.dynamics.search.descent import descend
from glassgauge.dynamics.search.held import HeldNetwork, lengths

# Uneven, so that a row of evenly spaced fixed points does not pass for a line of them.
_BETWEEN = np.array([0.23, 0.52, 0.81])
_SHORTEST_CONTINUUM, _SPACING = 0.05, 0.03  # As shares of the extent.


@dataclass(frozen=True, eq=False)
class FixedSet:
    """A fixed point, or several points of a line, a ring or a plane of them."""

    members: Floats

    @property
    def is_continuum(self) -> bool:
        return len(self.members) > 1

    @property
    def point(self) -> Floats:
        """The member nearest to the middle."""
        return np.asarray(self.members[lengths(self.members - self.members.mean(axis=0)).argmin()])


@np.errstate(all="ignore")
def fixed_sets(network: HeldNetwork, points: Floats) -> list[FixedSet]:
    """The distinct fixed points among states that stand still."""
    points = points[np.argsort(lengths(network.motion(points)), kind="stable")]
    same = np.maximum(1e-7 * network.magnitude(points), 100 * network.tolerance(points))
    kept = spaced(points, same)
    points, same = points[kept], same[kept]
    if len(points) < 2 or not _any_blurred(network, points, same):
        return [FixedSet(point[None]) for point in points]
    labels, found = _joined(network, points), []
    for label in np.unique(labels):
        members = points[labels == label]
        is_long = lengths(members - members[0]).max() > _SHORTEST_CONTINUUM * network.extent
        kept = spaced(members, _SPACING * network.extent) if is_long else np.zeros(1, int)
        found.append(FixedSet(members[kept]))
    return found


def spaced(points: Floats, gap: Floats | float) -> Array:
    """The indices of the points that are farther than `gap` from each earlier one that is kept."""
    left, kept, gaps = np.arange(len(points)), [], np.broadcast_to(gap, len(points))
    while len(left):
        kept.append(left[0])
        left = left[1:][lengths(points[left[1:]] - points[left[0]]) > gaps[left[0]]]
    return np.array(kept, int)


def _any_blurred(network: HeldNetwork, points: Floats, same: Floats) -> bool:
    """Whether I − J is so nearly singular somewhere that states farther apart stand still too."""
    push = np.random.default_rng(0).standard_normal(network.size)
    reaches, together = same / network.tolerance(points), max(2**16 // network.size**2, 1)
    for first in range(0, len(points), together):
        rows = slice(first, first + together)
        if not (4 * lengths(solved(network.slopes(points[rows]).mT, push)) < reaches[rows]).all():
            return True
    return False


def _joined(network: HeldNetwork, points: Floats) -> Array:
    """A label for each point, shared by those that a path of still states leads between."""
    # Here, since they are slow to load.
    from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
    from scipy.spatial.distance import pdist, squareform

    gaps = squareform(pdist(points))
    costs, links = gaps / gaps.max() + 1, np.zeros(gaps.shape, bool)
    # Where two lines pass close by, the first tree may jump between them and leave a gap in one.
    for _ in range(2):
        one, other = minimum_spanning_tree(costs).nonzero()
        one, other = one[~links[one, other]], other[~links[one, other]]
        if not len(one):
            break
        chords = points[other] - points[one]
        between = (points[one] + _BETWEEN[:, None, None] * chords).reshape(-1, network.size)
        ends = descend(network, between, most=15, merging=False, slack=4)
        moved, span = (ends.states - between).reshape(-1, *chords.shape), gaps[one, other]
        along = np.abs(np.einsum("bci,ci->bc", moved, chords)) / span**2
        held = ends.fixed.reshape(along.shape) & (along < 0.08) & (lengths(moved) < 0.3 * span)
        links[one, other] = links[other, one] = held.all(axis=0)
        costs[one, other] = costs[other, one] = np.where(held.all(axis=0), 0.5, 3)
        if not links.any():
            break
    return np.asarray(connected_components(links, directed=False)[1])
