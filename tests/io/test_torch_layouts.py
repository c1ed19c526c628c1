import re

import numpy as np
import pytest
import safetensors.torch
import torch
from torch import nn

from glassgauge import InputError
from glassgauge.io import rnn
from glassgauge.io.checkpoint import read_checkpoint
from glassgauge.models import RecurrentStack

KINDS = [nn.RNN, nn.GRU, nn.LSTM]


@pytest.fixture(autouse=True)
def seeded_and_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def read(source, **options):
    reading = rnn.build(read_checkpoint(source), **options)
    return RecurrentStack.of(reading.model), " ".join(reading.warnings)


def state_of(by_name=False, **parts):
    """`by_name` loses the order of registration, as safetensors does."""
    state = nn.ModuleDict(parts).state_dict()
    return dict(sorted(state.items())) if by_name else state


def assert_computes(stack, given, expected):
    inputs = given.numpy()[None]
    inputs = inputs if given.is_floating_point() else stack.embed(inputs)
    ours = stack.outputs(inputs) if stack.output_size else stack.states(inputs)
    np.testing.assert_allclose(ours[0], expected, atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("by_name", [True, False])
@pytest.mark.parametrize("names", [("embed", "core", "fc"), ("encoder", "rnn", "decoder"), "zyx"])
def test_an_embedded_stack_with_a_head_matches_torch(kind, bias, by_name, names):
    parts = nn.Embedding(9, 3), kind(3, 5, num_layers=3, bias=bias), nn.Linear(5, 9, bias=bias)
    stack, warnings = read(state_of(by_name, **dict(zip(names, parts, strict=True))))
    ids = torch.randint(0, 9, (12,))
    assert_computes(stack, ids, parts[2](parts[1](parts[0](ids))[0]))
    assert "unused" not in warnings


@pytest.mark.parametrize("kind", [nn.RNNCell, nn.GRUCell, nn.LSTMCell])
def test_a_list_of_cells_runs_in_the_order_of_their_numbers(kind):
    cells, x = nn.ModuleList(kind(3, 3) for _ in range(11)), torch.randn(6, 3)
    below = x
    for cell in cells:
        state, outputs = None, []
        for row in below:
            state = cell(row, state)
            outputs.append(state[0] if kind is nn.LSTMCell else state)
        below = torch.stack(outputs)
    stack, warnings = read(state_of(True, cells=cells))
    assert_computes(stack, x, below)
    assert "cells.9 → cells.10 run in a row" in warnings


def test_separate_modules_are_ordered_by_their_sizes():
    top, bottom, x = nn.GRU(4, 5), nn.LSTM(2, 4), torch.randn(8, 2)
    assert_computes(read(state_of(gru=top, lstm=bottom))[0], x, top(bottom(x)[0])[0])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize(("key", "prefix"), [("model", "module."), ("state_dict", "_orig_mod.")])
def test_a_training_checkpoint_from_a_gpu(tmp_path, monkeypatch, dtype, key, prefix):
    model = nn.ModuleDict({"lstm": nn.LSTM(2, 4), "fc": nn.Linear(4, 2)}).to(dtype).float()
    state = {prefix + name: tensor.to(dtype) for name, tensor in model.state_dict().items()}
    optimiser = {"state": {0: {"exp_avg": torch.ones(16, 2)}}, "param_groups": [{"lr": 0.1}]}
    with monkeypatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:0")
        torch.save({key: state, "optimizer": optimiser, "epoch": 3}, tmp_path / "model.pt")
    assert b"cuda:0" in (tmp_path / "model.pt").read_bytes()
    (stack, warnings), x = read(tmp_path / "model.pt"), torch.randn(8, 2)
    assert_computes(stack, x, model["fc"](model["lstm"](x)[0]))
    assert "unused" not in warnings


def test_tied_weights_in_safetensors(tmp_path):
    table, gru, ids = nn.Embedding(7, 4), nn.GRU(4, 4), torch.randint(0, 7, (9,))
    state = state_of(tok_emb=table, gru=gru) | {"lm_head.weight": table.weight.clone()}
    safetensors.torch.save_file(state, tmp_path / "model")
    assert_computes(read(tmp_path / "model")[0], ids, gru(table(ids))[0] @ table.weight.T)


@pytest.mark.parametrize("by_name", [True, False])
@pytest.mark.parametrize("name", ["proj", "embedding", "fc_in", "a", "z", "linear1"])
@pytest.mark.parametrize("sizes", [(4, 4, 4), (2, 4, 4), (2, 3, 4)])
def test_a_linear_layer_in_front_is_neither_the_head_nor_dropped(by_name, name, sizes):
    front, gru, x = nn.Linear(*sizes[:2]), nn.GRU(*sizes[1:]), torch.randn(8, sizes[0])
    state = state_of(by_name, **{name: front, "gru": gru})
    with pytest.raises(InputError, match=f"may lie in front.*--map input={name} "):
        read(state)
    assert_computes(read(state, map=f"input={name}")[0], x, gru(front(x))[0])
    stack, warnings = read(state, map="input=none")
    assert_computes(stack, front(x), gru(front(x))[0])
    assert f"{name}.weight {tuple(front.weight.shape)} was not run" in warnings


def test_an_embedding_behind_a_projection_is_found_once_that_is_named():
    table, front, gru = nn.Embedding(9, 2), nn.Linear(2, 3), nn.GRU(3, 4)
    ids = torch.randint(0, 9, (8,))
    stack, _ = read(state_of(emb=table, proj=front, gru=gru), map={"input": "proj"})
    assert_computes(stack, ids, gru(front(table(ids)))[0])


@pytest.mark.parametrize("by_name", [True, False])
@pytest.mark.parametrize(
    "head",
    [
        lambda: {"mlp": nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 2))},
        lambda: {"norm": nn.LayerNorm(4), "fc": nn.Linear(4, 2)},
        lambda: {"fc": nn.Linear(8, 3)},
    ],
)
def test_a_head_that_we_can_not_run_is_named_and_the_layers_are_kept(by_name, head):
    lstm, x, parts = nn.LSTM(2, 4), torch.randn(8, 2), head()
    stack, warnings = read(state_of(by_name, lstm=lstm, **parts))
    assert_computes(stack, x, lstm(x)[0])
    assert re.search(rf"The head \(.*{next(iter(parts))}\..*\) was not run", warnings)


def test_an_encoder_and_a_decoder_are_chosen_between():
    def half(**more):
        return nn.ModuleDict({"emb": nn.Embedding(9, 4), "gru": nn.GRU(4, 4), **more})

    encoder, decoder, ids = half(), half(out=nn.Linear(4, 9)), torch.randint(0, 9, (8,))
    state = state_of(encoder=encoder, decoder=decoder)
    with pytest.raises(InputError, match=r"Choose one, as with --map layers=encoder\.gru"):
        read(state)
    stack, _ = read(state, map="layers=encoder.gru")
    assert_computes(stack, ids, encoder.gru(encoder.emb(ids))[0])
    stack, warnings = read(state, map="layers=decoder.gru")
    assert_computes(stack, ids, decoder.out(decoder.gru(decoder.emb(ids))[0]))
    assert "start from a state of 0" in warnings


@pytest.mark.parametrize(
    ("parts", "options", "message"),
    [
        ({"a": nn.LSTM(2, 4, bidirectional=True)}, {}, "bidirectional"),
        ({"a": nn.LSTM(2, 4, proj_size=1)}, {}, "projected LSTM"),
        ({"encoder": nn.GRU(2, 4), "decoder": nn.GRU(4, 4)}, {}, "how they are wired"),
        ({"rnn1": nn.GRU(2, 4), "rnn2": nn.GRU(2, 4)}, {}, "how they are wired"),
        ({"r1": nn.GRU(2, 4), "ln": nn.LayerNorm(4), "r2": nn.GRU(4, 4)}, {}, "may lie between"),
        ({"conv": nn.Conv1d(1, 2, 3), "a": nn.GRU(2, 4)}, {}, "may lie in front"),
        ({"norm": nn.LayerNorm(2), "a": nn.GRU(2, 4)}, {}, "may lie in front"),
        ({"a": nn.GRU(2, 4)}, {"activation": "relu"}, "fixed activations"),
        ({"gru": nn.GRU(2, 4)}, {"map": "layers=gr"}, "Did you mean 'gru'"),
        ({"a": nn.GRU(2, 4)}, {"map": "heads=b"}, "Did you mean 'head'"),
        ({"a": nn.GRU(2, 4), "b": nn.Linear(3, 1)}, {"map": "head=b"}, "needs 4 columns"),
    ],
)
def test_what_can_not_be_run_is_refused_by_name(parts, options, message):
    with pytest.raises(InputError, match=message):
        read(state_of(**parts), **options)


def test_the_map_offered_for_a_bidirectional_layer_reads_its_forward_half():
    lstm, x = nn.LSTM(2, 4, bidirectional=True), torch.randn(8, 2)
    with pytest.raises(InputError) as refusal:
        read(lstm)
    stack, _ = read(lstm, map=str(refusal.value).partition("--map ")[2].split()[0])
    assert_computes(stack, x, lstm(x)[0][:, :4])


@pytest.mark.parametrize("by_name", [True, False])
@pytest.mark.parametrize("features", [6, 4])
def test_a_layer_in_front_and_a_head_are_not_taken_for_a_deep_head(by_name, features):
    gru, front, head = nn.GRU(3, 4), nn.Linear(features, 3), nn.Linear(4, features)
    state, x = state_of(by_name, gru=gru, fc1=front, fc2=head), torch.randn(8, features)
    with pytest.raises(InputError, match=r"fc1\.weight.*may lie in front"):
        read(state)
    assert_computes(read(state, map="input=fc1,head=fc2")[0], x, head(gru(front(x))[0]))


def test_half_of_a_deep_head_is_not_taken_for_the_readout():
    state = state_of(True, gru=nn.GRU(3, 4), b=nn.Linear(4, 6), c=nn.Linear(6, 3))
    stack, warnings = read(state, map="input=none")
    assert stack.W_y is None
    assert "The head (b.weight (6, 4), c.weight (3, 6)) was not run" in warnings
