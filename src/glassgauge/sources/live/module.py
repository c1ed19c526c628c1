"""A torch module as a source: its own forward pass, read through hooks."""

import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from glassgauge.core.checks import switch
from glassgauge.core.errors import InputError
from glassgauge.core.typing import Array
from glassgauge.models.weights import redrawn
from glassgauge.sources.base import OUTPUT, Intake, SiteNames
from glassgauge.sources.live.module_hooks import HookedRun, tensors_of
from glassgauge.sources.live.module_sites import state_site
from glassgauge.sources.live.network import LiveNetwork, Setting, UserNetwork, numbers, tokens
from glassgauge.sources.live.probe import Probe, Runner
from glassgauge.sources.live.user_code import as_tensor, named_arrays

_WIDTHS = ("input_size", "in_features", "in_channels", "embed_dim")
_MOST_WIDTHS = 12
#: How a batch (sequences, time, inputs) may have to be turned, and the axis its sequences go to.
_TURNS: dict[str, tuple[Callable[[Any], Any], int | None]] = {
    "batch first": (lambda x: x, 0),
    "time first": (lambda x: x.transpose(0, 1).contiguous(), 1),
    "channels first": (lambda x: x.transpose(1, 2).contiguous(), 0),
    "no input axis": (lambda x: x.reshape(x.shape[:2]), 0),
    "no batch axis": (lambda x: x[0], None),
}


def from_module(
    module: Any,
    *,
    sites: SiteNames | None = None,
    call: Callable[..., Any] | None = None,
    time_first: bool | None = None,
) -> UserNetwork:
    """A torch module, to give to `explain`, `explain_memory` or `explain_factors`.

    A module can also be given as it is. This is for one that needs more said of it. The module runs
    in eval mode, and is left as it was.

    Args:
        module: A `torch.nn.Module`.
        sites: The submodules to hook, named as in `named_modules()` and perhaps with wildcards.
        call: A function `call(module, x)` that runs it on a batch of whole sequences, where
            `module(x)` would not do.
        time_first: Whether that batch is (time, sequences, inputs). By default this is found by
            trial.

    Returns:
        A network to give to an instrument as its `model`. Nothing is run until then.

    Example:
        >>> import numpy as np
        >>> import torch
        >>> from glassgauge import explain_memory, from_module
        >>> gru = torch.nn.GRU(1, 4, batch_first=True)
        >>> network = from_module(gru, call=lambda module, x: module(x / 2)[0], time_first=False)
        >>> trials = np.random.default_rng(0).standard_normal((50, 10, 1))
        >>> explain_memory(network, data=trials, influence=False).inputs["hidden"]
        4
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
        self._module, self.call, self._time_first = module, call, time_first
        self.is_adapted = call is not None or sites is not None
        absent = sys.modules["torch"].nn.Module.forward
        forward = getattr(module, "forward", absent)
        self.has_forward = bool(call) or getattr(forward, "__func__", forward) is not absent
        tensors = tensors_of(module)
        self.sizes = list(dict.fromkeys(size for tensor in tensors for size in tensor.shape[::-1]))
        tables = {id(part.weight) for part in self._embeddings().values()}
        self.weight_count = sum(tensor.numel() for tensor in tensors if id(tensor) not in tables)
        kinds = [tensor.dtype for tensor in module.parameters() if tensor.is_floating_point()]
        self.rounding = max(
            (sys.modules["torch"].finfo(k).eps for k in kinds), default=self.rounding
        )
        if isinstance(size := getattr(module, "input_size", None), int) and not tables:
            self.declared = numbers(size)

    def _embeddings(self) -> dict[str, Any]:
        kind = sys.modules["torch"].nn.Embedding
        return {name: m for name, m in self._module.named_modules() if isinstance(m, kind)}

    def guesses(self, setting: Setting) -> list[Intake]:
        stated = [getattr(part, name, 0) for part in self._module.modules() for name in _WIDTHS]
        widths = dict.fromkeys(n for n in (*stated, *self.sizes) if isinstance(n, int) and n > 0)
        # The smallest table's ids are safe in all. Which of them holds the tokens is found later.
        rows = sorted(table.num_embeddings for table in self._embeddings().values())[:1]
        likely = [setting.likely] if setting.likely else []
        # It may make its own one-hot vectors.
        likely += [tokens(size) for guess in likely if (size := guess.vocabulary_size or 0) > 1]
        as_numbers = map(numbers, [*list(widths)[:_MOST_WIDTHS], 1])
        return [*map(tokens, rows), *likely, *as_numbers]

    def runners(self, intake: Intake) -> Iterable[Runner]:
        from glassgauge.sources.live.module_calls import given_call, usual_calls

        turns = {None: list(_TURNS), True: ["time first"]}.get(self._time_first)
        for alone, turn in product(
            (False, True), turns or [t for t in _TURNS if t != "time first"]
        ):
            fits = {
                "channels first": not intake.needs_tokens,
                "no input axis": intake.input_size == 1,
                "no batch axis": alone,
            }
            if fits.get(turn, True):
                arrange, axis = _TURNS[turn]
                calls = [given_call(self.call)] if self.call else usual_calls(self._module, axis)
                for call in calls:
                    yield HookedRun(self._module, call, arrange, one_at_a_time=alone)

    def usual_site(self, found: Probe) -> tuple[str, bool]:
        return state_site(self._module, found)

    def tables(self) -> Iterator[tuple[str, Array]]:
        for name, part in self._embeddings().items():
            yield from named_arrays(name or OUTPUT, part.weight).items()

    def untrained(self, run: Runner, rng: np.random.Generator) -> Runner | None:
        """Gains and time constants keep their values: drawn around 0, they would break it."""
        drawn = {
            weights: _redrawn(weights, rng)
            for name, weights in self._module.named_parameters()
            if (weights.is_floating_point() or weights.is_complex()) and weights.numel()
            if _is_drawn(name, weights)
        }
        return replace(run, weights=drawn) if drawn and isinstance(run, HookedRun) else None


def _is_drawn(name: str, values: Any) -> bool:
    is_matrix = sum(size > 1 for size in values.shape) > 1 or ("weight" in name and values.ndim > 1)
    return is_matrix or ("bias" in name and values.ndim > 0)


def _redrawn(weights: Any, rng: np.random.Generator) -> Any:
    if weights.is_complex():
        return sys.modules["torch"].complex(
            _redrawn(weights.real, rng), _redrawn(weights.imag, rng)
        )
    drawn = redrawn(weights.detach().cpu().double().numpy(), rng)
    return as_tensor(drawn, weights.dtype, weights.device)
