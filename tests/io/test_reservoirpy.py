import numpy as np
import pytest

from glassgauge import InputError
from glassgauge.io import frameworks
from glassgauge.io.checkpoint import read_checkpoint

reservoirpy = pytest.importorskip("reservoirpy")
nodes = pytest.importorskip("reservoirpy.nodes")

X = np.random.default_rng(0).standard_normal((40, 2))
Y = np.roll(X, 1, axis=0)


def read(source, **options):
    return frameworks.build(read_checkpoint(source), **options)


def reservoir(**options):
    return nodes.Reservoir(20, sr=0.9, input_connectivity=0.5, seed=0, **options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"lr": 0.3, "bias": 0.2, "activation": "sigmoid"},
        {"lr": np.linspace(0.1, 1, 20), "bias": np.linspace(-1, 1, 20), "activation": "relu"},
        {"activation": "identity", "rc_connectivity": 1.0},
        {"activation": np.tanh},
    ],
)
def test_a_reservoir_computes_what_reservoirpy_does(options):
    live = reservoir(**options)
    live.initialize(X)
    reading = read(live)
    np.testing.assert_allclose(reading.model.states(X[None])[0], live.run(X), atol=1e-12)
    assert reading.warnings == []
    assert "starts from 0" in read(live).warnings[0]


@pytest.mark.parametrize(
    "make",
    [
        lambda: reservoirpy.ESN(units=20, lr=0.5, ridge=1e-3, seed=0),
        lambda: nodes.Input() >> reservoir() >> reservoir(lr=0.4) >> nodes.Ridge(1e-3),
    ],
)
def test_a_fitted_network_predicts_what_reservoirpy_does(make):
    live = make().fit(X, Y)
    live.reset()
    np.testing.assert_allclose(read(live).model.outputs(X[None])[0], live.run(X), atol=1e-10)


def test_a_readout_that_also_sees_the_input_is_named():
    live = reservoirpy.ESN(units=20, ridge=1e-3, seed=0, input_to_readout=True).fit(X, Y)
    reading = read(live)
    assert reading.model.output_size == 0
    assert any("Ridge" in warning and "not run" in warning for warning in reading.warnings)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (reservoir, "has not drawn its weights"),
        (lambda: reservoirpy.ESN(units=20, feedback=True), "feedback"),
        (lambda: nodes.IPReservoir(20), "IPReservoir"),
        (lambda: nodes.Tanh() >> reservoir(), "Tanh node in front"),
        (lambda: [reservoir(), reservoir()] >> nodes.Ridge(), "side by side"),
        (lambda: nodes.Reservoir(W=np.eye(2), Win=np.eye(2), activation=np.sin), "--activation"),
    ],
)
def test_what_would_compute_something_else_is_refused_by_name(make, cause):
    with pytest.raises(InputError, match=cause):
        read(make())


@pytest.mark.parametrize("kind", ["RLS", "LMS"])
def test_a_readout_that_learns_online_is_read(kind):
    live = (reservoir() >> getattr(nodes, kind)()).fit(X, Y)
    live.reset()
    np.testing.assert_allclose(read(live).model.outputs(X[None])[0], live.run(X), atol=1e-8)
