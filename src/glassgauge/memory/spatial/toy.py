"""Spatial superposition: the geometry and the loss of a feed-forward toy model."""

from dataclasses import asdict

import numpy as np

from glassgauge.core import LabelledArray, Measure, Result
from glassgauge.core.docstrings import sharing
from glassgauge.core.parameters import RUNNING
from glassgauge.core.progress import still_working
from glassgauge.core.seeds import generator
from glassgauge.core.typing import Floats
from glassgauge.memory.delay.relu_readout import relu_loss_per_step
from glassgauge.memory.overlap import dimensionality
from glassgauge.models import DelayTask, SparseInput
from glassgauge.models.toy import ToyModel, ToyTask

# A feature counts as represented if half of a lone full-strength input reaches its own output.
_REPRESENTED = 0.5
# A neuron carries a feature whose weight is at least this share of the neuron's largest.
_CARRIED = 0.25
_SAMPLE_CHUNKS, _CHUNK_ENTRIES = 16, 2**17


@sharing(RUNNING)
def describe_toy(model: ToyModel, *, seed: int = 0) -> Result:
    """The loss, how long and how crowded each feature is, and for ReLU units what each carries.

    Args:
        model: A `ToyModel`, such as `train_toy` gives.

    Returns:
        A result with the `loss` and the number of `features_represented`. For each feature it has
        `feature_norms` and `feature_dimensionality`, which is the share of a dimension that it
        gets. For the `absolute` task, `features_per_neuron` counts the features that each neuron
        carries.

    Example:
        >>> from glassgauge import memory, models
        >>> pair = models.ToyModel(models.ToyTask(features=2), W=[[1, -1]], b=[0, 0])
        >>> memory.describe_toy(pair).value("feature_dimensionality")
        [0.5, 0.5]
    """
    task, vectors = model.task, model.W.T
    norms = np.linalg.norm(vectors, axis=1)
    overlaps = vectors @ vectors.T / np.where(norms > 0, norms, 1)[:, None]
    lone = np.eye(task.features)
    reach = np.diagonal(model.outputs(lone) - model.outputs(0 * lone))
    if task.task == "absolute":
        reach = (reach + np.diagonal(model.outputs(-lone) - model.outputs(0 * lone))) / 2
    by_feature = {
        "feature_norms": norms,
        "feature_dimensionality": dimensionality(vectors),
        "feature_superposition": np.sum((overlaps * (1 - lone)) ** 2, axis=1),
        "feature_gain": reach,
    }
    measures = {
        **_losses(model, seed),
        "features_represented": Measure(np.sum(reach >= _REPRESENTED), "exact"),
        **{name: Measure(value, "exact", dims=("feature",)) for name, value in by_feature.items()},
    }
    if task.task == "absolute":
        # Weighted by use: a large weight into a neuron that nothing reads means nothing.
        effects = np.abs(model.W) * np.linalg.norm(model.W_out, axis=0)[:, None]
        alive = effects.max(axis=1) > 0.01 * effects.max()
        carried = np.sum(effects >= _CARRIED * effects.max(axis=1, keepdims=True), axis=1) * alive
        measures["features_per_neuron"] = Measure(carried, "exact", dims=("unit",))
        measures["monosemantic_neurons"] = Measure(np.sum(carried == 1), "exact")
        measures["polysemantic_neurons"] = Measure(np.sum(carried > 1), "exact")
    else:
        each = len(model.W) / np.sum(norms**2) if norms.any() else None
        measures["dimensions_per_feature"] = Measure(each, "exact")
    arrays = {"vectors": LabelledArray(vectors, ("feature", "unit"), "exact")}
    return Result("toy", measures, asdict(task) | {"hidden": len(model.W)}, arrays)


def autoencoder_losses(W: Floats, b: Floats, task: ToyTask) -> tuple[Floats, Floats]:
    """The exact loss and its error, for W (..., hidden, feature) on independent features.

    The autoencoder is the delay task with no delay, one step long.
    """
    as_delay = DelayTask(0, 1, SparseInput(task.sparsity), task.importance)
    response = (W.swapaxes(-1, -2) @ W)[..., None, :, :]
    losses, errors = relu_loss_per_step(response, b[..., None, :], as_delay)
    return losses[..., 0], errors[..., 0]


def _losses(model: ToyModel, seed: int) -> dict[str, Measure]:
    still_working()
    task, rng = model.task, generator(seed, "toy loss")
    size = max(_CHUNK_ENTRIES // task.features, 2_048)
    batches = (task.sample(rng, size) for _ in range(_SAMPLE_CHUNKS))
    losses = np.concatenate([(model.outputs(x) - np.abs(x)) ** 2 @ task.weights for x in batches])
    best = sampled = Measure(losses.mean(), "estimate", losses.std(ddof=1) / np.sqrt(len(losses)))
    if task.task == "autoencoder" and task.group == 1:
        loss, error = autoencoder_losses(model.W, model.b, task)
        best = Measure(loss, "exact", error)
    zero = Measure(task.zero_predictor_loss, "exact")
    return {"loss": best, "loss_sampled": sampled, "loss_zero_predictor": zero}
