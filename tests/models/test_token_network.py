import numpy as np
import pytest

from factor_support import token_rnn
from glassgauge.models import token_network
from glassgauge.models.rnn import ACTIVATIONS
from glassgauge.models.token_network import ElmanStack
from glassgauge.models.tokens import Tokens


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_states_match_the_dense_forward_pass_across_stretches(activation, monkeypatch):
    monkeypatch.setattr(token_network, "_NUMBERS_IN_A_STRETCH", 1)
    rnn = token_rnn(0, vocabulary=5, activation=activation)
    ids = np.random.default_rng(0).integers(0, 5, (2, 100))
    states = [stretch.states for stretch in ElmanStack((rnn,)).run(Tokens.of(ids))]
    assert len(states) > 2
    np.testing.assert_allclose(np.vstack(states), np.vstack(rnn.states(np.eye(5)[ids])), atol=1e-12)


def test_the_twin_has_the_same_scale_and_other_weights():
    rnn = token_rnn(0, hidden=60)
    twin = ElmanStack((rnn,)).untrained(np.random.default_rng(1)).tanh_layer
    for name in ("W_h", "W_x"):
        old, new = getattr(rnn, name).ravel(), getattr(twin, name).ravel()
        assert new.std() == pytest.approx(old.std(), rel=0.05)
        assert abs(np.corrcoef(old, new)[0, 1]) < 0.06
