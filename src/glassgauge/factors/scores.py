"""What a run over a text shows of the network itself: its loss, and a tanh layer's saturation."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from glassgauge.core import InputError, Measure
from glassgauge.core.typing import Array, Floats
from glassgauge.data.tokens import Tokens
from glassgauge.factors.sample import BLOCKS
from glassgauge.factors.shares import Shares
from glassgauge.factors.tanh_layer import SATURATED, dominance, positions_to_inspect, tanh_layer_of
from glassgauge.models import RecurrentStack, Rnn
from glassgauge.sources.base import Source
from glassgauge.sources.cells import site_name, token_drive
from glassgauge.sources.recording import Recorder, Recording

# Squares of larger values, summed over a long text, would no longer be safe in float32's range.
_LARGEST_STATE = 1e30
_NUMBERS_AT_A_TIME, _NUMBERS_IN_CACHE = 2**20, 2**17


class UnstableError(InputError):
    """The network's state grew without bound."""


class _TextMean:
    """A mean along the text. Neighbours are correlated, so its error comes from blocks of them."""

    def __init__(self, length: int) -> None:
        self._length = length
        self._sums, self._counts = np.zeros((2, BLOCKS))

    def add(self, positions: Array, values: Floats) -> None:
        blocks = positions * BLOCKS // self._length
        self._sums += np.bincount(blocks, values, BLOCKS)
        self._counts += np.bincount(blocks, minlength=BLOCKS)

    def measure(self) -> Measure:
        if not self._counts.any():
            return Measure(None, "estimate")
        return Shares.ratio(self._sums[:, None], self._counts[:, None]).measure()


def bounded(states: Recorder) -> Recording:
    recording = states.finish()
    for span in _spans(recording.states):
        _require_bounded(recording.states[span], span.start)
    return recording


class ScoredRun:
    """One pass over the text for several sites, which also serves the recorders `beside` them."""

    def __init__(
        self,
        source: Source,
        sites: Sequence[str],
        tokens: Tokens,
        beside: Sequence[Recorder] = (),
        report: Callable[[int, int], None] | None = None,
    ) -> None:
        self._tokens, self._sources = tokens, {site: source.studying(site) for site in sites}
        recorder = partial(Recorder, tokens, dtype=np.float32, among=len(sites))
        self._states = {site: recorder(site) for site in sites}
        self._below = {
            site: recorder(site_name(stack.studied - 1))
            for site, own in self._sources.items()
            if (stack := _tanh_stack(own)) and stack.studied
        }
        bits = _bits_recorder(source, tokens)
        own = [*self._states.values(), *self._below.values(), *([bits] if bits else [])]
        source.run(tokens, [*own, *beside], report=report)
        self._bits = bits.finish().states if bits else None

    def finish(self, site: str, washout: int) -> tuple[Recording, dict[str, Measure]]:
        """Each site is handed over once."""
        source, tokens, recording = self._sources[site], self._tokens, bounded(self._states[site])
        measures = {"bits_per_token": Measure(None, "estimate")}
        if self._bits is not None:
            measures["bits_per_token"] = _mean_bits(self._bits, tokens)
        if (layer := tanh_layer_of(source)) and (stack := _tanh_stack(source)):
            fed = self._below[site].finish().states if site in self._below else None

            def input_drive(span: slice) -> Floats:
                return (
                    token_drive(stack, tokens.ids[span]) if fed is None else fed[span] @ layer.W_x.T
                )

            start = stack.layer.initial_state
            measures |= _saturation(layer, recording.states, input_drive, start, tokens, washout)
        return recording, measures


def _tanh_stack(source: Source) -> RecurrentStack | None:
    return RecurrentStack.of(source.network) if source.network and tanh_layer_of(source) else None


def _bits_recorder(source: Source, tokens: Tokens) -> Recorder | None:
    """It keeps the cost of the token after each place, where there is a score for each token."""
    site = source.output_site
    if site is None or source.output_size != source.intake.vocabulary_size:
        return None
    if site in source.foreseeing:
        return None

    def bits(places: Array, scores: Array) -> Array:
        scores = np.asarray(scores, np.result_type(scores, np.float32))
        if source.network is None and scores.min() >= 0 and np.allclose(scores.sum(1), 1, 1e-2):
            scores = np.log(scores.clip(1e-45))  # The network has applied its own softmax.
        following = tokens.ids[np.minimum(places + 1, len(tokens) - 1)]
        nats = np.empty(len(places))
        # Scores over a large vocabulary are taken a few rows at a time, to stay in the cache.
        for span in _spans(scores, _NUMBERS_IN_CACHE):
            some = scores[span] - scores[span].max(axis=1, keepdims=True)
            right = some[np.arange(len(some)), following[span]]
            nats[span] = np.log(np.exp(some, out=some).sum(axis=1)) - right
        return np.asarray(nats[:, None] / math.log(2))

    return Recorder(tokens, site, summary=bits)


def _mean_bits(bits: Floats, tokens: Tokens) -> Measure:
    mean, lasts = _TextMean(len(tokens)), tokens.starts + tokens.lengths - 1
    for span in _spans(bits):
        _require_bounded(bits[span], span.start)
        places = np.arange(span.start, span.stop)
        followed = places[~np.isin(places, lasts)]
        mean.add(followed, bits[followed, 0])
    return mean.measure()


def _saturation(
    layer: Rnn,
    states: Array,
    input_drive: Callable[[slice], Floats],
    start: Floats | None,
    tokens: Tokens,
    washout: int,
) -> dict[str, Measure]:
    names = ("margin", "saturated_share", "dominant_share", "dominant_sign_share")
    means = {name: _TextMean(len(tokens)) for name in names}
    inspected = positions_to_inspect(tokens, layer.hidden_size)
    for span in _spans(states):
        places = np.arange(span.start, span.stop)
        age = places - tokens.starts[tokens.sequence_of(places)]
        before, given = states[places - 1].astype(np.float64), input_drive(span)
        before[age == 0] = 0 if start is None else start
        drive, kept = given + layer.b_h + before @ layer.W_h.T, age >= washout
        means["margin"].add(places[kept], np.abs(drive).mean(axis=1)[kept])
        saturated = (np.abs(states[span]) >= SATURATED).mean(axis=1)
        means["saturated_share"].add(places[kept], saturated[kept])
        rows = np.flatnonzero(kept & np.isin(places, inspected))
        shares = dominance(layer.W_h, before[rows], given[rows], drive[rows])
        means["dominant_share"].add(places[rows], shares[:, 0])
        means["dominant_sign_share"].add(places[rows], shares[:, 1])
    return {name: mean.measure() for name, mean in means.items()}


def _spans(values: Array, numbers: int = _NUMBERS_AT_A_TIME) -> list[slice]:
    step = max(numbers // values.shape[1], 1)
    return [slice(at, min(at + step, len(values))) for at in range(0, len(values), step)]


def _require_bounded(values: Array, first: int) -> None:
    bounded = (np.abs(values) < _LARGEST_STATE).all(axis=1)
    if not bounded.all():
        raise UnstableError(
            f"The network's state blows up by position {first + np.argmin(bounded):,}. "
            "Check --activation, or split the text into shorter sequences with --separator."
        )
