"""The poster's five formulas, which rewrite the network a layer at a time."""

import numpy as np

from glassgauge import Result, plots
from glassgauge.claims.checks import (
    Check,
    array_of,
    at_least,
    exact_lists,
    noted,
    pick,
)
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.lab import Lab, experiment
from glassgauge.claims.modadd.common import (
    LEAST_ACCURACY,
    NEARLY,
    centred,
    modadd_network,
    share_explained,
)
from glassgauge.claims.modadd.networks import poster_network
from glassgauge.models import ModaddTables

ON_WAVES = "R² for the logits of neurons cut down to one wave each"


def rewriting(tables: ModaddTables, network: Result) -> Result:
    """Each formula beside what it stands for, given the network's analysis."""
    p, tokens = tables.modulus, np.arange(tables.modulus)
    frequency, amplitude, phi, d, psi, purity = (
        array_of(network, f"neuron_{name}")
        for name in (
            *("frequency", "amplitude", "phase"),
            *("output_amplitude", "output_phase", "input_purity"),
        )
    )
    # The poster averages its two rows of A where our tables add, so its A is twice as large.
    k, a, A = 2 * np.pi * frequency / p, 2 * amplitude, tables.A + tables.B
    x, y = tokens[:, None], tokens[None, :]
    waves, outward = a * np.cos(k * x + phi), (d * np.cos(k * x + psi)).T
    real_B = tables.A[x] + tables.B[y]
    real_C, real_D = np.maximum(real_B, 0), centred(tables.logits(x, y))
    wave_C = np.maximum((waves[x] + waves[y]) / 2, 0)
    envelope = np.abs(np.cos(k / 2 * (x - y)[..., None]))
    product = (envelope * np.maximum(np.cos(k / 2 * (x + y)[..., None] + phi), 0) * a) @ outward
    summed, wave_D = real_C @ outward, wave_C @ outward
    # With infinite width, each neuron's term gives way to its mean over φ, which is ∝ this.
    strengths, total = envelope * a * d, k * (x + y)[..., None]
    limit = (strengths * np.exp(1j * total) @ np.exp(-1j * k * x).T).real
    live = np.flatnonzero(array_of(network, "neuron_live"))
    typical = live[np.argsort(purity[live])[len(live) // 2]]
    turn = tokens * frequency[typical] % p / p
    order, apart = np.argsort(turn), (x + y) % p  # The second is the x at each distance and y.
    lists = exact_lists(
        A_r2=share_explained(A, waves),
        B_gap=np.abs(real_B - (A[x] + A[y]) / 2).max(),
        C_r2=share_explained(real_C, wave_C),
        sum_r2=share_explained(real_D, summed),
        product_r2=share_explained(real_D, product),
        product_r2_on_waves=share_explained(wave_D, product),
        limit_r2=share_explained(real_D, limit),
        limit_r2_on_waves=share_explained(wave_D, limit),
        product_accuracy=np.mean(product.argmax(-1) == (x + y) % p),
        turn=turn[order],
        neuron_input=A[order, typical],
        neuron_wave=waves[order, typical],
        token=tokens,
        logits=real_D[1, 2],
        summed_logits=summed[1, 2],
        right_logit=real_D[apart, y, (apart + y) % p].mean(1),
        right_product=product[apart, y, (apart + y) % p].mean(1),
    )
    return Result("", lists)


@experiment
def rewritten_network(lab: Lab) -> Result:
    return rewriting(poster_network(lab).tables(), lab.result(modadd_network))


def _activations(run: Result) -> list[Check]:
    return [
        at_least("inputs", "R² of one wave a neuron, for A", pick(run, "A_r2"), NEARLY),
        noted("average", "B and (A_x + A_y)/2: largest gap", pick(run, "B_gap")),
        at_least("hidden", "R² of the ReLU of those waves, for C", pick(run, "C_r2"), NEARLY),
    ]


def _product(run: Result) -> list[Check]:
    ideal, accuracy = pick(run, "product_r2_on_waves"), pick(run, "product_accuracy")
    return [
        at_least("ideal_logits", ON_WAVES, ideal, NEARLY),
        at_least("accuracy", "Accuracy of the formula's answers", accuracy, LEAST_ACCURACY),
        noted("logits", "R² for the real logits", pick(run, "product_r2")),
    ]


CLAIMS = (
    Claim(
        id="modadd-eq-activations",
        where="The formulas for A, B and C",
        says="A token gives each neuron about a·cos(kx + φ). The neuron's input is the mean of "
        "that for x and for y, and its activation is about the ReLU of the mean.",
        test="Each formula on all pairs and neurons. The poster gives “≈” no precision, so we ask "
        "for an R² of 0.9, after the best overall scale and offset.",
        remark="Uniform attention makes the formula for B exact for any weights, so it has no say.",
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[rewritten_network],
        judge=_activations,
        drawings=[
            drawing(
                "One neuron's input",
                "The neuron of median purity, with the tokens in the order of its wave.",
                plots.plot_curves,
                rewritten_network,
                x="turn",
                curves={"neuron_wave": "a·cos(kx + φ)", "neuron_input": "real"},
                dots=["neuron_input"],
                xlabel="kx, in turns",
                ylabel="A_x",
            )
        ],
    ),
    Claim(
        id="modadd-eq-logit-sum",
        where="The first formula for D",
        says="Logit z is about the sum, over neurons, of the activation times d·cos(kz + ψ).",
        test="That sum, with the real activations, against all the real logits less each pair's "
        "mean. We ask for an R² of 0.9.",
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[rewritten_network],
        judge=lambda run: [
            at_least("logits", "R² for the real logits", pick(run, "sum_r2"), NEARLY)
        ],
        drawings=[
            drawing(
                "The logits of 1 + 2",
                "The dots are the network's, and the line is the formula's.",
                plots.plot_curves,
                rewritten_network,
                x="token",
                curves={"summed_logits": "formula", "logits": "real"},
                dots=["logits"],
                xlabel="answer z",
                ylabel="logit, less the pair's mean",
            )
        ],
    ),
    Claim(
        id="modadd-eq-logit-product",
        where="The second formula for D",
        says="Each neuron's term in a logit is about |cos(k(x − y)/2)|, times "
        "ReLU(cos(k(x + y)/2 + φ)), times a function of z, times the width a·d.",
        test="The sum of those terms against the logits of the neurons cut down to one wave each, "
        "as the formulas before it make them. We ask for an R² of 0.9, and that the sum gives the "
        "right answers.",
        remark="Both sides of that R² are idealised, so it tests this step and not the fit to the "
        "real logits, which have each neuron's bias and other frequencies too: see "
        "modadd-second-harmonic. The poster gives “≈” no precision, so we show that fit and set it "
        "no limit. Our copy of the poster labels a factor h(z, i) but shows none with z, so we "
        "take cos(kz + ψ) from the line before.",
        tolerance_source="ours after the result",
        rests_on_training=True,
        needs=[rewritten_network],
        judge=_product,
        drawings=[
            drawing(
                "The right logit against x − y",
                "Means over the pairs at each distance, with no scale fitted. The formula dips "
                "wherever its first factor does.",
                plots.plot_curves,
                rewritten_network,
                x="token",
                curves={"right_product": "formula", "right_logit": "real"},
                dots=["right_logit"],
                xlabel="x − y, mod 59",
                ylabel="right logit, less the pair's mean",
            )
        ],
    ),
)
