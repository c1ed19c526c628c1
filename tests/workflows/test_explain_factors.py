import itertools

import numpy as np
import pytest

from factor_support import in_sample_r2, past, token_rnn, words
from glassgauge import InputError, explain, explain_factors, explain_memory, load_result
from glassgauge.core import scratch
from glassgauge.models import Rnn
from support import reference_file

TEXT = words(0, 2000)
IDS = np.frombuffer(TEXT, np.uint8)


def states_of(model, ids):
    return model.states(np.eye(model.input_size)[ids][None])[0]


def test_the_original_protocol_is_the_notes_figure():
    model = token_rnn(0, hidden=3)
    columns = [past(IDS[:1024], offset)[27:] for offset in (1, 8, 20, 3, 27, 2, 12, 7)]
    best = [
        max(in_sample_r2(pair, unit)[0] for pair in itertools.combinations(columns, 2))
        for unit in states_of(model, IDS[:1024])[27:].T
    ]
    result = explain_factors(model, data=TEXT, protocol="original")
    assert result.value("r2") == pytest.approx(best, abs=1e-6)
    assert any("first 1,024 tokens" in warning for warning in result.warnings)
    assert result.page().finding.startswith("Caution")


def test_an_untrained_network_passes_the_original_protocol_on_the_notes_text():
    rng = np.random.default_rng(0)
    model = Rnn(rng.normal(0, 0.1, (128, 128)), rng.normal(0, 1, (128, 256)), activation="tanh")
    result = explain_factors(model, data=reference_file("text/enwik6"), protocol="original")
    assert result.value("mean_r2") == pytest.approx(0.86, abs=0.015)
    assert result.value("controls_near") == ["future", "untrained"]


def test_a_model_and_its_saved_activations_agree_in_memory_or_on_disk(tmp_path, monkeypatch):
    model, options = token_rnn(1), {"data": TEXT, "offsets": "0-3", "limit": 1500}
    np.save(tmp_path / "states.npy", np.asfortranarray(states_of(model, IDS)))
    in_memory = explain_factors(model, **options)
    monkeypatch.setattr(scratch, "LARGEST_IN_MEMORY", 0)
    assert explain_factors(model, **options).measures == in_memory.measures
    saved = explain_factors(activations=tmp_path / "states.npy", **options)
    assert saved.value("r2") == pytest.approx(in_memory.value("r2"), abs=1e-6)
    assert saved.value("mean_r2_untrained") is None


def test_separated_activations_may_have_rows_for_the_separators_or_not():
    model, options = token_rnn(2), {"data": TEXT, "separator": " ", "limit": 1800}
    short = np.vstack([states_of(model, list(word)) for word in TEXT.split()])
    padded = np.full((len(TEXT), 6), np.nan)
    padded[ord(" ") != IDS] = short
    expected = explain_factors(model, **options).value("r2")
    for activations in (short, padded):
        found = explain_factors(activations=activations, **options)
        assert found.value("r2") == pytest.approx(expected, abs=1e-6)


def test_explain_merges_both_instruments_without_a_clash():
    model, ids = token_rnn(3, vocabulary=3, activation="linear"), IDS % 3
    options = {"data": ids, "influence": False}  # That is the one thing which they share.
    memory, factors = explain_memory(model, **options), explain_factors(model, **options)
    assert not memory.measures.keys() & factors.measures.keys()
    assert not memory.arrays.keys() & factors.arrays.keys()
    both = explain(model, **options)
    assert both.measures == memory.measures | factors.measures
    assert both.page().finding.startswith(factors.page().finding)
    assert both.to_xarray().sizes["unit"] == 6


def test_explain_runs_both_instruments_on_a_stack():
    torch = pytest.importorskip("torch")
    result = explain(torch.nn.RNN(3, 4, num_layers=2), data=IDS % 3)
    assert result.inputs["instruments"] == ["factors", "memory"]


def test_a_stored_result_redraws_the_same_report(tmp_path):
    explain_factors(token_rnn(4), data=b"\0\xff" + TEXT, offsets=[0, 1, 5], out=tmp_path)
    assert load_result(tmp_path).to_html() == (tmp_path / "report.html").read_text("utf-8")


def test_a_network_with_no_live_unit_still_gets_a_report():
    result = explain_factors(
        Rnn(np.zeros((3, 3)), np.zeros((3, 256)), activation="tanh"), data=TEXT
    )
    assert (result.value("mean_r2"), result.value("dead_units")) == (None, 3)
    assert "Every unit is constant" in result.to_html()


def test_an_unstable_network_is_named_as_such():
    with pytest.raises(InputError, match="blows up by position"):
        explain_factors(token_rnn(0, std=3, activation="linear"), data=TEXT)
