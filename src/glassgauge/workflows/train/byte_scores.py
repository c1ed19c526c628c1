"""Scoring a byte model with the quantities in the note's tables."""

import math
from dataclasses import dataclass

import numpy as np

from glassgauge.core import Measure
from glassgauge.core.measure import Kind
from glassgauge.core.progress import forecast, reached
from glassgauge.core.typing import Array
from glassgauge.data.tokens import Tokens
from glassgauge.factors.gaussian_model import sampled_mean
from glassgauge.factors.mapping import Mapper, mean_measure
from glassgauge.factors.sample import BLOCKS, make_sample
from glassgauge.factors.scores import bounded
from glassgauge.factors.search import FINAL
from glassgauge.factors.settings import ORIGINAL_LENGTH, MapSettings
from glassgauge.factors.shares import Shares
from glassgauge.factors.tables import Workers
from glassgauge.factors.tanh_layer import SATURATED
from glassgauge.models import Rnn
from glassgauge.sources.cells import CellSource
from glassgauge.sources.recording import Recorder
from glassgauge.training.byte_steps.cpu import read_text
from glassgauge.training.byte_trainer import MOST_SCORED, weights_of

SHORTEST_TEXT = 100
TRACKED: dict[str, Kind] = {
    "bits_per_token": "estimate",
    "bits_per_training_token": "estimate",
    "mean_r2": "estimate",
    "mean_r2_original": "estimate",
    "units_above_80_percent_original": "estimate",
    "margin": "estimate",
    "recurrent_weight_std": "exact",
}
_ENOUGH_HELD_OUT = 2**12
# Multiply-adds a second, where each byte reads all of a W_h that no cache holds.
_SCORING_RATE = 3e9


@dataclass(frozen=True)
class ByteScorer:
    trained: Array
    held_out: Array
    threads: int

    def forecast(self, hidden: int, *, times: int, training_seconds: float) -> None:
        work = times * (len(self.trained[:MOST_SCORED]) + len(self.held_out)) * hidden**2
        seconds = training_seconds + work / _SCORING_RATE
        forecast(seconds=seconds, shrink="Lower --hidden, --bytes, --epochs or --track")

    def final(self, model: Rnn, *, with_r2: bool) -> dict[str, Measure]:
        seen, fresh = self.trained[:MOST_SCORED], self.held_out
        on_seen = self._means(model, seen)
        on_fresh = self._means(model, fresh) if len(fresh) > 1 else {}
        mapped, on_mapped = (fresh, on_fresh) if len(fresh) >= _ENOUGH_HELD_OUT else (seen, on_seen)
        measures = {
            "bits_per_token": on_fresh.get("bits_per_token", Measure(None, "estimate")),
            "bits_per_training_token": on_seen["bits_per_token"],
            "margin": on_mapped["margin"],
            "saturated_share": on_mapped["saturated_share"],
            "recurrent_weight_std": Measure(model.W_h.std(), "exact"),
        }
        if with_r2:
            original = self._map(model, seen[:ORIGINAL_LENGTH], "original")
            measures |= {
                "mean_r2": self._map(model, mapped, "heldout")["mean_r2"],
                "mean_r2_original": original["mean_r2"],
                "units_above_80_percent_original": original["units_above_80_percent"],
            }
        return measures

    def tracked(self, model: Rnn) -> Array:
        """The value and the error of each of TRACKED, with NaN for null."""
        found = self.final(model, with_r2=True)
        return np.array([[found[name].value, found[name].error] for name in TRACKED], np.float64)

    def _means(self, model: Rnn, text: Array) -> dict[str, Measure]:
        """As `factors` defines them, but by the trainer's kernels, which are far quicker."""
        bits, margins, saturated, read = [], [], [], 0
        for piece in read_text(weights_of(model), text):
            bits.append(piece.nats / math.log(2))
            margins.append(np.abs(piece.drives).mean(axis=1))
            saturated.append((np.abs(piece.states) >= SATURATED).mean(axis=1, dtype=np.float32))
            read += len(piece.states)
            reached("scoring", read, len(text))
        found = {"bits_per_token": bits, "margin": margins, "saturated_share": saturated}
        return {name: _text_mean(np.concatenate(found[name]), len(text)) for name in found}

    def _map(self, model: Rnn, text: Array, protocol: str) -> dict[str, Measure]:
        tokens = Tokens(text, kind="bytes")
        return quick_map(model, tokens, protocol, self.threads)


def _text_mean(values: Array, length: int) -> Measure:
    """Neighbours are correlated, so its error comes from blocks of them."""
    blocks = np.arange(len(values)) * BLOCKS // length
    sums, counts = np.array([np.bincount(blocks, each, BLOCKS) for each in (values, None)], float)
    return Shares.ratio(sums[:, None], counts[:, None]).measure()


def quick_map(
    model: Rnn,
    tokens: Tokens,
    protocol: str,
    threads: int,
    *,
    future: bool = False,
) -> dict[str, Measure]:
    """The headline of a default factor map, without its ladder."""
    chosen = MapSettings.of(protocol, 2, None, None)
    offsets, washout, _ = chosen.fitted(tokens)
    mapper = Mapper(offsets, chosen.order, chosen.in_sample, Workers(threads))
    source = CellSource(model)
    states = Recorder(tokens, source.site, np.float32)
    source.run(tokens, [states])
    sample = make_sample(bounded(states).states, tokens, washout, None)
    choices, live = mapper.choices(sample), sample.live
    shares, nearest = mapper.tables(sample, choices)[-1], choices[-1].offsets[0, FINAL, live]
    measures = {
        "mean_r2": mean_measure(shares, live),
        "units_above_80_percent": Measure((shares.value[live] >= 0.8).sum(), "estimate"),
        "nearest_offset_share": sampled_mean(1.0 * (nearest == offsets[0])),
    }
    if future:
        measures["mean_r2_future"] = mean_measure(mapper.future(sample, tokens), live)
    return measures
