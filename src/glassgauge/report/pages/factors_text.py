"""The words of the `factors` report: its finding, and what each measure means."""

from glassgauge.core import Result
from glassgauge.report.pages import influence
from glassgauge.report.text import count

CONTROLS = {
    "mean_r2": "The share of a unit's variance that its best offsets explain, averaged.",
    "mean_r2_future": "The same from future tokens, which the unit can't have seen.",
    "mean_r2_untrained": "The same for one untrained network of this shape and weight scale.",
    "mean_r2_position": "The same from the place in the sequence alone, which is no token.",
    "mean_r2_in_sample": "Those offsets, scored on the text that they were fitted to: too high.",
    "mean_omega_squared": "ω²: the in-sample figure less what that many cells give by chance.",
    "units_above_80_percent": "Units with an R² of at least 0.8.",
    "dead_units": "Units that are constant on this text. The means leave them out.",
    "unseen_token_share": "Held-out tokens that training never saw. No table can know them.",
    "positions": "Positions that were scored.",
    "bits_per_token": "The model's cost of predicting the next token of this text.",
}
LADDER = {
    "mean_r2_single": "The best single token.",
    "mean_r2_additive": "The chosen tokens, with their separate effects added.",
    "mean_r2_per_order": "The best table of one token, of two, and so on.",
    "conjunction_units": "Units whose table clearly beats every sum of effects.",
    "additive_units": "Units that clearly need several tokens, with no clear interaction.",
    "one_token_units": "Units for which further tokens add nothing clear.",
    "unexplained_units": "Units that these offsets do not clearly explain.",
}
CAUSAL = {
    "causal_conjunction_units": "Units whose interaction is clearly above 1% of their variance.",
    "interaction": "What replacing a unit's two best tokens does, beyond the sum of each alone.",
}
TANH = {
    "margin": "The mean size of the pre-activations.",
    "saturated_share": "The share of states of size 0.95 or more.",
    "recurrent_weight_std": "The standard deviation of W_h.",
    "dominant_share": "How often the input and the top recurrent term make over half the sum.",
    "dominant_sign_share": "How often those two terms give the sum's sign. Chance is 0.5.",
    "mean_snr": "A unit's two largest recurrent weights over the norm of the rest, averaged.",
    "gaussian_r2_claimed": "What the note says that its Gaussian model gives at this width.",
    "gaussian_r2_printed": "What its equation 7 gives.",
    "gaussian_r2_corrected": "The corrected formula.",
    "gaussian_r2_simulated": "What the model does give.",
    "fixed_point_distance": "mean_r2 less the corrected prediction.",
    "fixed_point_distance_printed": "mean_r2 less equation 7.",
    "fixed_point_distance_claimed": "mean_r2 less the claimed value.",
    "super_weight_share": "The largest share of units whose top weight comes from one unit.",
    "super_weight_unit": "That unit.",
}
MEANINGS = CONTROLS | LADDER | CAUSAL | TANH
_CONTROL_NAMES = {
    "future": "future tokens score",
    "untrained": "an untrained twin scores",
    "position": "the position in the sequence alone scores",
}
_MANY_UNSEEN = 0.01
_TOKENS = (
    "One past token explains",
    *(f"{n} past tokens explain" for n in ("Two", "Three", "Four")),
)


def finding(result: Result) -> str:
    r2, order = result.value("mean_r2"), result.inputs["order"]
    if r2 is None:
        return "Every unit is constant on this text, so there is nothing to explain."
    near = result.value("controls_near")
    scores = {
        name: f"{words} {score:.2f}"
        for name, words in _CONTROL_NAMES.items()
        if (score := result.value(f"mean_r2_{name}")) is not None
    }
    sentences = []
    if near:
        sentences.append(
            f"Caution, a control comes near this result: {' and '.join(scores[n] for n in near)} "
            f"against its {r2:.2f}, so the figure alone does not show "
            + ("what was learnt." if near == ["untrained"] else "that units depend on the past.")
        )
    if influence.is_measured(result):
        sentences += [influence.finding(result), *_causal_conjunctions(result)]
    how = "held out" if result.inputs["protocol"] == "heldout" else "in sample"
    share = f"{r2:.0%}" if r2 >= 0.005 else "none"
    rest = ", and ".join(text for name, text in scores.items() if name not in near)
    sentences.append(
        f"{_TOKENS[order - 1]} {share} of the average unit's variance, {how}"
        + (f"; {rest.replace('-0.00', '0.00')}." if rest else ".")
    )
    if (unseen := result.value("unseen_token_share") or 0) >= _MANY_UNSEEN:
        sentences.append(
            f"{unseen:.0%} of the held-out tokens were never seen in training, so no table "
            "knows their effect."
        )
    if not result.inputs["controls"]:
        sentences.append("No controls were run.")
    elif result.inputs.get("sees_future"):
        sentences.append("This network sees the future, so the future-token control stands down.")
    if order > 1 and (found := result.value("conjunction_units")) is not None:
        verb = "look like conjunctions" if found > 1 else "looks like a conjunction"
        if "causal_conjunction_units" in result.measures:
            sentences.append(f"In the tables alone, {found or 'none'} {verb}.")
        else:
            sentences.append(
                f"Of {_live(result)}, {found or 'none'} {verb} in the tables, which no "
                "intervention has tested."
            )
    return " ".join(sentences)


def _live(result: Result) -> str:
    return count(result.inputs["units"] - result.value("dead_units"), "live unit")


def _causal_conjunctions(result: Result) -> list[str]:
    if (causal := result.measures.get("causal_conjunction_units")) is None:
        return []
    found, undecided = causal.value, round(2 * causal.error)
    verb = "are true conjunctions" if found > 1 else "is a true conjunction"
    if undecided and not found:
        verb = "is shown to be a true conjunction"
    sentence = f"Of {_live(result)}, {found or 'none'} {verb}"
    if found:
        sentence += ", in which two replaced tokens do other than the sum of each alone"
    return [sentence + f"; {undecided:,} could not be decided" * bool(undecided) + "."]
