"""Several sites of a network in one run."""

import json
import re

import numpy as np
import pytest
import torch
from torch import nn

from glassgauge import (
    InputError,
    explain,
    explain_factors,
    explain_memory,
    from_function,
    load_result,
    plots,
)
from glassgauge.core import scratch
from glassgauge.core.notices import of_level
from source_support import noise
from support import cli_json, run_cli

IDS = np.random.default_rng(0).integers(0, 4, (80, 24))
SERIES = noise(60, 40, 1)


def stack(kind, inputs):
    torch.manual_seed(0)
    return kind(inputs, 5, num_layers=3).state_dict()


def delays(names=("now", "one", "two"), calls=None):
    """Site n holds the input n steps back, and nothing else."""

    def run(x):
        if calls is not None:
            calls.append(x.shape)
        x = x if x.ndim == 3 else np.eye(4)[x]
        padded = np.pad(x, ((0, 0), (len(names), 0), (0, 0)))
        return {name: np.roll(padded, n, axis=1)[:, len(names) :] for n, name in enumerate(names)}

    return from_function(run)


@pytest.mark.parametrize(
    ("command", "inputs", "options"),
    [
        (explain_memory, 1, {"data": SERIES}),
        (explain_memory, 1, {"max_lag": 4}),
        (explain_factors, 4, {"data": IDS, "offsets": "0-3"}),
        (explain, 4, {"data": IDS[:, :8]}),
    ],
)
def test_each_part_is_what_that_layer_gets_alone(command, inputs, options):
    weights, options = stack(nn.RNN, inputs), options | {"activation": "tanh", "influence": False}
    result = command(weights, layer="all", **options)
    assert result.value("sites") == list(result.parts) == ["layer0", "layer1", "layer2"]
    for layer in (0, 1):
        alone, part = command(weights, layer=layer, **options), result.parts[f"layer{layer}"]
        assert part.measures.keys() == alone.measures.keys()
        for name, joint in (
            ("capacity_total", "capacity_per_site"),
            ("mean_r2", "mean_r2_per_site"),
        ):
            if name in alone.measures:
                assert result.value(joint)[layer] == pytest.approx(alone.value(name), abs=1e-6)
                assert result.measures[joint].error[layer] == part.measures[name].error
        for name in ("mean_r2_untrained", "margin", "lyapunov_exponent"):
            assert part.value(name) == pytest.approx(alone.value(name), abs=1e-6)


def test_the_map_shows_each_sites_own_lag():
    held = explain_memory(delays(), data=SERIES, site="*", max_lag=3)
    mapped = explain_factors(delays(), data=IDS, site="*", offsets="0-3", controls=False)
    for result, name in ((held, "site_capacity"), (mapped, "site_r2")):
        for shown in (name, "site_influence"):
            np.testing.assert_allclose(result.arrays[shown].values, np.eye(3, 4), atol=0.2)
    assert held.to_xarray()["site_influence"].sel(site="two", influence_lag=1) == 0
    assert held.page().sections[0].panels[0].title.startswith("What each site holds")
    assert "runs from 0 at now" in held.page().finding
    assert [label.get_text() for label in plots.plot_site_map(held).get_yticklabels()] == [
        "now",
        "one",
        "two",
    ]


@pytest.mark.parametrize(
    ("command", "data"), [(explain_memory, SERIES), (explain_factors, IDS), (explain, IDS)]
)
def test_more_sites_take_no_more_passes(command, data):
    one, several = [], []
    command(delays(calls=one), data=data, site="two", influence=False)
    command(delays(calls=several), data=data, site="*", influence=False)
    assert several == one
    assert [shape[0] for shape in several].count(len(data)) == 1


def test_sites_that_fit_in_memory_only_one_at_a_time_go_to_files(monkeypatch):
    files, make = [], scratch.tempfile.TemporaryFile
    monkeypatch.setattr(scratch, "LARGEST_IN_MEMORY", 2 * SERIES.nbytes)
    monkeypatch.setattr(scratch.tempfile, "TemporaryFile", lambda: files.append(1) or make())
    for site, count in (("two", 0), ("*", 3)):
        explain_memory(delays(), data=SERIES, site=site, influence=False)
        assert len(files) == count


def test_any_names_are_stored_inside_the_folder_and_come_back(tmp_path):
    names = ("../up", "a/b", "a.b", "<b>$x$", "result.json")
    out = tmp_path / "out"
    result = explain_memory(delays(names), data=SERIES, site="*", influence=False, out=out)
    stored, page = load_result(out), (out / "report.html").read_text()
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert tuple(stored.parts) == names
    for name in names:
        assert stored.parts[name].measures == result.parts[name].measures
    assert stored.to_html() == page
    assert "<b>" not in page
    links = re.findall(r'href="([^"]*report.html)"', page)
    assert len(set(links)) == len(names)
    assert all((out / link).is_file() for link in links)
    record = json.loads((out / "result.json").read_text())
    record["run"]["parts"] = ["../out"]
    (out / "result.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match="outside its own folder"):
        load_result(out)


def test_a_site_that_blows_up_is_named_and_the_rest_are_measured():
    def run(x):
        return {"calm": x, "wild": x + 3.0 ** np.arange(x.shape[1])[:, None]}

    result = explain_memory(from_function(run), data=SERIES, site="*")
    assert result.value("capacity_per_site") == [pytest.approx(1, abs=0.02), None]
    assert of_level(result.warnings, "alarm")[0].startswith("At wild: The network is unstable")
    assert result.to_html()


def test_the_command_takes_every_layer(tmp_path):
    torch.save(stack(nn.GRU, 1), tmp_path / "gru.pt")
    np.save(tmp_path / "x.npy", SERIES)
    words = ("memory", tmp_path / "gru.pt", "--data", tmp_path / "x.npy", "--layer", "all")
    assert len(cli_json(*words)["measures"]["capacity_per_site"]["value"]) == 3
    assert all(f"layer{n}" in run_cli(*words).stdout for n in range(3))
