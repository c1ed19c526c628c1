"""Finding the activation, leak and head at which a network gives what a user's own code gave.

What is found is only ever printed.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from glassgauge.io.layouts.head_reads import has_choice
from glassgauge.models import ElmanCell, RecurrentStack
from glassgauge.models.cells import ELMAN_ACTIVATIONS
from glassgauge.models.stack import HEAD_READS

#: Round ones, which most are: on a long or chaotic run the search may not close in on any other.
_LEAKS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.7, 1.0)
#: The search is a courtesy within an error message, so a large network cuts it short.
_MOST_SECONDS = 10.0

Gap = Callable[[RecurrentStack], float]


def advice(stack: RecurrentStack, gap: Gap, quick: Sequence[Gap], with_head: bool) -> str | None:
    """A sentence with the options that bring `gap` to 1 or less, if there are any.

    `quick` has the same for each order of axes, on a few early steps, where it is cheap and
    smooth in the leak.
    """
    elman = [layer for layer in stack.layers if isinstance(layer, ElmanCell)]
    if not elman:
        return None
    for flags, other in _forms(stack, with_head):
        if flags and any(early(other) <= 1 for early in quick) and gap(other) <= 1:
            return f"They match with {' '.join(flags)}."
    deadline = time.monotonic() + _MOST_SECONDS
    # A lone linear layer arrives with any leak that it was read with folded into its weights.
    folded = len(stack.layers) == 1 and elman[0].activation == "linear" and elman[0].leak is None
    for unfold in (False, True)[: 1 + folded]:
        for flags, other in _forms(stack, with_head):
            if unfold and not flags:
                continue
            leaking = partial(_leaking, other, unfold)
            likely = (leak for early in quick for leak in _solved(leaking, early, deadline))
            if (leak := next((one for one in likely if gap(leaking(one)) <= 1), None)) is None:
                continue
            if unfold:
                return f"They match with {' '.join(flags)}, if it was read with a leak of {leak}."
            more = ", times any leak that it was read with" * (folded and not flags)
            return f"They match with {' '.join([*flags, f'--leak {leak:.7g}'])}{more}."
    return None


def _solved(leaking: Callable[[float], RecurrentStack], gap: Gap, deadline: float) -> list[float]:
    """The leak that closes the gap, if one does, to ever more digits."""
    from scipy.optimize import minimize_scalar  # Here, since it is slow to load.

    def cost(leak: float) -> float:
        in_time = time.monotonic() < deadline
        return min(gap(leaking(leak)) if in_time else np.inf, 1e50) ** 2

    costs = [cost(leak) for leak in _LEAKS]
    at = int(np.argmin(costs))
    if costs[at] <= 1:
        return [_LEAKS[at]]
    bounds = _LEAKS[max(at - 1, 0)], _LEAKS[min(at + 1, len(_LEAKS) - 1)]
    best = minimize_scalar(cost, bounds=bounds, method="bounded", options={"xatol": 1e-9})
    rounded = dict.fromkeys(float(f"{best.x:.{digits}g}") for digits in range(1, 8))
    return [leak for leak in rounded if best.fun <= 1 and gap(leaking(leak)) <= 1]


def _forms(stack: RecurrentStack, with_head: bool) -> Iterator[tuple[list[str], RecurrentStack]]:
    """The network with each activation and head, and the flags for that. Its own comes first."""
    own = {layer.activation for layer in stack.layers if isinstance(layer, ElmanCell)}
    activations = [None, *(name for name in ELMAN_ACTIVATIONS if {name} != own)]
    heads = dict.fromkeys([stack.head_reads, *HEAD_READS])
    for activation, reads in product(activations, heads):
        layers = tuple(
            replace(layer, activation=activation)
            if activation and isinstance(layer, ElmanCell)
            else layer
            for layer in stack.layers
        )
        other = replace(stack, layers=layers, head_reads=reads)
        matters, changed = with_head and has_choice(other), reads != stack.head_reads
        if matters or not changed:
            # Another activation may bring another default, so the head is then always named.
            head = [f"--head-reads {reads}"] * (matters and (changed or activation is not None))
            yield [f"--activation {activation}"] * (activation is not None) + head, other


def _leaking(stack: RecurrentStack, unfold: bool, leak: float) -> RecurrentStack:
    """With this leak in every Elman layer. To `unfold` takes it out of the weights first."""

    def changed(layer: ElmanCell) -> ElmanCell:
        if unfold:
            W_h = (layer.W_h - (1 - leak) * np.eye(layer.hidden_size)) / leak
            layer = replace(layer, W_h=W_h, W_x=layer.W_x / leak, b=layer.b / leak)
        return replace(layer, leak=np.full(layer.hidden_size, leak))

    layers = tuple(changed(c) if isinstance(c, ElmanCell) else c for c in stack.layers)
    return replace(stack, layers=layers)
