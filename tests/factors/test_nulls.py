"""Realistic inputs on which there is nothing to find, beside planted effects that are found."""

import numpy as np
import pytest
from scipy import special
from scipy.signal import lfilter

from factor_support import folds_of, token_rnn, words, zipfian
from glassgauge import explain_factors, load_result
from glassgauge.core.notices import level_of, of_level
from glassgauge.factors import analyse, factor_map
from glassgauge.factors.sample import BLOCKS
from glassgauge.factors.shares import Shares
from glassgauge.models import Rnn
from glassgauge.workflows.demo.factors import pydoc_text
from support import reference_file

SIZE = 2**14
TEXTS = {
    "zipfian": lambda rng: zipfian(rng, SIZE),
    "bursty": lambda rng: zipfian(rng, SIZE, bursty=True),
    "words": lambda _: np.unique(pydoc_text().split()[:SIZE], return_inverse=True)[1],
    "bytes": lambda _: np.frombuffer(pydoc_text()[:SIZE], np.uint8).astype(int),
}


def tables_of(rng, ids, units):
    return rng.standard_normal((ids.max() + 1, units))[ids]


@pytest.mark.parametrize("text", TEXTS)
def test_each_kind_of_unit_gets_its_own_rung(text):
    rng = np.random.default_rng(0)
    ids = TEXTS[text](rng)
    own, before = tables_of(rng, ids, 4), np.roll(tables_of(rng, ids, 4), 1, axis=0)
    noise = rng.standard_normal(own.shape)
    units = np.hstack([own, own + noise, own + before, own * before, noise])
    found = factor_map(units, ids, offsets="0-5", controls=False)
    rungs = ["one token", "one token", "additive", "conjunction", "unexplained"]
    assert found.value("dependence") == np.repeat(rungs, 4).tolist()
    assert found.value("needed_offsets") == [[0]] * 8 + [[0, 1]] * 8 + [[]] * 4
    # Programs unpack these as pairs.
    pairs = np.array(found.value("offsets"))
    assert pairs.shape == (20, 2)
    assert (pairs[:16, 0] == 0).all()
    assert (pairs[:, 0] < pairs[:, 1]).all()
    assert {len(cell) for unit in found.value("top_combinations")[:8] for cell in unit} == {1}
    scored, folds = ids[5:], folds_of(SIZE - 5)
    unseen = sum((~np.isin(scored[folds == k], scored[folds != k])).sum() for k in range(5))
    assert found.value("unseen_token_share") == pytest.approx(unseen / len(scored))
    assert found.value("r2")[:4] == pytest.approx(found.value("r2_single")[:4], abs=1e-3)
    assert np.mean(found.value("r2")[:4]) == pytest.approx(1 - unseen / len(scored), abs=0.07)
    assert max(found.value("r2")[-4:]) < 0.005


def test_context_that_hints_at_an_unseen_token_is_no_second_token():
    rng = np.random.default_rng(0)
    ids = rng.integers(0, 8, 6000)
    names = np.flatnonzero(np.roll(ids, 1) == 0)  # Each name occurs once, and after token 0.
    ids[names] = 8 + np.arange(len(names))
    found = factor_map(tables_of(rng, ids, 4) + 3 * (ids >= 8)[:, None], ids, offsets="0-2")
    assert found.value("unseen_token_share") > 0.1
    assert found.value("one_token_units") == 4
    assert found.value("needed_offsets") == [[0]] * 4


@pytest.mark.parametrize(("length", "order"), [(32, 2), (16, 3)])
def test_position_in_a_window_is_never_a_token(length, order):
    rng = np.random.default_rng(1)
    ids, steps = zipfian(rng, SIZE // 2), np.arange(SIZE // 2)[:, None] % length
    place = np.hstack([steps / 5, np.sin(steps / 3), 6.0 * (steps == 0)])
    own, before = tables_of(rng, ids, 3), np.roll(tables_of(rng, ids, 3), 1, axis=0)
    units = np.hstack([place, place + own, (1 + place) * own, place / 2 + own + before])
    found = factor_map(units, ids.reshape(-1, length), order=order, controls=False)
    assert found.inputs["candidate_offsets"][-1] == length - 1
    assert found.value("needed_offsets")[:9] == [[]] * 3 + [[0]] * 6
    assert max(found.value("r2")[:3]) < 0.01
    assert found.value("dependence")[9:] == ["additive"] * 3
    assert [offsets[:2] for offsets in found.value("needed_offsets")[9:]] == [[0, 1]] * 3
    assert "∅" not in str(found.value("top_combinations"))


def test_aligned_trials_whose_tokens_follow_the_clock():
    rng = np.random.default_rng(2)
    ids = rng.binomial(7, np.arange(12) / 12, (500, 12))
    own, noise = tables_of(rng, ids, 4), rng.standard_normal((500, 12, 4))
    found = factor_map(np.dstack([own, own + noise, noise]), ids, controls=False)
    assert found.value("needed_offsets") == [[0]] * 8 + [[]] * 4


def test_a_report_names_one_offset_and_the_unseen_tokens(tmp_path):
    rng = np.random.default_rng(3)
    ids = zipfian(rng, 4000)
    units = tables_of(rng, ids, 3)
    result = explain_factors(activations=units, data=ids, offsets="0-2", out=tmp_path)
    assert f"{result.value('unseen_token_share'):.0%} of the held-out" in result.page().finding
    assert "The commonest choices: 0 (3 units)." in load_result(tmp_path).to_html()


def test_a_map_that_finds_nothing_still_draws_and_exports():
    rng = np.random.default_rng(4)
    units, ids = rng.standard_normal((500, 2)), rng.integers(0, 4, 500)
    result = explain_factors(activations=units, data=ids, offsets="0-2")
    assert "No offset clearly explains any unit." in result.to_html()
    assert result.to_xarray()["needed_offsets"].shape == (2, 0)


@pytest.mark.parametrize("memory", [0, 0.95, 0.99])
def test_two_errors_cover_the_mean_of_a_correlated_series(memory):
    noise = np.random.default_rng(5).standard_normal((5000, 600))
    series = lfilter([1], [1, -memory], noise, axis=0)[1000:]
    sums = series.reshape(BLOCKS, -1, 600).sum(axis=1)
    mean = Shares.ratio(sums, np.full((BLOCKS, 1), len(series) / BLOCKS))
    assert 0.9 <= np.mean(np.abs(mean.value) <= 2 * mean.error) <= 0.98


def test_a_text_of_few_correlation_times_is_called_too_short():
    def says_so(memory):
        rng = np.random.default_rng(6)
        level = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.standard_normal(3000))
        ids = (8 * special.ndtr(level / level.std())).astype(int).clip(max=7)
        unit = level + 0.5 * rng.standard_normal(3000)
        found = factor_map(unit, ids, offsets="0-1", controls=False)
        return any("too short to tell" in warning for warning in found.warnings)

    assert (says_so(0.5), says_so(0.9995)) == (False, True)


def test_a_wrong_vocabulary_raises_an_alarm():
    cycle = Rnn(np.zeros((4, 4)), 3 * np.eye(4), 15 * np.roll(np.eye(4), 1, 0), activation="tanh")
    options = {"data": b"abcd" * 100, "offsets": "0-1", "controls": False}
    right, wrong = (explain_factors(cycle, vocab=list(v), **options) for v in ("abcd", "acbd"))
    assert right.value("bits_per_token") < 0.01
    assert of_level(right.warnings, "alarm") == []
    (alarm,) = of_level(wrong.warnings, "alarm")
    assert "guessing costs 2.0. The vocabulary may be wrong" in alarm


def test_an_untrained_network_raises_no_alarm_and_a_missing_head_is_a_remark():
    model, text = token_rnn(0), words(0, 500)
    assert of_level(analyse(model, text, offsets="0-1").warnings, "alarm") == []
    headless = analyse(Rnn(model.W_h, model.W_x, activation="tanh"), text, offsets="0-1")
    assert [level_of(w) for w in headless.warnings if "bits_per_token" in w] == ["remark"]


def test_tables_of_real_subword_tokens_are_one_token():
    ids = np.load(reference_file("../cases/bpe_ids.npy"))
    units = tables_of(np.random.default_rng(0), ids, 32)
    found = factor_map(units, ids, offsets="0-7", controls=False)
    assert (found.value("one_token_units"), found.value("needed_offsets")) == (32, [[0]] * 32)
