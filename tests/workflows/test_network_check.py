import numpy as np
import pytest
import torch
from torch import nn

from glassgauge import InputError
from support import cli_error, opened


@pytest.fixture(autouse=True)
def seeded_and_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def checked(model, layer=None, **arrays):
    return " ".join(opened(model, layer=layer, check=arrays).warnings)


@pytest.mark.parametrize("batch_first", [True, False])
@pytest.mark.parametrize("shape", [(7, 2), (3, 7, 2), (1, 7, 2), (7, 7, 2), (7, 1, 2)])
def test_numbers_pass_however_torch_lays_them_out(batch_first, shape):
    lstm, head, x = nn.LSTM(2, 4, 2, batch_first=batch_first), nn.Linear(4, 1), torch.randn(shape)
    model, (top, (_, c)) = nn.ModuleDict({"lstm": lstm, "head": head}), lstm(x)
    assert "outputs match ours to" in checked(model, inputs=x, outputs=head(top)[..., 0])
    assert "states match h of layer 1 to" in checked(model, inputs=x, states=top)
    assert "states match c of layer 0" in checked(model, layer=0, inputs=x, states=c[0])
    assert "outputs match h of layer 1" in checked(lstm, inputs=x, outputs=top)


def test_token_ids_pass_with_logits_or_probabilities():
    model = nn.ModuleDict({"emb": nn.Embedding(9, 3), "gru": nn.GRU(3, 4), "fc": nn.Linear(4, 9)})
    ids = torch.randint(0, 9, (12,))
    logits = model.fc(model.gru(model.emb(ids))[0])
    assert "match ours" in checked(model, inputs=ids, outputs=logits)
    assert "softmax of ours at the last" in checked(
        model, inputs=ids, outputs=logits[-1].softmax(0)
    )
    with pytest.raises(InputError, match="match the sigmoid of ours"):
        checked(model, inputs=ids, outputs=logits.sigmoid())
    with pytest.raises(InputError, match="outside the vocabulary"):
        checked(model, inputs=ids + 5, outputs=logits)


def test_complex_states_are_compared_with_both_parts():
    model, states = (
        {"W_h": [0.5j], "W_x": [1], "W_y": [1], "D": 2},
        np.array([[1], [0.5j], [-0.25]]),
    )
    assert "passed" in checked(model, inputs=[1.0, 0, 0], states=states)
    with pytest.raises(InputError, match="differ"):
        checked(model, inputs=[1.0, 0, 0], states=states.conj())


def test_a_mismatch_stops_the_command_with_the_gap_and_the_remedy(tmp_path):
    module, x = nn.RNN(2, 4, nonlinearity="relu"), torch.randn(9, 2)
    torch.save(module.state_dict(), tmp_path / "rnn.pt")
    np.savez(tmp_path / "check.npz", inputs=x.numpy(), states=module(x)[0].numpy())
    as_tanh = nn.RNN(2, 4)
    as_tanh.load_state_dict(module.state_dict())
    gap = (as_tanh(x)[0] - module(x)[0]).abs().max()
    for command in (["explain"], ["factors", "--data", tmp_path / "unread"]):
        message = cli_error(*command, tmp_path / "rnn.pt", "--check", tmp_path / "check.npz")
        assert f"by up to {gap:.3g}" in message
        assert "They match with --activation relu" in message


def test_a_transposed_recurrence_and_a_starting_state_are_told_apart():
    module, x = nn.RNN(2, 4), torch.randn(9, 2)
    flipped = module.state_dict() | {"weight_hh_l0": module.weight_hh_l0.T}
    with pytest.raises(InputError, match=r"agree until step 1\. Likely causes: a transposed W_h"):
        checked(flipped, inputs=x, states=module(x)[0])
    with pytest.raises(InputError, match="a starting state other than 0"):
        checked(module, inputs=x, states=module(x, torch.ones(1, 4))[0])


def test_a_lower_layer_does_not_vouch_for_the_studied_one():
    module, x = nn.GRU(2, 4, 2), torch.randn(9, 2)
    with pytest.raises(InputError, match="They match with --layer 0"):
        checked(module, inputs=x, states=module(x)[1][0])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": np.ones((5, 2))}, r"needs inputs, and outputs or states.*Found: x \(5, 2\)"),
        ({"inputs": np.ones((5, 2))}, "needs inputs, and outputs or states"),
        ({"inputs": np.ones((5, 3)), "states": np.ones((5, 4))}, "the network takes numbers"),
        ({"inputs": np.ones((5, 2)), "states": np.ones((6, 4))}, r"inputs give \(1, 5, 4\)"),
        ({"inputs": np.ones((5, 2)), "outputs": np.ones((5, 3))}, "no head was read"),
        ({"inputs": np.ones((5, 2)), "states": np.full((5, 4), np.nan)}, "finite numbers"),
    ],
)
def test_a_check_that_can_not_be_made_is_explained(arrays, message):
    with pytest.raises(InputError, match=message):
        checked(nn.GRU(2, 4), **arrays)


def rate_run(activation, leak, reads="rate", first=0.0):
    """Weights in the plain layout, and a run of them that opens in silence."""
    rng = np.random.default_rng(0)
    W, B, C = (rng.normal(0, 0.7, shape) for shape in ((5, 5), (5, 2), (2, 5)))
    inputs = rng.normal(size=(30, 6, 2)) * (np.arange(30) >= 12)[:, None, None]
    f = {"tanh": np.tanh, "relu": lambda z: np.maximum(z, 0), "line": np.asarray}[activation[:4]]
    h, states, is_current = np.full((6, 5), first), [], activation.endswith("-pre")
    for u in inputs:
        h = h + leak * ((f(h) @ W.T + u @ B.T if is_current else f(h @ W.T + u @ B.T)) - h)
        states.append(h)
    states = np.array(states)
    outputs = (f(states) if is_current and reads == "rate" else states) @ C.T
    return {"W_h": W, "W_x": B, "W_y": C}, inputs, {"states": states, "outputs": outputs}


@pytest.mark.parametrize(
    ("truth", "given", "key", "remedy"),
    [
        (("tanh", 0.2), {"activation": "tanh"}, "states", "--leak 0.2."),
        (("tanh", 1), {"activation": "tanh", "leak": 0.5}, "outputs", "--leak 1."),
        (("relu", 0.0125), {}, "outputs", "--activation relu --leak 0.0125."),
        (
            ("tanh-pre", 0.1),
            {"activation": "tanh", "leak": 0.1},
            "states",
            "--activation tanh-pre.",
        ),
        (("relu-pre", 1), {"activation": "relu-pre"}, "outputs", "--head-reads rate."),
        (
            ("tanh-pre", 0.25, "state"),
            {"activation": "relu"},
            "outputs",
            "--activation tanh-pre --head-reads state --leak 0.25.",
        ),
        (("linear", 0.2), {"leak": 0.5}, "states", "--leak 0.4, times any leak that it was read"),
        (
            ("tanh", 0.2),
            {"leak": 0.2},
            "states",
            "--activation tanh, if it was read with a leak of",
        ),
    ],
)
def test_the_options_that_close_the_gap_are_named(truth, given, key, remedy):
    weights, inputs, run = rate_run(*truth)
    for check in (
        {"inputs": inputs, key: run[key]},
        {"inputs": inputs.swapaxes(0, 1), key: run[key][-1]},
    ):
        with pytest.raises(InputError) as refusal:
            opened(weights, check=check, **given)
        assert f"They match with {remedy}" in str(refusal.value)


def test_a_leak_is_named_to_enough_digits_to_pass():
    weights, inputs, run = rate_run("tanh", 1 / 7)
    options = {"activation": "tanh", "check": {"inputs": inputs, **run}}
    with pytest.raises(InputError, match=r"--leak 0\.14") as refusal:
        opened(weights, **options)
    leak = float(str(refusal.value).rpartition(" ")[2].removesuffix("."))
    assert "passed" in opened(weights, leak=leak, **options).warnings[-1]


@pytest.mark.parametrize(("leak", "late"), [(np.linspace(0.1, 0.5, 5), 0), (0.2, 0.1)])
def test_no_leak_is_named_unless_the_whole_run_matches(leak, late):
    weights, inputs, run = rate_run("tanh", leak)
    run["states"][-1, -1] += late
    with pytest.raises(InputError, match="Likely causes"):
        opened(weights, activation="tanh", check={"inputs": inputs, "states": run["states"]})


def test_saved_rates_and_an_unused_first_state_are_named():
    weights, inputs, run = rate_run("tanh-pre", 0.2)
    options = {"activation": "tanh-pre", "leak": 0.2}
    with pytest.raises(InputError, match="match our rates, the tanh of the state"):
        opened(weights, check={"inputs": inputs, "states": np.tanh(run["states"])}, **options)
    with pytest.raises(InputError, match="match from a first state of 0"):
        opened(weights | {"h0": np.ones(5)}, check={"inputs": inputs, **run}, **options)
