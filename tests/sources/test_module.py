"""A live torch module is run, and its weights are trusted only where they reproduce that run."""

import copy
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from glassgauge import InputError, explain, explain_factors, explain_memory, from_module
from glassgauge.core.notices import of_level
from glassgauge.data.series import Series
from glassgauge.memory import sampled_loss
from glassgauge.models import DelayTask, Rnn
from glassgauge.sources.live import source as live
from source_support import Leaky, noise, on_data, tensor
from support import opened, recorded

X = noise(4, 9, 2)
IDS = np.random.default_rng(0).integers(0, 5, (4, 9))
TEXT = np.random.default_rng(0).integers(0, 5, (100, 30))


@pytest.fixture(autouse=True)
def seeded_and_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


class Net(nn.Module):
    """Any parts, with any forward pass."""

    def __init__(self, run, **parts):
        super().__init__()
        self.run = run
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, x):
        return self.run(self, x)


def assert_recorded(model, data, expected, **options):
    network, states = on_data(model, data, **options)
    assert network.source.network is None
    np.testing.assert_allclose(states, expected, atol=1e-5)
    return network


@pytest.mark.parametrize("returns", ["outputs", "states", "last"])
def test_a_leak_around_a_cell_is_not_taken_for_the_bare_cell(returns):
    module = Leaky(returns)
    network = assert_recorded(module, X, module.states(tensor(X)))
    assert "does not reproduce its forward pass" in network.warnings[0]


def test_a_leaky_module_has_its_own_long_memory_and_no_borrowed_time_constant():
    module = Leaky()
    result = explain_memory(module, data=noise(60, 80, 2))
    assert "fixed_point_time_constant" not in result.measures
    assert all(measure.kind != "exact" for measure in result.measures.values())
    bare = explain_memory(module.state_dict(), data=noise(60, 80, 2))
    assert result.value("capacity_per_lag")[12] > 0.05 > bare.value("capacity_per_lag")[12]
    assert "of this module holds" in result.page().finding


@pytest.mark.parametrize("batch_first", [True, False])
@pytest.mark.parametrize("kind", [nn.RNN, nn.GRU, nn.LSTM])
def test_a_stock_network_keeps_its_formulas(kind, batch_first):
    parts = {
        "rnn": kind(2, 4, 2, batch_first=batch_first),
        "drop": nn.Dropout(),
        "fc": nn.Linear(4, 3),
    }
    network = opened(Net(lambda m, x: m.fc(m.drop(m.rnn(x)[0])), **parts), layer=0)
    assert network.source.output_size == 3
    assert network.source.dynamics is not None
    assert network.warnings == []


@pytest.mark.parametrize(
    ("after", "readout", "outputs"),
    [
        (lambda m, h: m.fc(h[:, -1]), "linear", 3),
        (lambda m, h: m.fc(h).log_softmax(-1), "linear", 3),
        (lambda m, h: m.fc(h).relu(), "relu", 3),
        (lambda m, h: m.fc(h).sigmoid(), "sigmoid", 3),
        (lambda m, h: m.fc(h.relu()), "linear", 0),
        (lambda m, h: m.fc(h.mean(1)), "linear", 0),
    ],
)
def test_a_head_is_kept_only_as_the_module_really_runs_it(after, readout, outputs):
    parts = {"rnn": nn.GRU(2, 4, batch_first=True), "fc": nn.Linear(4, 3)}
    stack = opened(Net(lambda m, x: after(m, m.rnn(x)[0]), **parts)).source.network
    assert (stack.readout, stack.output_size) == (readout, outputs)


def test_rounding_in_a_chaotic_network_is_not_taken_for_another_network():
    module = nn.RNN(1, 64)
    module.weight_hh_l0.normal_(0, 0.5)
    assert isinstance(opened(module).source.network, Rnn)


@pytest.mark.parametrize(
    "run",
    [
        lambda m, x: m.rnn(x.clamp(-20, 20))[0],
        lambda m, x: m.rnn(1.001 * x)[0],
        lambda m, x: m.rnn(x)[0] + x,
        lambda m, x: m.rnn(x)[0].cumsum(1),
        lambda m, x: m.rnn(x, x.new_ones(1, len(x), 2))[0],
        lambda m, x: torch.cat([m.rnn(part)[0] for part in x.split(100, 1)], 1),
    ],
)
def test_what_weights_do_not_show_is_found(run):
    module = Net(run, rnn=nn.RNN(2, 2, batch_first=True))
    x = 30 * noise(3, 120, 2)
    assert_recorded(module, x, module(tensor(x)))


@pytest.mark.parametrize("batch_first", [True, False])
@pytest.mark.parametrize("options", [{"bidirectional": True}, {"proj_size": 3}])
@pytest.mark.filterwarnings("ignore:LSTM with projections")
def test_bidirectional_and_projected_layers_are_recorded(options, batch_first):
    lstm, swap = nn.LSTM(2, 4, batch_first=batch_first, **options), int(not batch_first)
    expected = lstm(tensor(X).transpose(0, swap))[0].transpose(0, swap)
    assert assert_recorded(lstm, X, expected).source.sees_future == ("bidirectional" in options)


def test_a_convolution_gets_its_channels_first():
    conv = nn.Sequential(nn.ConstantPad1d((2, 0), 0), nn.Conv1d(2, 5, 3), nn.ReLU(inplace=True))
    assert not assert_recorded(conv, X, conv(tensor(X).mT).mT).source.sees_future
    assert_recorded(conv, X, conv[:2](tensor(X).mT).mT, site="1")


def test_a_transformer_is_read_in_front_of_its_head():
    def hidden(m, ids):
        mask = nn.Transformer.generate_square_subsequent_mask(ids.shape[1])
        return m.block(m.tok(ids) + m.pos(torch.arange(ids.shape[1])), mask)

    block = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    parts = {"pos": nn.Embedding(30, 8), "tok": nn.Embedding(40, 8), "head": nn.Linear(8, 40)}
    module = Net(lambda m, ids: m.head(hidden(m, ids)), block=block, **parts).eval()
    source = assert_recorded(module, IDS, hidden(module, tensor(IDS))).source
    assert (source.sees_future, source.intake.vocabulary_size) == (False, 40)
    result = explain_factors(module, data=TEXT, offsets="0-2")
    logits = module(tensor(TEXT))[:, :-1]
    nats = nn.functional.cross_entropy(logits.mT, tensor(TEXT)[:, 1:])
    assert result.value("bits_per_token") == pytest.approx(nats.item() / np.log(2), abs=1e-5)
    assert 0 < result.value("mean_r2_untrained") != result.value("mean_r2")
    with pytest.raises(InputError, match=r"Net raised IndexError.*shorter sequences"):
        explain_factors(module, data=TEXT.ravel())


class Ctrnn(nn.Module):
    """Time comes first, and the activity is returned beside the outputs."""

    def __init__(self, head=True):
        super().__init__()
        self.w_in, self.w_rec = nn.Linear(2, 6), nn.Linear(6, 6)
        self.fc = nn.Linear(6, 1) if head else None

    def forward(self, x):
        h, states = torch.zeros(x.shape[1], 6), []
        for inputs in x:
            h = 0.8 * h + 0.2 * torch.relu(self.w_in(inputs) + self.w_rec(h))
            states.append(h)
        states = torch.stack(states)
        return (self.fc(states), states) if self.fc else (states, h)


@pytest.mark.parametrize("head", [True, False])
def test_a_hand_written_network_is_studied_at_its_state(head):
    module = Ctrnn(head)
    assert_recorded(module, X, module(tensor(X).transpose(0, 1))[head].transpose(0, 1))


class Joined(nn.Module):
    """One step, from the input and the state side by side."""

    def __init__(self):
        super().__init__()
        self.hidden_size, self.i2h, self.h2o = 6, nn.Linear(8, 6), nn.Linear(6, 3)

    def forward(self, x, h):
        h = torch.tanh(self.i2h(torch.cat([x, h], 1)))
        return self.h2o(h), h

    def initHidden(self):
        return torch.ones(1, 6)


class Optional(nn.Module):
    """A cell that also runs, wrongly, on whole sequences."""

    def __init__(self):
        super().__init__()
        self.a, self.b = nn.Linear(2, 6), nn.Linear(6, 6)

    def forward(self, x, h=None):
        return torch.tanh(self.a(x) + (0 if h is None else self.b(h)))


@pytest.mark.parametrize(("kind", "first"), [(Joined, torch.ones(4, 6)), (Optional, None)])
def test_a_module_that_is_one_step_is_run_a_step_at_a_time(kind, first):
    module, h, states = kind(), first, []
    for x in tensor(X).unbind(1):
        h = module(x, h)[1] if kind is Joined else module(x, h)
        states.append(h)
    assert_recorded(module, X, torch.stack(states, 1))


@pytest.mark.parametrize("kind", [nn.RNNCell, nn.GRUCell, nn.LSTMCell])
def test_a_bare_stock_cell_is_confirmed(kind):
    network = opened(kind(2, 4))
    assert (network.source.network is not None, network.warnings) == (True, [])


def test_cells_called_once_a_step_give_each_part_of_their_tuple_in_time_order():
    def sweep(cell, steps):
        state = None
        return [state := cell(x, state) for x in steps]

    def run(m, x):
        return sweep(m.ahead, x.unbind(1))[-1][0] + sweep(m.back, x.unbind(1)[::-1])[-1][0]

    module, steps = Net(run, ahead=nn.LSTMCell(2, 4), back=nn.LSTMCell(2, 4)), tensor(X).unbind(1)
    cells = torch.stack([c for _, c in sweep(module.ahead, steps)], 1)
    assert not assert_recorded(module, X, cells, site="ahead:1").source.sees_future
    behind = torch.stack([h for h, _ in sweep(module.back, steps[::-1])][::-1], 1)
    assert assert_recorded(module, X, behind, site="back").source.sees_future


@pytest.mark.parametrize("batch_first", [True, False])
def test_values_flattened_for_the_head_are_put_back_in_order(batch_first):
    parts = {"rnn": nn.GRU(2, 4, batch_first=batch_first), "fc": nn.Linear(4, 3)}
    module, swap = Net(lambda m, x: m.fc(m.rnn(x)[0].reshape(-1, 4)), **parts), 1 - batch_first
    expected = module.fc(module.rnn(tensor(X).transpose(0, swap))[0]).transpose(0, swap)
    assert_recorded(module, X, expected, site="fc")


def test_sites_are_chosen_by_glob_and_a_wrong_name_lists_them():
    blocks = nn.Sequential(nn.Linear(2, 7), nn.Tanh(), nn.Linear(7, 4))
    module = Net(lambda m, x: m.blocks(x.cumsum(1)), blocks=blocks)
    network = assert_recorded(module, X, blocks[:2](tensor(X).cumsum(1)), site="blocks.[01]")
    assert network.sites == ["blocks.0", "blocks.1"]
    assert_recorded(from_module(module, sites=["blocks.0"]), X, blocks[0](tensor(X).cumsum(1)))
    with pytest.raises(InputError, match=r"no site 'block.0'.*blocks.0 \(sequences, time, 7\)"):
        explain_memory(module, site="block.0")
    with pytest.raises(InputError, match=r"--layer can't be applied.*--site among: blocks"):
        explain_memory(module, layer=0)


class Odd(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn = nn.GRU(2, 4)

    def forward(self, x, gain, offset):
        return {"hidden": self.rnn(gain * x + offset)[0]}


@pytest.mark.parametrize("time_first", [None, True])
def test_an_odd_signature_is_adapted_with_call(time_first):
    module = Odd()
    adapted = from_module(module, call=lambda m, x: m(x, 2, 1), time_first=time_first)
    assert_recorded(adapted, X, module(tensor(X).transpose(0, 1), 2, 1)["hidden"].transpose(0, 1))


def test_a_reading_that_could_not_be_tried_is_never_exact():
    module = Odd()
    result = explain_memory(module, data=noise(20, 30, 2))
    assert result.page().finding.startswith("The model could not be run")
    assert result.measures["fixed_point_radius"].kind == "approximation"
    check = {"inputs": X[0], "states": module.rnn(tensor(X[0]))[0].numpy()}
    checked = explain_memory(module, data=noise(20, 30, 2), check=check)
    assert checked.measures["fixed_point_radius"].kind == "exact"


def test_a_module_that_takes_one_length_only_is_tried_on_its_data():
    module = Net(
        lambda m, x: (m.fc(x) + m.clock).cumsum(1), fc=nn.Linear(2, 3), clock=torch.rand(9, 3)
    )
    assert_recorded(module, X, module(tensor(X)))


def test_a_width_that_broadcasting_hides_is_asked_for():
    module = Net(lambda m, x: (x * m.gains).cumsum(1), gains=nn.Parameter(torch.rand(5)))
    with pytest.raises(InputError, match="not known which it takes"):
        explain_memory(module)
    assert_recorded(module, X[..., :1], module(tensor(X[..., :1])))


class Restless(nn.Module):
    """Its forward pass changes all that it can."""

    def __init__(self):
        super().__init__()
        self.rnn, self.norm, self.drop = nn.GRU(2, 4), nn.BatchNorm1d(4), nn.Dropout()
        self.register_buffer("calls", torch.zeros(()))
        self.h, self.log = None, []

    def forward(self, x):
        self.calls += 1
        self.rnn.weight_hh_l0.data.clamp_(min=0)
        states, self.h = self.rnn(x, self.h)
        self.log.append(states)
        return self.drop(self.norm((states + 0.01 * torch.randn(states.shape)).mT).mT)


def test_the_module_is_left_as_it_was_and_a_seed_fixes_its_noise():
    module = Restless().train()
    module.norm.eval()
    before, stream = copy.deepcopy(module.state_dict()), torch.get_rng_state()
    one, other = (explain_factors(module, data=TEXT % 2, offsets="0-1") for _ in range(2))
    assert one.measures == other.measures
    assert one.value("mean_r2_untrained") is not None
    assert all(torch.equal(before[name], value) for name, value in module.state_dict().items())
    assert (module.training, module.drop.training, module.norm.training) == (True, True, False)
    assert (module.h, module.log) == (None, [])
    assert not any(part._forward_hooks or part._forward_pre_hooks for part in module.modules())
    assert torch.equal(stream, torch.get_rng_state())


def test_the_future_control_stands_down_for_a_network_that_sees_the_future():
    parts = {
        "emb": nn.Embedding(5, 3),
        "rnn": nn.GRU(3, 4, bidirectional=True),
        "fc": nn.Linear(8, 5),
    }
    result = explain(Net(lambda m, ids: m.fc(m.rnn(m.emb(ids))[0]), **parts), data=TEXT)
    assert result.inputs["instruments"] == ["factors", "memory"]
    assert (result.value("mean_r2_future"), result.value("bits_per_token")) == (None, None)
    assert "future" not in result.value("controls_near")
    assert "sees the future, so the future-token control stands down" in result.page().finding


def test_ragged_sequences_go_in_batches_and_are_never_padded(monkeypatch):
    monkeypatch.setattr(live, "_NUMBERS_IN_A_BATCH", 100)
    gru, lengths = nn.GRU(2, 4, bidirectional=True), [5, 1, 5, 9, 5]
    values, starts = noise(25, 2), np.cumsum([0, *lengths[:-1]])
    alone = torch.cat([gru(part)[0] for part in tensor(values).split(lengths)])
    np.testing.assert_allclose(
        recorded(opened(gru).source, Series(values, starts)), alone, atol=1e-6
    )


def test_a_recorded_module_has_its_delay_loss_and_passes_its_own_check():
    module = Leaky()
    check = {"inputs": X, "outputs": module(tensor(X)).numpy()}
    assert "--check passed" in " ".join(opened(module, check=check).warnings)
    with pytest.raises(InputError, match="differ from those of"):
        opened(module, check=check | {"inputs": 2 * X})

    x, task = np.random.default_rng(1).random((4000, 6, 2)), DelayTask(1, 6)
    expected = ((module(tensor(x)).numpy() - task.targets(x)) ** 2).sum(axis=2).mean()
    found = sampled_loss(opened(module).source, task, samples=4000).measures["loss_sampled"]
    assert found.value == pytest.approx(expected, abs=5 * found.error)


@pytest.mark.parametrize("how", ["packed", "by hand"])
def test_a_large_batch_that_is_sorted_by_length_stays_in_order(how):
    def run(m, x):
        if how == "packed":
            lengths = [x.shape[1]] * len(x)
            return m.rnn(nn.utils.rnn.pack_padded_sequence(x, lengths, True, False))[1]
        order = torch.arange(len(x)).roll(int(len(x) > 16))
        return m.rnn(x[order])[0][order.argsort()]

    module, x = Net(run, rnn=nn.GRU(2, 4, batch_first=True)), noise(40, 9, 2)
    assert_recorded(module, x, module.rnn(tensor(x))[0], site="rnn")


def loop(m, x):
    h, states = torch.zeros(len(x), 6), []
    for inputs in x.unbind(1):
        states.append(h := 0.9 * h + 0.1 * torch.tanh(m.rec(h) + m.inp(inputs)))
    return torch.stack(states, 1)


@pytest.mark.parametrize(
    "run",
    [
        lambda m, x: m.fc(loop(m, x)[:, -1]),
        lambda m, x: ((h := loop(m, x)) @ m.fc.weight.T, h),
        lambda m, x: (h := loop(m, x), m.fc(h)),
        lambda m, x: loop(m, x[None])[0] if x.ndim == 2 else 1 / 0,
    ],
    ids=["last step", "state second", "state first", "no batch"],
)
def test_the_state_of_a_hand_written_loop_is_found(run):
    module = Net(run, rec=nn.Linear(6, 6), inp=nn.Linear(2, 6), fc=nn.Linear(6, 1))
    assert_recorded(module, X, loop(module, tensor(X)))


@pytest.mark.parametrize(
    "module",
    [
        Net(lambda m, x: m.fc(m.inp(x).sum(1)), inp=nn.Linear(2, 6), fc=nn.Linear(6, 1)),
        Net(lambda m, x: (x @ m.W).cumsum(1).sum(2), W=nn.Parameter(torch.ones(2, 6))),
    ],
)
def test_a_site_that_is_a_guess_is_a_caution(module):
    assert any("is a guess" in warning for warning in of_level(opened(module).warnings, "caution"))


def test_a_step_that_returns_two_possible_states_is_refused():
    class Rates(Optional):
        def forward(self, x, h=None):
            return (h := super().forward(x, h)), h.relu()

    class Stepwise(Rates):
        def forward(self, x, h):
            return super().forward(x, h)

    with pytest.raises(InputError, match="not known which is its next state"):
        opened(Stepwise())


def test_a_layer_that_runs_on_reversed_time_is_turned_round():
    parts = {name: nn.GRU(2, 4, batch_first=True) for name in ("ahead", "back")}
    module = Net(lambda m, x: torch.cat([m.ahead(x)[0], m.back(x.flip(1))[0].flip(1)], 2), **parts)
    assert assert_recorded(module, X, module(tensor(X))).source.sees_future
    assert_recorded(module, X, module(tensor(X))[..., 4:], site="back")


@pytest.mark.parametrize("block", [2, 3, 5, 6])
def test_a_look_ahead_within_blocks_is_seen(block):
    def run(m, x):
        blocks = torch.arange(x.shape[1]) // block
        return (blocks[:, None] >= blocks).float() @ m.fc(x)

    assert opened(Net(run, fc=nn.Linear(2, 3))).source.sees_future


def test_a_state_kept_from_the_last_batch_is_dropped():
    def run(m, x):
        states, m.h = m.rnn(x, m.h)
        return 2 * states

    module = Net(run, rnn=nn.GRU(2, 4, batch_first=True), h=None)
    expected = module(tensor(X))
    network, states = on_data(module, X)
    np.testing.assert_allclose(2 * states, expected, atol=1e-6)
    assert not network.is_unconfirmed


@pytest.mark.parametrize("last_batch", [1, 3, 4])
@pytest.mark.parametrize("in_a_helper", [False, True])
def test_no_sequence_starts_from_a_kept_state(last_batch, in_a_helper):
    def run(m, x):
        holder = m.memory if in_a_helper else m
        h, states = torch.ones(4) if holder.h is None else holder.h, []
        for now in x.unbind(1):
            states.append(h := 0.9 * h + m.fc(now).tanh())
        holder.h = h
        return torch.stack(states, 1)

    module = Net(run, fc=nn.Linear(2, 4), h=None, memory=SimpleNamespace(h=None))
    expected = copy.deepcopy(module)(tensor(X))
    module(tensor(noise(last_batch, 9, 2, seed=1)))
    kept = module.h, module.memory.h
    assert_recorded(module, X, expected, site="output")
    assert module.h is kept[0]
    assert module.memory.h is kept[1]


def test_a_kept_state_that_cannot_be_none_is_zeroed():
    def run(m, x):
        states, m.hidden_cell = m.lstm(x.view(len(x), 1, -1), [s.detach() for s in m.hidden_cell])
        return m.fc(states.view(len(x), -1))[-1]

    zeros = (torch.zeros(1, 1, 4), torch.zeros(1, 1, 4))
    module = Net(run, lstm=nn.LSTM(2, 4), fc=nn.Linear(4, 1), hidden_cell=zeros)
    module(tensor(X[0]))
    network, states = on_data(module, X)
    expected = module.lstm(tensor(X).transpose(0, 1))[0].transpose(0, 1)
    np.testing.assert_allclose(states, expected, atol=1e-6)
    assert network.source.dynamics is not None


@pytest.mark.parametrize("name", ["h0", "hidden"])
def test_a_fixed_first_state_is_kept(name):
    def run(m, x):
        first = getattr(m, name)
        return m.rnn(x, None if first is None else first.expand(1, len(x), 4).contiguous())[0]

    module = Net(run, rnn=nn.GRU(2, 4, batch_first=True), **{name: torch.ones(1, 1, 4)})
    np.testing.assert_allclose(on_data(module, X)[1], module(tensor(X)), atol=1e-6)


class ReadOut(nn.Module):
    def __init__(self, head, last_only):
        super().__init__()
        self.rnn = nn.RNN(1, 6, nonlinearity="relu", batch_first=True)
        self.head, self.last_only = head, last_only

    def forward(self, x):
        states = self.rnn(x)[0]
        return self.head(states[:, -1] if self.last_only else states)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_a_read_out_is_not_passed_off_as_the_state():
    def run(m, x):
        h, outputs = torch.zeros(len(x), 6), []
        for now in x.unbind(1):
            h = torch.sin(h @ m.A + now @ m.B)
            outputs.append(h @ m.C)
        return torch.stack(outputs, 1)

    shapes = {"A": (6, 6), "B": (1, 6), "C": (6, 20)}
    wide = Net(run, **{name: nn.Parameter(torch.randn(shape)) for name, shape in shapes.items()})
    for module in (wide, torch.jit.script(ReadOut(nn.Linear(6, 1), False))):
        network, _ = on_data(module, X[..., :1])
        assert any("is a guess" in warning for warning in network.warnings)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_a_compiled_module_that_shows_no_step_is_read_with_an_alarm():
    head = nn.Sequential(nn.Linear(6, 5), nn.Tanh(), nn.Linear(5, 1))
    module = ReadOut(head, True)
    network, states = on_data(torch.jit.script(module), X[..., :1], activation="relu")
    np.testing.assert_allclose(states, module.rnn(tensor(X[..., :1]))[0], atol=1e-6)
    assert network.is_unconfirmed


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_a_compiled_module_is_run_and_left_in_its_mode():
    scripted = torch.jit.script(nn.Sequential(nn.Linear(2, 3), nn.Dropout())).train()
    assert_recorded(scripted, X, next(scripted.children())(tensor(X)))
    assert scripted.training


def test_a_twin_has_its_complex_weights_drawn_afresh():
    weights = nn.Parameter(torch.randn(2, 3, dtype=torch.cfloat))
    source = opened(Net(lambda m, x: (x.cfloat() @ m.B).cumsum(1), B=weights)).source
    own, twin = (
        recorded(s, Series.of(X)) for s in (source, source.untrained(np.random.default_rng(0)))
    )
    assert own.shape == twin.shape == (36, 6)
    assert not np.allclose(own, twin, atol=0.1)


def test_a_module_that_raises_is_named():
    def run(m, x):
        raise KeyError("no such task")

    with pytest.raises(InputError, match=r"Net raised KeyError.*test_module.py, line \d+.*no such"):
        explain(Net(run, fc=nn.Linear(2, 2)))
