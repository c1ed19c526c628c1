"""A step function, in NumPy, torch or JAX, as a source with dynamics."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext, suppress
from functools import partial
from math import prod
from typing import Any

import numpy as np

from glassgauge.core.checks import whole_number
from glassgauge.core.errors import InputError, OwnCodeError
from glassgauge.core.typing import Array, Floats
from glassgauge.data.sequences import Sequences
from glassgauge.sources.base import OUTPUT, matching_sites
from glassgauge.sources.dynamics import DOUBLE, Dynamics
from glassgauge.sources.live.network import Setting, UserNetwork, numbers
from glassgauge.sources.live.user_code import (
    array_forms,
    as_tensor,
    calling,
    name_of,
    named_arrays,
    require_no_nan,
    to_numpy,
)
from glassgauge.sources.stepping import SteppedSource

_STATE = "state"
_SINGLE = float(np.finfo(np.float32).eps)
_TRIAL_BATCH = 29


def from_step(
    step: Callable[[Any, Any], Any],
    *,
    initial_state: Any,
    input_size: int,
    readout: Callable[[Any], Any] | None = None,
) -> UserNetwork:
    """A network that is a step, to give to `explain`, `explain_dynamics` and the like.

    All of it may be in NumPy, torch or JAX. The network gets its fixed points and its Lyapunov
    exponent too: by automatic differentiation in torch and JAX, and otherwise by differences.

    Args:
        step: A function `step(state, inputs)` from states (batch, units) and inputs (batch,
            input_size) to the next states. Tokens reach it one-hot.
        initial_state: One state (units,), or a tuple or dict of such parts, as for an LSTM, of
            which the first is studied.
        input_size: The number of inputs. For `explain_dynamics` it may be 0.
        readout: A function from a batch of states to the outputs (batch, outputs).

    Returns:
        A network to give to an instrument as its `model`. Nothing is run until then.

    Example:
        >>> import numpy as np
        >>> from glassgauge import explain_dynamics, from_step
        >>> leaky = from_step(lambda h, x: 0.5 * h + x, initial_state=np.zeros(1), input_size=1)
        >>> round(explain_dynamics(leaky).value("fixed_point_radius")[0], 6)
        0.5
    """
    for role, function in {"step": step, "readout": readout or step}.items():
        if not callable(function):
            raise InputError(f"{role} must be a function, not a {type(function).__name__}.")
    return _Step(step, initial_state, whole_number("input_size", input_size, 0), readout)


class _Step(UserNetwork):
    def __init__(self, step: Any, initial_state: Any, input_size: int, readout: Any) -> None:
        self.name, self._readout = name_of(step), readout
        self._dynamics = partial(_StepDynamics, step, initial_state, input_size)

    def source(self, setting: Setting) -> "_StepSource":
        return _StepSource(self._dynamics(), self._readout, setting)


class _StepSource(SteppedSource):
    kind = "step function"
    dynamics: "_StepDynamics"

    def __init__(self, dynamics: "_StepDynamics", readout: Any, setting: Setting) -> None:
        self.dynamics, self._readout = dynamics, readout
        self.intake, self.multiply_adds = numbers(dynamics.input_size), dynamics.state_size**2
        self.sites = {site: span.stop - span.start for site, span in dynamics.spans.items()}
        self.site = next(iter(self.sites))
        if readout is not None:
            trial = np.tile(dynamics.initial_state, (_TRIAL_BATCH, 1))
            self.sites = {**self.sites, OUTPUT: self.observe(OUTPUT, trial).shape[1]}
            self.output_site = OUTPUT
        if setting.site is not None:
            self.chosen_sites = matching_sites(setting.site, self.sites)
            self.site = self.chosen_sites[-1]
        if dynamics.noisy:
            self.deterministic = False
            self.warnings = [
                f"{dynamics.name} gives other values each time that it is run, so --seed does not "
                "fix the result. Give a step without noise, and set --noise.",
            ]

    def observe(self, site: str, states: Floats) -> Array:
        if site != OUTPUT:
            return states[:, self.dynamics.spans[site]]
        name = f"The readout {name_of(self._readout)}"
        with calling(name, f"on a batch of {len(states)} states"), self.dynamics.no_gradients():
            returned = self._readout(self.dynamics.unpacked(self.dynamics.form(states)))
        if (outputs := to_numpy(returned)) is None or outputs.shape[:1] != (len(states),):
            what = (
                f"a {type(returned).__name__}" if outputs is None else f"the shape {outputs.shape}"
            )
            raise OwnCodeError(f"{name} returned {what}, and not ({len(states)}, outputs).")
        require_no_nan(name, outputs, np.nan_to_num(states, nan=np.inf))
        return outputs.reshape(len(states), -1)


class _StepDynamics(Dynamics):
    """The user's state, whatever its parts, as one vector."""

    def __init__(self, step: Any, initial_state: Any, input_size: int) -> None:
        self._step, self.name, self.input_size = step, name_of(step), input_size
        is_numbers = isinstance(initial_state, list | tuple) and all(
            map(np.isscalar, initial_state)
        )
        plain = is_numbers or np.isscalar(initial_state)
        self._template = np.array(initial_state, float, ndmin=1) if plain else initial_state
        parts = named_arrays(_STATE, self._template)
        leaves = list(_leaves(self._template))
        if (
            not parts
            or len(parts) != len(leaves)
            or not all(map(_is_one_state, parts.values(), leaves))
        ):
            raise InputError(
                "initial_state must be one state of finite real numbers, of shape (units,), or a "
                "tuple or dict of such arrays."
            )
        edges = np.cumsum([0, *(part.size for part in parts.values())]).tolist()
        self.spans = dict(zip(parts, map(slice, edges, edges[1:]), strict=True))
        self.initial_state = np.concatenate([part.ravel() for part in parts.values()]).astype(float)
        self._try_out(leaves[0])

    def _try_out(self, first: Any) -> None:
        """Find which arrays it takes, how finely it rounds, and whether it differentiates."""
        rng = np.random.default_rng(0)
        inputs = rng.random((_TRIAL_BATCH, self.input_size))
        state = np.tile(self.initial_state, (_TRIAL_BATCH, 1))
        forms, errors = array_forms(), []
        if hasattr(first, "detach"):
            forms.insert(0, partial(as_tensor, dtype=first.dtype, device=first.device))
        elif "jax" in type(first).__module__:
            forms.insert(0, sys.modules["jax"].numpy.asarray)
        for self.form in forms:
            try:
                returned = self._called(self.form(state), self.form(inputs))
                break
            except InputError as error:
                errors.append(error)
        else:
            raise InputError(
                f"{errors[0]} It must take (state, inputs), in that order, for a batch, and "
                "return the next state alone."
            ) from errors[0].__cause__
        self._library = type(returned[0]).__module__.partition(".")[0].removesuffix("lib")
        if self._library == "jax":
            self.form = sys.modules["jax"].numpy.asarray
        start, state = state, self.step(state, inputs)
        require_no_nan(self.name, state)
        size = max(float(np.abs(state).max()), 1e-30)
        self.noisy = bool(np.abs(self.step(start, inputs) - state).max() > 1e-5 * size)
        if self.noisy:
            return
        if np.abs(self.step(start[:2], inputs[:2]) - state[:2]).max() > 1e-2 * size:
            raise InputError(
                f"What {self.name} gives for one state depends on the others in its batch."
            )
        # Over so short a way, only rounding bends the step. Its result may hide a float32 inside.
        nudge = 1e-6 * size * rng.standard_normal(state.shape)
        ahead, here, behind = (self.step(state + way * nudge, inputs) for way in (1, 0, -1))
        bend = np.quantile(np.abs(ahead - 2 * here + behind), 0.9) / max(np.abs(here).max(), 1e-30)
        self.rounding = (
            _SINGLE
            if bend > 1e-10 or (np.array_equal(here, here.astype(np.float32)) and here.any())
            else DOUBLE
        )
        # A step that leaves its library, or detaches, gets no derivative there or a wrong one.
        with suppress(Exception):
            direction = rng.standard_normal(state.shape)
            found, expected = (
                f(state, inputs, direction) for f in (self._derivative, self.differences)
            )
            gaps = np.linalg.norm(found - expected, axis=1) / np.linalg.norm(expected, axis=1)
            self.differentiates = bool(np.quantile(gaps, 0.25) < 10 * np.sqrt(self.rounding))

    def no_gradients(self) -> Any:
        return sys.modules["torch"].no_grad() if sys.modules.get("torch") else nullcontext()

    def unpacked(self, states: Any) -> Any:
        """States (batch, state), in the parts and the containers of the user's own."""
        return _rebuilt(self._template, (states[:, span] for span in self.spans.values()))

    def _called(self, states: Any, inputs: Any) -> list[Any]:
        occasion = f"on states of shape {tuple(states.shape)} and inputs of {tuple(inputs.shape)}"
        with calling(self.name, occasion):
            returned = self._step(self.unpacked(states), inputs)
        parts = list(_leaves(returned, self._template))
        shapes = [
            tuple(part.shape) if hasattr(part, "shape") else type(part).__name__ for part in parts
        ]
        wanted = [(len(states), span.stop - span.start) for span in self.spans.values()]
        if shapes != wanted:
            found, right = (" and ".join(map(str, each)) for each in (shapes, wanted))
            raise InputError(
                f"{self.name} returned {found}, where the state has the shape {right}."
            )
        return parts

    def _batched(self, *arrays: Floats) -> tuple[tuple[int, ...], list[Any]]:
        leading = np.broadcast_shapes(*(array.shape[:-1] for array in arrays))
        wide = (np.broadcast_to(array, (*leading, array.shape[-1])) for array in arrays)
        rows = [each.reshape(prod(leading), each.shape[-1]) for each in wide]
        if self._library == "jax" and prod(leading):
            # It compiles anew for each size of batch, and a search has hundreds of sizes.
            size = max(2 ** (prod(leading) - 1).bit_length(), 64)
            rows = [np.resize(each, (size, each.shape[1])) for each in rows]
        return leading, [self.form(each) for each in rows]

    def _joined(self, parts: Any, leading: tuple[int, ...]) -> Floats:
        joined = np.concatenate([np.asarray(to_numpy(part), np.float64) for part in parts], axis=1)
        if joined.shape[1] != self.state_size:
            raise InputError(f"{self.name} returned complex numbers. Keep the two parts apart.")
        return joined[: prod(leading)].reshape(*leading, self.state_size)

    def step(self, state: Floats, inputs: Floats) -> Floats:
        leading, given = self._batched(state, inputs)
        if 0 in leading:
            return np.zeros((*leading, self.state_size))
        with self.no_gradients():
            return self._joined(self._called(*given), leading)

    def scan(self, state: Floats, data: Sequences, places: Array) -> Floats:
        states = super().scan(state, data, places)
        require_no_nan(self.name, states, np.nan_to_num(state, nan=np.inf))
        return states

    def tangent(self, state: Floats, inputs: Floats, directions: Floats) -> Floats:
        return (self._derivative if self.differentiates else self.differences)(
            state, inputs, directions
        )

    def _derivative(self, state: Floats, inputs: Floats, directions: Floats) -> Floats:
        leading, (at, given, along) = self._batched(state, inputs, directions)
        library = sys.modules[self._library]
        jvp = library.jvp if self._library == "jax" else library.autograd.functional.jvp
        moved = jvp(lambda states: tuple(self._called(states, given)), (at,), (along,))[1]
        return self._joined(moved, leading)


def _is_one_state(array: Array, given: Any) -> bool:
    is_real = array.shape == tuple(given.shape)
    return is_real and array.size == (1, *array.shape)[-1] > 0 and bool(np.isfinite(array).all())


def _leaves(value: Any, like: Any = None) -> Iterator[Any]:
    """The arrays in nested containers. A dict's come in the order of the dict that it is `like`."""
    if isinstance(value, Mapping):
        known = isinstance(like, Mapping) and like.keys() == value.keys()
        for key in like if known else value:
            yield from _leaves(value[key], like[key] if known else None)
    elif isinstance(value, tuple | list):
        known = isinstance(like, tuple | list) and len(like) == len(value)
        for place, item in enumerate(value):
            yield from _leaves(item, like[place] if known else None)
    else:
        yield value


def _rebuilt(like: Any, leaves: Iterator[Any]) -> Any:
    if isinstance(like, Mapping):
        return {key: _rebuilt(item, leaves) for key, item in like.items()}
    if isinstance(like, tuple | list):
        items = [_rebuilt(item, leaves) for item in like]
        return type(like)(*items) if hasattr(like, "_fields") else type(like)(items)
    return next(leaves)
