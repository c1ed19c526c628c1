"""The finding on a task's variables."""

import numpy as np

from glassgauge.core import Measure, Result
from glassgauge.report.text import count, with_and

_MOST_TOLD = 4
_VERDICTS = {
    "in the input": "can be read, but no better than from the present input",
    "through others": "can be read, but only by way of the other variables",
    "may be drift": "can be read, but the order of the trials lets any drift pass for it",
    "not found": "can't be read at any step",
}


def finding(result: Result, subject: str) -> str:
    names, verdicts = result.value("variables"), result.value("variable_verdict")
    held = [name for name, verdict in zip(names, verdicts, strict=True) if verdict == "held"]
    verb = "holds" if "decoding_from_input" in result.measures else "carries"
    if len(held) in (1, len(names)) and len(held) <= _MOST_TOLD:
        what = f"{verb} {joined(held)}"
    elif held:
        what = f"{verb} {len(held)} of the {len(names)} variables"
    else:
        what = f"is not shown to {'hold' if verb == 'holds' else 'carry'} "
        what += names[0] if len(names) == 1 else f"any of the {len(names)} variables"
    # Variables of which the same is true share a sentence.
    alike: dict[str, list[int]] = {}
    for index in in_order(result):
        alike.setdefault(_of_one(result, index), []).append(index)
    sentences = [f"{subject} {what} ({count(result.inputs['decoding_trials'], 'trial')})."]
    for words, group in list(alike.items())[:_MOST_TOLD]:
        scores = sorted({score_text(usual_score(result, i).value or 0) for i in group}, key=float)
        score = " to ".join(dict.fromkeys([scores[0], scores[-1]]))
        who = "Each of " * (len(group) > 1) + joined([names[index] for index in group])
        sentences.append(f"{who} {words.format(score=score)}.")
    if rest := sum(map(len, list(alike.values())[_MOST_TOLD:])):
        sentences.append(f"The table has the other {count(rest, 'variable')}.")
    return " ".join(sentences)


def in_order(result: Result) -> list[int]:
    """Those that are held come first, and those not found last."""
    rank = ["held", *_VERDICTS].index
    verdicts = result.value("variable_verdict")
    return sorted(range(len(verdicts)), key=lambda index: rank(verdicts[index]))


def joined(names: list[str]) -> str:
    if len(names) > _MOST_TOLD:
        names = [*names[: _MOST_TOLD - 1], f"{len(names) - _MOST_TOLD + 1} more"]
    return with_and(names)


def usual_score(result: Result, index: int) -> Measure:
    """The middle one of its scores where it is held, or else can be read, or else anywhere."""
    decoding = result.measures["decoding"]
    scores, steps = decoding.array[index], np.array(result.inputs["decoding_steps"])
    chosen = np.isfinite(scores)
    first, last = (result.value(f"decodable_{end}")[index] for end in ("from", "until"))
    if (held := result.arrays["held_steps"].values[index] > 0).any():
        chosen = held
    elif first is not None:
        chosen &= (first <= steps) & (steps <= last)
    if not len(at := np.flatnonzero(chosen)):
        return Measure(None, "estimate")
    middle = at[np.argsort(scores[at])[(len(at) - 1) // 2]]
    return Measure(float(scores[middle]), "estimate", decoding.error[index][middle])


def score_text(score: float) -> str:
    """With the digits that show how near 1 it is.

    >>> score_text(0.6184), score_text(0.99972), score_text(1 - 1e-9)
    ('0.62', '0.9997', '1')
    """
    digits = int(np.clip(np.ceil(-np.log10(max(1 - score, 1e-9))), 2, 4))
    return f"{round(score, digits) + 0.0:g}"


def time_text(result: Result, steps: float) -> str:
    """In the units of --dt, if that was given."""
    return f"{steps * dt:,.6g}" if (dt := result.inputs.get("dt")) else f"{round(steps):,}"


def _lasting(result: Result, steps: float) -> str:
    if result.inputs.get("dt"):
        return f"{time_text(result, steps)} units of time"
    return count(round(steps), "step")


def _of_one(result: Result, index: int) -> str:
    """With a place for the score."""

    def own(name: str) -> float | None:
        return result.value(name)[index] if name in result.measures else None

    if (verdict := result.value("variable_verdict")[index]) != "held":
        return _VERDICTS[verdict]
    is_class = result.value("variables")[index] in result.inputs["variable_classes"]
    first, last = (time_text(result, own(f"decodable_{end}") or 0) for end in ("from", "until"))
    clock, held = "time" if result.inputs.get("dt") else "step", own("held_for") or 0
    when = f"at {clock} {first}" if first == last else f"from {clock} {first} to {last}"
    score = "a median score of {score}, where chance is 0" if is_class else "median R² {score}"
    clauses = [f"can be read {when} ({score})"]
    if "decoding_from_input" in result.measures:
        clauses.append(f"is held beyond the present input for {_lasting(result, held)}")
    if (noisy := own("held_for_at_noise")) is not None and noisy < 0.8 * held:
        clauses[-1] += f" (with noise, for {_lasting(result, noisy)})"
    if (turns := own("direction_turns")) is not None:
        angle = f"turns by {own('direction_turn_degrees') or 0:.0f}°"
        clauses.append(angle if turns else "keeps its direction")
    if (used := own("variable_used")) is not None:
        clauses.append("is used by the outputs" if used else "is not used by the outputs")
    words = with_and(clauses)
    if (untrained := own("held_for_untrained") or 0) >= 0.9 * held:
        beside = "longer" if untrained > 1.1 * held else "about as long"
        words += f"; an untrained twin holds it {beside}"
    return words
