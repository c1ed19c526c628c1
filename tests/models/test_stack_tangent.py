import numpy as np
import pytest

from glassgauge.models import ElmanCell, GruCell, LstmCell, RecurrentStack


@pytest.mark.parametrize("states", [(), (5,), (2, 1)])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (ElmanCell, {"leak": [0.2, 0.5, 1]}),
        (ElmanCell, {"activation": "relu"}),
        (ElmanCell, {"activation": "relu-pre"}),
        (GruCell, {"b_h": np.linspace(-1, 1, 9)}),
        (GruCell, {"reset_after": False, "gate_activation": "hard-sigmoid-5"}),
        (LstmCell, {}),
    ],
)
def test_the_tangent_is_the_complex_step_derivative(kind, options, states):
    rng, rows = np.random.default_rng(0), 3 * kind.gates
    layers = [
        kind(*(rng.normal(size=shape) for shape in ((rows, 3), (rows, 3), rows)), **options)
        for _ in range(3)
    ]
    stack = RecurrentStack(tuple(layers))
    state, inputs = rng.normal(size=(*states, stack.state_size)), rng.normal(size=(*states, 3))
    directions = rng.normal(size=(5, stack.state_size))
    expected = stack.step(state + 1e-100j * directions, inputs).imag / 1e-100
    np.testing.assert_allclose(stack.tangent(state, inputs, directions), expected, atol=1e-12)
