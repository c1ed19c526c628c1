import numpy as np
import pytest
import torch

import glassgauge
from glassgauge import InputError, explain_dynamics, from_step
from glassgauge.models import ElmanCell, RecurrentStack, Rnn
from support import cli_error, cli_json

W = np.array([[2.0, 0.1], [0.0, 0.5]])
LATCH = Rnn(W, np.eye(2), activation="tanh")


def is_the_latch(result, tolerance):
    assert result.value("fixed_point_unstable_modes") == [0, 0, 1]
    assert result.value("fixed_point_radius") == pytest.approx([0.5, 0.5, 2], abs=tolerance)
    return True


@pytest.mark.parametrize("library", ["numpy", "torch", "jax.numpy"])
def test_a_step_in_any_library(library):
    xp = pytest.importorskip(library)
    weights = xp.asarray(W.T.astype(np.float32))

    def step(h, x):
        return xp.tanh(h @ weights + x)

    result = explain_dynamics(from_step(step, initial_state=xp.zeros(2), input_size=2))
    assert is_the_latch(result, 1e-4)
    assert result.measures["fixed_point_radius"].kind == "approximation"


def test_a_live_module():
    module = torch.nn.RNN(2, 2, bias=False, batch_first=True)
    module.load_state_dict({"weight_hh_l0": torch.tensor(W), "weight_ih_l0": torch.eye(2)})
    assert is_the_latch(explain_dynamics(module), 1e-9)


def test_the_command_with_code_and_holds(tmp_path):
    np.save(tmp_path / "w.npy", W)
    (tmp_path / "load.py").write_text(
        "import numpy as np, glassgauge\n"
        "def load(path):\n"
        "    W = np.load(path)\n"
        "    step = lambda h, x: np.tanh(h @ W.T + x)\n"
        "    return glassgauge.from_step(step, initial_state=np.zeros(2), input_size=2)\n"
    )
    code = ("--code", f"{tmp_path / 'load.py'}:load")
    found = cli_json("dynamics", tmp_path / "w.npy", *code, "--hold", "0,0", "--hold", "-2,0")
    assert found["measures"]["fixed_point_count_per_hold"]["value"] == [3, 1]


def test_weights_without_an_input_under_their_own_name(tmp_path):
    np.savez(tmp_path / "free.npz", J=W)
    options = {"map": "W_h=J", "activation": "tanh"}
    result = explain_dynamics(tmp_path / "free.npz", **options)
    assert is_the_latch(result, 1e-9)
    assert result.page().finding.startswith("With no input")
    with pytest.raises(InputError, match="no input that moves it"):
        explain_dynamics(tmp_path / "free.npz", data=np.ones((9, 1)), **options)


def test_a_rate_network_of_rank_two_has_a_flow_that_is_the_whole_networks():
    rng = np.random.default_rng(0)
    m, drive = rng.standard_normal((2, 40, 2))
    cell = ElmanCell(2 * m @ m.T / 40, drive, np.zeros(40), "tanh-pre", np.full(40, 0.5))
    result = explain_dynamics(RecurrentStack((cell,)), hold=[[0.3, 0]])
    axes, grid, flow = (result.arrays[name].values for name in ("flow_axes", "flow_grid", "flow"))
    state = rng.standard_normal(40)
    for _ in range(60):  # What lies off the plane dies away.
        state = cell.step(state, np.array([0.3, 0]))
    state += (grid[3, 7] - axes @ state) @ axes
    np.testing.assert_allclose(flow[0, 3, 7], axes @ (cell.step(state, np.array([0.3, 0])) - state))


def test_a_token_can_be_held():
    rng = np.random.default_rng(0)
    cell = ElmanCell(0.3 * W, np.eye(2), np.zeros(2))
    model = RecurrentStack((cell,), rng.standard_normal((256, 2)))
    result = explain_dynamics(model, data=b"abracadabra" * 9, hold=["a", "98"])
    assert result.value("held_input") == ["token 97 ('a')", "token 98 ('b')"]
    points = result.arrays["fixed_points"].values
    np.testing.assert_allclose(cell.step(points, model.embedding[97:99]), points)


def test_what_has_no_step_is_refused():
    with pytest.raises(InputError, match="from_step"):
        explain_dynamics(glassgauge.from_function(lambda x: x.cumsum(axis=1), input_size=1))
    rng = np.random.default_rng(0)
    noisy = from_step(lambda h, x: x + rng.random(h.shape), initial_state=[0.0], input_size=1)
    with pytest.raises(InputError, match="without its noise"):
        explain_dynamics(noisy)
    with pytest.raises(InputError, match="no input to remember"):
        glassgauge.explain_memory(from_step(lambda h, _: h, initial_state=[0.0], input_size=0))


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (("--hold", "1,2,3"), "The network takes 2"),
        (("--hold", "1,nan"), "finite numbers"),
        (("--hold", ""), "finite numbers"),
        (("--variables", "v.csv"), "Add --data"),
        (("--dt", "0"), "--dt"),
    ],
)
def test_bad_options(tmp_path, flags, complaint):
    glassgauge.save_model(LATCH, tmp_path / "latch.safetensors")
    assert complaint in cli_error("dynamics", tmp_path / "latch.safetensors", *flags)


def test_rates_in_hertz_are_reached_without_data():
    def step(h, x):
        return 0.5 * h + 50 / (1 + np.exp(-(h + x - 50) / 10))

    result = explain_dynamics(from_step(step, initial_state=np.zeros(1), input_size=1))
    points = np.sort(result.arrays["fixed_points"].values[:, 0])
    assert points == pytest.approx([0.719, 50, 99.281], abs=1e-3)


def test_a_network_that_random_states_saturate_still_has_its_input():
    tiny = from_step(lambda h, x: 1e-6 * np.tanh(2e6 * h + x), initial_state=[0.0], input_size=1)
    assert explain_dynamics(tiny, hold=2).inputs["explored_by"] == "pulses"


def test_holds_keep_their_digits_and_need_an_input():
    holds = ["0.50001,0", "0.50002,0"]
    assert explain_dynamics(LATCH, hold=holds).value("held_input") == holds
    with pytest.raises(InputError, match="leave out --hold"):
        explain_dynamics({"W_h": W}, activation="tanh", hold=1)


def test_a_rotation_is_not_stable():
    turn = np.array([[np.cos(0.3), -np.sin(0.3)], [np.sin(0.3), np.cos(0.3)]])
    assert explain_dynamics(Rnn(turn, [1, 0])).value("fixed_point_stable") == [False]


def test_a_steady_drift_in_float32_has_no_fixed_point():
    drift = from_step(lambda h, x: h + x + 5e-4, initial_state=torch.zeros(1), input_size=1)
    assert explain_dynamics(drift).value("fixed_point_count") == 0


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_probing_where_a_step_is_undefined_is_silent():
    root = from_step(lambda h, x: np.sqrt(h + x * x), initial_state=[0.0], input_size=1)
    assert explain_dynamics(root).arrays["fixed_points"].values.ravel() == pytest.approx([1])
