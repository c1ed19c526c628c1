"""Scoring a byte model with the quantities in the note's tables."""

from dataclasses import dataclass

import numpy as np

from glassgauge.core import Measure
from glassgauge.core.measure import Kind
from glassgauge.core.typing import Array
from glassgauge.data.tokens import Tokens
from glassgauge.factors.gaussian_model import sampled_mean
from glassgauge.factors.mapping import Mapper, mean_measure
from glassgauge.factors.sample import make_sample
from glassgauge.factors.scores import record_and_score, record_states
from glassgauge.factors.search import FINAL
from glassgauge.factors.settings import ORIGINAL_LENGTH, MapSettings
from glassgauge.factors.tables import Workers
from glassgauge.models import Rnn
from glassgauge.sources.cells import CellSource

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
_MOST_SCORED = 2**16
_ENOUGH_HELD_OUT = 2**12


@dataclass(frozen=True)
class ByteScorer:
    trained: Array
    held_out: Array
    threads: int

    def final(self, model: Rnn, *, with_r2: bool) -> dict[str, Measure]:
        source, seen = CellSource(model), Tokens(self.trained[:_MOST_SCORED], kind="bytes")
        on_seen = record_and_score(source, seen)[1]
        fresh = Tokens(self.held_out, kind="bytes")
        on_fresh = record_and_score(source, fresh)[1] if len(fresh) > 1 else {}
        mapped, on_mapped = (fresh, on_fresh) if len(fresh) >= _ENOUGH_HELD_OUT else (seen, on_seen)
        measures = {
            "bits_per_token": on_fresh.get("bits_per_token", Measure(None, "estimate")),
            "bits_per_training_token": on_seen["bits_per_token"],
            "margin": on_mapped["margin"],
            "saturated_share": on_mapped["saturated_share"],
            "recurrent_weight_std": Measure(model.W_h.std(), "exact"),
        }
        if with_r2:
            original = quick_map(model, seen.first(ORIGINAL_LENGTH), "original", self.threads)
            measures |= {
                "mean_r2": quick_map(model, mapped, "heldout", self.threads)["mean_r2"],
                "mean_r2_original": original["mean_r2"],
                "units_above_80_percent_original": original["units_above_80_percent"],
            }
        return measures

    def tracked(self, model: Rnn) -> Array:
        """The value and the error of each of TRACKED, with NaN for null."""
        found = self.final(model, with_r2=True)
        return np.array([[found[name].value, found[name].error] for name in TRACKED], np.float64)


def quick_map(
    model: Rnn, tokens: Tokens, protocol: str, threads: int, *, future: bool = False
) -> dict[str, Measure]:
    """The headline of a default factor map, without its ladder."""
    chosen = MapSettings.of(protocol, 2, None, None)
    offsets, washout, _ = chosen.fitted(tokens)
    mapper = Mapper(offsets, chosen.order, chosen.in_sample, Workers(threads))
    states = record_states(CellSource(model), tokens).states
    sample = make_sample(states, tokens, washout, None)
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
