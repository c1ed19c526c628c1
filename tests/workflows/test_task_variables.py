"""`--variables` and `--dt`, from each kind of source to the report."""

import numpy as np
import pandas as pd
import pytest
import torch

import glassgauge
from glassgauge import InputError, explain, explain_memory, from_function, from_step
from support import cli_error, cli_json
from variable_support import SUMS, cued, scores

INPUTS, VARIABLES = cued()
STATES, LENGTHS = INPUTS.cumsum(axis=1), 4 + np.arange(60) % 3
QUICK = {"influence": False}


def listed(trials):
    return [trial[:length] for trial, length in zip(trials, LENGTHS, strict=True)]


def padded(trials):
    return np.where((np.arange(6) < LENGTHS[:, None])[..., None], trials, np.nan)


def test_a_rate_network_from_files(tmp_path):
    """Its first stimulus is shown at steps 2 and 3, and its second at step 8."""
    rng = np.random.default_rng(0)
    stimuli, inputs = rng.uniform(-1, 1, (2, 80)), 0.02 * rng.standard_normal((80, 10, 2))
    inputs[:, 2:4, 0] += stimuli[0, :, None]
    inputs[:, 8, 1] += stimuli[1]
    weights = {
        "rnn.input2h.weight": torch.tensor(rng.standard_normal((8, 2))),
        "rnn.input2h.bias": torch.ones(8),
        "rnn.h2h.weight": 0.9 * torch.eye(8),
        "fc.weight": torch.ones(1, 8),
    }
    model, data, table = (tmp_path / name for name in ("ctrnn.pt", "trials.npy", "trials.csv"))
    torch.save(weights, model)
    np.save(data, inputs)
    pd.DataFrame(stimuli.T, columns=["f1", "f2"]).to_csv(table)
    command = ("memory", model, "--leak", 0.2, "--data", data, "--variables", table)
    found = cli_json(*command, "--dt", 20, "--no-influence")["measures"]
    f1, f2 = np.array(found["decoding"]["value"])
    assert max(f1[:2].max(), f2[:8].max()) < 0.05
    assert f1[2:].min() > 0.99
    assert found["decodable_from"]["value"] == [2, 8]
    assert found["decodable_from_dt"]["value"] == [40, 160]
    assert (found["held_for"]["value"], found["held_for_dt"]["value"]) == ([6, 1], [120, 20])
    pd.DataFrame(stimuli.T[:79], columns=["f1", "f2"]).to_csv(table)
    assert "'f1' has 79 rows, and there are 80 trials" in cli_error(*command)


def test_a_latch_that_is_written_as_a_step():
    rng = np.random.default_rng(0)
    pulses = rng.choice([-1.0, 0, 1], (60, 6, 2), p=[0.15, 0.7, 0.15])
    bits = pulses.copy()
    bits[:, 0] = pulses[:, 0] = rng.choice([-1, 1], (60, 2))
    for step in range(1, 6):
        bits[:, step] = np.where(pulses[:, step], pulses[:, step], bits[:, step - 1])
    latch = from_step(
        lambda h, u: np.tanh(3 * h + 6 * u),
        initial_state=np.zeros(2),
        input_size=2,
        readout=lambda h: h[:, :1],
    )
    result = explain(latch, data=pulses, variables={"bit": bits}, **QUICK)
    assert scores(result).min() > 0.999
    assert result.value("variable_used") == [True, False]
    assert "holds bit[0] and bit[1]" in result.page().finding.split(". ")[0]


def test_the_report_and_the_dataset_name_the_variables(tmp_path):
    table = pd.DataFrame({"<b>$x_{": VARIABLES["used"], "unused": VARIABLES["unused"]})
    result = explain_memory(SUMS, data=INPUTS, variables=table, dt=0.5, noise=0.05, **QUICK)
    page = result.page()
    assert "is not used by the outputs" in page.finding
    assert "from time 0.5 to 2.5" in page.finding
    assert "--noise 0.05" in str(page.sections[1])
    for panel in (*page.sections[0].panels, *page.sections[1].panels, *page.sections[3].panels):
        axes = panel.draw()
        assert axes.has_data()
        assert "time" in axes.get_xlabel()
    page.sections[0].panels[0].draw().figure.canvas.draw()
    dataset = result.to_xarray()
    assert dataset["time"].sel(step=4) == 2
    assert dataset["cross_decoding"].sel(variable="unused", step=2, other_step=5) > 0.99
    assert dataset["decoding_at_noise"].sel(variable="unused", step=5) < scores(result)[1, 5]
    dataset.to_netcdf(tmp_path / "whole.nc")
    with pytest.raises(InputError, match="no variable 'cue'"):
        glassgauge.plots.plot_decoding(result, variable="cue")


def test_unequal_trials_are_the_same_however_they_come():
    first = explain_memory(SUMS, data=listed(INPUTS), variables=VARIABLES, **QUICK)
    assert first.value("variable_used") == [True, False]
    assert scores(first)[:, 1:].min() > 0.99
    for data, states in [
        (padded(INPUTS), STATES),
        (INPUTS, listed(STATES)),
        (listed(INPUTS), padded(STATES)),
        (None, listed(STATES)),
    ]:
        result = explain_memory(activations=states, data=data, variables=VARIABLES, **QUICK)
        assert scores(result) == pytest.approx(scores(first))
    assert "carries used and unused" in result.page().finding
    assert "capacity_total" not in result.measures
    assert "nudge_effect" not in result.measures
    with pytest.raises(InputError, match="Trial 0 has 6 steps in the activations, and 4"):
        explain_memory(activations=listed(STATES)[::-1], data=listed(INPUTS), variables=VARIABLES)


def test_the_table_is_for_all_trials_when_some_are_used():
    options = {"activations": STATES.swapaxes(0, 1), "time_first": True, "limit": 200, "washout": 2}
    result = explain_memory(variables=VARIABLES, **options)
    assert result.inputs["decoding_steps"] == [2, 3, 4, 5]
    assert scores(result).min() > 0.99
    assert any("first 34 of 60 trials" in warning for warning in result.warnings)


def test_each_site_has_its_own_verdict():
    both = from_function(lambda x: {"now": x, "sum": x.cumsum(axis=1)}, input_size=2)
    result = explain_memory(both, site="*", data=INPUTS, variables=VARIABLES, dt=20, **QUICK)
    assert result.value("held_for_per_site") == [[0, 0], [4, 4]]
    assert result.value("held_for_per_site_dt") == [[0, 0], [80, 80]]
    assert result.value("variable_verdict_per_site") == [["in the input"] * 2, ["held"] * 2]
    assert result.page().finding.startswith("used is held at sum.")
    assert result.to_xarray()["site_decoding"].sel(site="sum", variable="used", step=5) > 0.99
    assert result.page().sections[0].panels[0].draw().images


def test_words_are_trials_for_a_network_that_reads_tokens():
    ids = np.random.default_rng(0).integers(3, size=(80, 5))
    line = {"W_h": np.eye(6, k=-3), "W_x": np.eye(6, 3)}
    result = explain(line, data=ids, variables={"first": ids[:, 0].astype(str)}, **QUICK)
    assert result.value("decodable_until") == result.value("held_for") == [1]
    assert "holds first" in result.page().finding.split(". ")[0]
    with pytest.raises(InputError, match="has 2 rows"):
        explain(line, data=ids, variables={"first": [1, 2]})


def test_dt_leaves_the_measures_in_steps_as_they_are():
    unit = {"W_h": [[0.5]], "W_x": [1.0]}
    result = explain(unit, dt=20, **QUICK)
    assert (result.value("memory_window"), result.value("memory_window_dt")) == (7, 140)
    result = explain_memory(unit, activation="tanh", data=INPUTS[..., :1], dt=20, **QUICK)
    assert result.value("fixed_point_time_constant") == pytest.approx([1 / np.log(2)], rel=0.05)
    steps = scores(result, "fixed_point_time_constant")
    assert scores(result, "fixed_point_time_constant_dt") == pytest.approx(20 * steps)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"model": SUMS}, "Add --data"),
        ({"model": SUMS, "data": INPUTS, "dt": 0}, "dt"),
        ({"activations": STATES[:, 0]}, r"\(trials, 1, units\)"),
        ({"activations": STATES, "variables": {"same": np.ones(60)}}, "the same in all 60"),
        ({"activations": STATES[:8], "variables": {"few": np.arange(8)}}, "at least 10"),
    ],
)
def test_mistakes_are_named(options, complaint):
    with pytest.raises(InputError, match=complaint):
        explain_memory(**{"variables": VARIABLES} | options)
