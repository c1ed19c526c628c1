"""Judging claims at several seeds, on a small catalogue of its own."""

from dataclasses import replace

import pytest

import glassgauge
from glassgauge import Result, plots
from glassgauge.claims import catalogue
from glassgauge.claims.checks import at_most, exact_lists, pick
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.lab import NotRunError, experiment
from ledger_support import claims_page
from support import run_cli


class Runs(list):
    """The experiments run so far. At a seed that is in `troubles`, training raises that."""

    def __init__(self):
        self.troubles = {}


@pytest.fixture
def runs(monkeypatch):
    ran = Runs()

    @experiment
    def fixed(lab):
        ran.append("fixed")
        return Result("", exact_lists(x=[0, 1], y=[0, 0]))

    @experiment
    def sampled(lab):
        ran.append(f"sampled {lab.seed}")
        return lab.result(fixed)

    @experiment
    def trained(lab):
        if lab.seed in ran.troubles:
            raise ran.troubles[lab.seed]
        ran.append(f"trained {lab.seed}")
        return Result("", lab.result(fixed).measures | exact_lists(y=[0, lab.seed]))

    @experiment
    def analysed(lab):
        """It never reads the seed itself."""
        return lab.result(trained)

    def claim(name, needed, most, rests_on_training):
        return Claim(
            id=f"memory-{name}",
            where="Figure 1",
            says="y is small.",
            test="A run.",
            needs=[needed],
            judge=lambda found: [at_most("y", "The last y", pick(found, "y", -1), most)],
            drawings=[],
            tolerance_source="the paper's words",
            rests_on_training=rests_on_training,
        )

    figure = drawing("y", "", plots.plot_curves, analysed, x="x", curves={"y": "y"})
    claims = [
        claim("sampled", sampled, 0, False),
        claim("seedless", fixed, 0, True),
        claim("always", trained, 9, True),
        replace(claim("lucky", analysed, 0, True), drawings=[figure]),
    ]
    monkeypatch.setattr(catalogue, "PAPERS", {"memory": claims})
    return ran


def test_only_what_rests_on_training_is_run_again(runs):
    result = glassgauge.reproduce(seeds=3)
    assert runs == ["sampled 0", "fixed", "trained 0", "trained 1", "trained 2"]
    assert result.value("seed_verdicts") == [
        ["holds", None, None],
        ["holds", None, None],
        ["holds", "holds", "holds"],
        ["holds", "does not hold", "does not hold"],
    ]
    assert result.value("verdicts") == ["holds", "holds", "holds", "does not hold"]
    assert result.value("seeds_judged") == [1, 1, 3, 3]
    assert result.value("seeds_agreeing") == [1, 1, 3, 2]
    assert [result.value(f"memory-lucky/y{seed}") for seed in ("", "@1", "@2")] == [0, 1, 2]


def test_a_further_seed_measures_what_that_seed_alone_does(runs):
    several, alone = glassgauge.reproduce(seed=4, seeds=2), glassgauge.reproduce(seed=5)
    assert several.value("memory-lucky/y@5") == alone.value("memory-lucky/y") == 5
    assert alone.value("seed_verdicts") == [[verdict] for verdict in alone.value("verdicts")]


def test_a_disagreement_shows_everywhere(runs, tmp_path):
    printed = run_cli("reproduce", "--seeds", 3, "--out", tmp_path / "out").stdout
    stored = glassgauge.load_result(tmp_path / "out")
    page = claims_page(stored, tmp_path)
    for text in (printed, (tmp_path / "out" / "report.html").read_text("utf-8"), page):
        assert "The seeds disagree on 1 claim." in " ".join(text.split())
        assert "Seed 0: holds. Seeds 1, 2: does not hold." in text
        assert ("2 of 3" in text, "3 of 3" in text) == (True, True)
    assert "| The last y | at most 0 | ✓ 0 | ✗ 1 | ✗ 2 |" in page
    drawn = {p.title: p.draw().lines[0].get_ydata()[-1] for p in stored.page().sections[-1].panels}
    assert drawn == {"y, at seed 0": 0, "y, at seed 1": 1}


def test_an_interrupted_run_resumes_at_its_seed_and_can_take_more(runs, tmp_path):
    runs.troubles[2] = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        glassgauge.reproduce("memory-always", seeds=3, out=tmp_path)
    runs.troubles.clear()
    assert glassgauge.reproduce("memory-always", seeds=4, out=tmp_path).value("seeds_judged") == [4]
    assert runs == ["trained 0", "fixed", "trained 1", "trained 2", "trained 3"]
    assert not (tmp_path / "unfinished-experiments").exists()


@pytest.mark.parametrize(
    ("trouble", "status"), [(NotRunError("No time."), 0), (ValueError("No time."), 1)]
)
def test_a_seed_that_cannot_run_does_not_count_as_agreeing(runs, tmp_path, trouble, status):
    runs.troubles[1] = trouble
    ran = run_cli("reproduce", "memory-always", "--seeds", 3, "--out", tmp_path)
    assert (ran.exit_code, "could not be judged at every seed" in ran.stdout) == (status, True)
    stored = glassgauge.load_result(tmp_path)
    assert stored.value("seed_verdicts") == [["holds", "not run", "holds"]]
    report = stored.to_html()
    assert ("2 of 2, 1 not run" in report, "No time." in report) == (True, True)
    assert "glassgauge reproduce memory-always --seeds 3" in report
