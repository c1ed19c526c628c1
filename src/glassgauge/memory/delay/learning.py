"""The loss terms and the geometry of one network at each point of its training."""

from collections.abc import Sequence

import numpy as np

from glassgauge.core import InputError, LabelledArray, Result
from glassgauge.core.measure import Kind
from glassgauge.memory.delay.linear_readout import bias_shortfall, terms_per_step
from glassgauge.memory.delay.population_loss import exact_losses, has_exact_loss, responses
from glassgauge.memory.delay.sparse_limit import has_sparse_limit, lone_input_features
from glassgauge.memory.features import projected, readout_plane
from glassgauge.memory.linear.eigenvalues import radii_and_angles
from glassgauge.memory.requirements import require_output_per_input
from glassgauge.models import DelayTask, Rnn


@np.errstate(all="ignore")
def learning_dynamics(models: Sequence[Rnn], steps: Sequence[int], task: DelayTask) -> Result:
    """Arrays along `record`, for checkpoints of one network taken after `steps`.

    They hold a_s, the features, ρ and θ; the exact loss where there is one; and for a linear
    read-out its terms, and the output bias beside the best one. The recurrence must be linear, or
    a ReLU with no hidden bias.
    """
    kinds = {tuple(model.to_options().values()) for model in models}
    if len(kinds) != 1 or len(models) != len(steps):
        raise InputError("Give checkpoints of one architecture, and a step for each.")
    first = models[0]
    require_output_per_input(first.input_size, first.output_size)
    if not all(map(has_sparse_limit, models)):
        raise InputError(
            "learning_dynamics follows each checkpoint's feature vectors, and a "
            f"{first.activation} network{' with a hidden bias' * (first.activation != 'tanh')} has "
            "none that hold for all inputs. Call measured_memory and sampled_loss on each."
        )
    names = ("W_h", "W_x", "W_y", "b_h", "b_y")
    stack = {name: np.array([getattr(model, name) for model in models]) for name in names}
    radii, angles = radii_and_angles(stack["W_h"])
    curves = {"step": np.array(steps), "spectral_radius": radii, "theta_degrees": angles}
    biases = {}
    if first.activation == first.readout == "linear":
        response, offsets = responses(stack, task.length)
        curves |= {n: t.mean(axis=-1) for n, t in terms_per_step(response, offsets, task).items()}
        biases = {
            "bias": stack["b_y"],
            "optimal_bias": stack["b_y"] + bias_shortfall(response, offsets, task),
        }
    elif has_exact_loss(first.activation, first.readout, task, first.input_size):
        curves["loss"] = exact_losses(stack, first.readout, task)
    arrays = {name: LabelledArray(curve, ("record",), "exact") for name, curve in curves.items()}
    arrays |= {name: LabelledArray(b, ("record", "output"), "exact") for name, b in biases.items()}

    kind: Kind = "exact" if first.activation == "linear" else "approximation"
    pairs = [(model, lone_input_features(model, task.length)) for model in models]
    planes = np.array([readout_plane(features, model.W_y[0])[0] for model, features in pairs])
    seen = np.array([projected(model, features) for model, features in pairs])
    arrays["feature_plane"] = LabelledArray(planes, ("record", "lag", "input", "axis"), kind)
    arrays["impulse_response"] = LabelledArray(seen, ("record", "lag", "output", "input"), kind)
    return Result(
        "learning dynamics",
        {},
        first.to_options() | {"delay": task.delay},
        {f"recorded_{name}": array for name, array in arrays.items()},
    )
