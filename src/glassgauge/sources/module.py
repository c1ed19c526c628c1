"""A torch module as a source: its own forward pass, read through hooks."""

import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from glassgauge.core.checks import switch
from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array, Floats
from glassgauge.models.weights import redrawn
from glassgauge.sources.base import OUTPUT, Intake, SiteNames
from glassgauge.sources.live import LiveNetwork, Setting, UserNetwork, numbers, tokens
from glassgauge.sources.module_sites import CARRIED, INPUT, named_parts, state_site
from glassgauge.sources.probe import Probe, Runner, Trace
from glassgauge.sources.user_code import as_tensor, calling, named_arrays

_WIDTHS = ("input_size", "in_features", "in_channels", "embed_dim")
_MOST_WIDTHS = 12
_MOST_COPIED_WEIGHTS = 2**26
#: How a batch (sequences, time, inputs) may have to be turned, and the axis its sequences go to.
_TURNS: dict[str, tuple[Callable[[Any], Any], int]] = {
    "batch first": (lambda x: x, 0),
    "time first": (lambda x: x.transpose(0, 1).contiguous(), 1),
    "channels first": (lambda x: x.transpose(1, 2).contiguous(), 0),
    "no input axis": (lambda x: x.reshape(x.shape[:2]), 0),
}


def from_module(
    module: Any,
    *,
    sites: SiteNames | None = None,
    call: Callable[..., Any] | None = None,
    time_first: bool | None = None,
) -> UserNetwork:
    """A torch module, to give to `explain`, `explain_memory` or `explain_factors`.

    A module can also be given as it is. This is for one that needs more said of it. `sites` names
    the submodules to hook, as in `named_modules()` and perhaps with wildcards. `call(module, x)`
    runs it on a batch of whole sequences, where `module(x)` would not do. `time_first` says whether
    that batch is (time, sequences, inputs), which is otherwise found by trial.

    The module runs in eval mode, and is left as it was.
    """
    if not is_module(module):
        raise InputError(
            f"from_module takes a torch.nn.Module, not a {type(module).__name__}. For other code "
            "there are from_function and from_step."
        )
    if call is not None and not callable(call):
        raise InputError(f"call must be a function of the module and its inputs, not {call!r}.")
    first = None if time_first is None else switch("time_first", time_first)
    return _Module(module, sites, call, first)


def is_module(model: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(model, torch.nn.Module)


class _Module(LiveNetwork):
    kind = "module"
    remedy = (
        "Say how to run it, as with glassgauge.from_module(module, call=lambda module, x: "
        "module(x, ...), time_first=...)."
    )

    def __init__(
        self, module: Any, sites: SiteNames | None, call: Any, time_first: bool | None
    ) -> None:
        self.readable, self.name, self.offered = module, type(module).__name__, sites
        self._module, self._call, self._time_first = module, call, time_first
        self.is_adapted = call is not None or sites is not None
        self.has_forward = (
            bool(call)
            or type(module).forward is not sys.modules["torch"].nn.Module.forward
            or "forward" in vars(module)
        )
        tensors = _tensors(module)
        self.sizes = list(dict.fromkeys(size for tensor in tensors for size in tensor.shape[::-1]))
        tables = {id(part.weight) for part in self._tables().values()}
        self.weight_count = sum(tensor.numel() for tensor in tensors if id(tensor) not in tables)
        kinds = [tensor.dtype for tensor in module.parameters() if tensor.is_floating_point()]
        self.rounding = max(
            (sys.modules["torch"].finfo(k).eps for k in kinds), default=self.rounding
        )
        if isinstance(size := getattr(module, "input_size", None), int) and not tables:
            self.declared = numbers(size)

    def _tables(self) -> dict[str, Any]:
        kind = sys.modules["torch"].nn.Embedding
        return {name: m for name, m in self._module.named_modules() if isinstance(m, kind)}

    def guesses(self, setting: Setting) -> list[Intake]:
        stated = [getattr(part, name, 0) for part in self._module.modules() for name in _WIDTHS]
        widths = dict.fromkeys(n for n in (*stated, *self.sizes) if isinstance(n, int) and n > 0)
        # The smallest table's ids are safe in all. Which of them holds the tokens is found later.
        rows = sorted(table.num_embeddings for table in self._tables().values())[:1]
        likely = [setting.likely] if setting.likely else []
        # It may make its own one-hot vectors.
        likely += [tokens(size) for guess in likely if (size := guess.vocabulary_size or 0) > 1]
        as_numbers = map(numbers, [*list(widths)[:_MOST_WIDTHS], 1])
        return [*map(tokens, rows), *likely, *as_numbers]

    def runners(self, intake: Intake) -> Iterable[Runner]:
        from glassgauge.sources.module_calls import given_call, usual_calls

        turns = {None: list(_TURNS), True: ["time first"]}.get(self._time_first)
        for turn in turns or [name for name in _TURNS if name != "time first"]:
            if turn == "channels first" and intake.needs_tokens:
                continue
            if turn == "no input axis" and intake.input_size != 1:
                continue
            arrange, axis = _TURNS[turn]
            calls = [given_call(self._call)] if self._call else usual_calls(self._module, axis)
            yield from (_Run(self._module, call, arrange) for call in calls)

    def usual_site(self, found: Probe) -> str:
        return state_site(self._module, found)

    def embedding(self, found: Probe) -> Floats | None:
        for name, part in self._tables().items():
            table = named_arrays(name, part.weight)[name]
            looked_up = found.values.get(name or OUTPUT, np.zeros(0))
            if len(table) > found.inputs.max() and np.array_equal(looked_up, table[found.inputs]):
                return table.astype(np.float64)
        return None

    def untrained(self, run: Runner, rng: np.random.Generator) -> Runner | None:
        """Gains and time constants keep their values: drawn around 0, they would break it."""
        drawn = {
            weights: as_tensor(redrawn(_as_floats(weights), rng), weights.dtype, weights.device)
            for name, weights in self._module.named_parameters()
            if weights.is_floating_point() and weights.numel()
            if _is_drawn(name, weights)
        }
        return replace(run, weights=drawn) if drawn and isinstance(run, _Run) else None


def _is_drawn(name: str, values: Any) -> bool:
    is_matrix = sum(size > 1 for size in values.shape) > 1 or ("weight" in name and values.ndim > 1)
    return is_matrix or ("bias" in name and values.ndim > 0)


def _as_floats(weights: Any) -> Floats:
    return np.asarray(weights.detach().cpu().double().numpy())


@dataclass(frozen=True)
class _Run:
    module: Any
    call: Callable[[Any, Any], Any]
    arrange: Callable[[Any], Any]
    #: Values that stand in for some of its parameters.
    weights: Mapping[Any, Any] = field(default_factory=dict)

    def __call__(self, inputs: Array, sites: Collection[str] | None, seed: int) -> Trace:
        """The state that a cell is handed at one step is the state after the step before."""
        carried = [site for site in sites or () if _is_carried(site)]
        others = None if sites is None else [site for site in sites if site not in carried]
        trace = self._traced(inputs, others, seed) if others or not carried else {}
        if sites is None:
            carried = [
                site for site in list(trace) if _is_carried(site) and len(trace.pop(site)) > 1
            ]
        if carried:
            with suppress(*[InputError] * (sites is None)):
                longer = self._traced(np.concatenate([inputs, inputs[:, -1:]], 1), carried, seed)
                trace = {site: calls[-inputs.shape[1] :] for site, calls in longer.items()} | trace
        return trace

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

        def before(name: str, _: Any, given: tuple[Any, ...], named: dict[str, Any]) -> None:
            for role, value in zip((INPUT, CARRIED), (*given, *named.values()), strict=False):
                keep(name + role, value)

        def after(name: str, _: Any, given: Any, returned: Any) -> None:
            keep(name, returned)

        torch = sys.modules["torch"]
        like = next((t for t in _tensors(self.module) if t.is_floating_point()), torch.zeros(0))
        with _left_as_it_was(self.module), torch.no_grad(), _seeded(seed), ExitStack() as hooks:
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


def _tensors(module: Any) -> list[Any]:
    """Its parameters, its buffers and any tensors that are plain attributes."""
    torch = sys.modules["torch"]
    loose = (value for part in module.modules() for value in vars(part).values())
    found = (*module.parameters(), *module.buffers(), *filter(torch.is_tensor, loose))
    return [tensor for tensor in found if not torch.nn.parameter.is_lazy(tensor)]


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Rate networks add noise even in eval mode. The user's own stream of numbers is kept."""
    torch = sys.modules["torch"]
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed % 2**63)
        yield


@contextmanager
def _left_as_it_was(module: Any) -> Iterator[None]:
    """Put back whatever a forward pass changes: its mode, a stored state, a log, its weights."""
    attributes = [(vars(part), dict(vars(part))) for part in module.modules()]
    containers = [
        (value, copy(value))
        for own, _ in attributes
        for value in own.values()
        if isinstance(value, list | dict | set)
    ]
    tensors = [tensor for tensor in _tensors(module) if not tensor.is_sparse and tensor.is_leaf]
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
        for tensor, data, values in contents:
            if values is not None and not data.equal(values):
                data.copy_(values)
            tensor.data = data
