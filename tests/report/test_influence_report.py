"""What the reports say of changed inputs, and what they don't say without them."""

import re

import numpy as np
import pytest
from scipy.signal import lfilter

from glassgauge import (
    explain,
    explain_factors,
    explain_memory,
    from_function,
    from_step,
    load_result,
)
from glassgauge.core import InputError, Measure, Result
from glassgauge.models import Rnn
from glassgauge.report.pages import sites as sites_page
from influence_support import back, three_units
from support import random_rnn, rnn_with_response

IDS = np.random.default_rng(0).integers(0, 4, 4_000)
SERIES = np.random.default_rng(0).standard_normal(4_000)


def section_of(result):
    (found,) = [part for part in result.page().sections if part.title == "What it depends on"]
    return found


def test_only_an_intervention_makes_a_true_conjunction():
    network, options = from_function(three_units), {"data": IDS, "offsets": "0-5"}
    finding = explain_factors(network, **options).page().finding
    assert finding.startswith(
        "Replacing one token moves the state up to lag 4 only (measured to lag 5). Of 3"
    )
    assert "Of 3 live units, 1 is a true conjunction" in finding
    for untested in (
        explain_factors(network, influence=False, **options),
        explain_factors(activations=three_units(IDS[None])[0], **options),
    ):
        assert "true conjunction" not in untested.page().finding
        assert "1 looks like a conjunction in the tables, which no" in untested.page().finding


def test_what_is_held_is_told_from_what_is_used():
    result = explain_memory(rnn_with_response([0, 1, 0, 0, 0]), data=SERIES)
    assert result.page().finding.startswith(
        "Replacing one input moves the state up to lag 4 only, "
        "and moves the outputs up to lag 1 only (measured to lag 24)."
    )
    assert "A replaced input is out of context" in section_of(result).text
    lines = {
        line.get_label(): line.get_ydata() for line in section_of(result).panels[0].draw().lines
    }
    expected = {
        "held (R² of the input)": [1, 1, 1, 1, 1, 0],
        "moves the state": [0.2] * 5 + [0],
        "moves the outputs": [0, 1, 0, 0, 0, 0],
        "the state, by formula (exact)": [0.2] * 5 + [0],
    }
    assert {label: list(y[:6]) for label, y in lines.items()} == {
        label: pytest.approx(y, abs=0.07) for label, y in expected.items()
    }


def test_growth_is_told_of_chaos_and_not_of_a_delay_or_a_slow_fade():
    chaotic = explain_memory(random_rnn(0, 40, radius=3, activation="tanh"), data=SERIES)
    assert chaotic.value("lyapunov_exponent") > 0
    assert "Its influence grows with the lag" in chaotic.page().finding
    late = from_function(lambda x: back(x, 23))
    for calm in (late, Rnn([[0.99]], [1]), rnn_with_response(np.ones(30))):
        result = explain_memory(calm, data=SERIES, max_lag=24)
        assert result.value("influence_grows") is False
        assert "grows with the lag" not in result.page().finding


def test_explain_tells_it_once_and_a_stored_result_draws_it_again(tmp_path, unrendered):
    result = explain(random_rnn(0, 4, 4, activation="tanh"), data=IDS, out=tmp_path)
    stored = load_result(tmp_path)
    assert stored.page().finding == result.page().finding
    assert stored.page().finding.count("Replacing one token") == 1
    assert "A replaced token is out of context" in section_of(stored).text
    assert [panel.draw().has_data() for panel in section_of(stored).panels] == [True] * 3
    dataset = stored.to_xarray().sel(influence_lag=1)
    assert float(dataset["unit_influence"].mean()) == pytest.approx(
        float(dataset["influence_per_lag"])
    )


@pytest.mark.parametrize("kinds", [4, 60])
def test_a_conjunction_that_the_runs_missed_is_not_denied(kinds):
    def units(ids):
        parity_of_three = (ids + back(ids, 3) + back(ids, 5)) % 2
        rare_pair = (ids == 5) & (back(ids, 1) == 7)
        return np.stack([parity_of_three if kinds == 4 else rare_pair, ids], axis=2).astype(float)

    ids = np.random.default_rng(1).integers(0, kinds, 12_000)
    result = explain_factors(from_function(units), data=ids, offsets="0-9", controls=False)
    found = result.measures["causal_conjunction_units"]
    assert found.value + 2 * found.error == 1
    assert "none is a true conjunction" not in result.page().finding


def test_a_delay_past_the_last_lag_is_not_denied():
    network = from_function(lambda x: np.concatenate([x, back(x, 60)], axis=2))
    result = explain_memory(network, data=SERIES)
    assert result.page().finding.startswith(
        "Replacing one input moves the state at that step only (measured to lag 24). "
        "Something that was not changed drives 1 of 2 live units."
    )
    assert any("raise --max-lag" in warning for warning in result.warnings)
    further = explain_memory(network, data=SERIES, max_lag=70)
    assert "up to lag 60 only (measured to lag 70). On" in further.page().finding
    assert not any("raise --max-lag" in warning for warning in further.warnings)


def test_outputs_that_follow_a_fixed_cue_are_not_called_idle():
    trials = np.zeros((100, 12, 2))
    trials[:, :, 0], trials[:, 6, 1] = SERIES[:1_200].reshape(100, 12), 1
    network = from_function(lambda x: {"h": x[..., :1], "output": x[..., 1:].cumsum(axis=1)})
    result = explain_memory(network, data=trials)
    assert "Something that was not changed drives the outputs." in result.page().finding
    assert any("a cue that is the same in all trials" in warning for warning in result.warnings)


def test_the_mean_hides_neither_a_lone_unit_nor_a_long_faint_tail():
    lone = from_function(lambda x: np.concatenate([x * np.ones(150), back(x, 10)], axis=2))
    finding = explain_memory(lone, data=SERIES, max_lag=12).page().finding
    assert "It still moves 1 of 151 live units strongly, as late as lag 10." in finding
    # The present makes half of the variance, and 120 earlier inputs the rest.
    tail = from_function(lambda x: x + lfilter([0, *[120**-0.5] * 120], 1, x, axis=1))
    finding = explain_memory(tail, data=SERIES, max_lag=130).page().finding
    assert 90 < int(re.search(r"up to lag (\d+)", finding)[1]) <= 120
    finding = explain_memory(tail, data=SERIES, max_lag=40).page().finding
    assert "as far as was measured, to lag 40" in finding


def test_the_start_of_a_short_trial_is_not_taken_for_fading():
    # Every earlier input of a trial weighs the same, and has 2% of the present one's influence.
    network = from_function(lambda x: 6 * x + x.cumsum(axis=1))
    result = explain_memory(network, data=SERIES.reshape(200, 20, 1))
    assert result.page().finding.startswith(
        "Replacing one input moves the state as far as was measured, to lag 19."
    )
    assert result.arrays["influence_coverage"].values == pytest.approx(1 - np.arange(20) / 20)
    assert any("the array influence_coverage" in warning for warning in result.warnings)


def test_growth_is_told_of_sudden_chaos_and_a_slow_rise_is_not_called_chaos():
    weights = np.random.default_rng(0).normal(0, 2, (11, 10))
    sudden = from_step(
        lambda h, x: np.sin(np.hstack([h, x / 2]) @ weights),
        initial_state=np.zeros(10),
        input_size=1,
    )
    assert explain_memory(sudden, data=SERIES[:1_500], max_lag=24).value("influence_grows")
    cascade = Rnn(0.9 * np.eye(3) + np.eye(3, k=-1), [1, 0, 0])
    finding = explain_memory(cascade, data=SERIES, max_lag=12, units="2").page().finding
    assert "grows with the lag, though the network is not chaotic" in finding


def test_the_page_of_several_sites_doubts_a_small_gap_and_tells_of_growth():
    def sites(x):
        rising = sum(lag * back(x, lag) for lag in range(12))
        return {"a": back(x, 1), "b": back(x, 2) + 0.1 * x, "rising": rising}

    options = {"data": SERIES, "max_lag": 11}
    alike = explain_memory(from_function(sites), site=["a", "b"], **options).page().finding
    assert ", a gap within its errors." in alike.partition("Capacity")[0]
    mixed = explain_memory(from_function(sites), site=["a", "rising"], **options).page().finding
    assert "Influence grows with the lag at rising." in mixed


def test_one_uncertain_site_does_not_hide_a_clear_gap():
    totals = Measure([0.1, 0.7, 3.5], "estimate", [0.01, 0.05, 6.0], ("site",))
    measures = {
        "sites": Measure(["a", "b", "c"], "exact", dims=("site",)),
        "capacity_per_site": totals,
    }
    finding = sites_page.page(Result("memory", measures, {"model": "m"})).finding
    assert finding == "Capacity runs from 0.1 at a to 0.7 at b, and is too uncertain to rank at c."


def test_a_factor_map_names_its_site():
    network = from_function(lambda ids: {"a": three_units(ids), "b": three_units(ids)})
    result = explain_factors(network, data=IDS, site="*", offsets="0-1", influence=False)
    assert result.parts["b"].page().title.endswith(" at b")


@pytest.mark.parametrize(("weight", "scale"), [(0.1, "symlog"), (1, "linear")])
def test_a_faint_past_can_be_seen_beside_the_present(weight, scale):
    result = explain_memory(from_function(lambda x: x + weight * back(x, 2)), data=SERIES)
    assert section_of(result).panels[0].draw().get_yscale() == scale


def test_a_text_given_as_a_str_is_not_printed_as_a_path():
    with pytest.raises(InputError, match=r"^--data .* text\.encode\(\)\.$"):
        explain_factors(from_function(three_units), data="It was a dark night. " * 500)
