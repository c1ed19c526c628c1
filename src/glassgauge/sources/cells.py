"""Our own networks as a source."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array, Floats
from glassgauge.data.sequences import Sequences
from glassgauge.models import RecurrentStack, Rnn
from glassgauge.models.cells import CELLS
from glassgauge.models.weights import redrawn
from glassgauge.sources import precision
from glassgauge.sources.base import OUTPUT, Intake, Source
from glassgauge.sources.dynamics import DOUBLE, Dynamics
from glassgauge.sources.stepping import SteppedSource

#: The methods through which a subclass could make a network compute something else.
_FORWARD_PASS = ("advance", "scan", "step", "embed", "observe", "read")
_WHOLE_RUN = ("whole_states", "states", "outputs")


def source_of(model: Rnn | RecurrentStack | Source) -> Source:
    return model if isinstance(model, Source) else CellSource(model)


def site_name(layer: int, state: str = "h") -> str:
    return f"layer{layer}" + ("" if state == "h" else f":{state}")


def overridden_methods(part: object) -> list[str]:
    """The steps of the forward pass that a subclass of one of our layers or networks replaces."""
    ours = next((k for k in (*CELLS.values(), Rnn, RecurrentStack) if isinstance(part, k)), None)
    names = (*_FORWARD_PASS, *_WHOLE_RUN)
    return [n for n in names if getattr(type(part), n, None) is not getattr(ours, n, None)]


def is_subclassed(model: Rnn | RecurrentStack) -> bool:
    """Whether a user's own code takes part in its forward pass."""
    return any(map(overridden_methods, (model, *getattr(model, "layers", ()))))


class StackDynamics(Dynamics):
    """A layer that a user wrote is stepped by its own code, and differentiated by differences."""

    def __init__(self, stack: RecurrentStack, *, may_round: bool = True) -> None:
        self.stack, self.initial_state, self._may_round = stack, stack.initial_state, may_round
        self.input_size = stack.input_size
        self.differentiates = not any(map(overridden_methods, stack.layers))

    def step(self, state: Floats, inputs: Floats) -> Floats:
        return self.stack.step(state, inputs)

    def tangent(self, state: Floats, inputs: Floats, directions: Floats) -> Floats:
        route = self.stack.tangent if self.differentiates else self.differences
        return route(state, inputs, directions)

    def embed(self, ids: Array) -> Floats:
        return self.stack.embed(ids)

    def mean_input(self, data: Sequences) -> Floats:
        mean, table = super().mean_input(data), self.stack.embedding
        if table is None or not data.is_tokens:
            return mean
        return np.asarray(mean[: len(table)] @ table[: len(mean)])

    def for_recording(self, data: Sequences) -> Dynamics:
        if not (self.differentiates and precision.suits_kernel(self.stack, data)):
            return self
        single = self._may_round and precision.suits_float32(self.stack, data)
        return _CompiledDynamics(self.stack, np.float32 if single else np.float64)

    def scan(self, state: Floats, data: Sequences, places: Array) -> Floats:
        """A layer at a time, so that what feeds each is one large product."""
        if not self.differentiates:
            return super().scan(state, data, places)
        below, start = data.values.take(places.ravel(), axis=0), 0
        parts: list[Floats] = []
        for layer in self.stack.layers:
            # NumPy is slow over rows of a few numbers, which `dot` and a tiled bias both avoid.
            given = token_drive(self.stack, below) if below.ndim == 1 else below.dot(layer.W_x.T)
            drives = given.reshape(len(places), -1)
            drives += np.tile(layer.b, places.shape[1])
            own = state[:, start : start + layer.state_size]
            parts.append(layer.scan(own, drives.reshape(*places.shape, -1)))
            below = parts[-1].reshape(places.size, -1)[:, : layer.hidden_size]
            start += layer.state_size
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)


class _CompiledDynamics(StackDynamics):
    def __init__(self, stack: RecurrentStack, dtype: DTypeLike) -> None:
        from glassgauge.sources.gated import CompiledLayer  # Here, since numba is slow to load.

        super().__init__(stack)
        self.rounding = float(np.finfo(np.dtype(dtype).name).eps)
        self._layers = [CompiledLayer(layer, dtype) for layer in stack.layers]

    def scan(self, state: Floats, data: Sequences, places: Array) -> Floats:
        below, start, embedding = data.values[places], 0, self.stack.embedding
        parts: list[Array] = []
        for layer in self._layers:
            own = state[:, start : (start := start + layer.cell.state_size)]
            if below.shape == places.shape:
                table, rows = _drive_table(layer.W_x, embedding, below.ravel())
                parts.append(layer.scan_table(own, table, rows.reshape(places.shape)))
            else:
                parts.append(layer.scan(own, below))
            below = parts[-1][..., : layer.cell.hidden_size]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)


def token_drive(stack: RecurrentStack, ids: Array) -> Floats:
    """W_x·x in the first layer, without forming one-hot vectors."""
    table, rows = _drive_table(stack.layers[0].W_x, stack.embedding, ids)
    drive: Floats = table[rows]
    return drive


def _drive_table(W_x: Array, embedding: Floats | None, ids: Array) -> tuple[Array, Array]:
    """W_x·x for each token that occurs, in the precision of W_x, and each id's row of that."""
    seen, rows = np.unique(ids, return_inverse=True)
    if embedding is None:
        return W_x.T[seen], rows
    return embedding[seen].astype(W_x.dtype, copy=False) @ W_x.T, rows


class CellSource(SteppedSource):
    kind = "network"
    _may_round = True

    def __init__(self, model: Rnn | RecurrentStack) -> None:
        if changed := overridden_methods(model):
            raise InputError(
                f"{type(model).__name__} has its own {changed[0]}, so its weights don't say what "
                "it computes. Give its step to glassgauge.from_step, or its whole run to "
                "glassgauge.from_function."
            )
        self.stack = stack = RecurrentStack.of(model)
        self._parts = {
            site_name(number, state): (number, state)
            for number, layer in enumerate(stack.layers)
            for state in layer.parts
        }
        self.sites = {site: stack.layers[n].hidden_size for site, (n, _) in self._parts.items()}
        self.site = site_name(stack.studied, stack.state)
        if stack.output_size:
            self.sites, self.output_site = {**self.sites, OUTPUT: stack.output_size}, OUTPUT
        self.intake = Intake(stack.input_size, stack.vocabulary_size, stack.embedding is not None)
        self.dynamics = self.reaching([self.site])
        self.network = None if is_subclassed(model) else model
        self.multiply_adds = sum(
            layer.W_h.size + min(layer.W_x.size, len(layer.W_x) ** 2)
            for layer in stack.layers[: stack.studied + 1]
        )

    def studying(self, site: str) -> "CellSource":
        if site == OUTPUT:
            raise InputError(f"--site must be one of its layers: {', '.join(self._parts)}.")
        if site == self.site:
            return self
        layer, state = self._parts[site]
        return CellSource(replace(self.stack, studied=layer, state=state))

    def reaching(self, sites: Sequence[str]) -> Dynamics:
        if OUTPUT in sites:
            return StackDynamics(self.stack, may_round=self._may_round)
        top = max(self._parts[site][0] for site in sites)
        needed = replace(self.stack, studied=top, state="h").up_to_studied()
        return StackDynamics(needed, may_round=self._may_round)

    def resolving(self, data: Sequences, sites: Sequence[str]) -> Source:
        dynamics = self.reaching(sites).for_recording(data)
        seen = [partial(self.observe, site) for site in sites if site != OUTPUT]
        units = max(self.sites[site] for site in self._parts)
        if dynamics.rounding == DOUBLE or precision.resolves(dynamics, data, seen, units):
            return self
        precise = copy(self)
        precise._may_round = False
        return precise

    def observe(self, site: str, states: Floats) -> Array:
        if site == OUTPUT:
            return self.stack.read(states)
        number, state = self._parts[site]
        layer = self.stack.layers[number]
        start = sum(below.state_size for below in self.stack.layers[:number])
        start += layer.hidden_size * layer.parts.index(state)
        return states[:, start : start + layer.hidden_size]

    def outputs(self, inputs: Floats) -> Floats:
        return self.stack.outputs(inputs)

    @property
    def head(self) -> Floats | None:
        on_top = self.site == site_name(len(self.stack.layers) - 1)
        return self.stack.W_y if on_top and not self.stack._reads_rate else None

    def received(self, data: Sequences) -> Floats | None:
        W_x, embedding = self.stack.layers[0].W_x, self.stack.embedding
        if not data.is_tokens:
            return self._input_map
        if embedding is not None:
            return embedding @ self._input_map
        return W_x.T if W_x.shape[1] > len(W_x) else self._input_map

    @cached_property
    def _input_map(self) -> Floats:
        """It gives the lengths and angles of W_x·x, in fewer numbers."""
        return np.asarray(np.linalg.qr(self.stack.layers[0].W_x, mode="r")).T

    def untrained(self, rng: np.random.Generator) -> "CellSource":
        stack = self.stack
        layers = tuple(layer.redrawn(rng) for layer in stack.layers)
        embedding = None if stack.embedding is None else redrawn(stack.embedding, rng)
        return CellSource(replace(stack, layers=layers, embedding=embedding, W_y=None, b_y=None))

    def to_inputs(self) -> dict[str, Any]:
        return super().to_inputs() | {"activation": getattr(self.stack.layer, "activation", None)}
