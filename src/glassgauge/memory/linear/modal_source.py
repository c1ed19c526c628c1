"""Running a large linear network in its eigenvectors' basis, where a step needs no matrix."""

from collections.abc import Sequence

import numpy as np

from glassgauge.core.typing import Array, Floats
from glassgauge.data.sequences import Sequences
from glassgauge.dynamics.eigenbasis import Eigenbasis, eigenbases
from glassgauge.memory.linear.controllable import drives_every_mode
from glassgauge.models import Rnn
from glassgauge.sources.base import OUTPUT, Source
from glassgauge.sources.cells import CellSource
from glassgauge.sources.dynamics import Dynamics

_LAGS_AT_A_TIME = 2**8
# A multiply-add within a matrix product is about so many times as quick as one in a step.
_PRODUCTS_IN_A_STEP = 64


def in_eigenbasis(source: Source) -> Source:
    """The same states to within rounding, for a small part of the work. Else the source itself.

    A unit that no input reaches would move by rounding, and no longer be seen to be constant.
    """
    model = source.network
    if not (type(source) is CellSource and isinstance(model, Rnn) and model.activation == "linear"):
        return source
    bases = eigenbases(model.W_h)
    return (
        _ModalSource(model, bases[0]) if bases and drives_every_mode(bases, model.W_x) else source
    )


class _ModalDynamics(Dynamics):
    """The state has the real and the imaginary part of each complex mode, then the real ones."""

    def __init__(self, model: Rnn, basis: Eigenbasis) -> None:
        self.values, self.input_size = basis.values, model.input_size
        self.initial_state = np.zeros(model.hidden_size)
        #: (input, mode), with the bias as one more input.
        self.drives = (basis.left @ np.column_stack([model.W_x, model.b_h])).T
        self._paired = paired = basis.values.imag != 0
        self._turns, self._decays = basis.values[paired], basis.values[~paired].real
        self._weights = self.packed(self.drives)

    def packed(self, modes: Array) -> Floats:
        """Complex numbers (..., mode) as states."""
        parts = np.ascontiguousarray(modes[..., self._paired]).view(np.float64)
        return np.concatenate([parts, modes[..., ~self._paired].real], axis=-1)

    def step(self, state: Floats, inputs: Floats) -> Floats:
        return self._carried(state, inputs @ self._weights[:-1] + self._weights[-1] + 0 * state)

    def scan(self, state: Floats, data: Sequences, places: Array) -> Floats:
        inputs = self.inputs_at(data, places.ravel())
        states = np.column_stack([inputs, np.ones(len(inputs))]) @ self._weights
        states = states.reshape(*places.shape, -1)
        for driven in states:
            state = self._carried(state, driven)
        return np.asarray(states)

    def _carried(self, state: Floats, into: Floats) -> Floats:
        """Add what is left of the state after a step."""
        split, state = 2 * len(self._turns), np.ascontiguousarray(state)
        into[..., :split].view(complex)[...] += state[..., :split].view(complex) * self._turns
        into[..., split:] += state[..., split:] * self._decays
        return into


class _ModalSource(CellSource):
    def __init__(self, model: Rnn, basis: Eigenbasis) -> None:
        self._model, self._modal = model, _ModalDynamics(model, basis)
        self._to_units = self._modal.packed(basis.right.conj())
        self._to_outputs = model.W_y @ self._to_units
        super().__init__(model)

    def reaching(self, sites: Sequence[str]) -> Dynamics:
        return self._modal

    def states_before(
        self, data: Sequences, sites: Sequence[str], places: Array, *, patient: bool = True
    ) -> Floats | None:
        """A few states are quicker as sums over their past inputs than by running up to them."""
        depths, modal = data.depth[places], self._modal
        drives = modal.drives
        if len(places) * depths.max() * len(drives) > _PRODUCTS_IN_A_STEP * len(data):
            return super().states_before(data, sites, places, patient=patient)
        states = np.zeros((len(places), len(modal.values)), complex)
        fading = np.vander(modal.values, _LAGS_AT_A_TIME, increasing=True).T.copy()
        for first in reversed(range(0, depths.max(), _LAGS_AT_A_TIME)):
            lags = first + np.arange(_LAGS_AT_A_TIME)
            inputs = modal.inputs_at(data, np.maximum(places[:, None] - 1 - lags, 0))
            began = lags < depths[:, None]
            states *= fading[-1] * modal.values
            for signal, drive in zip([*np.moveaxis(inputs, -1, 0), 1.0], drives, strict=True):
                states += (signal * began @ fading.view(np.float64)).view(complex) * drive
        return modal.packed(states)

    def observe(self, site: str, states: Floats) -> Array:
        if site != OUTPUT:
            return states @ self._to_units.T
        outputs = states @ self._to_outputs.T + self._model.b_y
        return np.maximum(outputs, 0) if self._model.readout == "relu" else outputs
