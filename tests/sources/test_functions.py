"""Functions and step functions as sources, and what is said when they go wrong."""

from dataclasses import dataclass

import numpy as np
import pytest
import torch

from glassgauge import (
    InputError,
    explain_factors,
    explain_memory,
    from_function,
    from_step,
    memory,
    save_model,
)
from glassgauge.models import ElmanCell, RecurrentStack, Rnn
from source_support import noise, on_data, tensor
from support import opened

W, B = 0.9 * np.linalg.qr(noise(4, 4))[0], noise(4, 1, seed=1)
SERIES = 0.1 * noise(1500, 1)
SERIES -= SERIES.mean()
#: At an input of 0 the state rests at 0, where the Jacobian is 0.8·I + 0.2·W.
RADIUS = np.abs(np.linalg.eigvals(0.8 * np.eye(4) + 0.2 * W)).max()


def leaky(library, convert=np.asarray):
    recurrent, given = convert(W), convert(B)
    return lambda h, x: 0.8 * h + 0.2 * library.tanh(h @ recurrent.T + x @ given.T)


def in_jax():
    jnp = pytest.importorskip("jax").numpy
    return leaky(jnp, jnp.asarray), jnp.zeros(4)


def hidden_float32():
    inner = leaky(torch, tensor)
    return lambda h, x: 1e-9 * h + inner(tensor(h), tensor(x)).numpy(), np.zeros(4)


def detached():
    inner = leaky(torch, torch.tensor)
    return lambda h, x: inner(h, x) + 0.005 * (h.detach() - h), torch.zeros(4).double()


@pytest.mark.parametrize(
    ("make", "kind", "within"),
    [
        (lambda: (leaky(np), np.zeros(4)), "approximation", 1e-8),
        (lambda: (leaky(torch, torch.tensor), torch.zeros(1, 4).double()), "exact", 1e-9),
        (lambda: (leaky(torch, tensor), [0, 0, 0, 0]), "approximation", 1e-5),
        (in_jax, "approximation", 1e-5),
        (hidden_float32, "approximation", 1e-4),
        (detached, "approximation", 1e-8),
    ],
)
def test_a_step_in_any_library_gets_its_dynamics_with_an_honest_label(make, kind, within):
    step, first = make()
    result = explain_memory(from_step(step, initial_state=first, input_size=1), data=SERIES)
    found = result.measures["fixed_point_radius"]
    assert (found.value, found.kind) == (pytest.approx([RADIUS], abs=within), kind)
    assert kind == "exact" or abs(found.value[0] - RADIUS) <= found.error[0] < 1e-3
    own = explain_memory({"W_h": W, "W_x": B, "leak": 0.2}, activation="tanh", data=SERIES)
    assert result.value("lyapunov_exponent") == pytest.approx(
        own.value("lyapunov_exponent"), abs=1e-4
    )


def test_a_state_in_parts_has_a_site_for_each():
    torch.manual_seed(0)
    lstm, x = torch.nn.LSTM(2, 4, batch_first=True).requires_grad_(False), noise(3, 7, 2)

    def step(state, inputs):
        _, (h, c) = lstm(inputs[:, None], (state["h"][None], state["c"][None]))
        return {"c": c[0], "h": h[0]}

    first = {"h": torch.zeros(4), "c": torch.zeros(4)}
    network = from_step(step, initial_state=first, input_size=2, readout=lambda s: s["h"].sum(1))
    states, (_, c) = lstm(tensor(x))
    np.testing.assert_allclose(on_data(network, x)[1], states, atol=1e-6)
    np.testing.assert_allclose(on_data(network, x, site="state:c")[1][:, -1], c[0], atol=1e-6)
    np.testing.assert_allclose(opened(network).source.outputs(x)[..., 0], states.sum(2), atol=1e-6)


def test_a_step_may_change_its_state_in_place():
    def step(h, x):
        h *= 0.5
        h += x
        return h

    states = on_data(
        from_step(step, initial_state=2.0, input_size=1), np.ones((2, 3, 1)) * [[[1]], [[0]]]
    )[1]
    assert states[..., 0].tolist() == [[2, 2, 2], [1, 0.5, 0.25]]


def test_a_random_step_gets_no_dynamics():
    rng = np.random.default_rng(0)
    network = from_step(
        lambda h, x: 0.5 * h + x + rng.normal(0, 0.01, h.shape), initial_state=[0], input_size=1
    )
    result = explain_memory(network, data=SERIES)
    assert "lyapunov_exponent" not in result.measures
    assert any("other values each time" in warning for warning in result.warnings)


def test_a_step_that_overflows_is_unstable_and_not_faulty():
    network = from_step(lambda h, x: h @ (30 * W) + x, initial_state=np.zeros(4), input_size=1)
    assert explain_memory(network, data=SERIES).value("capacity_total") is None


def raises(*arguments):
    return {}["missing"]


def gives_nan(*arguments):
    return arguments[0] * np.nan


def late_nan(*arguments):
    return np.where(arguments[-1] > 5, np.nan, arguments[0] + arguments[-1])


def drops_an_axis(*arguments):
    return arguments[0][0]


def gives_nothing(*arguments):
    return None


def mixes(*arguments):
    return np.cumsum(arguments[0] + arguments[-1], axis=0)[::-1]


@pytest.mark.parametrize("as_step", [False, True])
@pytest.mark.parametrize(
    ("function", "message"),
    [
        (raises, r"raises raised KeyError .*test_functions.py, line \d+"),
        (gives_nan, "gives_nan returned NaN"),
        (late_nan, "late_nan returned NaN"),
        (drops_an_axis, r"drops_an_axis returned .*\("),
        (gives_nothing, "gives_nothing returned .*NoneType"),
        (mixes, "What mixes gives for one .* depends on the others"),
    ],
)
def test_a_faulty_function_is_named(function, message, as_step):
    network = (
        from_step(function, initial_state=[0], input_size=1) if as_step else from_function(function)
    )
    with pytest.raises(InputError, match=message):
        explain_memory(network, data=np.append(np.resize(SERIES, 9000), 6))


def test_the_users_own_exception_stays_the_cause():
    with pytest.raises(InputError) as caught:
        explain_memory(from_function(raises, input_size=1))
    assert isinstance(caught.value.__cause__, KeyError)


def test_a_faulty_readout_or_first_state_is_named():
    options = {"initial_state": np.zeros(4), "input_size": 1}
    with pytest.raises(InputError, match="The readout drops_an_axis returned the shape"):
        opened(from_step(leaky(np), readout=drops_an_axis, **options))
    with pytest.raises(InputError, match="initial_state must be one state"):
        opened(from_step(leaky(np), initial_state=np.zeros((2, 4)), input_size=1))
    with pytest.raises(InputError, match="Give data, or its input_size"):
        explain_memory(from_function(np.tanh))
    with pytest.raises(InputError, match="--noise is added to the state"):
        explain_memory(from_function(np.tanh), data=SERIES, noise=0.1)


def test_a_dict_of_states_is_a_choice_of_sites():
    ids, table = np.random.default_rng(0).integers(0, 5, 2000), noise(5, 3)

    def run(tokens):
        before = np.pad(tokens, ((0, 0), (2, 0)))[:, :-2]
        return {"now": table[tokens], "before": table[before], "logits": np.eye(5)[tokens]}

    options = {"data": ids, "offsets": "0-3", "order": 1}
    assert explain_factors(from_function(run), **options).value("offsets") == [[2]] * 3
    assert explain_factors(from_function(run), site="now", **options).value("offsets") == [[0]] * 3
    with pytest.raises(InputError, match=r"before \(sequences, time, 3\)"):
        explain_factors(from_function(run), site="later", **options)


def test_of_several_arrays_the_state_is_studied_and_a_bare_function_is_explained():
    def run(x):
        return x.cumsum(1), np.tanh(x.cumsum(1) * [1, 2, 3])

    x = noise(3, 5, 1)
    for function in (run, lambda x: dict(zip(("y", "r"), run(x), strict=True))):
        np.testing.assert_allclose(on_data(from_function(function), x)[1], run(x)[1])
    with pytest.raises(InputError, match="from_function"):
        explain_memory(run, data=x)


@dataclass(frozen=True, eq=False, repr=False)
class SlowCell(ElmanCell):
    def advance(self, state, drive):
        return 0.8 * state + 0.2 * super().advance(state, drive)


@pytest.mark.parametrize("activation", ["tanh", "linear"])
def test_a_subclassed_cell_is_stepped_by_its_own_code(activation, tmp_path):
    stack = RecurrentStack((SlowCell(W, B, np.zeros(4), activation),))
    np.testing.assert_allclose(on_data(stack, SERIES[None])[1], stack.states(SERIES[None]))
    result = explain_memory(stack, data=SERIES)
    assert result.value("fixed_point_radius") == pytest.approx([RADIUS], abs=1e-8)
    assert "spectral_radius" not in result.measures
    with pytest.raises(InputError, match="forward pass of its own"):
        save_model(stack, tmp_path / "model.safetensors")


def test_a_subclassed_rnn_never_gets_its_parents_formulas():
    class Clipped(Rnn):
        def step(self, state, inputs):
            return super().step(state, inputs).clip(-1, 1)

    for analyse in (explain_memory, memory.analyse, memory.memory_capacity):
        with pytest.raises(InputError, match=r"Clipped has its own step.*from_step"):
            analyse(Clipped(W, B))


def test_a_linear_network_with_a_first_state_keeps_its_exact_capacity():
    cell = ElmanCell(W, B, np.zeros(4), "linear", initial_state=np.ones(4))
    result = memory.analyse(RecurrentStack((cell,)))
    assert result.measures["capacity_total"] == memory.analyse(Rnn(W, B)).measures["capacity_total"]
