"""Which of a torch module's sites holds its state, where the user has not said."""

import sys
from typing import Any

import numpy as np

from glassgauge.core.typing import Array
from glassgauge.sources.base import OUTPUT
from glassgauge.sources.live.probe import Probe

#: After a submodule's name: what it is given, and the state that a cell is given at the next step.
INPUT, CARRIED = ":input", ":state"


def named_parts(module: Any) -> dict[str, Any]:
    """Its submodules by their sites' names. `output` is taken, by what the module returns."""
    return {name + "_module" * (name == OUTPUT): part for name, part in module.named_modules()}


def state_site(module: Any, found: Probe) -> str:
    """What the last recurrent layer carries; or else what the head reads; or else the output."""
    nn, values = sys.modules["torch"].nn, found.values
    parts = named_parts(module)
    ran = [site for site in values if site in parts]
    if (own := OUTPUT + CARRIED) in values:
        return own
    for name in reversed(ran):
        carried = values.get(name + CARRIED)
        # A cell is handed a state as large as the one that it returns.
        is_cell = carried is not None and carried.shape == values[name].shape
        if is_cell and name + CARRIED not in found.foreseeing:
            return name if np.array_equal(values[name + CARRIED], values[name]) else name + CARRIED
        if isinstance(parts[name], nn.RNNBase | nn.RNNCellBase):
            return _after_recurrent(name, found)
    weighted = [
        name for name in ran if next(parts[name].parameters(recurse=False), None) is not None
    ]
    if weighted and OUTPUT in values and _is_head(parts[weighted[-1]], weighted[-1], found):
        return weighted[-1] + INPUT
    if OUTPUT in values:
        return OUTPUT
    returned = [site for site in values if site.startswith(f"{OUTPUT}:")]
    return (returned[:1] or ran or list(values))[-1]


def _after_recurrent(name: str, found: Probe) -> str:
    """A filter or a residual sum after the layer makes another state. An activation does not."""
    sites, own = list(found.values), found.values[name]
    later = [s for s in sites[sites.index(name) + 1 :] if s == OUTPUT or s.endswith(INPUT)]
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
