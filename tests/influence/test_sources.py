"""Every kind of source is rerun truly, or the result says what stood in the way."""

import numpy as np
import pytest
import torch

from glassgauge import explain, explain_factors, explain_memory, from_function, from_step
from glassgauge.core.notices import of_level
from glassgauge.data.series import Series
from glassgauge.influence.analysis import measure_influence
from glassgauge.models import Rnn
from glassgauge.sources.cells import CellSource, source_of
from influence_support import back, errors_off, measured, source_for
from support import cli_json, opened, random_rnn

SERIES = np.random.default_rng(0).standard_normal(6_000)
IDS = np.random.default_rng(0).integers(0, 4, 1_500)


def says(result, words, *levels):
    return any(words in text for text in of_level(result.warnings, *levels))


def test_windows_agree_with_saved_states():
    model = random_rnn(0, 5, radius=0.97, activation="linear")
    truth = measured(source_of(model), SERIES, 6, washout=200, linear=model, work=0)
    step = from_step(model.step, initial_state=np.zeros(5), input_size=1)
    for network in (lambda x: model.states(x), step):
        result = measured(network, SERIES, 6, washout=200, work=1e9)
        assert result.value("influence_per_lag") == pytest.approx(
            truth.value("influence_per_lag_exact"), rel=0.1
        )
        assert not result.warnings


def test_saved_states_are_the_networks_own():
    model, places = random_rnn(0, 4, radius=0.999), np.array([4_000, 0, 1, 1_024, 3_000, 4_000])
    data = Series(SERIES[:, None], np.array([0, 3_000]))
    after = model.states(SERIES.reshape(2, -1, 1)).reshape(-1, 4)
    found = source_of(model).states_before(data, ["layer0"], places)
    assert found == pytest.approx(after[places - 1] * (places[:, None] % 3_000 > 0))


def test_a_network_that_never_forgets_is_measured_on_less():
    summing, series = Rnn([[1.0]], [1]), np.random.default_rng(0).standard_normal(20_000)
    result = measured(source_of(summing), series, 3, linear=summing)
    assert says(result, "the first 8,192 steps", "remark")
    truth = series[:8_192].var() / series[:8_192].cumsum().var()
    assert result.value("influence_per_lag") == pytest.approx([truth] * 3, rel=0.06)


def test_windows_that_are_too_short_are_owned_up_to():
    assert says(measured(lambda x: x.cumsum(axis=1), SERIES, 3), "had not forgotten", "caution")


def test_several_sites_share_their_runs(monkeypatch):
    torch.manual_seed(0)
    source, scans = opened(torch.nn.LSTM(1, 4, 3).state_dict()).source, []
    alone = {s: measured(source.studying(s), SERIES, 4, pairs=(0, 1)) for s in ("layer0", "layer2")}
    passes = CellSource.states_before
    monkeypatch.setattr(
        CellSource, "states_before", lambda *a, **k: scans.append(a[2]) or passes(*a, **k)
    )
    offsets = {"layer2": np.array([[0, 1]] * 3 + [[-1, -1]])}
    found = measure_influence(
        source, Series.of(SERIES), list(alone), lags=4, work=4e8, offsets=offsets
    )
    assert scans == [list(alone)]
    for site, result in found.items():
        assert (
            errors_off(result, "influence_per_lag", alone[site].value("influence_per_lag")).max()
            < 4
        )
    assert "interaction" not in found["layer0"].measures
    expected = alone["layer2"].value("interaction")[:3]
    assert found["layer2"].value("interaction") == [
        *(pytest.approx(e, 0.4) for e in expected),
        None,
    ]


@pytest.mark.parametrize("ahead", [2, 20])
def test_a_site_that_sees_the_future_gets_its_future(ahead):
    """A look far ahead goes unnoticed when the network is opened."""

    def both_ways(x):
        return back(x, 1) + back(x[:, ::-1], ahead)[:, ::-1]

    result = measured(both_ways, SERIES, 3, washout=2)
    assert errors_off(result, "influence_per_lag", [0, 0.5, 0]).max() < 3
    assert says(result, "Later inputs move", "remark")


def test_outputs_that_have_seen_the_next_token_lose_no_bits():
    def network(ids):
        return {"states": ids[..., None] * 1.0, "output": np.eye(4)[np.roll(ids, -1, axis=1)]}

    result = measured(from_function(network, input_size=4), IDS.reshape(-1, 10), 3)
    assert "bits_lost_per_lag" not in result.measures
    assert says(result, "have seen the next token", "remark")


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_network_that_breaks_out_of_context_gets_no_number(bad):
    ids, repeated = np.arange(3_000) % 4, [0.0]

    def fragile(ids):
        return np.where((ids == back(ids, 1)) & (ids > 0), repeated[0], ids)[..., None]

    source = source_for(fragile, ids)
    repeated[0] = bad  # Only now, since opening a network also tries it on shuffled inputs.
    result = measured(source, ids, 3)
    assert not result.measures
    assert says(result, "Influence was left out", "caution")


def test_what_leaves_no_influence_to_measure():
    states = np.eye(4)[IDS]
    alike = np.tile(SERIES[:40, None], (20, 1, 1))
    for result, why in [
        (explain_factors(activations=states, data=IDS, offsets="0-2"), "a recording"),
        (explain_memory(activations=states, data=IDS), "a recording"),
        (explain_memory(Rnn([[1.1]], [1])), "no steady variance"),
        (measured(random_rnn(0), alike, 3), "no input differed"),
    ]:
        assert "influence_per_lag" not in result.measures
        assert says(result, why, "remark")


def test_it_can_be_left_out(tmp_path):
    model = Rnn(np.eye(3, k=-1), np.eye(3)[:, :1] * [1, 2, 3, 4])
    np.savez(tmp_path / "line.npz", W_h=model.W_h, W_x=model.W_x)
    np.save(tmp_path / "ids.npy", IDS)
    for function in (explain_memory, explain_factors, explain):
        measured, left = (function(model, data=IDS, influence=flag) for flag in (True, False))
        assert measured.value("influence_per_lag")[:4] == pytest.approx([1 / 3] * 3 + [0], abs=0.05)
        assert left.measures.items() <= measured.measures.items()
        assert not any("nfluence" in text for text in [*left.measures, *left.warnings])
    for command in ("memory", "factors", "explain"):
        arguments = command, tmp_path / "line.npz", "--data", tmp_path / "ids.npy"
        assert "influence_per_lag" not in cli_json(*arguments, "--no-influence")["measures"]


def test_a_seed_fixes_it_whatever_the_threads():
    network = from_function(lambda ids: (ids * back(ids, 1))[..., None] * 1.0)
    one, two, other = (
        explain_factors(network, data=IDS, offsets="0-2", seed=seed, threads=threads).measures
        for seed, threads in [(0, 1), (0, 2), (1, 1)]
    )
    assert one["interaction"] == two["interaction"] != other["interaction"]
