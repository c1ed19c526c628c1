"""The note's streaming experiment on another text, since it calls its invariance architectural."""

import json
from contextlib import suppress
from dataclasses import replace

import numpy as np

from glassgauge import Measure, Result
from glassgauge.claims.checks import (
    Check,
    Floats,
    array_of,
    at_least,
    at_most,
    between,
    exact_lists,
    mean_of,
    measured,
    noted,
    pick,
)
from glassgauge.claims.claim import Claim, Drawing
from glassgauge.claims.factors import runs, text
from glassgauge.claims.factors.breaking import linear_growth
from glassgauge.claims.factors.common import (
    BAND,
    MANY,
    NEAR,
    OFFSETS,
    SPREAD,
    by_condition,
    original_r2,
    spread_of,
    states_of,
    super_weight_share,
    untrained,
)
from glassgauge.claims.lab import Experiment, Lab, NotRunError
from glassgauge.factors import factor_map
from glassgauge.models import Rnn

PASSAGES = 16
#: `reference_r2` of the note's own passage, which ours are chosen to match.
NOTES_REFERENCE_R2 = 0.8566
#: In millions of bytes: the text that both runs read, from which the passages come.
_SHARED = 20
#: Likewise: the first and last of the note's checkpoints in the band, and its cliff.
_FIRST, _LAST, _CLIFF = 10, 400, 450
_LINUX = "the C files of Linux 6.1"
_SCORED = (
    f"R² is by the original protocol, as a mean over {PASSAGES} passages of the training text, "
    "each of 1,024 bytes. They are chosen so that one untrained network scores on them about what "
    "it does on the note's own."
)
_ADAM = f"One run of Adam on 500 million bytes of {_LINUX}, scored every 10 million."
_BOTH = f"{_ADAM} One of AdamW from Xavier's start on 20 million. {_SCORED} {runs.SETTINGS}"
_REMARK = (
    "The note's runs are on enwik9, and this says nothing of them. It tests the statement that the "
    "cause is the architecture. The run is one seed, and errors are over passages."
)


def reference_r2(lab: Lab, passage: bytes) -> float:
    """In sample, a passage can move R² by more than the note's whole band. This shows how far."""
    return original_r2(lab, untrained(0), passage)


def _scores(lab: Lab, model: Rnn, passages: list[bytes]) -> dict[str, object]:
    twin = untrained(lab.seed, model.W_h.std(), model.W_x.std(), model.hidden_size)
    maps = [
        factor_map(
            states_of(model, each), each, offsets=OFFSETS, protocol="original", threads=lab.threads
        )
        for each in passages
    ]
    scores = {
        "r2": [found.value("mean_r2") for found in maps],
        "future": [found.value("mean_r2_future") for found in maps],
        "untrained": [original_r2(lab, twin, each) for each in passages],
        "super_weight_share": super_weight_share(lab, model, passages[0]).value,
    }
    with suppress(NotRunError):  # It is only context.
        scores["notes_passage"] = original_r2(lab, model, text.enwik9(lab, text.PASSAGE))
    return scores


def streamed(preset: str, millions: int, checkpoints: int) -> Experiment:
    def run(lab: Lab) -> Result:
        length, shared = millions * runs.MILLION, _SHARED * runs.MILLION
        passages = text.long_text_passages(
            lab,
            length + runs.HELD_OUT,
            starts=range(0, shared, shared // PASSAGES),
            training=runs.cost_of(length),
            distance=lambda passage: abs(reference_r2(lab, passage) - NOTES_REFERENCE_R2),
        )
        folder = lab.scratch / "scores"

        def keep_scores(seen: int, model: Rnn) -> None:
            """A file that an interruption cuts short is written again when the run resumes."""
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{seen}.json").write_text(json.dumps(_scores(lab, model, passages)))

        options = {"preset": preset, "bytes": length, "track": checkpoints, "on_track": keep_scores}
        found = runs.trained(lab, text.LONG_TEXT, data=lab.long_text, **options)
        digest = found.inputs["tokens_sha256"]
        lab.shortcut(
            f"The text is {_LINUX}, which stand in for enwik9."
            if digest == text.LINUX_SHA256
            else f"The text is not {_LINUX} as scripts/linux_text.py has them, but another, with "
            f"SHA-256 {digest}."
        )
        seen = found.arrays["tracked_bytes_seen"].values
        rows = [json.loads((folder / f"{each}.json").read_text()) for each in seen]
        measures = exact_lists(condition=np.round(seen / runs.MILLION))
        for name in rows[0]:
            values = np.array([row[name] for row in rows], np.float64)
            measures[name] = mean_of(values) if values.ndim > 1 else measured(values, "estimate")
        each_passage = [row["r2"] for row in rows]
        measures["r2_of_passage"] = Measure(each_passage, "estimate", dims=("case", "passage"))
        return replace(found, measures=found.measures | measures)

    name = f"linux_{preset}_{millions}m"
    return Experiment(name, run, lambda lab: runs.minutes_on(lab.long_text, millions))


adam, xavier = streamed("adam", 500, 50), streamed("xavier", 20, 10)


def _during(run: Result, first: float, last: float = np.inf) -> list[int]:
    """The checkpoints from `first` to `last` million bytes."""
    millions = array_of(run, "condition")
    return [int(at) for at in np.flatnonzero((first <= millions) & (millions <= last))]


def _at(run: Result, *millions: int) -> list[int]:
    return [int(np.abs(array_of(run, "condition") - each).argmin()) for each in millions]


def _by_passage(run: Result, checkpoints: list[int]) -> Floats:
    r2: Floats = array_of(run, "r2_of_passage")[checkpoints]
    return r2


def _beside(run: Result, *millions: int) -> list[Check]:
    """Our own scores of the same checkpoints."""
    at, when = _at(run, *millions), f"at {', '.join(f'{each}M' for each in millions)}"
    return [
        noted("held_out", f"R² held out, {when}", runs.tracked(run, "mean_r2", at)),
        noted("future", f"R² from future bytes, {when}", pick(run, "future", at)),
        noted("untrained", f"R² of untrained twins, {when}", pick(run, "untrained", at)),
    ]


def _extremes(run: Result, name: str, checkpoints: list[int]) -> Measure:
    """The lowest and the highest."""
    order = np.argsort(array_of(run, name)[checkpoints])  # A null comes last, and so is kept.
    return pick(run, name, np.array(checkpoints)[order[[0, -1]]])


def _band(long: Result, short: Result) -> list[Check]:
    span = _during(long, _FIRST, _LAST)
    each = _by_passage(long, span).mean(axis=0)
    checks = [
        between("adam", "Adam, 10M to 400M: least and most", _extremes(long, "r2", span), *BAND),
        between("xavier", "Xavier, at 2M and 20M", pick(short, "r2", _at(short, 2, 20)), *BAND),
        noted(
            "passages",
            "Adam's lowest and highest passage",
            measured([each.min(), each.max()], "estimate"),
        ),
    ]
    if "notes_passage" in long.measures:
        own = _extremes(long, "notes_passage", span)
        checks.append(noted("notes_passage", "Adam, scored on enwik9's first 1,024 bytes", own))
    return checks + _beside(long, _FIRST, 110, _LAST)


def _stable(run: Result) -> list[Check]:
    span, ends = _during(run, _FIRST, _LAST), _at(run, _FIRST, _LAST)
    held_out = array_of(run, "tracked_mean_r2")[span]
    return [
        at_most("range", "Range of R²", spread_of(array_of(run, "r2")[span]), 2 * SPREAD),
        noted("held_out", "Range of R², held out", spread_of(held_out)),
        noted(
            "std",
            "std(W_h) at 10M and 400M (0.224 and 1.095)",
            runs.tracked(run, "recurrent_weight_std", ends),
        ),
    ]


def _lowers(long: Result, short: Result) -> list[Check]:
    def change(run: Result, first: int, last: int) -> Measure:
        early, late = _by_passage(run, _at(run, first, last))
        return mean_of(late - early)

    return [
        at_most("xavier", "Xavier's change from 2M to 20M (−0.022)", change(short, 2, 20), 0),
        at_most("adam", "Adam's from 10M to 400M (−0.039)", change(long, _FIRST, _LAST), 0),
        noted("from_start", "Xavier's change from its start to 2M", change(short, 0, 2)),
        *_beside(short, 0, 2, 20),
    ]


def _growth(run: Result) -> list[Check]:
    std, at = array_of(run, "tracked_recurrent_weight_std"), _at(run, _FIRST, 110, 300, 500)
    when = "at 10M, 110M, 300M and 500M"
    return [
        *linear_growth(array_of(run, "condition"), std),
        noted("std", f"std(W_h) {when} (0.224, 0.546, 0.918)", measured(std[at], "exact")),
        noted("margin", f"Margin {when} (2.78, 8.56, 14.2)", runs.tracked(run, "margin", at)),
        noted("bits", f"Bits a byte {when}", runs.tracked(run, "bits_per_token", at)),
    ]


def _cliff(run: Result) -> list[Check]:
    late = _during(run, _CLIFF)
    level = _by_passage(run, _during(run, 300, _LAST)).mean(axis=0)
    lowest = late[int(array_of(run, "r2")[late].argmin())]
    fall = mean_of(level - _by_passage(run, [lowest])[0])
    share = measured(array_of(run, "super_weight_share")[late].max(), "estimate")
    steepest = measured(-np.diff(array_of(run, "r2")[1:]).min(), "estimate")
    return [
        at_least("fall", "The deepest fall in R² from 450M on", fall, 2 * SPREAD),
        at_least("super_weights", "The largest share led by one unit, likewise", share, MANY),
        noted("steepest", "The largest fall between any two neighbouring checkpoints", steepest),
        *_beside(run, _LAST, _CLIFF, 500),
    ]


def _controls(run: Result) -> list[Check]:
    span = _during(run, _FIRST)
    share = measured((array_of(run, "future") / array_of(run, "r2"))[span].min(), "estimate")
    best = span[int(array_of(run, "tracked_mean_r2")[span].argmax())]
    held_out = runs.tracked(run, "mean_r2", best)
    return [
        at_least("future", "Future bytes as a share of past, at its lowest", share, NEAR),
        at_most("held_out", "R² held out, at its highest", held_out, BAND[0]),
        noted("untrained", "Untrained twins: least and most", _extremes(run, "untrained", span)),
    ]


def _r2_figure(title: str, run: Experiment) -> Drawing:
    return by_condition(
        title,
        "By the note, the first line stays between the levels. A twin has the weights' scales.",
        run,
        curves={
            "r2": "original protocol",
            "future": "future bytes",
            "untrained": "untrained twin",
            "tracked_mean_r2": "held out",
        },
        levels={"the note's 0.82": 0.82, "the note's 0.89": 0.89},
        xlabel="millions of bytes of training",
        ylabel="mean R²",
    )


_ADAM_FIGURE = _r2_figure("Adam on Linux's C files", adam)
_XAVIER_FIGURE = _r2_figure("Xavier's start on Linux's C files", xavier)
_WEIGHTS_FIGURE = by_condition(
    "The recurrent weights, on Linux's C files",
    "By the note, std(W_h) is a straight line, and one unit comes to lead many.",
    adam,
    curves={
        "tracked_recurrent_weight_std": "std($W_h$)",
        "super_weight_share": "share led by one unit",
    },
    xlabel="millions of bytes of training",
)

CLAIMS = (
    Claim(
        id="factors-linux-band",
        where="Abstract and Table 1's caption, on Linux's source",
        says="The architecture holds R² between 0.82 and 0.89, whatever the method and the stage "
        "of training.",
        test=_BOTH,
        remark=_REMARK,
        tolerance_source="the paper's words",
        needs=[adam, xavier],
        judge=_band,
        drawings=[_ADAM_FIGURE, _XAVIER_FIGURE],
    ),
    Claim(
        id="factors-linux-stable",
        where="Abstract and Proposition 12, item 3, on Linux's source",
        says="From 10 to 400 million bytes of training, R² stays within 0.03 of one value.",
        test=f"{_ADAM} {_SCORED} This asks only that R² stays level, at whatever value.",
        remark=_REMARK,
        tolerance_source="the paper's words",
        needs=[adam],
        judge=_stable,
        drawings=[_ADAM_FIGURE],
    ),
    Claim(
        id="factors-linux-lowers-r2",
        where="§8 and conclusion 3, on Linux's source",
        says="From the earliest checkpoint on, training lowers R².",
        test=_BOTH,
        remark=_REMARK,
        tolerance_source="the paper's words",
        needs=[adam, xavier],
        judge=_lowers,
        drawings=[_XAVIER_FIGURE, _ADAM_FIGURE],
    ),
    Claim(
        id="factors-linux-growth",
        where="§7, first way to break it, on Linux's source",
        says="Under Adam, std(W_h) grows linearly.",
        test=f"{_ADAM} We ask for a correlation of 0.95, and allow the rate to change by a factor "
        f"of 1.5 between the two halves, which the note's own figures need. {runs.SETTINGS}",
        remark="Another text, rate or batch can change the growth, so a miss here does not show "
        "the note's own figures to be wrong. The run is one seed.",
        tolerance_source="ours before the result",
        needs=[adam],
        judge=_growth,
        drawings=[_WEIGHTS_FIGURE],
    ),
    Claim(
        id="factors-linux-cliff",
        where="The cliff of §7, looked for on Linux's source",
        ours=True,
        says="The note's cliff carries over to our run on Linux's C files: from 450 million bytes, "
        "super-weights make R² fall.",
        test=f"{_ADAM} {_SCORED} We take a cliff as a fall of 0.06 from the level between 300 and "
        "400 million, and ask that one unit be the largest input of a quarter of them.",
        remark="The note does not claim this, since another text, rate or batch would move a "
        "cliff. The run is one seed and ends at 500 million bytes, so a later cliff is possible.",
        tolerance_source="ours before the result",
        needs=[adam],
        judge=_cliff,
        drawings=[_ADAM_FIGURE, _WEIGHTS_FIGURE],
    ),
    Claim(
        id="factors-linux-controls",
        where="Controls through a long training, on Linux's source",
        says="All through training on Linux's C files, future bytes score nearly as well as past "
        "ones under the note's protocol, and the held-out R² is under the note's band.",
        test=f"{_ADAM} {_SCORED} Near means 80%, as in glassgauge factors. The held-out figure is "
        "from the file's end, which training never reads, with the current byte on offer.",
        ours=True,
        tolerance_source="ours before the result",
        needs=[adam],
        judge=_controls,
        drawings=[_ADAM_FIGURE],
    ),
)
