"""The report of `modadd`."""

from functools import partial
from typing import Any

import numpy as np

from glassgauge.core import Result
from glassgauge.core.measure import KINDS
from glassgauge.report.figures import plots
from glassgauge.report.page import Page, Panel, Section, Widget, picked, rows
from glassgauge.report.pages import modadd_proof
from glassgauge.report.pages import modadd_text as text
from glassgauge.words import modadd as groups

_HEADLINE = ("algorithm", "accuracy", "min_margin", "certified_accuracy", "certified_margin")
_OF_SCORES = ("operation", "accuracy", "min_margin")
_WITH_INTEGRAL = ("abs_error", "quadrature_bound")
_WITHOUT_INTEGRAL = ("distance_irrelevance", "gradient_symmetricity")


def page(result: Result) -> Page:
    extra: tuple[str, ...] = (
        _WITH_INTEGRAL if result.value("integral_applies") else _WITHOUT_INTEGRAL
    )
    extra += () if result.value("test_accuracy") is None else ("test_accuracy",)
    listed = ("frequencies",) if "certified_accuracy" in result.measures else ()
    parts = _square, integral, modadd_proof.section, _algorithm, _neurons, _edits
    is_analysed = text.is_addition(result)
    sections = [part(result) for part in (*parts * is_analysed, _attention, _scores)]
    headline = (*_HEADLINE, *listed, *extra) if is_analysed else _OF_SCORES
    shown = picked(result, *headline)
    task = text.NOUNS[text.operation_of(result)]
    return Page(
        title=f"Modular {task} in {result.inputs['model']}",
        finding=text.finding(result),
        headline=shown if result.value("accuracy") is not None else shown[:1],
        sections=[section for section in sections if section.rows],
        warnings=result.warnings,
        settings=result.inputs,
    )


def integral(result: Result) -> Section:
    title = "The MLP as an integrator"
    if not result.value("integral_applies"):
        reasons = " and ".join(result.value("integral_obstacles"))
        verdict = "was not tried on" if result.value("integral_applies") is None else "does not fit"
        words = f"This explanation {verdict} the network, since {reasons}."
        return Section(title, words, rows=rows(result, groups.INTEGRAL))
    words = (
        "Each neuron responds to a wave of some frequency k in the tokens x and y. Together, those "
        "of one frequency can sum an integral, as in the poster of Yip et al., ReLU MLPs Can "
        "Compute Numerical Integration. For the logit z, with s = πk(x + y)/p and t = 2πkz/p, they "
        "add up to ∫ ReLU(cos(s + φ))·cos(t + 2φ) dφ = (2/3)·cos(2πk(x + y − z)/p), which peaks at "
        "the right answer. The errors and bounds here are for neurons reduced to one wave each, "
        "and for each half of ReLU(u) = |u|/2 + u/2. They are shares of the integral's peak, in "
        "the order of the frequencies."
    )
    if "nonadditive_share" in result.measures:
        words += (
            " Here the waves are fitted to the part of the neurons' input that is a sum over x and "
            "y, so all are approximations. Each error is the most that the rest moves the sum."
        )
    widget = Widget(
        "One rectangle for each neuron",
        "A rectangle's width is its neuron's weight, and its height is the neuron's term for this "
        "input and logit. Where the explanation is good, their total area stays near that under "
        "the curve as you move the sliders.",
        "modadd_integral",
        partial(_widget_data, result),
    )
    panels = [
        Panel(
            "The picture at x + y = z = 0",
            "The same for the first frequency, as a figure that prints.",
            partial(plots.plot_integral, result),
        ),
        Panel(
            "Bounds beside true errors",
            "Each bound must be at least as tall as the green bar beside it. Closer is better.",
            partial(plots.plot_error_bounds, result),
        ),
    ]
    return Section(title, words, panels, rows(result, groups.INTEGRAL), [widget])


def _widget_data(result: Result) -> dict[str, Any]:
    # Here, since a terminal's summary does without matplotlib.
    from glassgauge.plots.modadd_neurons import boxes, integrated_frequencies, period

    waves = [
        {"frequency": k} | {name: np.round(v, 6) for name, v in boxes(result, k).items()}
        for k in integrated_frequencies(result)
    ]
    return {"modulus": period(result), "groups": waves}


def _algorithm(result: Result) -> Section:
    kind = result.measures["clock_r2"].kind
    panels = [
        Panel(
            f"Logits against the two forms ({kind})",
            "A form that explains the logits puts its dots on the line. A pizza's biases and "
            "harmonics can bend its logits to the clock form.",
            partial(plots.plot_logit_forms, result),
        ),
        Panel(
            f"Dependence on x − y ({kind})",
            "For the three strongest frequencies. A pure pizza loses one where x and y lie "
            "opposite on its circle, and a clock does not.",
            partial(plots.plot_distance_dependence, result),
        ),
        Panel(
            f"The Fourier spectrum ({result.measures['output_spectrum'].kind})",
            "A network that has found a rule puts nearly all its power in a few frequencies.",
            partial(plots.plot_fourier_spectrum, result),
        ),
    ]
    if powers := result.arrays.get("neuron_input_power", result.arrays.get("neuron_output_power")):
        panels.append(
            Panel(
                f"The spectrum by neuron ({powers.kind})",
                "Each row is a neuron. One dark cell in a row means one frequency.",
                partial(plots.plot_neuron_spectrum, result),
            )
        )
    words = (
        "Both algorithms place x and y on a circle. A clock adds their angles. A pizza takes their "
        "midpoint, and finds the slice that it lies in. The tests and their thresholds are those "
        "of Zhong et al., The Clock and the Pizza."
    )
    return Section("Clock or pizza", words, panels, rows(result, groups.ALGORITHM))


def _neurons(result: Result) -> Section:
    words = (
        "The integral rests on three claims: each neuron has one frequency, its output phase ψ is "
        "twice its input phase φ, and the phases are spread evenly. Means are weighted by each "
        "neuron's input amplitude times its output amplitude."
    )
    kind = _least_sure(result, "phase_error_degrees", "phase_unevenness")
    panel = Panel(
        f"Output phase against input phase ({kind})",
        "Each dot is a neuron. The claim puts the dots on the lines.",
        partial(plots.plot_phases, result),
    )
    spread = Panel(
        f"The spread of the phases ({kind})",
        "Each step is a neuron. Even phases follow the diagonal, and a cluster makes a cliff.",
        partial(plots.plot_phase_spread, result),
    )
    shown = {"phase_error_degrees": panel, "phase_unevenness": spread}
    panels = [each for name, each in shown.items() if name in result.measures]
    return Section("The neurons", words, panels, rows(result, groups.NEURONS))


def _square(result: Result) -> Section:
    words = (
        "The square of A[x] + B[y] holds the product 2·A[x]·B[y], and a product of waves is a wave "
        "in x + y. This account is of the real weights at every frequency, and leaves nothing out."
    )
    panel = Panel(
        f"What the logits are made of ({_least_sure(result, 'square_')})",
        "Only the first part tells the answer. The rest is noise that it has to outweigh.",
        partial(plots.plot_square_terms, result),
    )
    return Section("A layer of squares", words, [panel], rows(result, groups.SQUARE))


def _attention(result: Result) -> Section:
    panel = Panel(
        "Attention against x and y (exact)",
        "Each square is a head of the first layer, read at the last position. A flat square is "
        "constant attention, and a plaid is a wave in x against one in y.",
        partial(plots.plot_attention, result),
    )
    return Section("Attention", "", [panel], rows(result, groups.ATTENTION))


def _scores(result: Result) -> Section:
    words = (
        "The restricted and excluded losses are the progress measures of Nanda et al. As a network "
        "groks, the first falls and the second rises."
    ) * ("restricted_cross_entropy" in result.measures)
    known = [row for row in rows(result, groups.SCORES) if row.measure.value is not None]
    return Section("The task", words, rows=known)


def _least_sure(result: Result, *prefixes: str) -> str:
    kinds = (each.kind for name, each in result.measures.items() if name.startswith(prefixes))
    return max(kinds, key=KINDS.index, default="exact")


def _edits(result: Result) -> Section:
    panel = Panel(
        f"Accuracy after each edit ({_least_sure(result, 'accuracy')})",
        "A short red bar marks a frequency that the network can't do without, and a tall blue bar "
        "one that is enough alone.",
        partial(plots.plot_interventions, result),
    )
    margins = Panel(
        f"The least margin after each edit ({_least_sure(result, 'min_margin')})",
        "A bar above 0 means that every pair is still right, and by at least this much.",
        partial(plots.plot_intervention_margins, result),
    )
    panels = [panel, margins] if "min_margin_alone" in result.measures else [panel]
    panels = panels if result.value("frequencies") else []
    words = "The network is edited at one key frequency at a time, and run again."
    return Section(
        "Interventions", words * bool(panels), panels, rows(result, groups.INTERVENTIONS)
    )
