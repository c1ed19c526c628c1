import json

import numpy as np
import pytest

import glassgauge
from glassgauge import Measure, memory
from glassgauge.claims.checks import at_least, at_most, corrected, measured, near, noted
from glassgauge.claims.reproduce import _warnings
from glassgauge.report.ledger import Entry, Rerun, entries_of
from glassgauge.report.pages.reproduce import measured_text, tolerance_text


def check(value, error=None):
    return near("x", "A number", measured(value, "estimate", error), 1, 0.1)


@pytest.mark.parametrize(
    ("checks", "verdict"),
    [
        ([check(1.05), check([0.95, 1.0])], "holds"),
        ([check(1.0), *corrected(check(5))], "holds"),
        ([check(1.0), noted("y", "", measured(np.nan, "exact"))], "holds"),
        ([check(1.0), check(1.2)], "does not hold"),
        ([check([1.0, 0.8])], "does not hold"),
        ([check(np.nan)], "does not hold"),
        ([check([1.0, np.inf])], "does not hold"),
        ([check([])], "does not hold"),
        ([check(2), *corrected(check(1))], "holds with correction"),
        ([check(2), *corrected(check(1), check(2))], "does not hold"),
        ([check(2), *corrected(noted("y", "", measured(1, "exact")))], "does not hold"),
        ([], "not run"),
    ],
)
def test_a_verdict_follows_from_the_checks(checks, verdict):
    assert Entry("memory-x", "memory", "", "", "", checks=checks).verdict == verdict


@pytest.mark.parametrize(
    ("seeds", "verdict", "agreeing", "judged"),
    [
        ("hhh", "holds", 3, 3),
        ("fhh", "holds", 2, 3),
        ("hff", "does not hold", 2, 3),
        ("hfc", "holds with correction", 1, 3),
        ("hc", "holds with correction", 1, 2),
        ("hf", "does not hold", 1, 2),
        ("h--", "holds", 1, 1),
    ],
)
def test_the_verdict_is_the_best_that_most_seeds_reach(seeds, verdict, agreeing, judged):
    checks = {"h": [check(1)], "c": [check(2), *corrected(check(1))], "f": [check(2)], "-": []}
    reruns = [Rerun(seed, checks[letter]) for seed, letter in enumerate(seeds)][1:]
    entry = Entry("memory-x", "memory", "", "", "", checks=checks[seeds[0]], seed=0, reruns=reruns)
    assert (entry.verdict, entry.seeds_agreeing, entry.seeds_judged) == (verdict, agreeing, judged)


@pytest.mark.parametrize(
    ("value", "error", "close"),
    [
        (1.0, 0.01, False),
        (1.09, 0.01, True),
        (1.11, 0.01, True),
        (1.2, 0.01, False),
        (1.1, None, False),
    ],
)
def test_an_estimate_near_its_limit_is_flagged(value, error, close):
    assert check(value, error).is_close == close


@pytest.mark.parametrize(("later", "close"), [(1.0, False), (1.09, True)])
def test_a_close_call_at_a_later_seed_is_named_too(later, close):
    reruns = [Rerun(1, [check(later, 0.01)])]
    entry = Entry("memory-x", "memory", "", "", "", checks=[check(1, 0.01)], seed=0, reruns=reruns)
    assert any("memory-x" in warning for warning in _warnings([entry], [])) == close


def test_a_wrong_measurement_flips_a_verdict(monkeypatch):
    claims = ["memory-delay-line", "memory-fig-2.1"]
    assert glassgauge.reproduce(claims).value("verdicts") == ["holds", "holds"]
    right = memory.feature_vectors
    monkeypatch.setattr(memory, "feature_vectors", lambda *given: 1.001 * right(*given))
    wrong = glassgauge.reproduce(claims)
    assert wrong.value("claims") == ["memory-fig-2.1", "memory-delay-line"]
    assert wrong.value("verdicts") == ["does not hold", "holds"]


def test_a_stored_result_is_judged_from_its_measurements_and_not_its_verdicts(tmp_path):
    glassgauge.reproduce("memory-window", out=tmp_path)
    record = json.loads((tmp_path / "result.json").read_text())
    assert record["measures"]["verdicts"]["value"] == ["holds with correction"]
    assert "hold" not in json.dumps(record["inputs"])
    record["measures"]["memory-window/normal"]["value"] += 1
    (tmp_path / "result.json").write_text(json.dumps(record))
    stored = glassgauge.load_result(tmp_path)
    assert [entry.verdict for entry in entries_of(stored)] == ["does not hold"]
    assert "1 does not hold" in stored.page().finding


@pytest.mark.parametrize(
    ("measure", "text"),
    [
        (measured([0.5, 0.25], "estimate", [0.01, 0.02]), "0.5 ± 0.01; 0.25 ± 0.02"),
        (measured([3, 3, 3], "exact"), "3 in all 3 cases"),
        (measured([4, 2, 9, 5, 6, 7, 8], "exact"), "2 to 9 (7 cases)"),
        (measured([4, 2, np.nan, 5, 6, 7, 8], "exact"), "2 to null (7 cases)"),
        (Measure(0.123456, "exact"), "0.1235"),
    ],
)
def test_measurements_in_words(measure, text):
    assert measured_text(measure) == text


def test_tolerances_in_words():
    one = measured(1, "exact")
    checks = [
        check(1),
        near("", "", one, 1, 1e-9),
        near("", "", one, 0, 15),
        near("", "", one, 4, 0),
    ]
    checks += [at_most("", "", one, 2), at_least("", "", one, 0), noted("", "", one)]
    texts = ["0.9 to 1.1", "1 ± 1e-09", "0 ± 15", "4", "at most 2", "at least 0", ""]
    assert [*map(tolerance_text, checks)] == texts
