"""The words for what changed inputs show."""

from glassgauge.words.entry import Words

INFLUENCE = {
    "influence_per_lag": Words(
        "influence on the state",
        "A unit's squared change when the input s steps back is replaced: 1 is a fresh draw's.",
        by="lag",
    ),
    "influence_per_lag_exact": Words(
        "exact influence on the state",
        "What a linear network's weights say that it is.",
        by="lag",
    ),
    "output_influence_per_lag": Words(
        "influence on the outputs",
        "The outputs' squared change when the input s steps back is replaced: what is used.",
        by="lag",
    ),
    "bits_lost_per_lag": Words(
        "cost of a replaced token",
        "What replacing the token s steps back costs in predicting the next.",
        unit="bits",
        by="lag",
    ),
    "influence_grows": Words(
        "influence grows with the lag",
        "Whether a change is larger at the last lags than at earlier ones.",
    ),
}
CAUSAL = {
    "causal_conjunction_units": Words(
        "units that are true conjunctions",
        "Units whose interaction is clearly above 1% of their variance.",
    ),
    "interaction": Words(
        "interaction of two tokens",
        "What replacing a unit's two best tokens does, beyond the sum of each alone.",
        by="unit",
    ),
}
#: In result.json and the figures, but in no table of a report.
UNLISTED = {
    "interaction_offsets": Words(
        "offsets tested for interaction", "The two that explain each unit best.", by="unit"
    ),
}
