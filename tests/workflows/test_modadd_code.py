"""Live modules, functions, --check and --train-pairs for modular arithmetic."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import log_softmax, softmax

import glassgauge
from glassgauge import InputError, explain_modadd, load_model
from glassgauge.core.notices import of_level
from glassgauge.modadd import integrator
from glassgauge.models import ModaddTransformer
from modadd_support import all_logits, lens_state, shipped, token_rows, torch_logits, weights_of
from support import cli_error, cli_json

torch = pytest.importorskip("torch")
nn = torch.nn
P = 11
IDEAL = integrator(P, [1, 3, 4], 16)
X, Y = np.divmod(np.arange(P * P), P)
OF_LOGITS = ("accuracy", "min_margin", "cross_entropy", "frequencies", "pizza_r2", "algorithm")


def values(result, names=OF_LOGITS):
    return {name: pytest.approx(result.value(name), abs=1e-4) for name in names}


class Outsider(nn.Module):
    """The integrator under names of its own, with logits at every position and for "=" too."""

    def __init__(self, operands=(0, 1), time_first=False, tokens=P + 2):
        super().__init__()
        self.wte, self.fc = nn.Embedding(tokens, P), nn.Linear(P, len(IDEAL.O), bias=False)
        self.act, self.drop = nn.ReLU(inplace=True), nn.Dropout(0.5)
        self.head = nn.Linear(len(IDEAL.O), P + 1, bias=False)
        self.operands, self.time_first = list(operands), time_first
        self.wte.weight.data, self.fc.weight.data = torch.eye(tokens, P), torch.tensor(IDEAL.A.T)
        self.head.weight.data = torch.tensor(np.vstack([IDEAL.O.T, 0 * IDEAL.O.T[:1]]))
        self.float()

    def forward(self, tokens):
        tokens = tokens.T if self.time_first else tokens
        read = torch.isin(torch.arange(tokens.shape[1]), torch.tensor(self.operands))
        stream = (self.wte(tokens) * read[:, None]).cumsum(1)
        logits = self.head(self.drop(self.act(self.fc(stream))))
        return logits.transpose(0, 1) if self.time_first else logits, None


def test_a_function_gets_all_that_needs_logits_alone():
    result = glassgauge.explain(lambda x, y: IDEAL.logits(x, y), modulus=P)
    assert values(result) == {name: explain_modadd(IDEAL).value(name) for name in OF_LOGITS}
    assert not {"certified_accuracy", "input_purity"} & set(result.measures)
    # It does compute the integral, which its logits can't show.
    assert result.value("integral_applies") is None
    assert "The integral was not tried" in result.page().finding
    assert all(p.draw() for section in result.page().sections for p in section.panels)


@pytest.mark.parametrize("options", [{}, {"operands": (0, 2)}, {"time_first": True}])
def test_a_modules_tokens_and_modulus_are_found_by_trial(options):
    module = Outsider(**options)
    result = glassgauge.explain_modadd(module)
    assert values(result) == {name: explain_modadd(IDEAL).value(name) for name in OF_LOGITS}
    assert result.measures["min_margin"].kind == "approximation"  # It runs in float32.
    assert module.training


@pytest.mark.parametrize("site", ["fc", "act:input"])
def test_a_site_gives_the_neurons_waves_in_and_out(site):
    result, exact = explain_modadd(Outsider(), modulus=P, site=site), explain_modadd(IDEAL)
    for name in ("neuron_amplitude", "neuron_phase", "neuron_output_amplitude"):
        np.testing.assert_allclose(result.arrays[name].values, exact.arrays[name].values, atol=1e-5)
    assert result.value("phase_error_degrees") == pytest.approx(0, abs=1e-3)


def test_a_site_after_the_activation_or_of_no_name_is_pointed_out():
    assert "never negative" in " ".join(explain_modadd(Outsider(), modulus=P, site="act").warnings)
    with pytest.raises(InputError, match=r"no site 'fcc'.*wte, fc, act"):
        explain_modadd(Outsider(), modulus=P, site="fcc")
    with pytest.raises(InputError, match="--site is for a live module"):
        explain_modadd(IDEAL, site="fc")


def test_a_function_may_return_its_site():
    def both(x, y):
        return IDEAL.logits(x, y), {"pre": IDEAL.A[x] + IDEAL.B[y]}

    result = explain_modadd(both, modulus=P, site="pre")
    assert (result.value("neurons"), result.value("output_purity")) == ([16] * 3, None)
    assert all(p.draw() for section in result.page().sections[1:] for p in section.panels)


def test_torchs_own_encoder_is_run_as_it_is():
    torch.manual_seed(0)
    layer = nn.TransformerEncoderLayer(8, 2, 12, batch_first=True)
    module = nn.Sequential(nn.Embedding(P, 8), nn.TransformerEncoder(layer, 1), nn.Linear(8, P))
    result = explain_modadd(module, modulus=P, operation="add", site="1.layers.0.linear1")
    logits = module.eval()(torch.tensor(token_rows(P)))[:, -1]
    loss = nn.functional.cross_entropy(logits, torch.tensor((X + Y) % P)).item()
    assert result.value("cross_entropy") == pytest.approx(loss, rel=1e-5)
    assert result.arrays["neuron_phase"].values.shape == (12,)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (IDEAL.logits, {}, "needs --modulus"),
        (IDEAL.logits, {"modulus": P, "activation": "gelu"}, "run by its own code"),
        (lambda x, y: (x + y) % P, {"modulus": P}, "shape"),
        (lambda x, y: np.ones((len(x), 3)), {"modulus": P}, "3 logits a pair"),
        (lambda x, y: np.full((len(x), P), np.nan), {"modulus": P}, "not finite"),
        (lambda x, y: torch.rand(len(x), P), {"modulus": P}, "when it was run again"),
        (lambda x, y: 1 / 0, {"modulus": P}, "ZeroDivisionError"),
        (nn.Linear(5, 3), {}, "Set --modulus"),
    ],
)
def test_code_that_cannot_be_studied_is_refused_with_the_cause(function, options, message):
    with pytest.raises(InputError, match=message):
        explain_modadd(function, **options)


class Lens(nn.Module):
    """Weights that we read, and a forward pass that they do not show."""

    def __init__(self, **settings):
        super().__init__()
        self.weights, self.settings = weights_of(lens_state(0, layers=2)), settings

    def state_dict(self):
        return self.weights

    def forward(self, tokens):
        return torch_logits(self.weights, tokens.numpy(), **self.settings)[0]


@pytest.mark.parametrize(
    ("settings", "network"),
    [({}, "transformer"), ({"activation": "gelu"}, "transformer"), ({"causal": False}, "code")],
)
def test_a_live_model_is_checked_against_its_own_forward_pass(settings, network):
    module = Lens(**settings)
    result = explain_modadd(module, operation="add")
    tokens = torch.tensor(token_rows(7, equals=7))
    loss = nn.functional.cross_entropy(module(tokens), tokens[:, :2].sum(1) % 7).item()
    assert result.inputs["network"] == network
    assert result.value("cross_entropy") == pytest.approx(loss)
    assert ("does not reproduce" in " ".join(result.warnings)) == (network == "code")
    assert "assumed relu" not in " ".join(result.warnings)


def test_bare_weights_name_what_was_assumed_until_a_check_settles_it():
    state, tokens = lens_state(0), token_rows(7, equals=7)
    assert any("ALiBi" in w and "--check" in w for w in explain_modadd(state).warnings)
    outputs = torch_logits(weights_of(state), tokens, activation="gelu")[0].detach().numpy()
    check = {"inputs": tokens, "outputs": outputs}
    with pytest.raises(InputError, match="They match with --activation gelu"):
        glassgauge.explain(state, check=check)
    warnings = " ".join(explain_modadd(state, check=check, activation="gelu").warnings)
    assert "--check passed" in warnings
    assert "ALiBi" not in warnings
    with pytest.raises(InputError, match=r"needs .pairs, 2. and .pairs, 7."):
        explain_modadd(state, check={"inputs": tokens, "outputs": outputs[:, :3]})


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (lambda logits: softmax(logits, 1), "They match with --activation gelu"),
        (lambda logits: softmax(logits, 1).astype(np.float32), "They match with --activation gelu"),
        (lambda logits: softmax(logits, 1).astype(np.float16), "so near 0 and 1"),
        (lambda logits: logits == logits.max(1, keepdims=True), "so near 0 and 1"),
    ],
)
def test_confident_probabilities_do_not_confirm_a_wrong_reading(saved, message):
    model, pairs = shipped(), token_rows(59)[::17]
    outputs = saved(replace(model, activation="gelu").logits(*pairs.T))
    with pytest.raises(InputError, match=message):
        explain_modadd(model, check={"inputs": pairs, "outputs": outputs})


@pytest.mark.parametrize("form", [softmax, log_softmax])
def test_a_check_may_have_an_operator_token_and_logits_that_are_no_answers(form):
    tokens = np.stack([X, 0 * X + P, Y, 0 * X + P + 1], 1)
    outputs = form(np.column_stack([IDEAL.logits(X, Y), 0 * X]), 1)
    result = explain_modadd(IDEAL, check={"inputs": tokens, "outputs": outputs})
    assert "--check passed" in " ".join(result.warnings)


class Edited(Lens):
    def __init__(self, edit, **settings):
        super().__init__(**settings)
        self.edit = edit

    def forward(self, tokens):
        return self.edit(super().forward(tokens), tokens)


def test_half_precision_does_not_hide_the_activation():
    module = Edited(lambda logits, _: logits.half(), activation="gelu")
    module.weights["unembed.b_U"] += 300
    assert explain_modadd(module, operation="add").inputs["activation"] == "gelu"
    tokens = token_rows(7, equals=7)
    check = {"inputs": tokens, "outputs": module(torch.tensor(tokens)).detach().numpy()}
    with pytest.raises(InputError, match="far better with --activation gelu"):
        explain_modadd(module.weights, check=check)


def test_a_forward_pass_that_differs_on_one_pair_gets_no_certificate():
    def one_wrong(logits, tokens):
        return logits + 9 * torch.eye(59)[0] * (tokens[:, :2] == 5).all(1, keepdim=True)

    module = Edited(one_wrong)
    module.weights = weights_of(lens_state(0, 59))
    result = explain_modadd(module, operation="add")
    assert (result.inputs["network"], result.value("certified_accuracy")) == ("code", None)


def test_probabilities_from_code_are_pointed_out_first():
    result = explain_modadd(lambda x, y: softmax(IDEAL.logits(x, y), 1), modulus=P)
    assert "look like probabilities" in of_level(result.warnings, "alarm")[0]


def test_weights_in_no_known_layout_are_sent_to_code():
    with pytest.raises(InputError, match=r"layout is unknown.*--code"):
        explain_modadd(Outsider().state_dict())


def test_an_assumed_activation_is_a_warning_for_tables_too():
    first, second = (grid.ravel() for grid in np.meshgrid(*[np.arange(4) * np.pi / 2] * 2))
    turns = 2 * np.pi * np.arange(P)[:, None] / P
    tables = {"A": np.cos(turns + first) + 3, "B": np.cos(turns + second)}
    tables["O"] = np.cos(turns + first + second).T
    assumed = explain_modadd(tables).warnings
    assert "assumed relu" in " ".join(of_level(assumed, "assumption"))
    assert "--activation square" in of_level(assumed, "alarm")[0]
    assert explain_modadd(tables, activation="square").value("square_shares")[0] == pytest.approx(1)


def test_another_activation_is_not_urged_on_a_network_that_relu_reads_as_mostly_right():
    """Squares do better on these tables too, as they do on a ReLU network that is half grokked."""
    first, second = (grid.ravel() for grid in np.meshgrid(*[np.arange(4) * np.pi / 2] * 2))
    turns = 2 * np.pi * np.arange(23)[:, None] / 23
    tables = {"A": np.cos(turns + first), "B": np.cos(turns + second)}
    warnings = explain_modadd(tables | {"O": np.cos(turns + first + second).T}).warnings
    assert not of_level(warnings, "alarm")
    assert "the one that it was trained with" in " ".join(of_level(warnings, "caution"))


def bridge_state(state):
    """The names and shapes that TransformerLens 4.5 saves."""
    names = {"embed.W_E": "embed.weight", "pos_embed.W_pos": "pos_embed.weight"}
    saved = {names[name]: state[name] for name in names}
    for name, array in weights_of(state).items():
        owner, _, last = name.rpartition(".")
        kind = "bias" if last[0] == "b" else "weight"
        if last in ("W_Q", "W_K", "W_V"):
            array = np.einsum("hde->dhe", array).reshape(array.shape[1], -1)
        array = array.ravel() if kind == "bias" else array.reshape(-1, array.shape[-1]).T
        if owner.endswith(("attn", "mlp")):
            saved[f"{owner}.{last[2:].lower()}.{kind}"] = array
        elif name not in names:
            saved[f"{owner}.{kind}"] = array if owner == "unembed" else array.ravel()
    return saved


@pytest.mark.filterwarnings("ignore:The model")
def test_transformer_lens_4_is_read():
    state = lens_state(0, layers=2, norm="wb")
    theirs = torch_logits(weights_of(state), token_rows(7, equals=7))[0].detach().numpy()
    ours = load_model(bridge_state(state), config={"n_heads": 2})
    np.testing.assert_allclose(all_logits(ours).reshape(49, 7), theirs, atol=1e-10)
    assert "number of heads" in of_level(explain_modadd(bridge_state(state)).warnings, "caution")[0]
    with pytest.raises(InputError, match="4 heads"):
        load_model(bridge_state(state), config={"n_heads": 4})


@pytest.mark.filterwarnings("ignore:The model")
def test_one_hot_and_two_embedding_mlps_are_read():
    rng = np.random.default_rng(0)
    W_x, W_y, W, W_U, W_in = (
        rng.normal(size=s) for s in [(P, 3), (P, 3), (6, 4), (4, P), (4, 2 * P)]
    )
    cases = [
        ({"W_x": W_x, "W_y": W_y, "W": W, "W_U": W_U}, np.hstack([W_x[X], W_y[Y]]) @ W),
        ({"mlp.W_in": W_in[:, :P], "mlp.W_out": W_U.T}, W_in.T[X] + W_in.T[Y]),
        ({"mlp.W_in": W_in, "mlp.W_out": W_U.T}, W_in.T[X] + W_in.T[P + Y]),
    ]
    for state, inputs in cases:
        np.testing.assert_allclose(
            load_model(state, activation="square").logits(X, Y), inputs**2 @ W_U
        )


def test_code_on_the_command_line_may_return_a_function(tmp_path):
    np.savez(tmp_path / "w.npz", inward=IDEAL.A, out=IDEAL.O)
    (tmp_path / "load.py").write_text(
        "import numpy as np\n"
        "def network(path):\n"
        "    w = dict(np.load(path))\n"
        "    return lambda x, y: np.maximum(w['inward'][x] + w['inward'][-y], 0) @ w['out']\n"
    )
    (tmp_path / "pairs.csv").write_text("x,y\n1,2\n3,4\n")
    options = "--code", f"{tmp_path}/load.py:network", "--train-pairs", tmp_path / "pairs.csv"
    for command in ("modadd", "explain"):
        found = cli_json(command, tmp_path / "w.npz", *options, "--modulus", P)["measures"]
        assert (found["operation"]["value"], found["train_accuracy"]["value"]) == ("subtract", 1)
    assert "needs --modulus" in cli_error("modadd", tmp_path / "w.npz", *options)


PAIRS = [[1, 2], [10, 0], [3, 3], [4, 9]]
TEXTS = {
    "plain.csv": "".join(f"{x},{y}\n" for x, y in PAIRS),
    "headed.csv": ",y,x,label\n" + "".join(f"{i},{y},{x},0\n" for i, (x, y) in enumerate(PAIRS)),
    "tokens.txt": "".join(f"{x:.3e} {y:.3e} {P:.3e}\n" for x, y in PAIRS),
    "list.json": json.dumps(PAIRS),
}


@pytest.mark.parametrize("name", TEXTS)
def test_training_pairs_are_read_as_people_save_them(tmp_path, name):
    from glassgauge.io.data.pairs import read_pairs

    (tmp_path / name).write_text(TEXTS[name])
    assert np.argwhere(read_pairs(tmp_path / name, P)[0]).tolist() == sorted(PAIRS)


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([[1, 2], [3, P]], "pair 2 is .3, 11."),
        ([[1.5, 2]], "whole numbers"),
        ([5, 17, 30], "a row .x, y."),
        ([[1, 2, 3], [2, 2, 4]], "a row .x, y."),
        (np.zeros((P, P), bool), "at least one"),
    ],
)
def test_bad_training_pairs_are_refused(pairs, message):
    with pytest.raises(InputError, match=message):
        explain_modadd(IDEAL, train_pairs=pairs)


@pytest.mark.parametrize(
    ("attention", "operation"), [("constant", "subtract"), ("learned", "divide")]
)
def test_our_trainer_records_its_task_in_every_checkpoint(tmp_path, attention, operation):
    sizes = {"modulus": 5, "width": 16, "neurons": 32, "epochs": 60, "checkpoint_every": 60}
    run = glassgauge.train_modadd(
        **sizes, lr=0.03, attention=attention, operation=operation, threads=1, out=tmp_path
    )
    result = explain_modadd(tmp_path / "checkpoints" / "epoch_60.safetensors")
    assert isinstance(run.model, ModaddTransformer)
    assert result.value("operation") == operation
    assert run.value("train_accuracy") > 0.9
    names = [f"{a}_{b}" for a in ("train", "test") for b in ("accuracy", "cross_entropy")]
    assert values(result, names) == {name: run.value(name) for name in names}
