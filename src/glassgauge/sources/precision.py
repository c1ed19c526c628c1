"""When a gated network is recorded by its kernel, and when that may be in float32."""

from collections.abc import Callable, Sequence

import numpy as np

from glassgauge.core.typing import Array, Floats
from glassgauge.data.sequences import Sequences
from glassgauge.models import RecurrentStack
from glassgauge.models.weights import narrowed
from glassgauge.sources.dynamics import Dynamics

#: Steps times units. NumPy has done fewer before a kernel has loaded.
_WORTH_A_KERNEL = 2**21
#: What an input must move a gate by, beside the gate's whole range, to keep four digits in float32.
_FAINTEST_INPUT, _LARGEST_DRIVE = 1e-3, 1e6
_STRETCHES, _RUN_UP = 30, 24
#: A direction of so many roundings loses about a thousandth of its R².
_ROUNDINGS = 30


def suits_kernel(stack: RecurrentStack, data: Sequences) -> bool:
    """Whether all its layers are gated in the usual way, and there is enough to do."""
    return len(data) * sum(layer.hidden_size for layer in stack.layers) >= _WORTH_A_KERNEL and all(
        getattr(layer, "activation", None) == "tanh"
        and getattr(layer, "gate_activation", None) == "sigmoid"
        and getattr(layer, "reset_after", True)
        for layer in stack.layers
    )


def suits_float32(stack: RecurrentStack, data: Sequences) -> bool:
    """Whether it was trained in float32, and no input is too faint or too large for that."""
    if any(narrowed(layer.W_h[0]).dtype != np.float32 for layer in stack.layers):
        return False
    if data.is_tokens:
        return True
    gains = np.abs(stack.layers[0].W_x).max(axis=0)
    with np.errstate(all="ignore"):
        moves, largest = gains * data.values.std(axis=0), gains @ np.abs(data.values).max(axis=0)
    faintest = moves[moves > 0].min(initial=np.inf)
    return bool(largest < _LARGEST_DRIVE and faintest > _FAINTEST_INPUT * (1 + largest))


def resolves(
    dynamics: Dynamics, data: Sequences, views: Sequence[Callable[[Floats], Array]], units: int
) -> bool:
    """Whether, in a short trial, every direction of each view stands well above the rounding.

    A read-out scales faint directions up, and a network that is nearly linear keeps its older
    inputs there. Few positions make a direction look fainter than it is, which is the safe side.
    """
    begins = np.arange(_STRETCHES) * (len(data) // _STRETCHES)
    places = (begins + np.arange(_RUN_UP + 2 * units // _STRETCHES + 8)[:, None]) % len(data)
    states = dynamics.scan(np.tile(dynamics.initial_state, (_STRETCHES, 1)), data, places)
    for view in views:
        seen = view(states[_RUN_UP:].reshape(-1, dynamics.state_size)).astype(np.float64)
        floor = (_ROUNDINGS * dynamics.rounding) ** 2 * len(seen) * np.mean(seen**2)
        seen -= seen.mean(axis=0)
        try:
            np.linalg.cholesky(seen.T @ seen - floor * np.eye(seen.shape[1]))
        except np.linalg.LinAlgError:
            return False
    return True
