"""Local minima of a two-unit ReLU read-out's exact loss, and how they move with sparsity."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from glassgauge.core.typing import Floats, Progress
from glassgauge.memory.delay.relu_readout import RELATIVE_TOLERANCE, relu_loss_per_step
from glassgauge.memory.descent import descend
from glassgauge.memory.two_unit.parameters import two_unit_responses
from glassgauge.models import DelayTask, SparseInput
from glassgauge.models.delay import DEAD_SHARE

# The series' proved error while searching. Its true error is about a hundredth of that.
_SEARCH_TOLERANCE = 1e-5
# Distances between impulse responses scaled to length 1.
_SAME_MINIMUM, _LARGEST_MOVE = 0.02, 0.2
_MOST_HALVINGS = 4


@dataclass(frozen=True, eq=False)
class Minimum:
    sparsity: float
    #: Trace, determinant, a_0 and a_1.
    parameters: Floats
    #: The loss as a share of the loss of always answering 0.
    share: float
    #: The impulse response, scaled to length 1.
    shape: Floats

    def same_as(self, other: "Minimum") -> bool:
        return bool(np.linalg.norm(self.shape - other.shape) < _SAME_MINIMUM)


@dataclass(frozen=True)
class Search:
    """The loss of two units with no bias, on uniform inputs, with every |a_s| at most `cap`."""

    delay: int
    length: int
    cap: float

    def task(self, sparsity: float) -> DelayTask:
        return DelayTask(self.delay, self.length, SparseInput(sparsity))

    def evaluate(
        self, parameters: Floats, task: DelayTask, relative: float = RELATIVE_TOLERANCE
    ) -> Floats:
        """Each point's share of the zero predictor's loss, then each a_s's room to the cap."""
        # Clipped far outside the cap, so that a wild trial step still has a finite loss.
        response = np.fmin(np.fmax(two_unit_responses(parameters, self.length), -1e6), 1e6)
        offsets = np.zeros((len(parameters), self.length, 1))
        losses = relu_loss_per_step(response[..., None, None], offsets, task, relative)[0]
        shares = losses.mean(axis=-1) / task.zero_predictor_loss(1)
        return np.column_stack([shares, 1 - (response / self.cap) ** 2])

    def minimum_from(self, start: Floats, sparsity: float) -> Minimum | None:
        """None where the descent ends dead, or outside the cap."""
        evaluate = partial(self.evaluate, task=self.task(sparsity), relative=_SEARCH_TOLERANCE)
        found, (share, *room) = descend(evaluate, start)
        if not (share < DEAD_SHARE and min(room) > -1e-6):
            return None
        response = two_unit_responses(found, self.length)
        return Minimum(sparsity, found, share, response / np.linalg.norm(response))

    def follow(self, minimum: Minimum, sparsity: float, halvings: int = 0) -> Minimum | None:
        """The same minimum at another sparsity, or None if it vanishes on the way.

        A long move is retried in halves. One that stays long is a fall into another basin.
        """
        if sparsity == minimum.sparsity:
            return minimum
        moved = self.minimum_from(minimum.parameters, sparsity)
        if moved and np.linalg.norm(moved.shape - minimum.shape) < _LARGEST_MOVE / 1.3**halvings:
            return moved
        if halvings == _MOST_HALVINGS:
            return None
        halfway = self.follow(minimum, (minimum.sparsity + sparsity) / 2, halvings + 1)
        return halfway and self.follow(halfway, sparsity, halvings + 1)

    def fresh_minima(self, sparsity: float) -> list[Minimum]:
        """The minima, best first, that a spread of starting points leads down to."""
        found = (self.minimum_from(start, sparsity) for start in self._starts)
        return sorted(filter(None, found), key=lambda minimum: minimum.share)

    @cached_property
    def _starts(self) -> list[Floats]:
        """Spirals of every turn that peak at the delay, and then responses that reach the cap."""
        radius, k = np.exp(-1 / (self.delay + 1)), self.delay
        starts = []
        for angle in np.linspace(0, np.pi, 2 * k + 4)[1:-1]:
            first_two = 0.3 * radius ** np.array([-k, 1 - k]) * np.cos(angle * np.array([k, k - 1]))
            starts.append(np.array([2 * radius * np.cos(angle), radius**2, *first_two]))

        axes = (
            np.linspace(-1.9, 1.9, 39),
            np.linspace(-0.95, 0.95, 39),
            np.radians(range(0, 360, 10)),
        )
        trace, determinant, turn = (axis.ravel() for axis in np.meshgrid(*axes))
        points = np.column_stack([trace, determinant, np.cos(turn), np.sin(turn)])
        response = two_unit_responses(points, min(self.length, 4 * k + 10))
        scales = self.cap / np.abs(response).max(axis=1, keepdims=True)
        points[:, 2:] *= scales
        # Screened by the sparse approximation: the best spiral, and the best with real eigenvalues
        # of each pair of signs.
        heard = np.maximum(scales * response, 0)
        scores = np.sum(heard**2, axis=1) - 2 * heard[:, k]
        classes = np.where(4 * determinant > trace**2, 2, (determinant > 0) * np.sign(trace))
        return starts + [
            points[np.where(classes == c, scores, np.inf).argmin()] for c in (-1, 0, 1, 2)
        ]


#: A minimum at each of a grid's sparsities, by index, for as far as it exists.
Branch = dict[int, Minimum]


def trace_branches(
    search: Search, sparsities: list[float], fresh_at: list[int], progress: Progress | None = None
) -> list[Branch]:
    """Every minimum found at the indices `fresh_at`, followed both ways until it ends."""
    branches: list[Branch] = []

    def known(index: int, minimum: Minimum) -> bool:
        return any(index in branch and branch[index].same_as(minimum) for branch in branches)

    for done, origin in enumerate(fresh_at, 1):
        for first in search.fresh_minima(sparsities[origin]):
            if known(origin, first):
                continue
            branch = {origin: first}
            for indices in (range(origin + 1, len(sparsities)), range(origin - 1, -1, -1)):
                last = first
                for index in indices:
                    moved = search.follow(last, sparsities[index])
                    if moved is None or known(index, moved):
                        break
                    branch[index] = last = moved
            branches.append(branch)
        if progress:
            progress("branches", done, len(fresh_at))
    return branches
