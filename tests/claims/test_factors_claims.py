"""The conjunction note's claims: their maths, their texts, and the runs that need enwik9."""

import hashlib
import itertools
from dataclasses import replace

import numpy as np
import pytest

import glassgauge
from glassgauge.claims import lab
from glassgauge.claims.checks import measured
from glassgauge.claims.factors import CLAIMS, common, runs, saturation, sign_model, text
from glassgauge.claims.lab import Bench, Lab
from glassgauge.claims.reproduce import judged
from glassgauge.core import LabelledArray
from glassgauge.report.pages.reproduce import draw
from glassgauge.workflows.train import bytes as train_bytes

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


def test_the_streaming_runs_train_resume_and_are_judged(bench_on, prose_is_enwik9, monkeypatch):
    for name, size in (("MILLION", 4), ("HIDDEN", 4), ("MOST_CHECKPOINTS", 3)):
        monkeypatch.setattr(runs, name, size)
    monkeypatch.setattr(train_bytes, "SECONDS_BETWEEN_SAVES", 0)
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
        scores = {"mean_r2_original": r2, "recurrent_weight_std": np.arange(4.0)}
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
