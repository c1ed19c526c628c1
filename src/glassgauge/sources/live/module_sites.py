"""Which of a torch module's sites holds its state, where the user has not said."""

import sys
from typing import Any

import numpy as np

from glassgauge.core.typing import Array
from glassgauge.sources.base import OUTPUT
from glassgauge.sources.live.probe import Probe

#: After a submodule's name: what it is given, and what it is given at the next step as a state.
INPUT, CARRIED = ":input", ":state"


def named_parts(module: Any) -> dict[str, Any]:
    """Its submodules by their sites' names. `output` is taken, by what the module returns."""
    return {name + "_module" * (name == OUTPUT): part for name, part in module.named_modules()}


def state_site(module: Any, found: Probe) -> tuple[str, bool]:
    """The site, and whether it is more than a guess.

    It is what the last recurrent layer carries; or else a state that is returned beside the
    output; or else what the head reads; or else the output.
    """
    nn, values, parts = sys.modules["torch"].nn, found.values, named_parts(module)
    ran = [site for site in values if site in parts]
    handed = [s for s in values if s.endswith(CARRIED) and s not in found.foreseeing]
    if (own := OUTPUT + CARRIED) in values:
        return own, True
    for name in reversed(ran):
        # A cell is handed a state as large as the one that it returns.
        carried, is_leaf = name + CARRIED, hasattr(parts[name], "in_features")
        if carried in handed and not is_leaf and values[carried].shape == values[name].shape:
            return name if np.array_equal(values[carried], values[name]) else carried, True
        if isinstance(parts[name], nn.RNNBase | nn.RNNCellBase):
            return _after_recurrent(name, found), True
    weighted = [n for n in ran if next(parts[n].parameters(recurse=False), None) is not None]
    head = weighted[-1] if weighted and _is_head(parts[weighted[-1]], weighted[-1], found) else None
    returned = [site for site in values if site.partition(":")[0] == OUTPUT]
    states = [
        site
        for site in returned
        if site in found.remembering
        if not (weighted and np.array_equal(values[site], values[weighted[-1]]))
        if not (head and site == OUTPUT)
    ]
    if len(returned) > 1 and states:
        return max(reversed(states), key=lambda site: values[site].shape[2]), len(states) == 1
    if head:
        return head + INPUT, True
    if OUTPUT in values:
        # A narrow output is most likely a read-out of states that the module keeps to itself.
        loose = () if isinstance(module, nn.RNNBase) else module.parameters(recurse=False)
        inner = [size for weights in loose for size in weights.shape]
        inner += [array.shape[2] for array in values.values()]
        width = values[OUTPUT].shape[2]
        fits = width >= max(inner) and _likely_units(module) in (None, width)
        return OUTPUT, fits and not _are_chances(values[OUTPUT])
    # The head reads one step only. What a layer is handed each step is then the best there is.
    fed_back = [site for site in handed if site in found.remembering]
    return (fed_back or [s for s in values if s in found.remembering] or list(values))[-1], False


def _likely_units(module: Any) -> int | None:
    """The side of its largest matrix that is square, or a few square gates stacked."""
    shapes = [sorted(weights.shape) for weights in module.parameters() if weights.ndim == 2]
    return max((n for n, m in shapes if m in (n, 2 * n, 3 * n, 4 * n)), default=None)


def _after_recurrent(name: str, found: Probe) -> str:
    """A filter or a residual sum after the layer makes another state. An activation does not."""
    sites, own = list(found.values), found.values[name]
    later = [s for s in sites[sites.index(name) + 1 :] if s == OUTPUT or s.endswith(INPUT)]
    if later and found.layouts[name].backwards:  # Most likely one half of a hand-made pair.
        return later[0]
    if later and found.values[later[0]].shape == own.shape:
        return name if _rise_together(own, found.values[later[0]]) else later[0]
    return name


def _is_head(part: Any, name: str, found: Probe) -> bool:
    """Whether the module's output comes from this layer, which reads a state at the same step."""
    is_pointwise = hasattr(part, "in_features") or getattr(part, "kernel_size", None) == (1,)
    given, own, output = (found.values.get(site) for site in (name + INPUT, name, OUTPUT))
    if not is_pointwise or given is None or own is None or output is None:
        return False
    # The layer that makes the next state from the last one is fed the module's own output.
    fed_back = (given[:, 1:] == output[:, :-1, :1]).all(axis=(0, 1)).any()
    if own.shape != output.shape or (fed_back and np.ptp(output[..., 0])):
        return False
    return _rise_together(own, output) or _are_chances(output)


def _are_chances(output: Array) -> bool:
    with np.errstate(all="ignore"):
        return any(np.allclose(form.sum(axis=2), 1, 1e-3) for form in (output, np.exp(output)))


def _rise_together(one: Array, other: Array) -> bool:
    """Whether each unit of `other` is a rising function of the same unit of `one`."""
    one, other = (values.reshape(-1, values.shape[-1]) for values in (one, other))
    ordered = np.take_along_axis(other, np.argsort(one, axis=0), axis=0)
    return bool((np.diff(ordered, axis=0) >= -1e-5 * np.abs(other).max()).all())
