"""A run that is probably a mistake says so first, and lesser warnings keep out of its way."""

import numpy as np
import pytest
import torch

from glassgauge import InputError, explain_factors, explain_memory, from_function, load_result
from glassgauge.core.notices import level_of, of_level
from glassgauge.data.series import Series
from glassgauge.memory.input_scale import scale_alarms
from source_support import noise
from support import opened, run_cli

TANH = {"W_h": 0.3 * noise(6, 6), "W_x": noise(6, 1, seed=1), "activation": "tanh"}
PRICES = 150 + noise(1500, 1).cumsum(axis=0)


def alarms(model, values):
    return " ".join(scale_alarms(opened(model).source, Series.of(values)))


def stock(kind):
    torch.manual_seed(0)
    return kind(1, 12)


@pytest.mark.parametrize(
    "make",
    [
        lambda: TANH,
        lambda: stock(torch.nn.LSTM),
        lambda: stock(torch.nn.GRU),
        lambda: from_function(lambda x: np.tanh(x * [1, -2]), input_size=1),
    ],
    ids=["tanh", "LSTM", "GRU", "function"],
)
def test_inputs_that_saturate_or_hardly_move_a_network_are_found(make):
    assert "saturate" in alarms(make(), PRICES)
    assert "saturate" in alarms(make(), 500 * noise(1500))
    assert "hardly move" in alarms(make(), 1e-4 * noise(1500))
    pulses = np.where(noise(30, 50, 1) > 1.5, 1.0, 0.0)
    for sound in (
        noise(1500),
        3.5 * noise(1500),
        Series.of(PRICES).scaled("minmax").values,
        pulses,
    ):
        assert alarms(make(), sound) == ""


def test_a_network_that_was_made_for_its_inputs_scale_raises_no_alarm():
    assert alarms(TANH | {"W_x": TANH["W_x"] / 200}, PRICES) == ""
    assert alarms(TANH | {"W_x": TANH["W_x"] * 1e4}, 1e-4 * noise(1500)) == ""
    assert alarms(TANH | {"activation": "linear"}, 1e-4 * noise(1500)) == ""
    assert alarms(TANH | {"activation": "relu"}, 500 * noise(1500)) == ""


@pytest.mark.parametrize("scale", ["standard", "minmax"])
def test_the_alarm_comes_first_and_its_remedy_works(scale):
    finding = explain_memory(TANH, data=PRICES).page().finding
    assert finding.startswith("The inputs, of sizes around")
    assert f"{scale}" in finding
    centre, size = (
        (PRICES.mean(), PRICES.std()) if scale == "standard" else (PRICES.min(), np.ptp(PRICES))
    )
    options = {"limit": 1000, "max_lag": 5}
    scaled = explain_memory(TANH, data=PRICES, scale=scale, **options)
    by_hand = explain_memory(TANH, data=(PRICES - centre) / size, **options)
    assert scaled.value("feature_norms") == pytest.approx(by_hand.value("feature_norms"), rel=1e-5)
    assert of_level(scaled.warnings, "alarm") == []


def test_scale_is_for_numbers():
    network = TANH | {"W_x": noise(6, 12)}
    with pytest.raises(InputError, match="--scale is for numbers"):
        explain_memory(network, data=np.arange(500) % 12, scale="standard")
    with pytest.raises(InputError, match="--scale must be one of"):
        explain_memory(TANH, data=PRICES, scale="zscore")


@pytest.mark.parametrize("data", [None, noise(3000, 3)])
def test_an_unstable_network_that_was_only_assumed_linear_says_so_first(data):
    weights = {"W_h": 1.5 * np.linalg.qr(noise(4, 4))[0], "W_x": noise(4, 3)}
    assert explain_memory(weights, data=data).page().finding.startswith("This network may not be")
    assert (
        "may not be" not in explain_memory(weights, data=data, activation="linear").page().finding
    )
    with pytest.raises(InputError, match=r"^This network may not be linear"):
        explain_factors(weights, data=np.arange(3000) % 3)


def test_cautions_come_before_the_numbers_and_the_rest_after(tmp_path):
    np.savez(tmp_path / "net.npz", W_h=0.1 * noise(40, 40), W_x=noise(40), W_y=noise(40))
    np.save(tmp_path / "x.npy", noise(400))
    arguments = ("memory", tmp_path / "net.npz", "--data", tmp_path / "x.npy")
    printed = run_cli(*arguments, "--out", tmp_path / "out").stdout
    marks = (
        "warning: ",
        "Memory capacity (inputs",
        "assumption: The model does not record its activation",
    )
    assert sorted(marks, key=printed.index) == list(marks)
    stored = load_result(tmp_path / "out")
    assert {"caution", "assumption"} <= set(map(level_of, stored.warnings))
    html = stored.to_html()
    assert html == (tmp_path / "out" / "report.html").read_text("utf-8")
    loud, quiet = html.split('<details class="notes">', 1)
    assert ("few for 40 units" in loud, "does not record" in loud) == (True, False)
    assert "does not record" in quiet


def test_the_scale_is_judged_on_all_of_the_data():
    assert "saturate" in alarms(TANH, np.concatenate([noise(2000), 500 + noise(20_000)]))
    silent_first = np.concatenate([np.zeros((30, 50, 1)), 0.09 * noise(70, 50, 1)])
    assert alarms(TANH, silent_first) == ""


def test_data_that_is_already_scaled_is_not_told_to_scale():
    spike = Series.of(np.append(1e6, noise(20_000))).scaled("minmax").values
    assert "extreme values" in alarms(TANH, spike)
    assert "--scale" not in alarms(TANH, spike)
