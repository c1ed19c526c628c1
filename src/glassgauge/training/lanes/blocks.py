"""The training state of some models, laid out for the kernel."""

import numpy as np

from glassgauge.core.typing import Array, Floats
from glassgauge.training.lanes import adamw
from glassgauge.training.lanes.family import Family
from glassgauge.training.lanes.vector import WIDTH, aligned_zeros


class Blocks:
    """Models in blocks of `WIDTH`, with each quantity stored as (block, row, lane)."""

    def __init__(self, family: Family, first: int, weights: Array, streams: Array) -> None:
        """`weights` and `streams` have a row for each model, from number `first` on."""
        self._family, self._count = family, len(weights)
        settings = family.settings
        own = settings[first : first + self._count] if settings.ndim == 2 else settings[None]
        self._weights = self._packed(weights, np.float32)
        self._streams = self._packed(streams, np.uint32)
        self._settings = self._packed(own, np.float32)
        self._moments = aligned_zeros((len(self._weights), 2 * family.weight_count))
        self._mean_losses = aligned_zeros((len(self._weights), 1))
        self._workspace = aligned_zeros((family.weight_count + family.scratch_rows,))

    def advance(
        self, rates: tuple[float, float, float], batch: int, first_step: int, last_step: int
    ) -> None:
        """Run these steps. Splitting a run into several calls changes none of its bits."""
        self._family.kernel()(
            self._weights,
            self._moments,
            self._mean_losses,
            self._streams,
            self._settings,
            self._workspace,
            adamw.CORRECTIONS,
            rates,
            self._family.sizes,
            batch,
            first_step,
            last_step,
        )

    def losses_on_next(self, batch: int) -> Floats:
        """Each model's mean loss on its next batch, leaving the weights as they are."""
        self._mean_losses[:] = 0
        self.advance((0.0, 0.0, 0.0), batch, 0, 1)
        return self.mean_losses.astype(np.float64)

    @property
    def weights(self) -> Array:
        return self._unpacked(self._weights)

    @property
    def moments(self) -> Array:
        """(model, weight, 2): AdamW's running mean and mean square of each gradient."""
        return self._unpacked(self._moments).reshape(self._count, -1, 2)

    @property
    def mean_losses(self) -> Array:
        """The moving average of each model's training loss."""
        return self._unpacked(self._mean_losses)[:, 0]

    def _packed(self, by_model: Array, dtype: type) -> Array:
        """Spare lanes repeat the last row, so one row serves for all models."""
        blocks = -(-self._count // WIDTH)
        rows = by_model[np.minimum(np.arange(blocks * WIDTH), len(by_model) - 1)]
        packed = aligned_zeros((blocks, by_model.shape[1]), dtype)
        with np.errstate(over="ignore"):
            packed[:] = rows.reshape(blocks, WIDTH, -1).swapaxes(1, 2)
        return packed

    def _unpacked(self, packed: Array) -> Array:
        return packed.swapaxes(1, 2).reshape(-1, packed.shape[1])[: self._count].copy()
