"""The named layouts of rate networks, each against its own equations."""

import numpy as np
import pytest
import torch
from torch import nn

from glassgauge import InputError, load_model
from glassgauge.core.notices import of_level
from support import cli_error, cli_json, opened, reference_file

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

N = 6
U = np.random.default_rng(0).normal(size=(3, 12, 2))


def drawn(**shapes):
    rng = np.random.default_rng(1)
    return {name: rng.normal(0, 0.6, shape) for name, shape in shapes.items()}


def relu(x):
    return np.maximum(x, 0)


def psychrnn():
    weights = drawn(W_rec=(N, N), W_in=(N, 2), W_out=(3, N), b_rec=N, b_out=3, init_state=(1, N))
    slots = {f"{name}/{slot}": w for name, w in weights.items() for slot in ("Adam", "Adam_1")}
    masks = {"rec_connectivity": np.ones((N, N)), "input_connectivity": np.ones((N, 2))}
    masks |= {"output_connectivity": np.ones((3, N)), "Dale_rec": np.eye(N), "Dale_out": np.eye(N)}
    return weights | slots | masks


def psychrnn_outputs(w, alpha, f=relu):
    x, outputs = w["init_state"].astype(float), []
    for u in U.swapaxes(0, 1):
        x = (1 - alpha) * x + alpha * (f(x) @ w["W_rec"].T + u @ w["W_in"].T + w["b_rec"])
        outputs.append(f(x) @ w["W_out"].T + w["b_out"])
    return np.stack(outputs, 1)


def valente(**recurrent):
    return drawn(wi=(2, N), si=2, wo=(N, 3), so=3, h0=N, **recurrent)


def valente_outputs(w, alpha):
    x, outputs = w["h0"], []
    for u in U.swapaxes(0, 1):
        r = np.tanh(x)
        recurrent = r @ w["wrec"].T if "wrec" in w else r @ w["n"] @ w["m"].T / len(w["m"])
        x = x + alpha * (-x + recurrent + (u * w.get("si", 1)) @ w["wi"])
        outputs.append(np.tanh(x) @ w["wo"] * w.get("so", 1) / (1 if "wrec" in w else len(w["m"])))
    return np.stack(outputs, 1)


class Ctrnn(nn.Module):
    def __init__(self, inputs, units):
        super().__init__()
        self.input2h, self.h2h, self.alpha = nn.Linear(inputs, units), nn.Linear(units, units), 0.2

    def forward(self, x):
        h, states = torch.zeros(len(x), self.h2h.in_features), []
        for u in x.unbind(1):
            h = (1 - self.alpha) * h + self.alpha * torch.relu(self.input2h(u) + self.h2h(h))
            states.append(h)
        return torch.stack(states, 1)


class Net(nn.Module):
    def __init__(self, units=N, outputs=3):
        super().__init__()
        torch.manual_seed(0)
        self.rnn, self.fc = Ctrnn(2, units), nn.Linear(units, outputs)

    def forward(self, x):
        return self.fc(self.rnn(x))


def assert_gives(model, expected, atol=1e-12):
    np.testing.assert_allclose(model.outputs(U), expected, atol=atol)


def test_psychrnn_is_read_as_it_saves_itself_with_one_line_on_the_rest(tmp_path):
    np.savez(tmp_path / "w.npz", **psychrnn(), dale_ratio=None)
    assert_gives(load_model(tmp_path / "w.npz", leak=0.1), psychrnn_outputs(psychrnn(), 0.1))
    warnings = opened(tmp_path / "w.npz", leak=0.1).warnings
    assert of_level(warnings, "caution") == []
    (remark,) = of_level(warnings, "remark")
    assert "pickled" in remark
    assert remark.endswith(": dale_ratio.")
    assert "equations of PsychRNN" in warnings[0]


def test_the_real_psychrnn_file_matches_its_own_equations():
    path = reference_file("rate/psychrnn_weights.npz")
    with np.load(path) as weights:
        assert_gives(load_model(path, leak=0.1), psychrnn_outputs(weights, 0.1))
    assert "Adam" not in str(opened(path, leak=0.1).warnings)
    assert "--leak" in cli_error("memory", path)


def test_masks_and_dales_law_act_once_whether_or_not_they_were_applied():
    signs, mask = np.diag([1.0, 1, 1, 1, -1, -1]), 1 - np.eye(N)
    raw = psychrnn() | {"Dale_rec": signs, "Dale_out": relu(signs), "rec_connectivity": mask}
    raw["dale_ratio"] = np.array(4 / 6)
    saved = raw | {"W_rec": abs(raw["W_rec"] * mask) @ signs, "W_in": abs(raw["W_in"])}
    saved["W_out"] = abs(raw["W_out"]) @ relu(signs)
    graded = saved | {"rec_connectivity": mask / 2}
    for weights, cautions in ((saved, 0), (graded, 0), (raw, 1)):
        assert_gives(load_model(weights, leak=0.1), psychrnn_outputs(saved, 0.1))
        assert len(of_level(opened(weights, leak=0.1).warnings, "caution")) == cautions


def test_another_function_keeps_the_current_form_or_says_that_it_did_not():
    expected = psychrnn_outputs(psychrnn(), 0.1, np.tanh)
    assert_gives(load_model(psychrnn(), leak=0.1, activation="tanh-pre"), expected)
    assert_gives(load_model(psychrnn() | {"activation": "tanh"}, leak=0.1), expected)
    (caution,) = of_level(opened(psychrnn(), leak=0.1, activation="tanh").warnings, "caution")
    assert "runs it in the rate form" in caution


@pytest.mark.parametrize("recurrent", [{"m": (N, 2), "n": (N, 2)}, {"wrec": (N, N)}])
@pytest.mark.parametrize("without", [(), ("si", "so")])
def test_valentes_networks_match_their_equations(recurrent, without):
    weights = {name: w for name, w in valente(**recurrent).items() if name not in without}
    nested = {"model": weights | {"b": np.zeros(N)}}
    assert_gives(load_model(nested, leak=0.2), valente_outputs(weights, 0.2))
    assert of_level(opened(nested, leak=0.2).warnings, "caution", "remark") == []


@pytest.mark.parametrize("prefix", ["", "module.", "state_dict.net."])
@pytest.mark.parametrize("order", [list, sorted])
def test_a_ctrnn_matches_torch_under_any_prefix(prefix, order):
    net = Net()
    weights = {prefix + name: net.state_dict()[name] for name in order(net.state_dict())}
    assert_gives(load_model(weights, leak=0.2), net(torch.tensor(U).float()).detach(), 1e-6)


def test_a_live_ctrnn_gives_its_own_alpha_and_one_of_two_can_be_chosen():
    net = Net()
    expected = net.rnn(torch.tensor(U).float()).detach()
    both = {"a": Ctrnn(2, 3).state_dict(), "b": net.rnn.state_dict()}
    for model in (load_model(net.rnn), load_model(both, leak=0.2, map="layers=b")):
        np.testing.assert_allclose(model.states(U), expected, atol=1e-6)
    with pytest.raises(InputError, match="several rate networks"):
        load_model(both, leak=0.2)


@pytest.mark.parametrize(
    "weights",
    [psychrnn(), valente(wrec=(N, N)), valente(m=(N, 1), n=(N, 1)), Net().state_dict()],
    ids=["psychrnn", "full rank", "low rank", "ctrnn"],
)
def test_an_unknown_alpha_is_asked_for(weights, tmp_path):
    np.savez(tmp_path / "w.npz", **weights, dt=20)
    message = cli_error("explain", tmp_path / "w.npz")
    assert "does not record α" in message
    assert "--leak" in message


@pytest.mark.parametrize(
    ("record", "alpha"),
    [
        ({"alpha": np.array(0.25)}, 0.25),
        ({"alpha": "0.25"}, 0.25),
        ({"dt": 10, "tau": 40.0, "alpha": 0.25}, 0.25),
        ({"config": {"dt": 10, "tau": 40}, "optimizer": {"alpha": 0.99}}, 0.25),
        ({"dt": np.array(10), "tau": np.arange(20, 20 + N)}, 10 / np.arange(20, 20 + N)),
    ],
)
def test_a_recorded_alpha_is_used_unless_it_is_overridden(record, alpha):
    weights = valente(wrec=(N, N))
    assert_gives(load_model(weights | record), valente_outputs(weights, alpha))
    assert of_level(opened(weights | record).warnings, "caution") == []
    with pytest.warns(UserWarning, match=r"records its leak as 0\..*; used 0\.9, as --leak asks"):
        assert_gives(load_model(weights | record, leak=0.9), valente_outputs(weights, 0.9))


@pytest.mark.parametrize(
    "record",
    [{"alpha": 5.0}, {"alpha": 0}, {"alpha": 0.5, "dt": 1, "tau": 10}, {"dt": 1, "tau": 0}],
)
def test_an_alpha_in_doubt_is_asked_for(record):
    with pytest.raises(InputError, match="Give the α that it was trained with as --leak"):
        load_model(psychrnn() | record)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (valente(wrec=(N, N), b=N), "and also b,"),
        (valente(wrec=(N, N), m=(N, 1), n=(N, 1)), "wrec beside m or n"),
        (valente(m=(N, 1), n=(N, 2)), r"n has shape \(6, 2\)"),
        (psychrnn() | drawn(init_cell=(1, N)), "PsychRNN's LSTM"),
        (psychrnn() | drawn(W_in=(2, N)), "W_in has shape"),
        (Net().state_dict() | {"rnn.h2h.mask": torch.ones(N, N)}, "more than linear layers"),
        (Net(10).state_dict() | {"fc.weight": torch.ones(3, 8)}, "excitatory-inhibitory"),
        (drawn(W_rec=(N, N), W_in=(N, 2), W_out=(3, N)), "layout is unknown"),
    ],
)
def test_a_relative_with_other_equations_is_refused(weights, message):
    with pytest.raises(InputError, match=message):
        load_model(weights, leak=0.2)


def test_the_reference_rate_networks_are_read_given_a_leak():
    path = reference_file("../cases/rate_wrec_h0.npz")
    assert "--leak" in cli_error("memory", path)
    with np.load(path) as weights:
        assert_gives(load_model(path, leak=0.2), valente_outputs(weights, 0.2))
    path, net = reference_file("../cases/ctrnn.pt"), Net(64, 1)
    net.load_state_dict(torch.load(path, weights_only=True))
    assert "--leak" in cli_error("memory", path)
    assert_gives(load_model(path, leak=0.2), net(torch.tensor(U).float()).detach(), 1e-4)


def test_the_command_line_takes_a_leak(tmp_path):
    weights = valente(m=(N, 1), n=(N, 1))
    np.savez(tmp_path / "w.npz", **weights)
    np.savez(tmp_path / "run.npz", inputs=U, outputs=valente_outputs(weights, 0.2))
    command = ["memory", tmp_path / "w.npz", "--check", tmp_path / "run.npz", "--leak"]
    assert "--check passed" in str(cli_json(*command, 0.2, "--head-reads", "rate")["warnings"])
    assert "They match with --leak 0.2." in cli_error(*command, 0.5)


def test_the_activation_among_a_files_options_is_used():
    config = {"dt": 20, "tau": 100, "activation": "Tanh"}
    model = load_model(psychrnn() | {"config": config})
    np.testing.assert_allclose(model.outputs(U), psychrnn_outputs(psychrnn(), 0.2, np.tanh))


def test_an_alpha_that_may_be_the_optimisers_is_not_taken_for_the_leak():
    config = {"optimizer": "rmsprop", "alpha": 0.99}
    with pytest.raises(InputError, match=r"config.alpha = 0.99 among its training.*--leak"):
        load_model(psychrnn() | {"config": config})


def test_a_weight_that_the_equations_lack_is_an_alarm():
    masked = Net().state_dict() | {"rnn.mask": torch.eye(N)}
    for weights, name in ((valente(wrec=(N, N), brec=N), "brec"), (masked, "rnn.mask")):
        assert name in of_level(opened(weights, leak=0.2).warnings, "alarm")[0]
    for weights in (valente(wrec=(N, N)), psychrnn(), Net().state_dict()):
        assert of_level(opened(weights, leak=0.2).warnings, "alarm") == []
