"""One forward pass of a language model, which goes no further than the last site wanted."""

import sys
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from glassgauge.core.typing import Array
from glassgauge.sources.base import OUTPUT
from glassgauge.sources.live.module_sites import INPUT
from glassgauge.sources.live.user_code import as_tensor, calling


class _DoneError(Exception):
    """Raised from a hook, to leave out the rest of the pass."""


def watch(
    model: Any, parts: Mapping[str, Any], ids: Array, see: Callable[[str, Any], None]
) -> None:
    """Run the model, and show `see` what each of the parts is given and returns, then the logits.

    Later layers may overwrite a tensor, so `see` must copy any that it keeps, the logits aside.
    """

    def show(site: str, value: Any) -> None:
        while isinstance(value, tuple | list | Mapping) and len(value):
            value = next(iter(value.values() if isinstance(value, Mapping) else value))
        if torch.is_tensor(value) and value.is_floating_point():
            see(site, value)

    def before(name: str, _: Any, given: tuple[Any, ...], named: dict[str, Any]) -> None:
        show(name + INPUT, given or named.get("hidden_states"))

    def after(name: str, _: Any, given: Any, returned: Any) -> None:
        show(name, returned)

    torch = sys.modules["torch"]
    with torch.no_grad(), ExitStack() as hooks:
        for name, part in parts.items():
            hooks.enter_context(
                part.register_forward_pre_hook(partial(before, name), with_kwargs=True)
            )
            hooks.enter_context(part.register_forward_hook(partial(after, name)))
        with calling(type(model).__name__, f"on ids of shape {ids.shape}"), suppress(_DoneError):
            given = as_tensor(ids, None, model.device)
            returned = model(input_ids=given, use_cache=False, return_dict=True)
            if model.get_output_embeddings() is not None:
                show(OUTPUT, returned.get("logits"))


def tensors_at(
    model: Any, parts: Mapping[str, Any], ids: Array, sites: Collection[str]
) -> dict[str, Any]:
    """Each site's tensor (sequences, time, units), for ids (sequences, time)."""
    found: dict[str, Any] = {}

    def keep(site: str, tensor: Any) -> None:
        if site in sites:
            found[site] = (tensor if site == OUTPUT else tensor.clone()).reshape(*ids.shape, -1)
            if len(found) == len(sites):
                raise _DoneError

    names = {site.removesuffix(INPUT) for site in sites} - {OUTPUT}
    watch(model, {name: parts[name] for name in names}, ids, keep)
    return found
