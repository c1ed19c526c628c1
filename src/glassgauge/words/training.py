"""The words for what the trainers measure, and for toy models."""

from glassgauge.words import factors, memory, modadd
from glassgauge.words.entry import Words

DELAY = {
    "loss": Words(
        "loss of the best run",
        "The best run's expected squared error, averaged over the sequence.",
        unit="squared error",
    ),
    "loss_zero_predictor": memory.LOSS["loss_zero_predictor"],
    "top_spectral_radius": Words(
        "spectral radius ρ, top 1% of runs",
        "The mean size of W_h's largest eigenvalue. The nearer to 1, the slower it forgets.",
    ),
    "top_k_theta_degrees": Words(
        "angle spanned by the delay, top 1% of runs",
        "Their mean kθ: the turn from the newest feature to the output one.",
        unit="degrees",
    ),
    "dead_runs": Words(
        "runs that learnt nothing",
        "Runs within 0.1% of the loss of always answering 0, or above it.",
    ),
    "diverged_runs": Words("diverged runs", "Runs whose weights or loss stopped being finite."),
    "best_run": Words("number of the best run", "The seed and that number fix the run."),
}
TOY = {
    "loss": Words(
        "loss",
        "The expected squared error, summed over features by importance.",
        unit="weighted squared error",
    ),
    "loss_sampled": Words(
        "sampled loss", "A check on the loss, from running the model on random inputs."
    ),
    "loss_zero_predictor": memory.LOSS["loss_zero_predictor"],
    "features_represented": Words(
        "features represented", "Features of which at least half reaches their own output."
    ),
    "dimensions_per_feature": Words(
        "dimensions per feature", "Hidden units ÷ ‖W‖²: the room that a represented feature gets."
    ),
    "feature_gain": Words(
        "gain", "How much of a lone input of 1 reaches its own output.", by="feature"
    ),
    "feature_norms": Words("feature length", "The length of each feature's vector."),
    "feature_dimensionality": memory.GEOMETRY["feature_dimensionality"],
    "feature_superposition": Words(
        "superposition",
        "The squared projections of the other features onto each, summed.",
        by="feature",
    ),
    "monosemantic_neurons": Words("monosemantic neurons", "Neurons that carry one feature."),
    "polysemantic_neurons": Words("polysemantic neurons", "Neurons that carry several features."),
    "features_per_neuron": Words(
        "features carried",
        "Features with at least a quarter of the neuron's largest weight.",
        by="neuron",
    ),
}
MODADD = {
    "test_accuracy": modadd.SCORES["test_accuracy"],
    "train_accuracy": modadd.SCORES["train_accuracy"],
    "test_cross_entropy": modadd.SCORES["test_cross_entropy"],
    "train_cross_entropy": modadd.SCORES["train_cross_entropy"],
    "generalised_epoch": Words(
        "epoch of generalisation", "The first recorded epoch with 99% of the held-out pairs right."
    ),
}
BYTES = {
    "bits_per_token": Words(
        "prediction cost on held-out text",
        "On the end of the text, which training never read. Guessing costs 8.",
        unit="bits a byte",
    ),
    "bits_per_training_token": Words(
        "prediction cost on training text", "On the start of the training text.", unit="bits a byte"
    ),
    "mean_r2": Words(
        "variance explained by two past bytes",
        "The held-out R² of each unit's best pair of past bytes, averaged.",
        unit="mean R²",
    ),
    "mean_r2_original": Words(
        "variance explained by the note's protocol",
        "The note's in-sample figure, on the first 1,024 bytes.",
        unit="mean R²",
    ),
    "units_above_80_percent_original": Words(
        "units at least 80% explained by the note's protocol",
        "Units whose in-sample R² is at least 0.8.",
    ),
    "margin": factors.TANH["margin"],
    "saturated_share": factors.TANH["saturated_share"],
    "recurrent_weight_std": factors.TANH["recurrent_weight_std"],
    "bytes_seen": Words("bytes read in training", "Each epoch counts again."),
    "best_epoch": Words(
        "epoch kept", "The epoch whose network was kept, for its least loss on the training text."
    ),
}
#: In result.json and the figures, but in no table of a report.
UNLISTED = {
    "top_runs": Words("runs in the top 1%", "How many runs the top means are taken over."),
    "train_mean_r2": Words(
        "the trainer's variance explained",
        "In a sweep, the figure that the byte trainer tracked.",
        unit="mean R²",
    ),
}
#: For a sweep of each trainer. There, `mean_r2` is the instrument's.
OF_SWEEPS = {
    "delay": DELAY,
    "toy": TOY,
    "modadd": MODADD,
    "bytes": BYTES | {"mean_r2": factors.CONTROLS["mean_r2"]},
}
