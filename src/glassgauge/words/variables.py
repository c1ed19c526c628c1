"""The words for the measures of a task's variables."""

from glassgauge.words.entry import Words

DECODING = {
    "variables": Words("task variables", "The variables that were decoded."),
    "variable_verdict": Words(
        "verdict", "Held, in the input, through others, may be drift, or not found.", by="variable"
    ),
    "decoding": Words(
        "decoding score",
        "The score on held-out trials: R², or accuracy rescaled so that chance is 0.",
    ),
    "decoding_shuffled": Words(
        "score on shuffled trials", "A control, which shows what luck gives."
    ),
    "decoding_from_input": Words(
        "score from the present input", "A control, which needs no memory."
    ),
    "decoding_untrained": Words(
        "score of an untrained twin", "A control, which shows what the architecture gives."
    ),
    "decoding_at_noise": Words(
        "score with noise",
        "With noise on the units as they are read, or with --noise in the dynamics.",
    ),
    "decoding_beyond_others": Words(
        "score beyond the other variables", "The score for what the other variables leave of it."
    ),
    "decodable_from": Words(
        "first readable at", "The first step at which it can be read.", unit="step"
    ),
    "decodable_until": Words(
        "last readable at", "The last step at which it can be read.", unit="step"
    ),
    "held_for": Words(
        "time held",
        "For how many steps it can be read better than from the present input.",
        unit="steps",
    ),
    "held_for_at_noise": Words(
        "time held with noise",
        "For how many steps it is still held when noise is added.",
        unit="steps",
    ),
    "held_for_untrained": Words(
        "time held by an untrained twin",
        "A control, which shows what the architecture gives.",
        unit="steps",
    ),
}
GEOMETRY = {
    "direction_stability": Words(
        "stability of its direction",
        "The mean cosine between its directions at two steps where it is held.",
        unit="cosine",
    ),
    "direction_turn_degrees": Words(
        "widest turn of its direction",
        "The widest angle between its directions at two steps that noise can't explain.",
        unit="degrees",
    ),
    "direction_turns": Words("its direction turns", "Whether its widest turn is clearly over 30°."),
    "variable_interference": Words(
        "interference from other variables",
        "Of the variance along its direction, the share from the others.",
    ),
}
USE = {
    "nudge_effect": Words(
        "effect of a nudge",
        "The outputs' squared change after a nudge, over that between two trials.",
    ),
    "variable_used": Words(
        "used by the outputs", "Whether a nudge along its direction clearly moves the outputs."
    ),
}
