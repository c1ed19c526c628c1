"""What a family of models gives the trainer, and the kernel that is built from it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from glassgauge.core.jit import kernel
from glassgauge.core.typing import Array, Floats
from glassgauge.training.lanes import adamw, vector
from glassgauge.training.lanes.vector import Lanes, Rows

#: (weights, gradients, stream, settings, scratch, sizes, batch) -> loss. It draws a batch, writes
#: the gradient of its mean loss to `gradients`, and returns that loss.
Gradient = Callable[[Rows, Rows, Rows, Rows, Rows, tuple[int, int], int], Lanes]


@dataclass(frozen=True, eq=False)
class Family:
    """One shape of model on one task."""

    #: Makes the `Gradient` for `shape`. The loops over a shape's constants get unrolled.
    make_gradient: Callable[..., Gradient]
    shape: tuple[int, ...]
    #: Two numbers that can change without compiling again, such as a length and a delay.
    sizes: tuple[int, int]
    #: The task's constants, (settings,) for all models or (models, settings) for each its own.
    settings: Floats
    #: Each weight starts uniform within ± its entry.
    initial_bounds: Floats
    #: Rows of working memory, which start as zeros.
    scratch_rows: int
    #: Roughly the multiply-adds for one sample, to pace progress reports.
    cost: int

    @property
    def weight_count(self) -> int:
        return len(self.initial_bounds)

    def kernel(self) -> Callable[..., None]:
        return _training_kernel(self.make_gradient, self.shape, self.weight_count)


@cache
def _training_kernel(
    make_gradient: Callable[..., Gradient], shape: tuple[int, ...], count: int
) -> Callable[..., None]:
    gradient = make_gradient(*shape)

    def train_blocks(
        weights: Array,  # (block, weight, lane), and likewise the next four
        moments: Array,
        mean_losses: Array,
        streams: Array,
        settings: Array,
        workspace: Array,  # (gradient or scratch row, lane)
        corrections: Array,
        rates: tuple[float, float, float],
        sizes: tuple[int, int],
        batch: int,
        first_step: int,
        last_step: int,
    ) -> None:
        """Take each block through all the steps in turn, so that its state stays in L1."""
        mode: Any = vector.set_float_mode(vector.FLUSH_DENORMALS)
        first_rate, rate_fall, weight_decay = rates
        gradients = vector.rows_of(workspace)
        for block in range(len(weights)):
            own, own_moments = vector.rows_of(weights[block]), vector.rows_of(moments[block])
            stream, own_settings = vector.rows_of(streams[block]), vector.rows_of(settings[block])
            mean_loss = vector.rows_of(mean_losses[block])
            for step in range(first_step, last_step):
                loss = gradient(
                    own, gradients, stream, own_settings, gradients + count, sizes, batch
                )
                row, rate = min(step, len(corrections) - 1), first_rate - step * rate_fall
                shrink, step_size = 1 - rate * weight_decay, rate * corrections[row, 0]
                adamw.update(
                    own, gradients, own_moments, count, shrink, step_size, corrections[row, 1]
                )
                mean_loss[0] = vector.fma(loss - mean_loss[0], corrections[row, 2], mean_loss[0])
        vector.set_float_mode(mode)

    variant = (make_gradient.__module__, make_gradient.__name__, shape, count)
    return kernel(train_blocks, variant=variant)
