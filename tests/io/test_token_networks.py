import numpy as np
import pytest

from glassgauge import InputError
from glassgauge.io import token_networks
from glassgauge.io.checkpoint import read_checkpoint
from glassgauge.models.tokens import Tokens

torch = pytest.importorskip("torch")
nn = torch.nn


def read(parts, **options):
    return token_networks.build(read_checkpoint(nn.ModuleDict(parts)), **options)


@pytest.mark.parametrize("name", ["embedding", "lookup"])
@pytest.mark.parametrize("nonlinearity", ["tanh", "relu"])
def test_an_embedded_stack_matches_torch_at_each_layer(name, nonlinearity):
    torch.manual_seed(0)
    table, head = nn.Embedding(11, 5), nn.Linear(5, 11)
    rnn = nn.RNN(5, 5, num_layers=2, nonlinearity=nonlinearity)
    ids = torch.randint(0, 11, (40,))
    top, last = rnn(table(ids))
    for layer in (0, 1):
        network = read({name: table, "rnn": rnn, "head": head}, layer=layer).model
        stretch = next(network.run(Tokens.of(ids.numpy()), logits=True))
        np.testing.assert_allclose(stretch.states[-1], last[layer].detach(), atol=1e-5)
        np.testing.assert_allclose(stretch.logits, head(top).detach(), atol=1e-5)


def test_a_head_without_bias_is_not_taken_for_an_embedding():
    reading = read({"rnn": nn.RNN(6, 6), "fc": nn.Linear(6, 6, bias=False)})
    assert reading.model.embedding is None
    assert reading.model.layers[0].output_size == 6


@pytest.mark.parametrize(
    ("parts", "options", "message"),
    [
        ({"rnn": nn.RNN(3, 4, 2)}, {"layer": 2}, "--layer must be a whole number from -2 to 1"),
        ({"rnn": nn.RNN(3, 4, bidirectional=True)}, {}, "bidirectional"),
        ({"encoder": nn.Linear(9, 3), "rnn": nn.RNN(3, 4)}, {}, "unclear how tokens enter"),
    ],
)
def test_what_can_not_be_run_is_refused(parts, options, message):
    with pytest.raises(InputError, match=message):
        read(parts, **options)
