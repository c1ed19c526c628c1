"""The words for the measures of `memory` on a network's past inputs."""

from glassgauge.words import dynamics
from glassgauge.words.entry import Words

GEOMETRY = {
    "dynamics": Words(
        "kind of dynamics", "The class of the dynamics, from the eigenvalues of W_h."
    ),
    "spectral_radius": Words(
        "spectral radius ρ", "The size of the largest eigenvalue of the recurrent weights, W_h."
    ),
    "theta_degrees": Words(
        "turn in one step, θ",
        "The angle of the largest eigenvalue of W_h: the turn from one lag to the next.",
        unit="degrees",
    ),
    "k_theta_degrees": Words(
        "angle spanned by the delay, kθ",
        "The turn from the newest input's direction to that of the input which is due.",
        unit="degrees",
    ),
    "memory_window": Words(
        "memory window",
        "The steps until any nudge has shrunk to 1% for good: ‖W_h^s‖ stays at most 0.01.",
        unit="steps",
    ),
    "impulse_response": Words(
        "impulse response", "a_s, the read-out's response to the input s steps back.", by="lag"
    ),
    "feature_norms": Words(
        "feature length",
        "The length of w_s, the direction that the input s steps back takes in the state.",
        by="lag",
    ),
    "feature_dimensionality": Words(
        "feature dimensionality", "Each feature's share of a dimension: 1 if it has its own."
    ),
    "feature_interference": Words(
        "interference between features",
        "Of the variance along a feature, the share that others put there.",
    ),
    "dimensionality_per_input": Words(
        "dimensions taken", "The dimensions that each input takes, over all its lags.", by="input"
    ),
    "half_space_share": Words(
        "share hidden by the ReLU",
        "The share of a lone input's features, by length, that the ReLU hides.",
    ),
    "positive_orthant_share": Words(
        "share untouched by the ReLU",
        "The share of a lone input's features that the ReLU recurrence leaves untouched.",
    ),
    "forgetting_lag": Words(
        "lag of complete forgetting",
        "The lag at which nothing at all is left of a lone input, if there is one.",
    ),
    "state_explained_linearly": Words(
        "share of the state that is linear in past inputs",
        "The share of the state's variance that the features explain.",
    ),
}
CAPACITY = {
    "capacity_total": Words(
        "memory capacity",
        "The R² of the best linear read-out of a past input, summed over all lags and inputs.",
        unit="inputs' worth",
    ),
    "capacity_per_lag": Words(
        "memory capacity",
        "The R² of the best linear read-out of lag s, summed over inputs.",
        unit="R², summed over inputs",
        by="lag",
    ),
    "capacity_per_input": Words(
        "memory capacity", "Each input's capacity, summed over lags.", by="input"
    ),
    "baseline_per_lag": Words(
        "baseline from the present input",
        "The R² for that input from the present input alone, with no memory.",
        unit="R², summed over inputs",
        by="lag",
    ),
    "baseline_share": Words(
        "share of the capacity that needs no memory",
        "The share of the capacity from lag 1 on that the baseline accounts for.",
    ),
    "capacity_beyond_baseline": Words(
        "capacity beyond the present input",
        "The capacity from lag 1 on, less what the present input predicts.",
        unit="inputs' worth",
    ),
    "clock_share": Words(
        "share of the state set by the step's number",
        "The share of the state's variance that the step's number alone predicts.",
    ),
    "clock_share_of_inputs": Words(
        "share of the inputs set by the step's number",
        "The mean share of an input's variance that it predicts. Neither counts as memory.",
    ),
    "capacity_per_degree": Words(
        "capacity", "The capacity for polynomials of the inputs of degree 1, 2 and 3.", by="degree"
    ),
    "controllable_rank": Words(
        "dimensions that the inputs reach",
        "The rank of all the features together, which is the capacity without noise.",
    ),
}
LOSS = {
    "loss": Words(
        "loss", "The expected squared error, averaged over the sequence.", unit="squared error"
    ),
    "loss_sampled": Words(
        "sampled loss", "A check on the loss, from running the network on random sequences."
    ),
    "loss_zero_predictor": Words(
        "loss of always answering 0",
        "The baseline: a network that does no better has learnt nothing.",
    ),
    "loss_sparse_approximation": Words(
        "loss if inputs came alone", "The loss if no two inputs were ever in the state together."
    ),
    "overlap_probability": Words(
        "chance that inputs overlap", "The chance that two or more are within the memory window."
    ),
    "sparse_enough_from": Words(
        "sparsity at which overlaps are rare",
        "From this sparsity on, the chance that inputs overlap is at most 1%.",
    ),
    "loss_task": Words(
        "loss from a missed target", "From the output feature missing its target of 1."
    ),
    "loss_projection": Words(
        "loss from leaking features", "From other features leaking into the read-out."
    ),
    "loss_mean_correction": Words(
        "loss from the mean correction", "From other features standing in for the input's mean."
    ),
    "loss_composition": Words(
        "loss from features active together",
        "From the products of features that are in the state at once.",
    ),
    "loss_bias": Words("loss from the biases", "What the biases add."),
    "interference_temporal": Words(
        "temporal interference", "Projection from an output's own input, at other lags."
    ),
    "interference_spatial": Words(
        "spatial interference", "Projection from other inputs, at the target's lag."
    ),
    "interference_mixed": Words(
        "mixed interference", "Projection from other inputs, at other lags."
    ),
    "loss_limit": Words("long-run loss", "The loss for very long sequences."),
    "optimal_bias": Words("best output bias", "The output bias that gives the least loss."),
    "loss_at_optimal_bias": Words(
        "loss at the best bias", "The loss with the best output bias in place of its own."
    ),
}
DYNAMICS = {
    "lyapunov_exponent": Words(
        "Lyapunov exponent",
        "The log growth of a small nudge at each step: above 0 is chaos.",
        unit="per step",
    ),
    "held_input": Words(
        "held input", "The input that was held still in the search for fixed points."
    ),
    "fixed_point_count": Words(
        "fixed points found", "The fixed points that a short search found. Try glassgauge dynamics."
    ),
    "fixed_point_stable": dynamics.POINTS["fixed_point_stable"],
    "fixed_point_radius": dynamics.POINTS["fixed_point_radius"],
    "fixed_point_time_constant": dynamics.POINTS["fixed_point_time_constant"],
}
MODES = {
    "mode_time_constant_median": Words(
        "median time constant",
        "The tokens in which a block's median mode shrinks by a factor e.",
        unit="tokens",
    ),
    "mode_time_constant_longest": Words(
        "longest time constant",
        "The tokens in which a block's slowest mode shrinks by a factor e.",
        unit="tokens",
    ),
}
#: In result.json and the figures, but in no table of a report.
UNLISTED = {
    "eigenvalues_real": Words("real parts of the eigenvalues", "Those of W_h, by falling size."),
    "eigenvalues_imag": Words(
        "imaginary parts of the eigenvalues", "Those of W_h, by falling size."
    ),
    "feature_roles": Words(
        "role of the feature",
        "Intermediate before the delay, output at it, and historical after.",
        by="lag",
    ),
    "feature_plane_share": Words(
        "share of the features in the drawn plane", "Of their squared length."
    ),
    "capacity_per_lag_noiseless": Words(
        "memory capacity without noise",
        "The memory curve if --noise were 0.",
        unit="R², summed over inputs",
        by="lag",
    ),
}
