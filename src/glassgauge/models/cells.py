"""Recurrent layers. Each maps states (..., state) and inputs (..., inputs) to the next states.

Gates are stacked in PyTorch's order, and readers of other frameworks rearrange theirs to match.
`advance` is the one place where each is stepped. Every function here also takes complex numbers,
so that a complex step gives exact derivatives.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import ClassVar, Self

import numpy as np

from glassgauge.core.checks import one_of
from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array, Floats
from glassgauge.models.weights import frozen_weights, redrawn, require_shapes


def _ramp(slope: float) -> Callable[[Array], Array]:
    def hard_sigmoid(z: Array) -> Array:
        line = slope * z + 0.5
        return np.where(line.real < 0, 0, np.where(line.real > 1, 1, line))

    return hard_sigmoid


FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "linear": lambda z: z,
    "tanh": np.tanh,
    "relu": lambda z: np.where(z.real < 0, 0, z),
    "sigmoid": lambda z: 0.5 + 0.5 * np.tanh(0.5 * z),
    "hard-sigmoid-5": _ramp(1 / 5),  # Keras 2, and ONNX by default.
    "hard-sigmoid-6": _ramp(1 / 6),  # Keras 3, and PyTorch.
}
#: An Elman layer with one of these keeps its state from before the function that it names.
APPLIED_BEFORE = {"relu-pre": "relu", "tanh-pre": "tanh"}
#: What a user may ask for with `activation`.
ELMAN_ACTIVATIONS = ("linear", "tanh", "relu", "sigmoid", *APPLIED_BEFORE)
_COMPLEX_STEP = 1e-100


def _with_slope(name: str, z: Array) -> tuple[Array, Array]:
    if name in ("tanh", "sigmoid"):  # A complex tanh takes ten times as long as a real one.
        rate = 2.0 if name == "tanh" else 1.0
        decay = np.exp(-rate * np.abs(z))
        return FUNCTIONS[name](z), decay * (rate / (1 + decay)) ** 2
    moved = FUNCTIONS[name](z + 1j * _COMPLEX_STEP)
    return moved.real, moved.imag / _COMPLEX_STEP


def _times(values: Array, weights: Floats) -> Array:
    """values·weightsᵀ as one product, where NumPy would make one for each leading index."""
    product: Array = values.reshape(-1, values.shape[-1]) @ weights.T
    return product.reshape(*values.shape[:-1], len(weights))


def _both_times(one: Array, other: Array, weights: Floats) -> tuple[Array, Array]:
    """For a few rows, reading the weights takes longer than multiplying by them."""
    rows = [each.reshape(-1, each.shape[-1]) for each in (one, other)]
    product, cut = np.concatenate(rows) @ weights.T, len(rows[0])
    return product[:cut].reshape(*one.shape[:-1], -1), product[cut:].reshape(*other.shape[:-1], -1)


def _pieces(values: Array, count: int) -> list[Array]:
    """Equal parts of the last axis. `np.split` takes longer than a small layer's whole step."""
    size = values.shape[-1] // count
    return [values[..., start : start + size] for start in range(0, count * size, size)]


@dataclass(frozen=True, eq=False, repr=False)
class Cell:
    """What all layers share. A state starts with the layer's output h."""

    W_h: Floats  # (gates × hidden, hidden)
    W_x: Floats  # (gates × hidden, inputs)
    b: Floats  # (gates × hidden,)
    #: The state before the first input (state,), where that is not 0.
    initial_state: Floats | None = field(default=None, kw_only=True)

    kind: ClassVar[str]
    gates: ClassVar[int] = 1
    #: The names of the state's parts, each as long as the layer has units.
    parts: ClassVar[tuple[str, ...]] = ("h",)

    def __post_init__(self) -> None:
        weights = {}
        for item in fields(self):
            value = getattr(self, item.name)
            if item.type is str:
                one_of(item.name, value, self._functions())
            elif item.type is not bool and value is not None:
                weights[item.name] = frozen_weights(item.name, value)
                object.__setattr__(self, item.name, weights[item.name])
        if self.W_h.ndim != 2 or self.W_x.ndim != 2 or not (self.W_h.size and self.W_x.size):
            raise InputError(
                f"The shapes disagree. W_h {self.W_h.shape} and W_x {self.W_x.shape} must be "
                "matrices."
            )
        rows = self.gates * self.hidden_size
        shapes = {
            "W_h": (rows, self.hidden_size),
            "W_x": (rows, self.input_size),
            "initial_state": (self.state_size,),
        }
        expected = dict.fromkeys(weights, (rows,)) | shapes
        require_shapes(weights, expected, f"This {self.kind} layer has {self.hidden_size} units")

    @property
    def hidden_size(self) -> int:
        """The number of units."""
        return int(self.W_h.shape[1])

    @property
    def input_size(self) -> int:
        """The number of inputs."""
        return int(self.W_x.shape[1])

    @property
    def state_size(self) -> int:
        """The length of a state, which for an LSTM is twice the number of units."""
        return len(self.parts) * self.hidden_size

    def step(self, state: Array, inputs: Array) -> Array:
        """Take one step.

        Args:
            state: The states (..., state).
            inputs: The inputs (..., inputs).

        Returns:
            The next states (..., state).

        Example:
            >>> import numpy as np
            >>> from glassgauge import models
            >>> cell = models.ElmanCell(W_h=[[0.5]], W_x=[[1.0]], b=[0.0], activation="linear")
            >>> cell.step(np.array([2.0]), np.array([3.0])).tolist()
            [4.0]
        """
        return self.advance(state, inputs @ self.W_x.T + self.b)

    def advance(self, state: Array, drive: Array) -> Array:
        """Take one step on inputs that have already gone through their weights.

        Args:
            state: The states (..., state).
            drive: W_x·x + b, (..., gates × hidden), which a caller may work out in bulk.

        Returns:
            The next states (..., state).

        Example:
            >>> import numpy as np
            >>> from glassgauge import models
            >>> cell = models.ElmanCell(W_h=[[0.5]], W_x=[[1.0]], b=[0.0], activation="linear")
            >>> cell.advance(np.array([2.0]), np.array([3.0])).tolist()
            [4.0]
        """
        raise NotImplementedError

    def scan(self, state: Array, drives: Array) -> Floats:
        """`advance` through a whole sequence.

        Args:
            state: The states (..., state) to start from.
            drives: W_x·x + b at each step, (time, ..., gates × hidden).

        Returns:
            The states (time, ..., state) after each step.

        Example:
            >>> import numpy as np
            >>> from glassgauge import models
            >>> cell = models.ElmanCell(W_h=[[0.5]], W_x=[[1.0]], b=[0.0], activation="linear")
            >>> cell.scan(np.zeros(1), np.ones((3, 1))).ravel().tolist()
            [1.0, 1.5, 1.75]
        """
        states = np.empty((len(drives), *state.shape))
        for t, drive in enumerate(drives):
            states[t] = state = self.advance(state, drive)
        return states

    def redrawn(self, rng: np.random.Generator) -> Self:
        """A layer of the same kind, shape and weight scale that has learnt nothing.

        Args:
            rng: The NumPy generator that draws its weights.

        Returns:
            The new layer.

        Example:
            >>> import numpy as np
            >>> from glassgauge import models
            >>> cell = models.ElmanCell(W_h=[[0.5]], W_x=[[1.0]], b=[0.0], activation="linear")
            >>> cell.redrawn(np.random.default_rng(0))
            <Elman layer: 1 in, 1 units>
        """
        weights = {name: getattr(self, name, None) for name in ("W_h", "W_x", "b", "b_h")}
        drawn = {name: redrawn(w, rng, self.gates) for name, w in weights.items() if w is not None}
        return replace(self, **drawn)

    def tangent(self, state: Array, inputs: Array, d_state: Array, d_inputs: Array | None) -> Array:
        """How `step` moves with small changes in its arguments. Many may share one state.

        Args:
            state: The states (..., state).
            inputs: The inputs (..., inputs).
            d_state: The changes in the state, (..., state).
            d_inputs: The changes in the inputs, (..., inputs), or None for none.

        Returns:
            The changes (..., state) in the next state, to first order.

        Example:
            >>> import numpy as np
            >>> from glassgauge import models
            >>> cell = models.ElmanCell(W_h=[[0.5]], W_x=[[1.0]], b=[0.0], activation="linear")
            >>> cell.tangent(np.zeros(1), np.zeros(1), np.ones(1), None).tolist()
            [0.5]
        """
        d_drive = 0.0 if d_inputs is None else _times(d_inputs, self.W_x)
        return self._push(state, _times(inputs, self.W_x) + self.b, d_state, d_drive)

    def _push(self, state: Array, drive: Array, d_state: Array, d_drive: Array | float) -> Array:
        """The derivative of `advance`."""
        raise NotImplementedError

    def _rate(self, h: Array) -> Array:
        """What the layer's own weights see of its output."""
        return h

    def _functions(self) -> list[str]:
        return list(FUNCTIONS)

    def __repr__(self) -> str:
        return f"<{self.kind} layer: {self.input_size} in, {self.hidden_size} units>"


@dataclass(frozen=True, eq=False, repr=False)
class ElmanCell(Cell):
    """A plain recurrent layer: h ← (1 − leak)·h + leak·f(W_x·x + W_h·h + b).

    With `relu-pre` or `tanh-pre` it is h ← (1 − leak)·h + leak·(W_x·x + W_h·f(h) + b), in which h
    is a current and f(h) its rate.

    Args:
        W_h: The recurrent weights, (hidden, hidden).
        W_x: The input weights, (hidden, inputs).
        b: The bias, (hidden,).
        activation: The function f. It is `linear`, `tanh`, `relu`, `sigmoid`, `hard-sigmoid-5` or
            `hard-sigmoid-6`, or one of those two.
        leak: Each unit's dt/tau, (hidden,). By default it is 1.
        initial_state: The state (hidden,) before the first input. By default it is 0.

    Example:
        >>> import numpy as np
        >>> from glassgauge import models
        >>> cell = models.ElmanCell([[0.0]], [[1.0]], [0.0], activation="relu", leak=[0.25])
        >>> cell.step(np.zeros(1), np.ones(1)).tolist()
        [0.25]
    """

    activation: str = "tanh"
    leak: Floats | None = None

    kind = "Elman"

    def advance(self, state: Array, drive: Array) -> Array:
        if self.activation in APPLIED_BEFORE:
            fresh: Array = drive + self._rate(state) @ self.W_h.T
        else:
            fresh = FUNCTIONS[self.activation](drive + state @ self.W_h.T)
        return fresh if self.leak is None else state + self.leak * (fresh - state)

    def _push(self, state: Array, drive: Array, d_state: Array, d_drive: Array | float) -> Array:
        if self.activation in APPLIED_BEFORE:
            slope = _with_slope(APPLIED_BEFORE[self.activation], state)[1]
            d_fresh: Array = d_drive + _times(slope * d_state, self.W_h)
        else:
            slope = _with_slope(self.activation, drive + _times(state, self.W_h))[1]
            d_fresh = slope * (d_drive + _times(d_state, self.W_h))
        return d_fresh if self.leak is None else d_state + self.leak * (d_fresh - d_state)

    def _rate(self, h: Array) -> Array:
        return FUNCTIONS[APPLIED_BEFORE.get(self.activation, "linear")](h)

    def _functions(self) -> list[str]:
        return [*FUNCTIONS, *APPLIED_BEFORE]


@dataclass(frozen=True, eq=False, repr=False)
class GruCell(Cell):
    """A GRU layer, with gates r, z and n stacked in that order, and h ← (1 − z)·n + z·h.

    Args:
        W_h: The recurrent weights, (3 × hidden, hidden).
        W_x: The input weights, (3 × hidden, inputs).
        b: The bias that is added to W_x·x, (3 × hidden,).
        b_h: The bias that is added to W_h·h, (3 × hidden,). By default it is 0.
        reset_after: Whether r scales that sum in n, as in PyTorch. Otherwise it scales h before W_h
            does.
        activation: The function of n. It is `linear`, `tanh`, `relu`, `sigmoid`, `hard-sigmoid-5`
            or `hard-sigmoid-6`.
        gate_activation: The function of r and z, which is one of the same.
        initial_state: The state (hidden,) before the first input. By default it is 0.

    Example:
        >>> import numpy as np
        >>> from glassgauge import models
        >>> models.GruCell(W_h=np.zeros((6, 2)), W_x=np.ones((6, 1)), b=np.zeros(6))
        <GRU layer: 1 in, 2 units>
    """

    b_h: Floats | None = None
    reset_after: bool = True
    activation: str = "tanh"
    gate_activation: str = "sigmoid"

    kind = "GRU"
    gates = 3

    def advance(self, state: Array, drive: Array) -> Array:
        split = 2 * self.hidden_size
        b_h = np.zeros(len(self.b)) if self.b_h is None else self.b_h
        opening = drive[..., :split] + state @ self.W_h[:split].T + b_h[:split]
        r, z = _pieces(FUNCTIONS[self.gate_activation](opening), 2)
        if self.reset_after:
            carried = r * (state @ self.W_h[split:].T + b_h[split:])
        else:
            carried = (r * state) @ self.W_h[split:].T + b_h[split:]
        n = FUNCTIONS[self.activation](drive[..., split:] + carried)
        following: Array = n + z * (state - n)
        return following

    def _push(self, state: Array, drive: Array, d_state: Array, d_drive: Array | float) -> Array:
        split = 2 * self.hidden_size
        W_gates, W_n = self.W_h[:split], self.W_h[split:]
        b_h = np.zeros(len(self.b)) if self.b_h is None else self.b_h
        d_given = d_drive + np.zeros(len(self.b))
        opening = drive[..., :split] + _times(state, W_gates) + b_h[:split]
        gates, slopes = _with_slope(self.gate_activation, opening)
        r, z = _pieces(gates, 2)
        d_r, d_z = _pieces(slopes * (d_given[..., :split] + _times(d_state, W_gates)), 2)
        if self.reset_after:
            total = _times(state, W_n) + b_h[split:]
            carried, d_carried = r * total, d_r * total + r * _times(d_state, W_n)
        else:
            carried = _times(r * state, W_n) + b_h[split:]
            d_carried = _times(d_r * state + r * d_state, W_n)
        n, slope = _with_slope(self.activation, drive[..., split:] + carried)
        d_n = slope * (d_given[..., split:] + d_carried)
        moved: Array = d_n + d_z * (state - n) + z * (d_state - d_n)
        return moved


@dataclass(frozen=True, eq=False, repr=False)
class LstmCell(Cell):
    """An LSTM layer, with gates i, f, g and o stacked in that order. Its state is h, then c.

    It steps by c ← f·c + i·g and h ← o·activation(c).

    Args:
        W_h: The recurrent weights, (4 × hidden, hidden).
        W_x: The input weights, (4 × hidden, inputs).
        b: The bias, (4 × hidden,). PyTorch's two are added to make it.
        activation: The function of g and c. It is `linear`, `tanh`, `relu`, `sigmoid`,
            `hard-sigmoid-5` or `hard-sigmoid-6`.
        gate_activation: The function of i, f and o, which is one of the same.
        initial_state: The state (2 × hidden,) before the first input. By default it is 0.

    Example:
        >>> import numpy as np
        >>> from glassgauge import models
        >>> models.LstmCell(W_h=np.zeros((8, 2)), W_x=np.ones((8, 1)), b=np.zeros(8)).state_size
        4
    """

    activation: str = "tanh"
    gate_activation: str = "sigmoid"

    kind = "LSTM"
    gates = 4
    parts = ("h", "c")

    def advance(self, state: Array, drive: Array) -> Array:
        h, c = _pieces(state, 2)
        i, f, g, o = _pieces(drive + h @ self.W_h.T, 4)
        gate, squash = FUNCTIONS[self.gate_activation], FUNCTIONS[self.activation]
        c = gate(f) * c + gate(i) * squash(g)
        return np.concatenate([gate(o) * squash(c), c], axis=-1)

    def _push(self, state: Array, drive: Array, d_state: Array, d_drive: Array | float) -> Array:
        (h, c), (d_h, d_c) = _pieces(state, 2), _pieces(d_state, 2)
        names = [self.gate_activation] * 2 + [self.activation, self.gate_activation]
        fed, d_fed = _both_times(h, d_h, self.W_h)
        totals, d_totals = _pieces(drive + fed, 4), _pieces(d_drive + d_fed, 4)
        (i, f, g, o), slopes = zip(*map(_with_slope, names, totals), strict=True)
        d_i, d_f, d_g, d_o = map(np.multiply, slopes, d_totals)
        d_c = d_f * c + f * d_c + d_i * g + i * d_g
        squashed, slope = _with_slope(self.activation, f * c + i * g)
        return np.concatenate([d_o * squashed + o * slope * d_c, d_c], axis=-1)


#: Our own layers, by the names under which they are saved. A subclass is none of these.
CELLS: dict[str, type[Cell]] = {cell.kind: cell for cell in (ElmanCell, GruCell, LstmCell)}
