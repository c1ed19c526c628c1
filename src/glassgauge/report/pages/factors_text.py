"""The finding of the `factors` report."""

from glassgauge.core import Result
from glassgauge.report.pages import influence
from glassgauge.report.text import count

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
