import numpy as np
import pytest

from glassgauge import InputError
from glassgauge.data.tokens import Tokens
from support import opened, recorded

torch = pytest.importorskip("torch")
nn = torch.nn


def read(parts, **options):
    return opened(nn.ModuleDict(parts), **options).source


@pytest.mark.parametrize("name", ["embedding", "lookup"])
@pytest.mark.parametrize("nonlinearity", ["tanh", "relu"])
def test_an_embedded_stack_matches_torch_at_each_layer(name, nonlinearity):
    torch.manual_seed(0)
    table, head = nn.Embedding(11, 5), nn.Linear(5, 11)
    rnn = nn.RNN(5, 5, num_layers=2, nonlinearity=nonlinearity)
    ids = torch.randint(0, 11, (40,))
    top, last = rnn(table(ids))
    for layer in (0, 1):
        network = read({name: table, "rnn": rnn, "head": head}, layer=layer)
        states, logits = (recorded(network, Tokens.of(ids.numpy()), s) for s in (None, "output"))
        np.testing.assert_allclose(states[-1], last[layer].detach(), atol=1e-5)
        np.testing.assert_allclose(logits, head(top).detach(), atol=1e-5)


@pytest.mark.parametrize("layer", [0, 1])
@pytest.mark.parametrize("state", ["h", "c"])
def test_each_state_of_an_lstm_matches_torch(layer, state):
    torch.manual_seed(0)
    parts = {"emb": nn.Embedding(11, 3), "lstm": nn.LSTM(3, 6, 2), "fc": nn.Linear(6, 11)}
    ids = torch.randint(0, 11, (40,))
    top, last = parts["lstm"](parts["emb"](ids))
    network = read(parts, layer=layer, state=state)
    states, logits = (recorded(network, Tokens.of(ids.numpy()), s) for s in (None, "output"))
    np.testing.assert_allclose(states[-1], last[state == "c"][layer].detach(), atol=1e-5)
    np.testing.assert_allclose(logits, parts["fc"](top).detach(), atol=1e-5)


def test_a_head_without_bias_is_not_taken_for_an_embedding():
    reading = read({"rnn": nn.RNN(6, 6), "fc": nn.Linear(6, 6, bias=False)})
    assert reading.stack.embedding is None
    assert reading.stack.output_size == 6


@pytest.mark.parametrize(
    ("parts", "options", "message"),
    [
        ({"rnn": nn.RNN(3, 4, 2)}, {"layer": 2}, "--layer must be a whole number from -2 to 1"),
        ({"rnn": nn.RNN(3, 4, bidirectional=True)}, {}, "bidirectional"),
        ({"encoder": nn.Linear(9, 3), "rnn": nn.RNN(3, 4)}, {}, "may lie in front"),
        ({"rnn": nn.GRU(3, 4)}, {"state": "c"}, "--state c needs an LSTM"),
    ],
)
def test_what_can_not_be_run_is_refused(parts, options, message):
    with pytest.raises(InputError, match=message):
        read(parts, **options)
