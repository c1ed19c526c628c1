"""The loss terms and the geometry of one network at each point of its training."""

from collections.abc import Sequence

import numpy as np

from glassgauge.core import InputError, LabelledArray, Result
from glassgauge.core.docstrings import sharing
from glassgauge.core.measure import Kind
from glassgauge.core.parameters import DELAY_TASK
from glassgauge.memory.delay.linear_readout import bias_shortfall, terms_per_step
from glassgauge.memory.delay.population_loss import exact_losses, has_exact_loss, responses
from glassgauge.memory.delay.sparse_limit import has_sparse_limit, lone_input_features
from glassgauge.memory.features import projected, readout_plane
from glassgauge.memory.linear.eigenvalues import radii_and_angles
from glassgauge.memory.requirements import require_output_per_input
from glassgauge.models import DelayTask, Rnn


@sharing(DELAY_TASK)
@np.errstate(all="ignore")
def learning_dynamics(models: Sequence[Rnn], steps: Sequence[int], task: DelayTask) -> Result:
    """The geometry and the loss of one network at each of its checkpoints.

    Args:
        models: The checkpoints, each an `Rnn` with an output for each input. The recurrence must be
            linear, or a ReLU with no hidden bias.
        steps: The training step at which each was taken.

    Returns:
        A result with no measures, whose arrays have a row for each checkpoint. They are
        `recorded_impulse_response`, `recorded_spectral_radius` and `recorded_theta_degrees`, and
        `recorded_loss` where there is an exact one. A linear read-out adds the loss's terms, and
        `recorded_bias` beside `recorded_optimal_bias`.

    Example:
        >>> from glassgauge import memory, models
        >>> run = [memory.two_unit_network(0, 0, 0, gain) for gain in (0.1, 0.5, 1)]
        >>> result = memory.learning_dynamics(run, [0, 10, 100], models.DelayTask(delay=1))
        >>> result.arrays["recorded_loss"].values.round(2).tolist()
        [0.26, 0.08, 0.0]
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
