"""A language model's sites and blocks, found by running it and not from a list of names."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array
from glassgauge.sources.base import OUTPUT
from glassgauge.sources.language.passes import watch
from glassgauge.sources.live.module_sites import named_parts
from glassgauge.sources.live.user_code import require_no_nan, to_numpy

#: Sizes that few layers have, so that an axis can be told by its length.
_TRIAL_SEQUENCES, _TRIAL_STEPS = 2, 7
#: Of a site's largest value. Experts round differently when other tokens join their batch.
_ROUNDING = 1e-4
ENCODER_REMEDY = (
    "Give a causal language model, such as GPT-2, Llama or Mamba. To study this one, give the live "
    "model to glassgauge.from_module, or record its states and give --activations."
)


@dataclass(frozen=True)
class Structure:
    #: The units at each site, in the order in which the model computes them.
    sites: dict[str, int]
    #: The multiply-adds that it takes to bring one token to each site.
    costs: dict[str, int]
    blocks: list[str]


def structure_of(model: Any, most_steps: int | None) -> Structure:
    """A site is computed once in a pass, for each token, and from that token and earlier ones."""
    parts = {name: part for name, part in named_parts(model).items() if name}
    size, steps = len(model.get_input_embeddings().weight), min(_TRIAL_STEPS, most_steps or 2**62)
    ids = np.random.default_rng(0).integers(size, size=(_TRIAL_SEQUENCES, steps))
    changed = np.zeros(ids.shape, np.bool_)
    changed[0, steps // 2 :] = True
    values, costs = _traced(model, parts, ids)
    others, _ = _traced(model, parts, (ids + changed) % size)
    for array in values.values():
        require_no_nan(type(model).__name__, array)

    def is_causal(site: str) -> bool:
        gaps = np.abs(values[site] - others[site])[~changed]
        return bool(gaps.max() <= _ROUNDING * np.abs(values[site][~changed]).max())

    sites = {site: values[site].shape[2] for site in values if site in others and is_causal(site)}
    blocks = _blocks(parts, values)
    if not all(site in sites for site in (*blocks, *values.keys() & {OUTPUT})):
        raise InputError(f"Later tokens change its values, as in an encoder. {ENCODER_REMEDY}")
    return Structure(sites, costs, blocks)


def _traced(
    model: Any, parts: Mapping[str, Any], ids: Array
) -> tuple[dict[str, Array], dict[str, int]]:
    values: dict[str, Array] = {}
    costs: dict[str, int] = {}
    spent, table = 1, sys.modules["torch"].nn.Embedding

    def keep(site: str, tensor: Any) -> None:
        nonlocal spent
        if site in parts and not isinstance(parts[site], table):
            spent += sum(weights.numel() for weights in parts[site].parameters(recurse=False))
        array = to_numpy(tensor)
        if site in costs:  # It is shared, so no one value is its own.
            values.pop(site, None)
        elif array is not None and array.shape[:-1] in (ids.shape, (ids.size,)) and array.size:
            values[site] = array.reshape(*ids.shape, -1)
        costs[site] = spent

    watch(model, parts, ids, keep)
    return values, costs


def _blocks(parts: Mapping[str, Any], values: Mapping[str, Array]) -> list[str]:
    """The members of the list of modules that holds the most weights, if each is a site."""
    nn = sys.modules["torch"].nn
    weights = {
        name: sum(own.numel() for own in part.parameters())
        for name, part in parts.items()
        if isinstance(part, nn.ModuleList | nn.Sequential)
    }
    if not weights:
        return []
    stack = max(weights, key=weights.__getitem__)
    members = [f"{stack}.{name}" for name, _ in parts[stack].named_children()]
    return members if all(member in values for member in members) else []
