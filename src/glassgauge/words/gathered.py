"""The words for results that gather others: sites, comparisons, sweeps and the ledger."""

from glassgauge.words import factors, influence
from glassgauge.words.entry import Words

SITES = {
    "capacity_per_site": Words(
        "memory capacity",
        "Each site's capacity, summed over lags and inputs.",
        unit="inputs' worth",
        by="site",
    ),
    "mean_r2_per_site": Words(
        "variance explained by past tokens",
        "The share of a unit's variance that its best offsets explain, by site.",
        unit="mean R²",
        by="site",
    ),
    "bits_per_token": factors.CONTROLS["bits_per_token"],
    "output_influence_per_lag": influence.INFLUENCE["output_influence_per_lag"],
    "bits_lost_per_lag": influence.INFLUENCE["bits_lost_per_lag"],
}
SWEEP = {
    "cells": Words("cells in the grid", "Distinct settings in the grid."),
    "cells_computed": Words("cells computed now", "Cells that this call ran to their end."),
    "cells_reused": Words("cells reused", "Cells that the folder already held."),
    "cells_failed": Words(
        "cells that failed", "Cells that ended in an error. Running again retries them."
    ),
}
#: In result.json and the figures, but in no table of a report.
UNLISTED = {
    "sites": Words("sites", "Their names, in the order in which the network computes them."),
    "models": Words("models", "The label of each."),
    "steps": Words(
        "place in the series", "The step, epoch or other number of each checkpoint.", by="model"
    ),
    "model_status": Words("status", "Whether it is ok, diverged or failed.", by="model"),
    "models_computed": Words("models analysed now", "Those that this call ran the instruments on."),
    "models_reused": Words("models reused", "Those whose analyses were already stored."),
    "models_failed": Words("models that failed", "Those that could not be analysed."),
    "changed": Words(
        "measures that changed", "Those that differ by more than chance and rounding would give."
    ),
    "compared": Words("measures compared", "Each is set against the first model that has it."),
    "compared_verdict": Words(
        "verdict", "Changed, within error, not judged or the same.", by="measure"
    ),
    "compared_basis": Words(
        "basis of the error", "What the error of its difference rests on.", by="measure"
    ),
    "compared_from": Words("first model", "That of its most telling difference.", by="measure"),
    "compared_to": Words("second model", "That of its most telling difference.", by="measure"),
    "compared_at": Words(
        "place on the curve", "That of its most telling difference.", by="measure"
    ),
    "compared_change": Words(
        "difference", "Its value in the second model less that in the first.", by="measure"
    ),
    "claims": Words("claims", "The id of each."),
    "verdicts": Words(
        "verdict", "Holds, holds with correction, does not hold or not run.", by="claim"
    ),
    "claims_holding": Words("claims that hold", "They came out as stated."),
    "claims_corrected": Words(
        "claims that hold with a correction", "They came out only once corrected."
    ),
    "claims_failing": Words("claims that do not hold", "They did not come out."),
    "claims_not_run": Words("claims not run", "The report says why."),
    "tolerance_sources": Words(
        "who set the tolerance", "The paper, or we before or after the result.", by="claim"
    ),
    "seed_verdicts": Words("verdict at each seed", "Null where it was not judged.", by="claim"),
    "seeds_judged": Words("seeds judged", "Those that gave a verdict.", by="claim"),
    "seeds_agreeing": Words("seeds that agree", "Those that gave the claim's verdict.", by="claim"),
}
