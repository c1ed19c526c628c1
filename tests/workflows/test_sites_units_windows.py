"""Several sites, `--units` and `--context`, for sources of every kind."""

import numpy as np
import pytest
import torch
from torch import nn

from glassgauge import (
    InputError,
    explain_factors,
    explain_memory,
    from_function,
    from_step,
    load_result,
    plots,
)
from glassgauge.data.series import Series
from source_support import noise, tensor
from support import cli_json, opened, random_rnn, recorded

X = noise(4, 9, 2)
IDS = np.random.default_rng(0).integers(4, size=2048)


def ago(values, steps):
    return np.concatenate([0 * values[:, :steps], values[:, : values.shape[1] - steps]], axis=1)


def delay_line(ids):
    """Unit k holds the token k steps back."""
    return np.stack([ago(ids, steps) for steps in range(6)], axis=2) * 1.0


def with_a_clock(ids):
    """It holds the token two steps back, under a far larger code for the position."""
    steps = np.arange(ids.shape[1])[:, None]
    return ago(np.eye(4)[ids][..., :3], 2) + 5 * np.sin(steps / np.array([2, 5, 11]))


def test_every_layer_of_a_stack_comes_from_one_run(tmp_path):
    lstm = nn.LSTM(2, 3, num_layers=3, batch_first=True)
    network = opened(lstm.state_dict(), layer="all", state="c")
    assert network.sites == ["layer0:c", "layer1:c", "layer2:c"]
    assert network.source.site == "layer2:c"
    assert not any("layers" in warning for warning in network.warnings)
    found = network.source.record(Series.of(X), network.sites)
    last = [found[site].states.reshape(4, 9, 3)[:, -1] for site in network.sites]
    np.testing.assert_allclose(last, lstm(tensor(X))[1][1].detach(), atol=1e-5)
    assert opened(lstm, layer="all").sites == ["layer0", "layer1", "layer2"]
    assert opened(lstm.state_dict(), site=["layer2", "layer0"]).sites == ["layer0", "layer2"]
    assert opened(lstm.state_dict()).sites == ["layer2"]
    torch.save(lstm.state_dict(), tmp_path / "lstm.pt")
    np.save(tmp_path / "x.npy", noise(300, 2))
    record = cli_json("memory", tmp_path / "lstm.pt", "--data", tmp_path / "x.npy", "--layer", -2)
    assert (record["inputs"]["layer"], record["inputs"]["site"]) == (-2, "layer1")


@pytest.mark.parametrize("kind", ["function", "step"])
def test_a_source_can_study_another_site(kind):
    network = from_function(lambda x: {"sum": x.cumsum(1), "twice": 2 * x}, input_size=2)
    if kind == "step":
        start = np.zeros(2), np.zeros(2)
        network = from_step(lambda h, x: (h[0] + x, 2 * x), initial_state=start, input_size=2)
    found = opened(network, site=["*"] if kind == "function" else ["state:1", "state"])
    first = found.source.studying(found.sites[0])
    np.testing.assert_allclose(recorded(first, Series.of(X)), X.cumsum(1).reshape(-1, 2))
    np.testing.assert_allclose(recorded(found.source, Series.of(X)), 2 * X.reshape(-1, 2))


def test_chosen_units_keep_their_own_numbers(tmp_path, open_report):
    options = {"data": IDS, "units": "5,2-3", "offsets": "0-5", "order": 1}
    explain_factors(from_function(delay_line), **options, out=tmp_path)
    broken = delay_line(IDS[None])[0] * [1, np.nan, 1, 1, 1, 1]
    for result in (load_result(tmp_path), explain_factors(activations=broken, **options)):
        assert result.value("offsets") == [[2], [3], [5]]
        assert result.to_xarray()["offsets"].sel(unit=5).item() == 5
        ticks = plots.plot_factor_map(result).get_yticklabels()
        assert [tick.get_text() for tick in ticks] == ["2", "3", "5"]
    shown = open_report(tmp_path / "report.html").locator("option").all_text_contents()
    assert sorted(line.partition(":")[0] for line in shown) == ["2", "3", "5"]
    with pytest.raises(InputError, match="unit 1 at row 0"):
        explain_factors(activations=broken, **options | {"units": [1, 4]})


def test_some_units_of_a_linear_network_are_measured_and_not_given_the_wholes_formula():
    line = {"W_h": np.eye(5, k=-1), "W_x": np.eye(5)[0], "activation": "linear"}
    some = explain_memory(line, units=[1, 3])
    assert some.measures["capacity_total"].kind == "estimate"
    np.testing.assert_allclose(some.value("capacity_per_lag")[:5], [0, 1, 0, 1, 0], atol=0.01)
    assert explain_memory(line, units="0-4").measures["capacity_total"].kind == "exact"
    series = noise(600)
    states = delay_line(series[None])[0]
    curve = explain_memory(activations=states, data=series, units=4).value("capacity_per_lag")
    np.testing.assert_allclose(curve[:6], np.eye(6)[4], atol=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"units": "2-3"}, "goes up to 3, and the units of the site layer0 run from 0 to 2"),
        ({"units": "3-1"}, "--units must be numbers from 0 up"),
        ({"units": []}, "names no unit"),
        ({"units": "0-99999999999"}, "--units must be a whole number"),
        ({"context": 8}, "Add --data"),
        ({"device": "cpu"}, "--device is for Hugging Face"),
    ],
)
def test_bad_choices_get_a_clear_error(options, message):
    with pytest.raises(InputError, match=message):
        explain_memory(random_rnn(0), **options)


def test_a_series_is_read_in_windows():
    lengths = []

    def summing(x):
        lengths.append(x.shape[1])
        return x.cumsum(1)

    result = explain_memory(from_function(summing, input_size=1), data=noise(1000), context=40)
    assert max(lengths) == 40
    assert (result.inputs["memory_sequences"], result.inputs["memory_washout"]) == (25, 10)


@pytest.mark.parametrize("length", [256, 2048])
def test_a_code_for_the_position_neither_hides_memory_in_windows_nor_passes_for_it(length):
    result = explain_memory(from_function(with_a_clock), data=IDS[:length], context=128)
    np.testing.assert_allclose(result.value("capacity_per_lag")[:4], [0, 0, 3, 0], atol=0.15)
    assert result.value("clock_share") > 0.95


def test_the_position_control_covers_a_whole_window():
    options = {"data": IDS, "context": 64, "offsets": "0-3", "order": 1}
    washed, raw = (
        explain_factors(from_function(with_a_clock), washout=washout, **options)
        for washout in (None, 0)
    )
    assert min(result.value("mean_r2_position") for result in (washed, raw)) > 0.9
    # Only where offsets cross the start can the position pass for tokens.
    assert "position" in raw.value("controls_near")
    assert "position" not in washed.value("controls_near")


def test_short_sequences_keep_most_of_their_tokens():
    text = b"seven c\n" * 100
    result = explain_factors(from_function(delay_line), data=text, separator="\n", context=128)
    assert (result.inputs["washout"], result.value("positions")) == (1, 600)
