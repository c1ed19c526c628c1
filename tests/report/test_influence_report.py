"""What the reports say of changed inputs, and what they don't say without them."""

import numpy as np
import pytest

from glassgauge import explain, explain_factors, explain_memory, from_function, load_result
from glassgauge.models import Rnn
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
    assert finding.startswith("Replacing one token moves the state up to lag 4 only.")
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
        "and moves the outputs up to lag 1 only."
    )
    assert "A replaced input is out of context" in section_of(result).text
    lines = {
        line.get_label(): line.get_ydata() for line in section_of(result).panels[0].draw().lines
    }
    expected = {
        "held ($R^2$ of the input)": [1, 1, 1, 1, 1, 0],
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


def test_explain_tells_it_once_and_a_stored_result_draws_it_again(tmp_path):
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
