"""The conjunction note's claims: their maths, their texts, and the runs that need enwik9."""

import hashlib
import io
import itertools
import runpy
import sys
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import glassgauge
from glassgauge.claims import lab
from glassgauge.claims.checks import exact_lists, mean_of, measured
from glassgauge.claims.factors import CLAIMS, common, linux, runs, saturation, sign_model, text
from glassgauge.claims.lab import Bench, Lab
from glassgauge.claims.reproduce import judged
from glassgauge.core import LabelledArray
from glassgauge.report.pages.reproduce import draw
from glassgauge.workflows.train import bytes as train_bytes
from glassgauge.workflows.train.byte_scores import ByteScorer
from support import reference_file

BY_ID = {claim.id.removeprefix("factors-"): claim for claim in CLAIMS}
PROSE = np.random.default_rng(0).integers(97, 123, 4000, np.uint8).tobytes()


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("bench"), quick=True)


@pytest.fixture
def bench_on(tmp_path):
    def make(content, *, quick=False, **options):
        (tmp_path / "my text").write_bytes(content)
        return Bench(tmp_path / "bench", quick, tmp_path / "my text", **options)

    return make


@pytest.fixture
def prose_is_enwik9(monkeypatch):
    digests = {length: hashlib.sha256(PROSE[:length]).hexdigest() for length in (1024, 2000)}
    monkeypatch.setattr(text, "FINGERPRINTS", digests)


@pytest.fixture
def tiny_runs(monkeypatch):
    """The trainer's own tests cover its held-out search and its figures, which take the time."""
    mapped = ByteScorer._map
    monkeypatch.setattr(ByteScorer, "_map", lambda *given: mapped(*given[:3], "original"))
    monkeypatch.setattr("glassgauge.report.html._image", lambda *given, **options: "")
    monkeypatch.setattr(train_bytes, "SECONDS_BETWEEN_SAVES", 0)
    for name, size in (("MILLION", 4), ("HIDDEN", 4), ("MOST_CHECKPOINTS", 3), ("HELD_OUT", 100)):
        monkeypatch.setattr(runs, name, size)


def values_of(entry):
    return {check.name: check.measure.value for check in entry.checks}


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("eq-1", "holds"),
        ("eq-2", "holds"),
        ("prop-2", "holds with correction"),
        ("theorem-3", "does not hold"),
        ("theorem-3-erf", "holds"),
        ("lemma-7", "does not hold"),
        ("growth-rates", "holds"),
        ("theorem-8", "does not hold"),
        ("theorem-8-peak", "does not hold"),
        ("corrected-model", "holds with correction"),
    ],
)
def test_the_theory_gets_the_verdicts_that_can_be_proved(bench, name, verdict):
    assert judged(BY_ID[name], bench).verdict == verdict


def test_the_notes_equations_give_what_they_give_by_hand(bench):
    found = {name: values_of(judged(BY_ID[name], bench)) for name in ("theorem-3", "lemma-7")}
    forms = values_of(judged(BY_ID["theorem-8"], bench))
    assert found["theorem-3"]["eq_4"] == pytest.approx(0.008, abs=5e-4)
    assert found["lemma-7"]["eq_5"] == pytest.approx(1.95, abs=5e-3)
    assert [forms["first_form"], forms["second_form"]] == pytest.approx([0.117, 0.175], abs=5e-4)


@pytest.mark.parametrize(
    ("name", "doctored", "verdict"),
    [
        ("lemma-7", {"largest_weight": 2.51, "second_weight": 2.45, "equation_5": 2.51}, "holds"),
        ("lemma-7", {"largest_weight": 2.51, "second_weight": 2.45}, "does not hold"),
        ("corrected-model", {"gaussian_r2_corrected": 0.83}, "does not hold"),
        ("theorem-3-erf", {"gap": 0.04}, "does not hold"),
    ],
)
def test_a_doctored_measurement_decides_the_verdict(bench, name, doctored, verdict):
    (needed,) = BY_ID[name].needs
    result = bench.result(needed)
    measures = {
        key: measured(np.full_like(result.measures[key].array, value), "exact")
        for key, value in doctored.items()
    }
    forged = {needed.name: replace(result, measures=result.measures | measures)}
    assert judged(BY_ID[name], replace(bench, results=forged)).verdict == verdict


def test_the_simulations_of_the_model_match_enumeration():
    rng = np.random.default_rng(1)
    weights = np.array([0.3, -1.9, 0.55, 1.2, -0.8, 0.17])
    inputs = np.array(list(itertools.product((-1, 1), repeat=6)))

    def exact(unit, order):
        cells = inputs[:, np.argsort(-np.abs(weights))[:order]] @ 2 ** np.arange(order)
        return np.var([unit[cells == cell].mean() for cell in cells]) / np.var(unit)

    drive, rows = inputs @ weights, np.tile(weights, (20_000, 1))
    by_order = [exact(np.sign(drive), order) for order in range(1, 7)]
    assert sign_model.r2_by_order(rng, rows) == pytest.approx(by_order, abs=0.025)
    pair, rest = sign_model.split_drive(rng, rows[:1])
    assert sign_model.tanh_r2(pair, rest, np.inf) == pytest.approx(by_order[1], abs=0.02)
    assert sign_model.tanh_r2(pair, rest, 0.5) == pytest.approx(exact(np.tanh(drive / 2), 2), 0.02)
    biased = sign_model.biased_r2(pair, rest, np.array([2.0]))
    assert biased == pytest.approx(exact(np.sign(drive + 2), 2), abs=0.02)


def test_most_of_the_relay_is_a_function_of_the_byte_before():
    states = common.states_of(runs.relay(0), b"abxacy")
    np.testing.assert_array_equal(states[1, 32:], states[4, 32:])
    assert (states[1, :32] != states[4, :32]).all()
    assert (states[2, 32:] != states[5, 32:]).all()


@pytest.mark.parametrize(
    ("name", "curves", "verdict"),
    [
        ("above", [[0.95, 0.87]], "holds"),
        ("above", [[0.95, 0.92]], "does not hold"),
        ("above", [[0.95, 0.70]], "does not hold"),
        ("below", [[0.6, 0.88], [0.8, 0.87], [0.5, 0.85]], "holds"),
        ("below", [[0.6, 0.88], [0.8, 0.87], [0.5, 0.50]], "holds with correction"),
        ("below", [[0.6, 0.88], [0.8, 0.95], [0.5, 0.85]], "does not hold"),
    ],
)
def test_an_attractor_must_bring_each_start_into_the_band(bench, name, curves, verdict):
    r2 = glassgauge.Measure(curves, "estimate", dims=("condition", "checkpoint"))
    forged = glassgauge.Result("", {"mean_r2": r2, "mean_r2_original": r2}, {"shortcuts": []})
    forgery = replace(bench, results={f"from_{name}": forged})
    assert judged(BY_ID[f"prop-12-{name}"], forgery).verdict == verdict


def test_dominant_pairs_match_the_instruments_count():
    model, start = common.untrained(0), PROSE[:200]
    states = common.states_of(model, start)
    drives = common.drives_of(model, start, states)
    right = np.sign(saturation.dominant_pairs(model, start, states)) == np.sign(drives)
    found = glassgauge.explain_factors(
        model, data=start, protocol="original", washout=0, controls=False
    )
    assert right.mean() == pytest.approx(found.value("dominant_sign_share"), abs=1e-3)


def test_two_units_explain_a_unit_that_is_their_product():
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (4000, 3))
    signs[1:, 2] = signs[:-1, 0] * signs[:-1, 1]
    model = glassgauge.models.Rnn([[1, 2, 0], [1, 2, 0], [1, 2, 0]], [1, 1, 1])
    assert saturation.r2_from_units(model, signs) == pytest.approx(1 / 3, abs=0.005)


def test_prose_may_have_an_odd_passage(bench_on):
    content = PROSE * 5 + bytes(2000)
    assert text.any_text(Lab(bench_on(content), None), len(content)) == content


def test_the_decline_is_taken_from_a_tenth_of_the_run():
    def change(r2):
        scores = {"bytes_seen": np.arange(11.0), "mean_r2": r2, "mean_r2_original": r2}
        arrays = {
            f"tracked_{key}": LabelledArray(np.array(values), ("checkpoint",), "estimate")
            for key, values in scores.items()
        }
        return BY_ID["training-lowers-r2"].judge(glassgauge.Result("", {}, arrays=arrays))[0]

    assert change([0.6, 0.89, *[0.87] * 9]).passes
    assert not change([0.95, 0.85, *[0.87] * 9]).passes


def test_without_data_general_claims_use_a_stand_in_and_the_rest_wait(bench):
    assert judged(BY_ID["eq-1"], bench).shortcuts == ["Python's help topics stand in for enwik9."]
    entry = judged(BY_ID["untrained-control"], bench)
    assert (entry.verdict, entry.command) == (
        "not run",
        "glassgauge reproduce factors-untrained-control --data enwik9",
    )
    assert "first 1,024 bytes suffice" in entry.reason


def test_enwik9_is_known_by_every_fingerprint_that_the_file_reaches(bench_on, prose_is_enwik9):
    for content, stands_in in (
        (PROSE, False),
        (PROSE[:1500], False),
        (PROSE[:1500] + PROSE, True),
        (PROSE[1:], True),
    ):
        place = Lab(bench_on(content), None)
        assert text.any_text(place, 1024) == content[:1024]
        assert bool(place.shortcuts) == stands_in


@pytest.mark.parametrize(
    ("content", "name", "reason"),
    [
        (PROSE[:500], "eq-1", "has 500 bytes, and this needs 1,024"),
        (PROSE[:2000], "any-scale", "has 2,000 bytes, and this needs 4,000"),
        (bytes(5000), "eq-1", "fewer than 16 values"),
        (np.random.default_rng(0).bytes(5000), "eq-1", "look random"),
        (PROSE[:1024] + bytes(5000), "any-scale", "4 can't stand in for prose"),
        (b"PK\x03\x04" + PROSE, "eq-1", "archive"),
        (b"PK\x03\x04" + PROSE, "untrained-control", "archive"),
        (PROSE[:500], "untrained-control", "The file has 500."),
        (PROSE[1:], "untrained-control", "another text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_file_gets_a_reason(bench_on, prose_is_enwik9, content, name, reason):
    entry = judged(BY_ID[name], bench_on(content))
    assert entry.verdict == "not run"
    assert reason in entry.reason
    assert entry.command.endswith(f"factors-{name} --data enwik9")


def test_a_run_that_cannot_start_names_its_cost_and_a_command_that_works(
    bench, bench_on, prose_is_enwik9, monkeypatch
):
    monkeypatch.setattr(lab, "find_spec", lambda name: None)
    long = judged(BY_ID["table-1-adam-110m"], bench_on(PROSE))
    assert "110,000,000 bytes suffice. The file has 4,000. Training takes roughly" in long.reason
    assert long.command == "glassgauge reproduce factors-table-1-adam-110m --data enwik9"
    quick = judged(BY_ID["table-1-memoriser"], bench_on(PROSE, quick=True))
    assert quick.command == "glassgauge reproduce factors-table-1-memoriser --data 'my text'"
    assert judged(BY_ID["hebbian"], bench).command.endswith("factors-hebbian")
    assert judged(BY_ID["table-1-band"], bench).command.endswith("table-1-band --data enwik9")


@pytest.mark.parametrize(
    ("millions", "time"), [(10, "a minute"), (110, "6 minutes"), (3600, "3 hours")]
)
def test_the_cost_of_a_run_is_in_plain_words(millions, time):
    assert runs.cost_of(millions * runs.MILLION) == f"Training takes roughly {time}."


def test_the_streaming_runs_train_resume_and_are_judged(bench_on, prose_is_enwik9, tiny_runs):
    steps = []

    def interrupt_once(stage, done, total):
        steps.append(done)
        if steps == [0, 1, 2]:
            raise KeyboardInterrupt

    bench = bench_on(PROSE, progress=interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        judged(BY_ID["cliff"], bench)
    entry = judged(BY_ID["cliff"], bench)
    assert steps == [0, 1, 2, 2, 3, 4, 5]
    # Four units on random letters are far below the band from the start.
    assert (entry.verdict, entry.shortcuts) == ("does not hold", [])
    assert "my text" not in bench.results["cliff"].to_json()
    assert draw(entry.drawings[0], bench.results).lines

    run = bench.results["cliff"]

    def verdict_with(name, r2, **measures):
        scores = {
            "mean_r2_original": r2,
            "recurrent_weight_std": run.arrays["tracked_bytes_seen"].values / 1000,
        }
        arrays = {
            f"tracked_{key}": replace(run.arrays[f"tracked_{key}"], values=np.array(values))
            for key, values in scores.items()
        }
        measures = {key: measured(value, "exact") for key, value in measures.items()}
        forged = replace(run, arrays=run.arrays | arrays, measures=run.measures | measures)
        results = {BY_ID[name].needs[0].name: forged}
        return judged(BY_ID[name], replace(bench, results=results)).verdict

    level, falling = [0.5, 0.85, 0.84, 0.82], [0.5, 0.85, 0.7, 0.6]
    assert verdict_with("cliff", falling, super_weight_share=0.5) == "holds"
    assert verdict_with("cliff", falling, super_weight_share=0.05) == "does not hold"
    assert verdict_with("cliff", level, super_weight_share=0.5) == "does not hold"
    assert verdict_with("table-1-adam-110m", level) == "holds"
    assert verdict_with("table-1-adam-110m", falling) == "does not hold"
    assert verdict_with("prop-12-stable", level) == "holds with correction"


def test_definition_1_is_judged_where_it_can_fail(bench, monkeypatch):
    monkeypatch.setattr(saturation, "SCALES", [0.1])
    entry = judged(BY_ID["def-1"], bench)
    found = values_of(entry)
    assert entry.verdict == "does not hold"
    assert found["signed"] == [1]
    assert max(*found["unsigned"], *found["kept"]) < 0.99


def verdict_of(bench, name, **measures):
    """With the same measures forged for each experiment that the claim needs."""
    forged = glassgauge.Result("", measures, {"shortcuts": []})
    results = {needed.name: forged for needed in BY_ID[name].needs}
    return judged(BY_ID[name], replace(bench, results=results)).verdict


def test_noise_does_not_pass_for_a_gap_between_bytes_and_units(bench):
    noise = np.random.default_rng(0).standard_normal((1024, 8))
    found = saturation.r2_from_bytes(Lab(bench, None), noise, PROSE)
    assert found["r2_from_bytes"] > 0.4
    units = saturation.r2_from_units(common.untrained(0, hidden=8), noise)
    scores = exact_lists(**found, r2_from_units=units)
    assert verdict_of(bench, "units-not-bytes", **scores) == "does not hold"


@pytest.mark.parametrize(
    ("xavier", "saturated", "verdict"),
    [(0.05, 0, "holds"), (0, 0.05, "holds with correction"), (0, 0, "does not hold")],
)
def test_low_rank_is_judged_at_xaviers_scale(bench, xavier, saturated, verdict):
    rises = dict.fromkeys(("start", "mean_r2_original", "sign_model_r2"), 0.05)
    rises |= {"xavier": xavier, "saturated": saturated}
    scores = {k: measured([0.8 + rise, *[0.8] * 4], "estimate", 0.001) for k, rise in rises.items()}
    assert verdict_of(bench, "low-rank", **scores) == verdict


def linux_run(millions, r2, std, share, future=0.9, held_out=0.7):
    """What a run would hold, given its curves as functions of the millions of bytes."""
    passages = r2(millions)[:, None] + [-0.01, 0.01]
    measures = exact_lists(condition=millions, super_weight_share=np.full(len(millions), share))
    measures |= {"r2": mean_of(passages), "future": mean_of(future * passages)}
    measures |= {
        "untrained": mean_of(passages),
        "r2_of_passage": glassgauge.Measure(passages, "estimate", dims=("case", "passage")),
    }
    tracked = dict.fromkeys(("mean_r2", "margin", "bits_per_token"), 0 * millions + held_out)
    arrays = {
        f"tracked_{name}": LabelledArray(values, ("checkpoint",), "estimate")
        for name, values in (tracked | {"recurrent_weight_std": std(millions)}).items()
    }
    return glassgauge.Result("", measures, {"shortcuts": []}, arrays)


def curve(*points):
    return lambda millions: np.interp(millions, points[::2], points[1::2])


#: Tables 1 and 2, from a low start, and then a cliff.
AS_PRINTED = {
    "r2": curve(0, 0.6, 2, 0.89, 10, 0.856, 110, 0.83, 300, 0.821, 400, 0.817, 450, 0.81, 500, 0.6),
    "std": curve(0, 0.1, 10, 0.224, 110, 0.546, 300, 0.918, 400, 1.095, 990, 3.27),
    "share": 0.5,
}


@pytest.mark.parametrize(
    ("changes", "failing"),
    [
        ({}, []),
        ({"r2": lambda millions: AS_PRINTED["r2"](millions) - 0.1}, ["band"]),
        ({"r2": curve(2, 0.89, 400, 0.82, 500, 0.80)}, ["stable", "cliff"]),
        ({"r2": curve(2, 0.83, 400, 0.86, 500, 0.6)}, ["lowers-r2"]),
        ({"std": np.sqrt}, ["growth"]),
        ({"std": np.negative}, ["growth"]),
        ({"share": 0.1}, ["cliff"]),
        ({"future": 0.5}, ["controls"]),
        ({"held_out": 0.85}, ["controls"]),
    ],
)
def test_the_notes_own_figures_pass_on_linux_and_each_departure_fails(bench, changes, failing):
    results = {
        run.name: linux_run(np.linspace(0, *span), **AS_PRINTED | changes)
        for run, span in ((linux.adam, (500, 51)), (linux.xavier, (20, 11)))
    }
    entries = [judged(claim, replace(bench, results=results)) for claim in linux.CLAIMS]
    found = [each.id.removeprefix("factors-linux-") for each in entries if each.verdict != "holds"]
    assert found == failing


def test_a_run_on_a_long_text_keeps_its_scores_through_an_interruption(
    tmp_path, tiny_runs, monkeypatch
):
    monkeypatch.setattr(runs, "MILLION", 100)
    monkeypatch.setattr(linux, "PASSAGES", 2)
    (tmp_path / "long").write_bytes(PROSE)
    steps = []

    def interrupt_once(stage, done, total):
        steps.append(done)
        if steps == [0, 1]:
            raise KeyboardInterrupt

    bench = Bench(tmp_path / "bench", progress=interrupt_once, long_text=tmp_path / "long")
    with pytest.raises(KeyboardInterrupt):
        bench.result(linux.streamed("adam", 20, 1))
    run = bench.result(linux.streamed("adam", 20, 1))
    assert steps == [0, 1, 1, 2, 3]
    assert run.value("condition") == [0, 20]
    # The first passage is the one that the trainer scores by a route of its own.
    first = run.measures["r2_of_passage"].array[:, 0]
    assert first == pytest.approx(run.arrays["tracked_mean_r2_original"].values, abs=1e-4)
    assert hashlib.sha256(PROSE).hexdigest() in run.inputs["shortcuts"][0]
    for claim in linux.CLAIMS:
        assert all(draw(each, {each.experiment: run}).lines for each in claim.drawings[:1])


def test_passages_pass_over_a_table(tmp_path):
    table = b"".join(b"#define REG_%02d 0x%02d\n" % (n, n) for n in range(99))[:1024]
    prose = Lab(Bench(tmp_path), None).stand_in_text()[:1024]
    (tmp_path / "long").write_bytes(table + prose + prose + table)
    place = Lab(Bench(tmp_path, long_text=tmp_path / "long"), None)
    found = text.long_text_passages(
        place, 4096, starts=range(0, 4096, 2048), training="", distance=len
    )
    assert found == [prose, prose]


def test_the_passages_reference_is_that_of_the_notes_own(tmp_path):
    passage = reference_file("text/enwik6").read_bytes()[: text.PASSAGE]
    found = linux.reference_r2(Lab(Bench(tmp_path), None), passage)
    assert found == pytest.approx(linux.NOTES_REFERENCE_R2, abs=1e-4)


def test_the_linux_claims_wait_for_a_long_enough_text(tmp_path):
    (tmp_path / "short").write_bytes(PROSE)
    for given, reason in ((None, "No --long-text"), (tmp_path / "short", "The file has 4,000")):
        result = glassgauge.reproduce("factors-linux-band", long_text=given)
        (entry,) = result.inputs["ledger"]
        assert reason in entry["reason"]
        assert entry["command"].endswith("factors-linux-band --long-text linux-6.1-c.txt")
    assert result.inputs["long_text"] == "short"
    assert result.inputs["long_text_sha256"] == hashlib.sha256(PROSE).hexdigest()


def test_a_streaming_run_is_forecast_only_where_its_text_is_long_enough(tmp_path):
    with (text := tmp_path / "text").open("wb") as file:
        file.truncate(20 * 10**6)
    both = (linux.xavier, linux.adam, runs.xavier_20m)
    assert [Bench(tmp_path, long_text=text).minutes_left(each, [0]) for each in both] == [1, 0, 0]
    assert [Bench(tmp_path, data=text).minutes_left(each, [0]) for each in both] == [0, 0, 1]


def test_the_linux_text_is_the_c_files_without_their_licences(tmp_path, monkeypatch):
    files = {"a.c": b"// GPL\n/* Mine.\n */\nint a; /* kept */\n", "b.h": b"#define B\n"}
    with tarfile.open(tmp_path / "source.tar", "w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path / "source.tar"), str(tmp_path / "text")])
    runpy.run_path(str(Path(__file__).parents[2] / "scripts/linux_text.py"), run_name="__main__")
    assert (tmp_path / "text").read_bytes() == b"int a; /* kept */\n"
