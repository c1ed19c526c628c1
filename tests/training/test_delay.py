from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import stats

from glassgauge import InputError, memory
from glassgauge.models import DelayTask, SparseInput
from glassgauge.training import AdamW, DelayNetworks, train_delay_population
from glassgauge.training.fixed_spectrum import fixed_spectrum_family, free_weights
from glassgauge.training.lanes import generator, population
from glassgauge.training.lanes.blocks import Blocks
from glassgauge.training.lanes.population import held_out_losses
from lane_oracles import Xoshiro, assert_close, first_gradients

TASK = DelayTask(2, 9, SparseInput(0.4))
PLAIN = DelayNetworks(TASK)
ARCHITECTURES = [
    PLAIN,
    DelayNetworks(DelayTask(0, 1), hidden=1, readout="linear", bias=True),
    DelayNetworks(TASK, hidden=3, activation="relu-pre", bias=True),
    DelayNetworks(TASK, hidden=16, activation="relu-pre", readout="linear"),
    DelayNetworks(DelayTask(3, 8, SparseInput(0.6, persistence=0.7), 0.5), 4, 3, bias=True),
]


def draw(stream, networks, batch):
    inputs, features = networks.task.inputs, networks.features
    x = np.zeros((batch, networks.task.length, features))
    for index in np.ndindex(x.shape):
        sequence, t, n = index
        was_on = x[sequence, t - 1, n] > 0 if t else inputs.density
        x[index] = stream.sparse(inputs.density + inputs.persistence * (was_on - inputs.density))
    return torch.tensor(x)


def torch_loss(networks, W_h, W_x, W_y, b_y, x):
    state, loss, task = torch.zeros(len(x), networks.hidden, dtype=x.dtype), 0, networks.task
    importance = task.importance ** torch.arange(networks.features)
    for t in range(task.length):
        carried = state.relu() if networks.activation == "relu-pre" else state
        state = x[:, t] @ W_x.T + carried @ W_h.T
        y = state @ W_y.T + (b_y if networks.bias else 0 * b_y)
        y = y.relu() if networks.readout == "relu" else y
        target = x[:, t - task.delay] if t >= task.delay else 0
        loss = loss + (importance * (y - target) ** 2).sum(1).mean() / task.length
    return loss


def as_tensors(networks, flat):
    stack = networks.matrices(flat)
    return [torch.tensor(stack[n].copy(), requires_grad=True) for n in ("W_h", "W_x", "W_y", "b_y")]


def test_the_generator_gives_the_reference_sequence():
    stream = tuple(np.array([word], np.uint32) for word in (1, 2, 3, 4))
    reference, drawn = Xoshiro([1, 2, 3, 4]), []
    for _ in range(50):
        bits, stream = generator.next_bits(stream)
        drawn.append(int(bits[0]))
    assert drawn[:3] == [641, 1573767, 3222811527]
    assert drawn == [reference.bits() for _ in range(50)]


def test_models_and_seeds_have_unrelated_uniform_streams():
    states = np.vstack([generator.starting_states(seed, "training", 0, 5_000) for seed in (0, 1)])
    first = generator.next_bits(tuple(states.T))[0] / 2**32
    assert len(np.unique(states, axis=0)) == len(states)
    assert stats.kstest(first, "uniform").pvalue > 0.01
    assert abs(np.corrcoef(first[1:], first[:-1])[0, 1]) < 0.04
    weights = generator.starting_uniforms(0, 0, 1_000, 9).ravel()
    assert stats.kstest(weights, "uniform", (-1, 2)).pvalue > 0.01


@pytest.mark.parametrize("networks", ARCHITECTURES)
def test_gradients_match_torch(networks):
    weights = train_delay_population(networks, AdamW(steps=0), models=19).weights
    losses, gradients = first_gradients(networks.family, weights, batch=3)
    assert np.count_nonzero(gradients) > gradients.size / 4
    for number in (0, 5, 15, 16, 18):
        tensors = as_tensors(networks, weights[number])
        loss = torch_loss(networks, *tensors, draw(Xoshiro.of_model(number), networks, 3))
        assert_close(losses[number], loss.item())
        expected = torch.autograd.grad(loss, tensors)
        for got, wanted in zip(as_tensors(networks, gradients[number]), expected, strict=True):
            assert_close(got.detach(), wanted)


@pytest.mark.parametrize("anneal", [False, True])
@pytest.mark.parametrize("networks", [PLAIN, ARCHITECTURES[-1]])
def test_adamw_steps_and_the_moving_average_match_torch(networks, anneal):
    settings = AdamW(steps=30, batch=2, lr=0.02, weight_decay=0.5, anneal=anneal)
    trained = train_delay_population(networks, settings, models=4, record_every=30)
    for number, (start, end) in enumerate(trained.history):
        tensors, stream, losses = as_tensors(networks, start), Xoshiro.of_model(number), []
        optimiser = torch.optim.AdamW(tensors, lr=0.02, weight_decay=0.5)
        for step in range(30):
            optimiser.param_groups[0]["lr"] = 0.02 * (1 - anneal * step / 30)
            optimiser.zero_grad()
            loss = torch_loss(networks, *tensors, draw(stream, networks, 2))
            loss.backward()
            optimiser.step()
            losses.append(loss.item())
        for got, wanted in zip(as_tensors(networks, end), tensors, strict=True):
            assert_close(got.detach(), wanted.detach())
        average = np.average(losses, weights=0.99 ** np.arange(30)[::-1])
        assert_close(trained.mean_losses[number], average)


def test_the_fixed_spectrum_gradient_matches_torch():
    networks, planes = replace(PLAIN, readout="linear"), np.array([[1.1, 0.5], [-0.4, -0.2]])
    weights = np.random.default_rng(0).uniform(-0.7, 0.7, (2, 6)).astype(np.float32)
    gradients = first_gradients(fixed_spectrum_family(networks, planes), weights, batch=2)[1]
    for number, (trace, determinant) in enumerate(planes):
        flat = torch.tensor(weights[number], dtype=torch.float64, requires_grad=True)
        u, lower = flat[0], flat[1].exp()
        W_h = torch.stack([u, (u * (trace - u) - determinant) / lower, lower, trace - u]).view(2, 2)
        x = draw(Xoshiro.of_model(number), networks, 2)
        loss = torch_loss(networks, W_h, flat[2:4, None], flat[None, 4:], torch.zeros(1), x)
        assert_close(gradients[number], torch.autograd.grad(loss, flat)[0])
        assert_close(networks.matrices(free_weights(weights, planes))["W_h"][number], W_h.detach())


def test_a_model_does_not_depend_on_threads_population_or_recording(monkeypatch):
    optimiser = AdamW(steps=200)
    whole = train_delay_population(PLAIN, optimiser, models=100, threads=1).weights
    monkeypatch.setattr(population, "_WORK_PER_CALL", 100_000)
    for first, models, options in [
        (0, 100, {"threads": 3}),
        (0, 7, {"record_every": 33}),
        (41, 2, {}),
    ]:
        part = train_delay_population(PLAIN, optimiser, models=models, first=first, **options)
        np.testing.assert_array_equal(part.weights, whole[first : first + models])
    assert not np.any(train_delay_population(PLAIN, optimiser, models=100, seed=1).weights == whole)


def test_a_recording_holds_the_weights_at_its_steps():
    recorded = train_delay_population(PLAIN, AdamW(steps=25), models=3, record_every=10)
    assert recorded.recorded_steps.tolist() == [0, 10, 20, 25]
    for index, steps in enumerate(recorded.recorded_steps):
        stopped = train_delay_population(PLAIN, AdamW(steps=steps), models=3)
        np.testing.assert_array_equal(recorded.history[:, index], stopped.weights)


def test_a_diverged_run_spoils_neither_its_neighbours_nor_the_next_block():
    start = train_delay_population(PLAIN, AdamW(steps=0), models=40).weights
    clean = train_delay_population(PLAIN, AdamW(steps=50), models=40).weights
    start[3], start[20] = np.nan, 1e30
    blocks = Blocks(PLAIN.family, 0, start, generator.starting_states(0, "training", 0, 40))
    blocks.advance(AdamW().rates(), 1, 0, 50)
    spoilt = np.any(blocks.weights != clean, axis=1)
    assert np.flatnonzero(spoilt).tolist() == [3, 20]


def test_training_leaves_this_threads_denormals_alone():
    Blocks(PLAIN.family, 0, np.ones((1, 8)), np.ones((1, 4), np.uint32)).losses_on_next(1)
    assert np.float32(1e-30) * np.float32(1e-10) > 0


@pytest.mark.parametrize("inputs", [SparseInput(0.9), SparseInput(0.8, persistence=0.8)])
def test_the_kernels_inputs_give_the_exact_loss(inputs):
    networks = DelayNetworks(DelayTask(2, 9, inputs), readout="linear")
    weights = train_delay_population(networks, AdamW(steps=300), models=3).weights
    exact = [memory.linear_loss(networks.model(w), networks.task).value("loss") for w in weights]
    np.testing.assert_allclose(
        held_out_losses(networks.family, weights, 200_000), exact, rtol=0.015
    )


def test_an_interruption_stops_a_long_run():
    def interrupt(stage, done, total):
        raise KeyboardInterrupt(f"{stage} {total}")

    with pytest.raises(KeyboardInterrupt, match="training 64000000000"):
        train_delay_population(PLAIN, AdamW(steps=10**9), models=64, progress=interrupt)


def test_a_recording_too_large_to_hold_is_refused_before_training():
    with pytest.raises(InputError, match="Raise --record-every"):
        train_delay_population(PLAIN, AdamW(steps=10**9), record_every=1)


@pytest.mark.parametrize("slower", [1, 0.9, 0.73, 0.5])
def test_a_slower_core_holds_the_other_up_only_briefly(slower):
    """Each thread takes the next chunk when it is free, as in the pool."""
    speeds, ends, covered = np.array([1, slower]), np.zeros(2), []
    for chunk in population._chunks(1024, 8, threads=2):
        ends[ends.argmin()] += (chunk.stop - chunk.start) / speeds[ends.argmin()]
        covered += range(1024)[chunk]
    assert covered == list(range(1024))
    assert 1024 / ends.max() > 0.95 * speeds.sum()
