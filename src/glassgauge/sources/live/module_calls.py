"""The ways in which people's torch modules expect to be called."""

from collections.abc import Callable, Iterator
from functools import partial
from inspect import Parameter, signature
from typing import Any, TypeAlias

import torch

from glassgauge.sources.live.module_state import afresh, kept_states
from glassgauge.sources.live.user_code import UnclearCallError

#: From a module and a batch of whole sequences to whatever it returns.
Call: TypeAlias = Callable[[Any, Any], Any]

_FIRST_STATE_MAKERS = ("init_hidden", "initHidden", "init_state", "initial_state", "zero_state")


def given_call(call: Callable[..., Any]) -> Call:
    """The user's adapter, which may take the inputs alone."""
    return (lambda module, x: call(x)) if len(_positional(call)[0]) == 1 else call


def usual_calls(module: Any, sequences_axis: int | None) -> Iterator[Call]:
    """On whole sequences, with a first state if it asks for one, and then a step at a time."""
    required, optional = _positional(module.forward)
    if kept_states(module):
        yield from (partial(afresh, as_zeros) for as_zeros in (False, True))
    yield lambda module, x: module(x)
    if len(required) + len(optional) < 2 or sequences_axis is None:
        return
    if len(required) == 2:
        for first in _first_states(module):
            yield partial(_with_state, first, sequences_axis)
    if sequences_axis == 0 and not isinstance(module, torch.nn.RNNBase):
        yield from (partial(_stepwise, first) for first in _first_states(module))


def _positional(function: Callable[..., Any]) -> tuple[list[str], list[str]]:
    """The names of its required and its optional positional parameters."""
    try:
        parameters = list(signature(function).parameters.values())
    except (TypeError, ValueError):  # Compiled code may have no signature.
        return [], []
    plain = [p for p in parameters if p.kind <= Parameter.POSITIONAL_OR_KEYWORD]
    required = [p.name for p in plain if p.default is p.empty]
    return required, [p.name for p in plain if p.name not in required]


def _first_states(module: Any) -> Iterator[Callable[[int], Any]]:
    """Each gives a first state for so many sequences. The module's own comes before zeros."""
    for name in _FIRST_STATE_MAKERS:
        if callable(make := getattr(module, name, None)):
            yield make
            yield partial(_widened, make)
    yield lambda count: None
    sizes = (getattr(part, "hidden_size", None) for part in module.modules())
    like = next(module.parameters(), torch.zeros(0))
    if size := next((size for size in sizes if isinstance(size, int)), None):
        depth = max(getattr(part, "num_layers", 1) for part in module.modules())
        for leading in ((), (depth,)):
            zeros = partial(_zeros, like, leading, size)
            yield zeros
            yield partial(_pair, zeros)


def _zeros(like: Any, leading: tuple[int, ...], size: int, count: int) -> Any:
    return like.new_zeros((*leading, count, size))


def _pair(make: Callable[[int], Any], count: int) -> Any:
    return make(count), make(count)


def _widened(make: Callable[[], Any], count: int) -> Any:
    """A first state that was made for one sequence."""

    def widen(state: Any) -> Any:
        return state.expand(*state.shape[:-2], count, state.shape[-1]).contiguous()

    state = make()
    return tuple(map(widen, state)) if isinstance(state, tuple | list) else widen(state)


def _with_state(first: Callable[[int], Any], sequences_axis: int, module: Any, x: Any) -> Any:
    return module(x, first(x.shape[sequences_axis]))


def _stepwise(first: Callable[[int], Any], module: Any, x: Any) -> Any:
    """A cell returns its next state, alone or after its output."""
    state, outputs, states = first(len(x)), [], []
    for inputs in x.unbind(1):
        returned = module(inputs, state)
        is_pair = isinstance(returned, tuple | list) and len(returned) == 2
        is_state = isinstance(module, torch.nn.LSTMCell) or (
            isinstance(state, tuple | list) and is_pair and torch.is_tensor(returned[1])
        )
        if is_pair and not is_state and _could_both_be_states(*returned):
            raise UnclearCallError(
                "takes one step and returns two arrays of one shape, and it is not known which is "
                "its next state. glassgauge.from_step takes a step that returns that alone. Or:"
            )
        output, state = returned if is_pair and not is_state else (_leading(returned), returned)
        outputs.append(output)
        states.append(_leading(state))
    return {"output": torch.stack(outputs, 1), "state": torch.stack(states, 1)}


def _could_both_be_states(one: Any, other: Any) -> bool:
    are_alike = torch.is_tensor(one) and torch.is_tensor(other) and one.shape == other.shape
    return are_alike and not torch.equal(one, other)


def _leading(value: Any) -> Any:
    return _leading(value[0]) if isinstance(value, tuple | list) and value else value
