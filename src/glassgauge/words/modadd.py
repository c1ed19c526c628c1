"""The words for the measures of `modadd`."""

from glassgauge.words.entry import Words

SCORES = {
    "operation": Words("operation", "The one whose answers count as right."),
    "modulus": Words("modulus", "The p of (x + y) mod p."),
    "answer_table": Words(
        "form of the answer table",
        "What its answers form, if each row and column has every one once.",
    ),
    "logarithm_base": Words(
        "base of the logarithms",
        "Tokens other than 0 are relabelled by their logarithms to this base.",
    ),
    "nonzero_accuracy": Words("accuracy without 0", "The accuracy on the pairs without a 0."),
    "cross_entropy": Words(
        "cross-entropy", "The mean of −ln P(right answer) over all pairs.", unit="nats"
    ),
    "train_accuracy": Words(
        "training accuracy", "The share of the training pairs that it gets right."
    ),
    "test_accuracy": Words(
        "held-out accuracy", "The share of the pairs outside training that it gets right."
    ),
    "train_cross_entropy": Words(
        "training cross-entropy",
        "The mean of −ln P(right answer) over the training pairs.",
        unit="nats",
    ),
    "test_cross_entropy": Words(
        "held-out cross-entropy",
        "The mean of −ln P(right answer) over the pairs outside training.",
        unit="nats",
    ),
    "restricted_cross_entropy": Words(
        "restricted loss",
        "On all pairs, with only the waves in x + y kept. Low for a rule.",
        unit="nats",
    ),
    "excluded_cross_entropy": Words(
        "excluded loss",
        "On the training pairs, with the waves in x + y removed. Low for memorising.",
        unit="nats",
    ),
    "progress_frequencies": Words(
        "frequencies kept or removed", "Those of the waves in the restricted and excluded losses."
    ),
}
SQUARE = {
    "square_terms": Words(
        "parts of the logits", "The parts into which the logits split, by what each depends on."
    ),
    "square_shares": Words(
        "share of the logits' variance",
        "Each part's share of the logits' variance. Only the first can add.",
        by="part",
    ),
    "square_margin": Words(
        "margin of the waves in x + y − z",
        "The margin that the first part alone gives to every pair.",
    ),
    "square_amplitude": Words(
        "amplitude of the wave in x + y − z",
        "The c of its wave c·cos(2πk(x + y − z)/p + θ), from frequency 1 up.",
        by="frequency",
    ),
    "square_phase_degrees": Words(
        "phase of the wave in x + y − z",
        "That wave's θ. It peaks at the right answer where this is 0.",
        unit="degrees",
        by="frequency",
    ),
}
ATTENTION = {
    "attention_spread": Words(
        "spread of the attention",
        "How far each head's attention to x and y varies over the pairs.",
        by="head",
    ),
}
ALGORITHM = {
    "accuracy": Words(
        "accuracy on all pairs", "The share of pairs whose right logit is above all the others."
    ),
    "min_margin": Words(
        "least margin",
        "The least, over pairs, of the right logit less the largest wrong one.",
        unit="logits",
    ),
    "algorithm": Words(
        "algorithm",
        "Pizza or clock, which are two known ways to add, or unclear if their tests disagree.",
    ),
    "distance_irrelevance": Words(
        "distance irrelevance", "How little the right logit depends on x − y. Below 0.6 says pizza."
    ),
    "gradient_symmetricity": Words(
        "gradient symmetricity", "How alike the gradients for x and y are. Above 0.98 says pizza."
    ),
    "frequencies": Words(
        "key frequencies",
        "Those that hold at least 1% of the power of the output table, or logits.",
    ),
    "frequency_power": Words(
        "share of the power", "The share that each of them holds.", by="key frequency"
    ),
    "pizza_r2": Words(
        "fit of the pizza form",
        "The logits' variance that Σ c·|cos(πk(x − y)/p)|·cos(2πk(x + y − z)/p) explains.",
        unit="R²",
    ),
    "clock_r2": Words(
        "fit of the clock form",
        "The logits' variance that Σ c·cos(2πk(x + y − z)/p) explains.",
        unit="R²",
    ),
}
NEURONS = {
    "nonadditive_share": Words(
        "share of the input that is not additive",
        "The share of their input's variance that no sum A[x] + B[y] can give.",
    ),
    "neurons": Words(
        "live neurons",
        "The live neurons whose input is strongest at each key frequency.",
        by="key frequency",
    ),
    "dead_neurons": Words(
        "dead neurons", "Those that no pair turns on, or whose weights have decayed to nothing."
    ),
    "input_purity": Words(
        "purity of a neuron's input",
        "Claim 1: the share of a neuron's input variance that lies at its frequency.",
    ),
    "output_purity": Words(
        "purity of a neuron's output",
        "The share of its output variance that lies at that same frequency.",
    ),
    "same_frequency_share": Words(
        "share with one frequency in and out",
        "The share of neurons whose strongest frequency in is also that out.",
    ),
    "phase_error_degrees": Words(
        "mean error of the output phase",
        "Claim 2: the mean miss of ψ = φ_A + φ_B, which is 2φ where A = B.",
        unit="degrees",
    ),
    "phase_unevenness": Words(
        "unevenness of the phases",
        "Claim 3: 0 for evenly spread phases, and 1 for phases all in one place.",
        by="key frequency",
    ),
    "operand_difference": Words(
        "difference between the tables for x and y",
        "The size of A − B over that of A and B, without their constants.",
    ),
    "operand_phase_gap_degrees": Words(
        "phase gap between x and y",
        "The median angle between a neuron's phases for x and for y.",
        unit="degrees",
    ),
    "bias_ratio": Words(
        "bias over amplitude",
        "A neuron's mean input over its amplitude. The integral takes it as 0.",
    ),
    "second_harmonic_ratio": Words(
        "relative size of the second harmonic",
        "Its amplitude at 2k over that at k. The integral takes it as 0.",
    ),
    "second_harmonic_phase_degrees": Words(
        "phase of the second harmonic", "The phase at 2k, less 2φ.", unit="degrees"
    ),
}
INTEGRAL = {
    "integral_applies": Words(
        "the integral applies", "Whether its last ReLUs are single waves that treat x and y alike."
    ),
    "abs_error": Words(
        "integration error",
        "The largest error, over tokens, of the sum for |u|: the ReLU's half that does the work.",
        by="key frequency",
    ),
    "quadrature_bound": Words(
        "bound on the integration error",
        "It holds for all real inputs, and comes from the phases and widths.",
        by="key frequency",
    ),
    "lipschitz_bound": Words(
        "the poster's Lipschitz bound",
        "Its bound on the integration error, which holds where ψ = 2φ exactly.",
        by="key frequency",
    ),
    "angle_error": Words(
        "allowance for wrong phases",
        "What must be added to the poster's bound because ψ is not exactly 2φ.",
        by="key frequency",
    ),
    "lipschitz_quarter": Words(
        "the poster's quarter-period figure",
        "The poster's figure from a quarter period. It is not a bound.",
        by="key frequency",
    ),
    "naive_error": Words(
        "error of predicting 0", "Only a bound below this says anything.", by="key frequency"
    ),
    "id_error": Words(
        "error of the linear half",
        "The largest error, over tokens, of the linear half, whose integral is 0.",
        by="key frequency",
    ),
    "id_bound": Words(
        "bound on the linear half's error", "It holds for all real inputs.", by="key frequency"
    ),
}
INTERVENTIONS = {
    "accuracy_removed": Words(
        "accuracy without one frequency", "With that frequency projected out of the unembedding."
    ),
    "accuracy_alone": Words(
        "accuracy with one frequency alone", "With only that frequency left in the unembedding."
    ),
    "accuracy_key_frequencies": Words(
        "accuracy with the key frequencies alone", "With only those left in the unembedding."
    ),
    "accuracy_integral": Words(
        "accuracy with one integral", "With that frequency's neurons replaced by their integral."
    ),
    "accuracy_all_integrals": Words(
        "accuracy with all integrals", "With every key frequency's neurons replaced at once."
    ),
    "min_margin_removed": Words(
        "least margin without one frequency",
        "With that frequency projected out of the unembedding.",
        unit="logits",
    ),
    "min_margin_alone": Words(
        "least margin with one frequency alone",
        "With only that frequency left in the unembedding.",
        unit="logits",
    ),
    "min_margin_integral": Words(
        "least margin with one integral",
        "With that frequency's neurons replaced by their integral.",
        unit="logits",
    ),
}
PROOF = {
    "certified_accuracy": Words(
        "share of pairs proved right",
        "What the certificate proves of the real weights. The accuracy is at least this.",
    ),
    "certified_margin": Words(
        "proved least margin", "No pair's margin is below this.", unit="logits"
    ),
    "certificate_method": Words(
        "method of the proof", "The method of the cheapest proof of that share."
    ),
    "certificate_size": Words(
        "frequencies in the proof",
        "K, the frequencies that it keeps: in all, or of each neuron's own.",
    ),
    "certificate_cost": Words(
        "cost of the proof, relative to enumeration",
        "Its operations, with any forward pass, over those of enumeration.",
    ),
    "certificate_frequencies": Words(
        "frequencies tried in the proof",
        "The frequencies tried for all neurons alike, strongest first.",
    ),
}
#: In result.json and the figures, but in no table of a report.
UNLISTED = {
    "output_spectrum": Words(
        "share of the output's power", "In the output table, or else the logits.", by="frequency"
    ),
    "embedding_spectrum": Words(
        "share of the embedding's power", "From frequency 1 up.", by="frequency"
    ),
    "integral_obstacles": Words(
        "obstacles to the integral", "Why it does not describe the network."
    ),
    "certified_accuracy_curve": Words(
        "share of pairs proved right",
        "For the best method that keeps the same ones for all neurons.",
        by="number of frequencies",
    ),
    "certificate_cost_curve": Words(
        "cost of the proof", "Its operations over those of enumeration.", by="number of frequencies"
    ),
    "proof_method": Words("method", "For every proof that was tried.", by="proof"),
    "proof_size": Words("frequencies kept", "For every proof that was tried.", by="proof"),
    "proof_cost": Words("cost", "Its operations over those of enumeration.", by="proof"),
    "proof_accuracy": Words(
        "share of pairs proved right", "For every proof that was tried.", by="proof"
    ),
}
