"""Operations other than addition, and the progress measures."""

import itertools
import json

import numpy as np
import pytest
from scipy.special import log_softmax

from glassgauge import InputError, explain_modadd, load_model
from glassgauge.modadd import analyse, integrator, survey
from glassgauge.models import ModaddMlp, ModaddTables, ModaddTransformer
from glassgauge.models.modadd_task import Labels
from modadd_support import (
    all_logits,
    lens_state,
    mlp_state,
    perturbed,
    random_tables,
    waves_network,
    weights_of,
)
from support import reference_file

P, ROOT = 13, 2
LOG = {pow(ROOT, n, P): n for n in range(P - 1)}
RULES = {
    "add": lambda x, y: (x + y) % P,
    "subtract": lambda x, y: (x - y) % P,
    "multiply": lambda x, y: x * y % P,
    "divide": lambda x, y: x * pow(y, -1, P) % P if y else -1,
}


def table_of(operation):
    return np.array([[RULES[operation](x, y) for y in range(P)] for x in range(P)])


def computing(operation, *, zero=50.0, logit_of_zero=0.0):
    """An integrator with its tokens moved by hand. `zero` is how well it knows that 0·y = 0."""
    sign = -1 if operation in ("subtract", "divide") else 1
    if operation in ("add", "subtract"):
        ideal = integrator(P, [1, 3, 4], 24)
        return ModaddTables(ideal.A, ideal.B[sign * np.arange(P)], ideal.O)
    # Without a second harmonic, a pizza of even period ties where x and y lie opposite.
    phases, ks = np.tile(2 * np.pi * (np.arange(24) + 0.5) / 24, 2), np.repeat([1, 5], 24)
    ideal = waves_network(P - 1, ks, phases, 2 * phases, harmonic=0.2)
    logs = np.array([LOG.get(v, 0) for v in range(P)])
    skip, out = np.zeros((P, P)), ideal.O[:, logs] * (np.arange(P) > 0)
    skip[:, 0] = logit_of_zero / 2
    skip[0, 0] = zero
    return ModaddTables(ideal.A[logs], ideal.B[sign * logs], out, skip, skip)


def true_margins(model, operation):
    right, logits = table_of(operation)[..., None] == np.arange(P), all_logits(model)
    margins = np.where(right, logits, 0).sum(2) - np.where(right, -np.inf, logits).max(2)
    return np.where(right.any(2), margins, np.nan)


@pytest.mark.parametrize("operation", RULES)
def test_each_operation_is_recognised_and_gets_the_whole_analysis(operation):
    model = computing(operation)
    result, truth = explain_modadd(model), true_margins(model, operation)
    by_logs = operation in ("multiply", "divide")
    assert result.value("operation") == operation
    assert result.value("frequencies") == ([1, 5] if by_logs else [1, 3, 4])
    assert result.value("logarithm_base") == (ROOT if by_logs else None)
    assert result.value("accuracy") == result.value("certified_accuracy") == 1
    assert max(result.value("abs_error")) < 0.02
    np.testing.assert_allclose(result.arrays["pair_margin"].values, truth, atol=1e-12)
    assert not (result.arrays["pair_certified_margin"].values > truth).any()
    assert result.to_xarray()["pair_margin"].shape == (P, P)


@pytest.mark.parametrize("operation", ["multiply", "divide"])
@pytest.mark.parametrize("flaw", [{"zero": -50.0}, {"logit_of_zero": 14.0}])
def test_what_logarithms_leave_out_still_counts(operation, flaw):
    model = computing(operation, **flaw)
    result, truth = explain_modadd(model, operation=operation), true_margins(model, operation)
    assert result.value("accuracy") == np.mean(truth[~np.isnan(truth)] > 0) < 1
    assert result.value("nonzero_accuracy") == np.mean(truth[1:, 1:] > 0)
    assert result.value("certified_accuracy") == result.value("accuracy")
    assert result.value("certified_margin") <= np.nanmin(truth) < 0
    assert not (result.arrays["pair_certified_margin"].values > truth).any()
    assert all(panel.draw() for part in result.page().sections[1:2] for panel in part.panels)


@pytest.mark.parametrize(
    "model",
    [
        ModaddMlp(mlp_state(0, layers=2), modulus=7),
        ModaddMlp(mlp_state(0, concatenate=True, shared=False), modulus=7),
        ModaddTransformer(weights_of(lens_state(0, norm="wb")), modulus=7, equals_token=7),
        ModaddTransformer(weights_of(lens_state(0, tokens=14, answers=9)), modulus=7, y_offset=7),
    ],
)
def test_relabelling_only_moves_tokens(model):
    labels = Labels.of("divide", 7)
    moved = all_logits(model)[np.ix_(labels.x, labels.y, labels.x)]
    np.testing.assert_allclose(all_logits(model.relabelled(labels)), moved, atol=1e-12)


def permutations(size):
    every = list(itertools.permutations(range(size)))
    return np.array([[every.index(tuple(a[i] for i in b)) for b in every] for a in every])


@pytest.mark.parametrize(
    ("table", "structure"),
    [
        (permutations(4), "non-commutative group"),
        (np.arange(16)[:, None] ^ np.arange(16), "commutative group"),
        ((np.arange(P)[:, None] + 2 * np.arange(P)) % P, "Latin square"),
        (np.zeros((5, 5), int), None),
    ],
)
def test_another_operation_is_not_called_inaccurate(table, structure):
    result = explain_modadd(lambda x, y: 9 * np.eye(len(table))[table[x, y]], modulus=len(table))
    assert (result.value("operation"), result.value("answer_table")) == ("unknown", structure)
    assert result.value("accuracy") is None
    assert "does not compute" in result.page().finding
    assert "%" not in result.page().finding


def test_random_networks_compute_nothing():
    found = {
        analyse(random_tables(np.random.default_rng(seed), p, 9)).value("operation")
        for seed in range(25)
        for p in (5, 7, 12, 23)
    }
    assert found == {"unknown"}


@pytest.mark.parametrize(
    "model",
    [
        random_tables(np.random.default_rng(0), P, 9),
        waves_network(P, np.repeat([1, 3], 8), np.arange(16.0), 2 * np.arange(16.0) + np.pi),
        ModaddTransformer(weights_of(lens_state(0)), modulus=7, equals_token=7),
    ],
)
def test_a_network_that_computes_nothing_keeps_the_names_of_an_adders_measures(model):
    result, scored = explain_modadd(model), explain_modadd(model, operation="add")
    assert result.value("operation") == "unknown"
    lacking = set(scored.measures) - set(result.measures)
    assert all(name.startswith(("proof_", "certificate_method")) for name in lacking)
    assert set(scored.arrays) == set(result.arrays)
    for name in set(scored.measures) - lacking - {"operation"}:
        measure = result.measures[name]
        if any(word in name for word in ("accuracy", "margin", "certif", "entropy", "irrelevance")):
            assert np.isnan(measure.array).all(), name
            assert measure.dims == scored.measures[name].dims
        else:
            assert measure == scored.measures[name], name
    assert result.page().finding.startswith("As it was read here, this network does not compute")
    assert {part.title for part in result.page().sections} <= {"Attention", "The task"}
    assert result.to_xarray()["accuracy_removed"].size == len(result.value("frequencies"))


def test_an_adder_that_is_given_as_unknown_is_not_said_to_be_no_adder():
    result = explain_modadd(computing("add"), operation="unknown")
    assert "does not compute" not in result.page().finding
    assert result.value("answer_table") == "commutative group"


def test_the_option_decides_and_a_contradiction_is_named():
    result = analyse(computing("subtract"), operation="add")
    assert result.value("accuracy") == pytest.approx(1 / P)
    assert "Set --operation subtract" in result.warnings[0]
    with pytest.raises(InputError, match="prime modulus"):
        analyse(integrator(12, [1]), operation="divide")
    with pytest.raises(InputError, match="must be one of"):
        explain_modadd(integrator(12, [1]), operation="plus")


def test_products_without_logarithms_get_scores_alone():
    result = explain_modadd(lambda x, y: 9 * np.eye(12)[x * y % 12], modulus=12)
    assert (
        result.page().finding
        == "For multiplication, this network is right on 100% of pairs mod 12."
    )
    assert result.value("cross_entropy") == pytest.approx(np.log1p(11 * np.exp(-9)))
    assert result.measures["certified_accuracy"].value is None


@pytest.mark.parametrize("operation", RULES)
def test_progress_measures_match_their_definitions(operation):
    rng = np.random.default_rng(0)
    model, answers = perturbed(computing(operation), rng, 0.3), table_of(operation)
    seen, logits = rng.random((P, P)) < 0.4, all_logits(model)
    result = analyse(
        model, operation=operation, train_pairs=np.argwhere(seen), progress_frequencies=[3, 6]
    )

    def loss(values, among):
        return -np.take_along_axis(log_softmax(values, 2), answers[..., None], 2)[among].mean()

    asked, right = answers >= 0, logits.argmax(2) == answers
    by_logs = operation in ("multiply", "divide")
    inner = answers > 0 if by_logs else asked
    turns = [LOG[a] / (P - 1) if by_logs else a / P for a in answers[inner]]
    angles = 2 * np.pi * np.outer(turns, [3, 6])
    basis, along = np.hstack([np.cos(angles), np.sin(angles)]), np.zeros_like(logits)
    along[inner] = basis @ np.linalg.lstsq(basis, logits[inner], rcond=1e-9)[0]
    expected = {
        "cross_entropy": loss(logits, asked),
        "train_cross_entropy": loss(logits, asked & seen),
        "test_cross_entropy": loss(logits, asked & ~seen),
        "train_accuracy": right[asked & seen].mean(),
        "test_accuracy": right[asked & ~seen].mean(),
        "restricted_cross_entropy": loss(along + logits[inner].mean(0), inner),
        "excluded_cross_entropy": loss(logits - along, inner & seen),
    }
    assert {name: result.value(name) for name in expected} == pytest.approx(expected)


def test_sampled_scores_have_errors_that_cover_the_truth(monkeypatch):
    rng = np.random.default_rng(0)
    model, seen = perturbed(integrator(67, [9, 30], 8), rng, 0.1), rng.random((67, 67)) < 0.3
    exact = analyse(model, operation="add", train_pairs=seen)
    monkeypatch.setattr(survey, "MAX_ENUMERATED_MODULUS", 32)
    monkeypatch.setattr(survey, "SAMPLED", 40)
    sampled = analyse(model, operation="add", train_pairs=seen)
    for name in ("cross_entropy", "train_accuracy", "test_cross_entropy"):
        measure = sampled.measures[name]
        assert measure.kind == "estimate"
        assert abs(measure.value - exact.value(name)) < 3 * measure.error < 0.3 * measure.value
    assert "restricted_cross_entropy" not in sampled.measures


def test_a_real_grokking_run_matches_a_separate_implementation():
    pytest.importorskip("torch")
    expected = json.loads(reference_file("grokking/expected.json").read_text())
    run, pairs = expected["run"], reference_file("grokking/train_pairs.npy")
    paths = [reference_file(f"grokking/run/{step}.pth") for step in run.pop("steps")]
    frequencies = explain_modadd(paths[-1], train_pairs=pairs).value("progress_frequencies")
    assert frequencies == run.pop("frequencies")
    results = [
        analyse(
            load_model(path, activation="relu", modulus=23),
            train_pairs=np.load(pairs),
            progress_frequencies=frequencies,
        )
        for path in paths
    ]
    for name, values in run.items():
        assert [result.value(name) for result in results] == pytest.approx(values, abs=1e-6), name
    square = expected["square_mlp.pth"]
    path = reference_file("grokking/square_mlp.pth")
    result = explain_modadd(path, activation=square.pop("activation"))
    assert {name: result.value(name) for name in square} == pytest.approx(square, abs=1e-6)
    assert "--activation square" in explain_modadd(path).page().finding
