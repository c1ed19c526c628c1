"""The words for the measures of `factors`."""

from glassgauge.words.entry import Words

CONTROLS = {
    "mean_r2": Words(
        "variance explained by past tokens",
        "The share of a unit's variance that its best offsets explain, averaged.",
        unit="mean R²",
    ),
    "mean_r2_future": Words(
        "control: future tokens",
        "The variance explained by future tokens, which the unit can't have seen.",
        unit="mean R²",
    ),
    "mean_r2_untrained": Words(
        "control: untrained twin",
        "The variance explained in one untrained network of this shape and weight scale.",
        unit="mean R²",
    ),
    "mean_r2_position": Words(
        "control: position alone",
        "The variance explained by the place in the sequence alone, which is no token.",
        unit="mean R²",
    ),
    "mean_r2_in_sample": Words(
        "variance explained in sample",
        "The offsets, scored on the text that they were fitted to: too high.",
        unit="mean R²",
    ),
    "mean_omega_squared": Words(
        "variance explained in sample, less chance",
        "The in-sample figure less what that many cells give by chance.",
        unit="mean ω²",
    ),
    "units_above_80_percent": Words(
        "units at least 80% explained", "Units with an R² of at least 0.8."
    ),
    "dead_units": Words(
        "dead units", "Units that are constant on this text. The means leave them out."
    ),
    "unseen_token_share": Words(
        "share of unseen tokens", "Held-out tokens that training never saw. No table can know them."
    ),
    "positions": Words("positions scored", "The places in the text at which the units were read."),
    "bits_per_token": Words(
        "prediction cost",
        "The model's cost of predicting the next token of this text.",
        unit="bits a token",
    ),
}
LADDER = {
    "mean_r2_single": Words(
        "variance explained by one token", "The best single token.", unit="mean R²"
    ),
    "mean_r2_additive": Words(
        "variance explained by added effects",
        "The chosen tokens, with their separate effects added.",
        unit="mean R²",
    ),
    "mean_r2_per_order": Words(
        "variance explained",
        "The best table of one token, of two, and so on.",
        unit="mean R²",
        by="number of tokens",
    ),
    "conjunction_units": Words(
        "units that look like conjunctions", "Units whose table clearly beats every sum of effects."
    ),
    "additive_units": Words(
        "additive units", "Units that clearly need several tokens, with no clear interaction."
    ),
    "one_token_units": Words(
        "one-token units", "Units for which further tokens add nothing clear."
    ),
    "unexplained_units": Words(
        "unexplained units", "Units that these offsets do not clearly explain."
    ),
}
TANH = {
    "margin": Words(
        "mean size of the pre-activations",
        "The note's margin. Well above 2, tanh is nearly a sign function.",
    ),
    "saturated_share": Words(
        "share of saturated states", "The share of states of size 0.95 or more."
    ),
    "recurrent_weight_std": Words(
        "spread of the recurrent weights", "The standard deviation of W_h."
    ),
    "dominant_share": Words(
        "how often two terms dominate",
        "How often the input and the top recurrent term make over half the sum.",
    ),
    "dominant_sign_share": Words(
        "how often two terms set the sign",
        "How often the input and the top recurrent term give the sum's sign. Chance is 0.5.",
    ),
    "mean_snr": Words(
        "mean signal-to-noise ratio of the weights",
        "A unit's two largest recurrent weights over the norm of the rest, averaged.",
    ),
    "gaussian_r2_claimed": Words(
        "Gaussian model, as claimed",
        "What the note says that its Gaussian model gives at this width.",
        unit="R²",
    ),
    "gaussian_r2_printed": Words(
        "Gaussian model, as printed", "What the note's equation 7 gives.", unit="R²"
    ),
    "gaussian_r2_corrected": Words(
        "Gaussian model, corrected", "What the corrected formula gives.", unit="R²"
    ),
    "gaussian_r2_simulated": Words(
        "Gaussian model, simulated", "What the model does give.", unit="R²"
    ),
    "fixed_point_distance": Words(
        "gap from the corrected Gaussian model",
        "The measured mean R² less the corrected prediction.",
        unit="R²",
    ),
    "fixed_point_distance_printed": Words(
        "gap from the printed Gaussian model", "The measured mean R² less equation 7.", unit="R²"
    ),
    "fixed_point_distance_claimed": Words(
        "gap from the claimed Gaussian model",
        "The measured mean R² less the claimed value.",
        unit="R²",
    ),
    "super_weight_share": Words(
        "share of units with the same strongest source",
        "The largest share of units whose top weight comes from one unit.",
    ),
    "super_weight_unit": Words(
        "commonest strongest source", "The unit from which the most units take their top weight."
    ),
}
#: In result.json and the figures, but in no table of a report.
UNLISTED = {
    "r2": Words(
        "variance explained by past tokens",
        "What each unit's best table explains.",
        unit="R²",
        by="unit",
    ),
    "r2_single": Words(
        "variance explained by one token",
        "What each unit's best single token explains.",
        unit="R²",
        by="unit",
    ),
    "r2_additive": Words(
        "variance explained by added effects",
        "The chosen tokens, with their separate effects added.",
        unit="R²",
        by="unit",
    ),
    "r2_future": Words(
        "control: future tokens",
        "What tokens that the unit can't have seen explain.",
        unit="R²",
        by="unit",
    ),
    "r2_position": Words(
        "control: position alone", "What the place in the sequence explains.", unit="R²", by="unit"
    ),
    "r2_in_sample": Words(
        "variance explained in sample",
        "Scored on the text that was fitted: too high.",
        unit="R²",
        by="unit",
    ),
    "omega_squared": Words(
        "variance explained in sample, less chance",
        "Less what that many cells give by chance.",
        unit="ω²",
        by="unit",
    ),
    "offsets": Words("best offsets", "As many as the order.", by="unit"),
    "needed_offsets": Words(
        "needed offsets", "Those of its best offsets that clearly add something.", by="unit"
    ),
    "dependence": Words(
        "kind of dependence", "Unexplained, one token, additive or conjunction.", by="unit"
    ),
    "table_cells": Words(
        "cells of the best table", "The combinations of tokens that occur in it.", by="unit"
    ),
    "top_combinations": Words(
        "strongest combinations of tokens",
        "The five with the largest share of its variance.",
        by="unit",
    ),
    "controls_near": Words("controls near the result", "Those that reach 80% of the mean R²."),
    "snr": Words(
        "signal-to-noise ratio of the weights",
        "Its two largest recurrent weights over the norm of the rest.",
        by="unit",
    ),
    "dominant_pair": Words(
        "strongest two recurrent sources",
        "Where its two largest recurrent weights come from.",
        by="unit",
    ),
    "dominant_input": Words(
        "strongest input", "Where its largest input weight comes from.", by="unit"
    ),
}
