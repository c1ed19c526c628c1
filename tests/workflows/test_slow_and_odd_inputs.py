"""Networks and tables that would otherwise give a wrong answer in silence."""

import numpy as np
import pytest
import torch
from torch import nn

from glassgauge import explain_memory, load_model, memory
from glassgauge.io.data.series import read_series
from glassgauge.models import Rnn

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NOISE = np.random.default_rng(0).standard_normal(30_000)


def test_a_slow_network_on_offset_data_is_scored_once_it_has_settled():
    result = memory.memory_on_data(Rnn([[0.99]], [1]), 20 + NOISE)
    assert result.value("capacity_total") == pytest.approx(1, abs=0.15)
    assert "forgotten its start" in memory.memory_on_data(Rnn([[0.9999]], [1]), NOISE).warnings[-1]


def test_the_escape_from_an_unstable_origin_is_not_taken_for_chaos():
    state, slopes = 0.0, []
    for x in NOISE:
        fresh = np.tanh(1.2 * state + 0.1 * x)
        state += 0.02 * (fresh - state)
        slopes.append(0.98 + 0.02 * 1.2 * (1 - fresh**2))
    model = {"W_h": [[1.2]], "W_x": [0.1], "leak": 0.02, "activation": "tanh"}
    exponent = explain_memory(model, data=NOISE).value("lyapunov_exponent")
    assert exponent == pytest.approx(np.log(slopes[5_000:]).mean(), abs=1e-3)


def test_parts_of_a_live_module_that_were_not_run_are_named():
    parts = {"emb": nn.Embedding(5, 3, max_norm=1), "rnn": nn.GRU(3, 4), "act": nn.ReLU()}
    with pytest.warns(UserWarning, match="not run") as caught:
        load_model(nn.ModuleDict(parts | {"drop": nn.Dropout()}))
    assert any("not run: emb (Embedding), act (ReLU)." in str(one.message) for one in caught)


def test_a_loose_activation_entry_is_an_assumption():
    with pytest.warns(UserWarning, match="the entry 'activation', relu"):
        load_model({"model": torch.nn.RNN(1, 2).state_dict(), "activation": "relu"})


def test_thousands_dots_beside_decimal_commas_are_thousands():
    series, _ = read_series(b"Last;Temp\n1.350;-0,1\n769;-0,3\n2.004;0,2\n", inputs=2, limit=9)
    assert series.values.tolist() == [[1350, -0.1], [769, -0.3], [2004, 0.2]]


def test_trials_in_a_table_are_noticed_with_columns_too():
    table = b"time,x\n0,0.5\n1,0.25\n0,0.75\n1,0.5\n"
    assert "is out of order" in read_series(table, inputs=1, limit=9, columns="x")[1][0]
