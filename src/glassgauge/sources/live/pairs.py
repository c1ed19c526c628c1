"""A user's own module or function on pairs of operands."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from glassgauge.core.errors import InputError, OwnCodeError, listing, suggestion
from glassgauge.core.typing import Array, Floats
from glassgauge.models.modadd_answers import trial_pairs
from glassgauge.models.modadd_function import ModaddFunction
from glassgauge.sources.base import OUTPUT
from glassgauge.sources.live.module import is_module
from glassgauge.sources.live.module_hooks import HookedRun
from glassgauge.sources.live.module_sites import INPUT, named_parts
from glassgauge.sources.live.user_code import array_forms, calling, name_of, named_arrays

# An odd number of pairs that no sequence is as long as, so that its axis can be told.
_LEAST_BATCH, _BATCH, _TRIAL = 13, 2_039, 251
_GRADIENT_PAIRS = 127
_UNSTEADY = 1e-3


@dataclass(frozen=True)
class Feed:
    """One way to give x and y to a module."""

    words: str
    #: From x, y and p to the module's input, with a row for each pair.
    rows: Callable[[Array, Array, int], Array]
    time_first: bool = False
    #: Whether x and y are two arguments.
    apart: bool = False


def _tokens(*places: str | int) -> Callable[[Array, Array, int], Array]:
    """A number among `places` is a special token, counted from p."""

    def rows(x: Array, y: Array, p: int) -> Array:
        operands: dict[str | int, Array] = {"x": x, "y": y, "y + p": y + p, "2p": 0 * x + 2 * p}
        return np.stack([operands[at] if at in operands else 0 * x + p + at for at in places], 1)

    return rows


def _one_hot(x: Array, y: Array, p: int, *, added: bool = False) -> Array:
    first, second = (1.0 * (operand[:, None] == np.arange(p)) for operand in (x, y))
    return first + second if added else np.hstack([first, second])


_OF_TOKENS = (
    Feed("the tokens x, y, p", _tokens("x", "y", 0)),
    Feed("the tokens x, y", _tokens("x", "y")),
    Feed("the tokens x, p, y, p + 1", _tokens("x", 0, "y", 1)),
    Feed("the tokens x, p + 1, y, p", _tokens("x", 1, "y", 0)),
    Feed("the tokens x, y + p", _tokens("x", "y + p")),
    Feed("the tokens x, y + p, 2p", _tokens("x", "y + p", "2p")),
)
_FEEDS = (
    *_OF_TOKENS,
    *(replace(feed, words=f"{feed.words}, time first", time_first=True) for feed in _OF_TOKENS),
    Feed("x and y as two arguments", _tokens("x", "y"), apart=True),
    Feed("one-hot x and y, joined", _one_hot),
    Feed("one-hot x and y, added", partial(_one_hot, added=True)),
)


class PairCode:
    """Code with one way to call it. Its arrays come back with a row for each pair."""

    name: str
    words: str
    modulus: int

    def _arrays(self, x: Array, y: Array, site: str | None) -> Mapping[str, Array]:
        """All that it returns, the first as `output`, and the site's values."""
        raise NotImplementedError

    def site_named(self, site: str) -> str:
        raise NotImplementedError

    def from_site(self, site: str) -> Floats | None:
        return None

    def raw(self, x: Array, y: Array, site: str | None = None) -> Array:
        """(pairs, width) at the last position, in the code's own precision."""
        found = []
        for start in range(0, len(x), _BATCH):
            some = x[start : start + _BATCH], y[start : start + _BATCH]
            size = max(len(some[0]), _LEAST_BATCH)
            arrays = self._arrays(np.resize(some[0], size), np.resize(some[1], size), site)
            if (values := arrays.get(site or OUTPUT)) is None:
                missing = f"never ran its site {site}" if site else "returned no array of logits"
                raise OwnCodeError(f"{self.name} {missing}.")
            found.append(_at_last_position(values, size, self.name)[: len(some[0])])
        return np.concatenate(found)

    def logits(self, x: Array, y: Array) -> Floats:
        logits = self.raw(x, y)
        if logits.shape[1] < self.modulus:
            raise OwnCodeError(
                f"{self.name} returned {logits.shape[1]:,} logits a pair, and modulus "
                f"{self.modulus} needs as many. Check --modulus."
            )
        return self._finite(logits[:, : self.modulus])

    def _finite(self, values: Array) -> Floats:
        if not np.isfinite(values).all():
            raise OwnCodeError(f"{self.name} gave values that are not finite. Check its weights.")
        return values.astype(np.float64)

    def noise(self) -> float:
        """What rounding does to a margin, from running some pairs again in other company."""
        x, y = trial_pairs(self.modulus, most=_TRIAL)
        first, order = self.logits(x, y), np.roll(np.arange(len(x))[::-1], 1)[: -len(x) // 4]
        gap = float(np.abs(self.logits(x[order], y[order]) - first[order]).max())
        kind, scale = self.raw(x[:1], y[:1]).dtype, float(np.abs(first).max())
        rounding = float(np.finfo(kind).eps) if kind.kind == "f" else 0.0
        if gap > max(_UNSTEADY, 16 * rounding) * scale:
            raise OwnCodeError(
                f"{self.name} gave a pair other logits when it was run again (by {gap:.3g}). Turn "
                "off dropout and noise, and make sure that no pair sees another in its batch."
            )
        return 4 * (gap + rounding * scale)

    def network(self, site: str | None = None) -> ModaddFunction:
        plain = ModaddFunction(self.modulus, self.logits, self.noise())
        if site is None:
            return plain
        name = self.site_named(site)
        return replace(
            plain,
            at_site=lambda x, y: self._finite(self.raw(x, y, name)),
            from_site=self.from_site(name),
        )


def _at_last_position(values: Any, pairs: int, name: str) -> Any:
    if values.ndim == 2 and len(values) == pairs:
        return values
    if values.ndim == 3 and pairs in values.shape[:2]:
        return values[:, -1] if len(values) == pairs else values[-1]
    raise OwnCodeError(
        f"{name} gave an array of shape {tuple(values.shape)} for {pairs} pairs. It must be "
        f"({pairs}, width), or have an axis of positions too, of which the last is read."
    )


def _unknown_site(name: str, site: str, known: list[str]) -> InputError:
    return InputError(
        f"{name} has no site {site!r}.{suggestion(site, known)} Its sites are: "
        f"{listing(known, most=200) or 'none'}."
    )


@dataclass
class PairFunction(PairCode):
    """`function(x, y)` returns logits, or a tuple or dict that starts with them."""

    function: Callable[..., Any]
    modulus: int
    form: Callable[[Array], Any]
    words = "x and y"

    def __post_init__(self) -> None:
        self.name = name_of(self.function)

    def _arrays(self, x: Array, y: Array, site: str | None) -> Mapping[str, Array]:
        with calling(self.name, f"on two integer arrays of shape {x.shape}"):
            return named_arrays(OUTPUT, self.function(self.form(x), self.form(y)))

    def site_named(self, site: str) -> str:
        x, y = trial_pairs(self.modulus, most=_LEAST_BATCH)
        returned = self._arrays(x, y, None)
        known = {key.rpartition(":")[2].rpartition(".")[2]: key for key in list(returned)[1:]}
        if site not in known:
            error = _unknown_site(self.name, site, list(known))
            raise InputError(f"{error} To add one, return logits, {{'name': values}}.")
        return known[site]


@dataclass
class PairModule(PairCode):
    module: Any
    modulus: int
    feed: Feed
    #: The user's own `call(module, inputs)`.
    call: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        self.name, self.words = type(self.module).__name__, self.feed.words

    def _forward(self, module: Any, given: Any) -> Any:
        if self.call:
            return self.call(module, given)
        return module(*given.T) if self.feed.apart else module(given)

    def _traced(self, call: Any, x: Array, y: Array, site: str | None) -> dict[str, Array]:
        turn = (lambda t: t.T.contiguous()) if self.feed.time_first else (lambda t: t)
        run = HookedRun(self.module, call, turn)
        trace = run(self.feed.rows(x, y, self.modulus), [site or OUTPUT], 0)
        return {name: calls[-1] for name, calls in trace.items()}

    def _arrays(self, x: Array, y: Array, site: str | None) -> Mapping[str, Array]:
        return self._traced(self._forward, x, y, site)

    def site_named(self, site: str) -> str:
        parts, path = named_parts(self.module), site.removesuffix(INPUT)
        wanted = parts.get(path)
        with suppress(AttributeError):  # TransformerLens 4 has its usual names only as aliases.
            wanted = self.module.get_submodule(path) if wanted is None else wanted
        for name, part in parts.items():
            if name and part is wanted:
                return name + site.removeprefix(path)
        raise _unknown_site(self.name, site, [name for name in parts if name and "._" not in name])

    def from_site(self, site: str) -> Floats | None:
        """Each logit's gradient for each neuron, averaged over the pairs where it is not 0.

        Before a ReLU whose output goes straight to the logits, that is the output table itself.
        """
        x, y = (
            np.resize(v, _GRADIENT_PAIRS) for v in trial_pairs(self.modulus, most=_GRADIENT_PAIRS)
        )
        with suppress(InputError):  # Its forward pass may stop gradients.
            return self._traced(partial(self._slopes, site), x, y, None)[OUTPUT].astype(np.float64)
        return None

    def _slopes(self, site: str, module: Any, given: Any) -> Any:
        torch, leaves = sys.modules["torch"], []
        part = named_parts(module)[site.removesuffix(INPUT)]

        def cut(values: Any) -> Any:
            leaves.append(values.detach().requires_grad_())
            return leaves[-1].clone()  # An activation may work in place.

        if site.endswith(INPUT):
            hook = part.register_forward_pre_hook(lambda _, got: (cut(got[0]), *got[1:]))
        else:
            hook = part.register_forward_hook(lambda _, got, made: cut(made))
        with hook, torch.enable_grad():
            made = self._forward(module, given)
            while not torch.is_tensor(made):
                made = next(iter(made.values() if isinstance(made, Mapping) else made))
            logits = _at_last_position(made, _GRADIENT_PAIRS, self.name)[:, : self.modulus]
            each = (torch.autograd.grad(z.sum(), leaves[-1], retain_graph=True) for z in logits.T)
            slopes = (_at_last_position(slope, _GRADIENT_PAIRS, self.name) for (slope,) in each)
            return torch.stack([s.sum(0) / (s != 0).sum(0).clamp(min=1) for s in slopes], 1)


def ways_to_call(code: Any, modulus: int, call: Any = None) -> Iterator[PairCode]:
    """The likeliest first. Most will fail on any one module."""
    if not is_module(code):
        yield from (PairFunction(code, modulus, form) for form in array_forms()[:2])
        return
    embedding = sys.modules["torch"].nn.Embedding
    tables = [m.num_embeddings for m in code.modules() if isinstance(m, embedding)]
    last = np.array([modulus - 1])
    for feed in _FEEDS:
        # On a GPU, a token past the end of a table would end the user's whole session.
        fits = feed.rows(last, last, modulus).max() < max(tables, default=np.inf)
        if fits and not (call and feed.apart):
            yield PairModule(code, modulus, feed, call)
