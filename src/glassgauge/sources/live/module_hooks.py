"""One run of a torch module, with hooks on its parts, that leaves it as it was."""

import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array
from glassgauge.sources.base import OUTPUT
from glassgauge.sources.live.module_sites import CARRIED, INPUT, named_parts
from glassgauge.sources.live.module_state import holders
from glassgauge.sources.live.probe import Trace
from glassgauge.sources.live.user_code import as_tensor, calling, named_arrays

_MOST_COPIED_WEIGHTS = 2**26


@dataclass(frozen=True)
class HookedRun:
    module: Any
    call: Callable[[Any, Any], Any]
    arrange: Callable[[Any], Any]
    #: Values that stand in for some of its parameters.
    weights: Mapping[Any, Any] = field(default_factory=dict)
    #: For a module that takes no batch.
    one_at_a_time: bool = False

    def __call__(self, inputs: Array, sites: Collection[str] | None, seed: int) -> Trace:
        if not self.one_at_a_time:
            return self._with_states(inputs, sites, seed)
        each = [self._with_states(one[None], sites, seed + n) for n, one in enumerate(inputs)]
        stacked = {}
        for site in each[0]:
            with suppress(KeyError, ValueError):  # Its shape may depend on the values.
                stacked[site] = list(map(np.stack, zip(*(t[site] for t in each), strict=True)))
        return stacked

    def _with_states(self, inputs: Array, sites: Collection[str] | None, seed: int) -> Trace:
        """The state that a cell is handed at one step is the state after the step before."""
        carried = [site for site in sites or () if _is_carried(site)]
        others = None if sites is None else [site for site in sites if site not in carried]
        trace = self._traced(inputs, others, seed) if others or not carried else {}
        if sites is None:
            handed = {site: trace.pop(site) for site in list(trace) if _is_carried(site)}
            carried = [site for site, calls in handed.items() if len(calls) > 1]
        if not carried:
            return trace
        try:
            longer = self._traced(np.concatenate([inputs, inputs[:, -1:]], 1), carried, seed)
        except InputError:
            if sites is not None:
                raise
            return trace  # It takes one length only, so these sites are not on offer.
        return {site: calls[-inputs.shape[1] :] for site, calls in longer.items()} | trace

    def _traced(
        self, inputs: Array, sites: Collection[str] | None, seed: int
    ) -> dict[str, list[Array]]:
        trace: dict[str, list[Array]] = {}

        def keep(name: str, value: Any) -> None:
            if sites is None or any(site == name or site.startswith(f"{name}:") for site in sites):
                for site, array in named_arrays(name, value).items():
                    if array.dtype.kind == "f" and (sites is None or site in sites):
                        trace[site] = trace.pop(site, [])  # To keep the order of the last calls.
                        trace[site].append(array)

        def before(name: str, part: Any, given: tuple[Any, ...], named: dict[str, Any]) -> None:
            # A cell's state comes second, and a layer inside a loop is given nothing else.
            if arguments := (*given, *named.values())[:2]:
                keep(name + INPUT, arguments[0])
                keep(
                    name + CARRIED,
                    arguments[-1] if len(arguments) > 1 or hasattr(part, "in_features") else None,
                )

        def after(name: str, _: Any, given: Any, returned: Any) -> None:
            keep(name, returned)

        torch = sys.modules["torch"]
        like = next((t for t in tensors_of(self.module) if t.is_floating_point()), torch.zeros(0))
        with (
            _left_as_it_was(self.module),
            torch.no_grad(),
            _seeded(self.module, seed),
            ExitStack() as hooks,
        ):
            for weights, values in self.weights.items():
                weights.data = values
            for name, part in named_parts(self.module).items():
                wanted = sites is None or name in {site.partition(":")[0] for site in sites}
                if name and wanted and not isinstance(part, torch.jit.ScriptModule):
                    hook = part.register_forward_pre_hook(partial(before, name), with_kwargs=True)
                    hooks.enter_context(hook)
                    hooks.enter_context(part.register_forward_hook(partial(after, name)))
            self.module.eval()
            with calling(type(self.module).__name__, f"on inputs of shape {inputs.shape}"):
                given = self.arrange(as_tensor(inputs, like.dtype, like.device))
                keep(OUTPUT, self.call(self.module, given))
        return trace


def _is_carried(site: str) -> bool:
    return CARRIED in site and not site.startswith(f"{OUTPUT}:")


def tensors_of(module: Any) -> list[Any]:
    """Its parameters, its buffers and any tensors that are plain attributes."""
    torch = sys.modules["torch"]
    loose = (value for part in module.modules() for value in vars(part).values())
    found = (*module.parameters(), *module.buffers(), *filter(torch.is_tensor, loose))
    return [tensor for tensor in found if not torch.nn.parameter.is_lazy(tensor)]


@contextmanager
def _seeded(module: Any, seed: int) -> Iterator[None]:
    """Rate networks add noise even in eval mode. The user's own stream of numbers is kept."""
    torch = sys.modules["torch"]
    attributes = (value for part in module.modules() for value in vars(part).values())
    own = {value for value in attributes if isinstance(value, torch.Generator)}
    with ExitStack() as streams:
        for generator in {torch.default_generator, *own}:
            streams.callback(generator.set_state, generator.get_state())
            generator.manual_seed(seed % 2**63)
        yield


@contextmanager
def _left_as_it_was(module: Any) -> Iterator[None]:
    """Put back whatever a forward pass changes: its mode, a stored state, a log, its weights."""
    modes = [(part, part.training) for part in module.modules()]
    attributes = [(own, dict(own)) for own in holders(module)]
    containers = [
        (value, copy(value))
        for own, _ in attributes
        for value in own.values()
        if isinstance(value, list | dict | set)
    ]
    tensors = [tensor for tensor in tensors_of(module) if not tensor.is_sparse and tensor.is_leaf]
    if sum(tensor.numel() for tensor in tensors) > _MOST_COPIED_WEIGHTS:
        copied = {id(tensor) for tensor in tensors} - {id(p) for p in module.parameters()}
    else:
        copied = {id(tensor) for tensor in tensors}
    contents = [(t, t.data, t.data.clone() if id(t) in copied else None) for t in tensors]
    try:
        yield
    finally:
        for own, before in (*attributes, *containers):
            own.clear()
            (own.extend if isinstance(own, list) else own.update)(before)
        for part, training in modes:  # A compiled module keeps this out of its attributes.
            part.training = training
        for tensor, data, values in contents:
            if values is not None and not data.equal(values):
                data.copy_(values)
            tensor.data = data
