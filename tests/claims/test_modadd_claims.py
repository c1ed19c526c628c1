import subprocess
import threading
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.integrate import quad

import glassgauge
from glassgauge import InputError, Measure
from glassgauge.claims import lab
from glassgauge.claims.lab import Bench, Lab, NotRunError
from glassgauge.claims.modadd import CLAIMS, networks, seeds
from glassgauge.claims.modadd.box_bound import three_sides
from glassgauge.claims.modadd.common import integrand
from glassgauge.claims.modadd.formulas import rewriting
from glassgauge.claims.modadd.harmonic import cut_down
from glassgauge.claims.modadd.observations import KUIPER_LIMIT, kuiper_statistic
from glassgauge.claims.reproduce import judged
from glassgauge.modadd import analyse, integrator
from glassgauge.models import ModaddTables
from glassgauge.report.pages.reproduce import draw
from support import run_cli

BY_ID = {claim.id.removeprefix("modadd-"): claim for claim in CLAIMS}
TINY = {"modulus": 7, "width": 8, "neurons": 16, "epochs": 3}


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    return Bench(tmp_path_factory.mktemp("modadd"), quick=True)


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("eq-integral", "holds"),
        ("eq-bound", "holds"),
        ("one-frequency", "holds"),
        ("doubled-phase", "holds"),
        ("even-phases", "holds"),
        ("table-half-period", "holds"),
        ("table-quarter-period", "holds with correction"),
        ("table-naive", "not run"),
        ("eq-logit-product", "holds"),
        ("infinite-width", "holds"),
        ("tight-bound", "holds"),
        ("clock-logits", "holds"),
        ("certificate", "holds"),
    ],
)
def test_verdicts(bench, name, verdict):
    entry, is_maths = judged(BY_ID[name], bench), name in ("eq-integral", "eq-bound")
    assert entry.verdict == verdict
    assert any("Our own training" in how for how in entry.shortcuts) != is_maths
    assert (entry.seed is None) == (is_maths or name == "table-naive")


@pytest.mark.parametrize(
    ("name", "measure", "value"),
    [
        ("pizza", "distance_irrelevance", 0.7),
        ("one-frequency", "output_purity", 0.8),
        ("doubled-phase", "phase_error_degrees", 30.0),
        ("table-abs-error", "abs_error", [0.02, 0.05, 0.02]),
        ("table-id-error", "id_error", [0.02, None, 0.02]),
        ("table-half-period", "lipschitz_bound", [0.3, 0.01, 0.3]),
        ("clock-logits", "pizza_r2", 0.999),
        ("certificate", "certified_accuracy", 0.999),
    ],
)
def test_a_doctored_measurement_flips_the_verdict(bench, name, measure, value):
    claim = BY_ID[name]
    entry, (first, *rest) = judged(claim, bench), map(bench.result, claim.needs)
    wrong = Measure(value, "exact", dims=first.measures[measure].dims)
    checks = claim.judge(replace(first, measures=first.measures | {measure: wrong}), *rest)
    assert (entry.verdict, replace(entry, checks=checks).verdict) == ("holds", "does not hold")


def test_the_naive_row_says_that_it_cannot_be_tested_and_keeps_its_numbers(bench):
    entry = judged(BY_ID["table-naive"], bench)
    assert (entry.reason.startswith("It can't be tested"), entry.command) == (True, "")
    assert [check.name for check in entry.checks] == ["nearest", "readings", "improves"]


def test_every_claim_about_a_trained_network_can_fail_and_none_breaks(monkeypatch):
    """A claim that broke at a seed would be judged on its better seeds alone."""
    rng, even = np.random.default_rng(0), integrator(13, [1, 3, 4], 32)
    noise = rng.normal(size=(13, 24))
    models = {
        1: ModaddTables(noise, noise, rng.normal(size=(24, 13))),
        2: ModaddTables(even.A, even.B, even.O * (np.arange(96) % 32 < 8)[:, None]),
    }
    monkeypatch.setattr(networks, "networks_at", lambda *_: models)
    # A sound certificate is sound for any network.
    ids = [c.id for c in CLAIMS if c.rests_on_training and c.id != "modadd-certificate-sound"]
    result = glassgauge.reproduce(ids, seed=1, seeds=2)
    assert result.value("seeds_judged") == [2] * len(ids)
    assert result.value("verdicts") == ["does not hold"] * len(ids)
    # Neurons that are not single waves have no rectangles to draw.
    rectangles = next(s for s in result.page().sections if s.anchor == "modadd-rectangles")
    assert "needs abs_error" in rectangles.panels[0].draw().texts[0].get_text()


def test_the_three_sides_against_adaptive_quadrature():
    edges, nodes = np.array([-np.pi, -1, 0.5, np.pi]), np.array([-2, 0, 3])
    heights = integrand(nodes, 0.3, 1.1)

    def total(function):
        return sum(quad(function, edges[i], edges[i + 1], (i,), epsabs=1e-6)[0] for i in range(3))

    error, gap, bound = three_sides(edges, nodes, np.array([0.3]), np.array([1.1]))
    signed = total(lambda u, i: integrand(u, 0.3, 1.1) - heights[i])
    assert error[0] == pytest.approx(abs(signed), abs=1e-5)
    unsigned = total(lambda u, i: abs(integrand(u, 0.3, 1.1) - heights[i]))
    assert gap[0] == pytest.approx(unsigned, abs=2e-3)
    assert bound == pytest.approx(2 * total(lambda u, i: abs(u - nodes[i])), abs=1e-5)


def test_kuipers_statistic_is_two_one_sided_distances_and_has_its_level():
    draws = np.random.default_rng(0).uniform(0, 2 * np.pi, (5_000, 100))
    sides = [
        stats.kstest(draws[0] / (2 * np.pi), "uniform", alternative=side).statistic
        for side in ("less", "greater")
    ]
    assert kuiper_statistic(draws[0] - 1) == pytest.approx(sum(sides) * 10.179)
    rejected = np.mean([kuiper_statistic(phases) > KUIPER_LIMIT for phases in draws])
    assert rejected == pytest.approx(0.01, abs=0.005)
    assert kuiper_statistic(draws[0] / 2) > KUIPER_LIMIT


def test_the_formulas_are_exact_for_the_ideal_network():
    ideal = integrator(13, [1, 3, 4], 16)
    found = rewriting(ideal, analyse(ideal))
    for name in ("A_r2", "C_r2", "sum_r2", "product_r2"):
        assert found.value(name) == pytest.approx(1)
    assert found.value("limit_r2") == pytest.approx(1, abs=1e-3)
    assert found.value("right_product") == pytest.approx(found.value("right_logit"))
    assert found.value("neuron_wave") == pytest.approx(found.value("neuron_input"))


def test_cutting_down_keeps_the_multiples_asked_for_even_past_half_the_modulus():
    angle = 2 * np.pi * 5 * np.arange(13)[:, None] / 13
    parts = [0.2 + 0 * angle, np.cos(angle + 1), 0.3 * np.cos(2 * angle - 1), np.cos(3 * angle) / 9]
    tables = ModaddTables(sum(parts), sum(parts), np.cos(angle.T))
    network = analyse(tables)
    for kept in ([1], [0, 1], [1, 2]):
        assert np.allclose(cut_down(tables, network, kept).B, sum(parts[m] for m in kept))


def test_the_verdicts_over_seeds_follow_the_networks():
    even = integrator(13, [1, 2, 3, 4, 5, 6], 32)
    lopsided = (np.arange(192) >= 24)[:, None]  # Frequency 1 keeps a quarter of its circle.
    networks = {
        "even": analyse(even),
        "lopsided": analyse(ModaddTables(even.A, even.B, even.O * lopsided)),
        "wrong": analyse(ModaddTables(even.A, even.B, -even.O), operation="add"),
    }

    def passes(*names):
        lists = seeds.compared(dict(enumerate(networks[name] for name in names)))
        both = (
            BY_ID["seeds-integral"].judge(lists, networks[names[-1]]),
            BY_ID["seeds-certificate"].judge(lists),
        )
        return [all(check.passes for check in checks if check.judges) for checks in both]

    assert passes("even", "even") == [False, True]
    assert passes("even", "lopsided") == [True, True]
    assert passes("even", "wrong") == [False, False]


@pytest.mark.parametrize("name", ["seeds-integral", "seeds-certificate"])
@pytest.mark.parametrize(
    ("torch", "reason", "first"),
    [("found", "--quick", ""), (None, "torch", 'pip install "torch>=2.10" && ')],
)
def test_the_seeds_say_what_would_run_them(bench, monkeypatch, name, torch, reason, first):
    monkeypatch.setattr(lab, "find_spec", lambda _: torch)
    entry = judged(BY_ID[name], bench)
    assert (entry.verdict, entry.command) == ("not run", f"{first}glassgauge reproduce {entry.id}")
    assert reason in entry.reason


def test_the_shipped_network_stands_in_for_the_first_seed_alone(tmp_path):
    bench = Bench(tmp_path, quick=True, seed=4, seed_count=2)
    first, second = (Lab(bench, tmp_path, seed) for seed in bench.seeds)
    assert networks.poster_network(first).modulus == 59
    assert "stands in for that of seed 4" in first.shortcuts[-1]
    with pytest.raises(NotRunError):
        networks.poster_network(second)


def test_the_seeds_train_as_the_function_does_and_only_once(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    started, popen = [], subprocess.Popen

    def run_here(command, **options):
        """A new process would spend seconds on importing torch."""
        if "glassgauge" not in command:
            return popen(command, **options)
        started.append(run_cli(*command[command.index("glassgauge") + 1 :]).exit_code)
        return popen([command[0], "-S", "-c", ""], **options)

    monkeypatch.setattr(subprocess, "Popen", run_here)
    monkeypatch.setattr(seeds, "SEEDS", 2)
    tiny = (f"--{name}={value}" for name, value in TINY.items())
    monkeypatch.setattr(networks, "TRAIN", (*networks.TRAIN, *tiny))
    bench = Bench(tmp_path, seed=5, threads=2)
    stored = networks.poster_network(Lab(bench, tmp_path))
    bench = Bench(tmp_path, seed=4, threads=2)
    for claim in seeds.CLAIMS:
        assert judged(claim, bench).verdict == "does not hold"
        assert all(draw(drawing, bench.results).has_data() for drawing in claim.drawings)
    assert started == [0, 0]
    assert bench.results["modadd_seeds"].value("seed") == ["4", "5"]
    direct = glassgauge.train_modadd(**TINY, seed=5, threads=1).model
    assert np.array_equal(stored.tables().O, direct.tables().O)


def test_progress_is_reported_while_a_trainer_runs(tmp_path, monkeypatch):
    """The stand-in for a trainer ends only once progress has been heard twice."""
    popen, started, heard = subprocess.Popen, [], []

    def waiting(command, **options):
        script = "import os, sys, time\nwhile not os.path.exists(sys.argv[1]): time.sleep(0.01)"
        started.append(popen([command[0], "-S", "-c", script, tmp_path / "heard"], **options))
        return started[-1]

    def listen(stage, done, total):
        heard.append((done, total))
        if len(heard) == 2:
            (tmp_path / "heard").touch()

    monkeypatch.setattr(subprocess, "Popen", waiting)
    giving_up = threading.Timer(30, lambda: started[0].kill())
    giving_up.start()
    try:
        networks.train_missing({3: tmp_path}, Lab(Bench(tmp_path, progress=listen), tmp_path))
    finally:
        giving_up.cancel()
    assert (heard[:2], heard[-1]) == ([(0, 1)] * 2, (1, 1))


def test_a_trainer_that_fails_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(networks, "TRAIN", ("--no-such-option",))
    with pytest.raises(InputError, match="seed 3 ended with status 2"):
        networks.train_missing({3: tmp_path}, Lab(Bench(tmp_path), tmp_path))
