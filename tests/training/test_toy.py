import numpy as np
import pytest
import torch

from glassgauge import memory
from glassgauge.models.toy import ToyModel, ToyTask
from glassgauge.training import AdamW
from glassgauge.training.lanes.population import held_out_losses, train_population
from glassgauge.training.toy import ToyNetworks
from lane_oracles import Xoshiro, assert_close, first_gradients


@pytest.mark.parametrize("goal", ["autoencoder", "absolute"])
def test_gradients_match_torch_with_a_setting_to_each_lane(goal):
    tasks = [ToyTask(goal, 5, 0.3, 0.7), ToyTask(goal, 5, 0.6, [1, 2, 3, 4, 5])]
    networks = ToyNetworks(tasks, hidden=2, runs=2)
    weights = np.random.default_rng(0).uniform(-1, 1, (4, networks.family.weight_count))
    losses, gradients = first_gradients(networks.family, weights, batch=8)
    for run in range(4):
        model, stream = networks.model(weights, run), Xoshiro.of_model(run)
        x = torch.tensor([stream.sparse(1 - model.task.sparsity) for _ in range(40)]).double()
        x = (torch.where(x > 0, 2 * x - 1, 0) if goal == "absolute" else x).view(8, 5)
        W, b, W_out = (torch.tensor(w, requires_grad=True) for w in (model.W, model.b, model.W_out))
        y = ((x @ W.T).relu() @ W_out.T if goal == "absolute" else x @ W.T @ W).add(b).relu()
        loss = ((y - x.abs()) ** 2 @ torch.tensor(model.task.weights)).mean()
        loss.backward()
        got = networks.model(gradients, run)
        assert_close(losses[run], loss.item())
        assert_close(model.outputs(x.numpy()), y.detach())
        assert_close(got.W, W.grad)
        assert_close(got.b, b.grad)
        assert_close(got.W_out, W_out.grad if goal == "absolute" else W.grad.T)


@pytest.mark.parametrize("correlation", ["correlated", "anticorrelated"])
def test_the_kernel_and_numpy_draw_groups_alike(correlation):
    networks = ToyNetworks([ToyTask(features=4, sparsity=0.5, correlation=correlation)], 2, runs=3)
    weights = train_population(networks.family, AdamW(steps=0), models=3).weights * 3
    in_kernel = held_out_losses(networks.family, weights, 400_000)
    described = [memory.describe_toy(networks.model(weights, run)) for run in range(3)]
    np.testing.assert_allclose(in_kernel, [one.value("loss") for one in described], rtol=0.015)
    silent = held_out_losses(networks.family, 0 * weights[:1], 400_000)[0]
    assert silent == pytest.approx(described[0].value("loss_zero_predictor"), rel=0.01)


def test_groups_are_on_together_or_never_together():
    rng = np.random.default_rng(0)
    together = ToyTask(features=6, sparsity=0.5, correlation="correlated", group_size=3)
    apart = ToyTask(features=6, sparsity=0.5, correlation="anticorrelated", group_size=3)
    counts = [
        set((t.sample(rng, 99) > 0).reshape(-1, 3).sum(1).tolist()) for t in (together, apart)
    ]
    assert counts == [{0, 3}, {0, 1}]


@pytest.mark.parametrize("ratio", [0.2, 1.0])
def test_the_fixed_pair_ties_with_dropping_a_feature_on_the_formulas_line(ratio):
    boundary = memory.two_feature_boundary([ratio])
    (density,), (free,) = boundary.value("boundary_fixed"), boundary.value("boundary_free")
    task = ToyTask(features=2, sparsity=1 - density, importance=ratio)
    pair, dropped = ToyModel(task, [[1, -1]], [0, 0]), ToyModel(task, [[1, 0]], [0, density / 2])
    losses = [memory.describe_toy(model).value("loss") for model in (pair, dropped)]
    assert losses == pytest.approx([(1 + ratio) * density**2 / 6] * 2, rel=1e-6)
    assert free > density + 0.02
