import numpy as np
import pytest
import torch
from torch import nn

from glassgauge import InputError, explain, explain_factors
from glassgauge.io.formats import sizes
from support import cli_error, cli_json, reference_file

IDS = np.random.default_rng(0).integers(0, 5, 3000)
G2P = "W_h=enc_w_hh,W_x=enc_w_ih,b_h=enc_b_hh,b_x=enc_b_ih,embedding=enc_emb"


def language_model():
    torch.manual_seed(0)
    parts = {"emb": nn.Embedding(5, 3), "lstm": nn.LSTM(3, 4, 2), "fc": nn.Linear(4, 5)}
    return nn.ModuleDict(parts).requires_grad_(False)


def test_an_lstm_gets_the_map_of_torchs_own_states_and_its_loss():
    model, options = language_model(), {"data": IDS, "offsets": "0-3"}
    top = model.lstm(model.emb(torch.tensor(IDS)))[0]
    ours, theirs = explain_factors(model, **options), explain_factors(activations=top, **options)
    assert ours.value("r2") == pytest.approx(theirs.value("r2"), abs=1e-4)
    nats = nn.functional.cross_entropy(model.fc(top)[:-1], torch.tensor(IDS[1:]))
    assert ours.value("bits_per_token") == pytest.approx(nats.item() / np.log(2), abs=1e-5)
    assert 0 < ours.value("mean_r2_untrained") < 1


def test_explain_runs_both_instruments_on_tokens_with_the_chosen_state():
    options = {"data": IDS, "layer": 0, "state": "c"}
    result = explain(language_model(), **options)
    assert result.inputs["instruments"] == ["factors", "memory"]
    # Influence is sized to the whole command's work, so it would get other changes here.
    alone = explain_factors(language_model(), **options, influence=False)
    assert alone.measures.items() <= result.measures.items()
    assert alone.value("r2") != explain_factors(language_model(), data=IDS, layer=0).value("r2")


def test_explain_runs_memory_alone_on_a_series(tmp_path):
    rng = np.random.default_rng(0)
    np.savez(tmp_path / "gru.npz", U=rng.normal(0, 0.3, (12, 4)), V=rng.normal(size=(12, 1)))
    np.save(tmp_path / "series.npy", rng.normal(size=3000))
    arguments = ("--map", "W_h=U,W_x=V", "--data", tmp_path / "series.npy")
    assert cli_json("explain", tmp_path / "gru.npz", *arguments)["inputs"]["instruments"] == [
        "memory"
    ]


def test_the_limit_on_units_can_be_raised(monkeypatch):
    monkeypatch.setattr(sizes, "MAX_UNITS", 3)
    with pytest.raises(InputError, match="--raise-limits FACTOR to 2"):
        explain_factors(language_model(), data=IDS)
    result = explain_factors(language_model(), data=IDS, offsets="0-1", raise_limits=2)
    assert result.inputs["units"] == 4


def test_an_unknown_layout_prints_its_keys_and_a_likely_map(tmp_path):
    np.savez(tmp_path / "ssm.npz", A=np.eye(2), B=np.ones(2))
    message = cli_error("explain", tmp_path / "ssm.npz")
    assert "Found: A (2, 2), B (2,). If it is an RNN, try --map W_h=A,W_x=B" in message


def test_the_real_gru_encoder_remembers_letters():
    ids = np.random.default_rng(0).integers(3, 29, (500, 8))
    path = reference_file("rnn/g2p_checkpoint20.npz")
    result = explain_factors(path, map=G2P, data=ids, order=1)
    assert result.value("mean_r2") > result.value("mean_r2_future") + 0.2
    assert any("left unused: dec_emb" in warning for warning in result.warnings)


def test_the_real_keras_lstm_is_mapped_without_its_attention_head():
    pytest.importorskip("h5py")
    result = explain_factors(
        reference_file("rnn/textgenrnn_weights.hdf5"),
        data=reference_file("text/tinyshakespeare.txt"),
        vocab=reference_file("rnn/textgenrnn_vocab.json"),
        separator="\n",
        limit=6000,
        offsets="0-3",
        layer=0,
    )
    assert result.value("mean_r2") > result.value("mean_r2_future") + 0.1
    assert any("attention" in warning and "not run" in warning for warning in result.warnings)
