"""Small calls that between them return every measure, for each public function that has any.

A case's name is its function's, and then after a colon what sets the call apart.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from unittest.mock import patch

import numpy as np

import glassgauge as gg
from glassgauge import factors, memory, modadd
from glassgauge.models import (
    DelayTask,
    Rnn,
    SparseInput,
    ToyTask,
)
from glassgauge.workflows import conjunction, superposition

TASK = DelayTask(1, 4, SparseInput(0.5))
TEXT = b" ".join(np.random.default_rng(0).choice([b"ab", b"bca", b"cabd", b"dd"], 300))
SERIES = np.random.default_rng(0).standard_normal((400, 2))
QUICK = {"models": 2, "steps": 2}
MEMORY = {"delay": 1, "length": 4, "sparsity": 0.5, "samples": 200}
BYTES = {"hidden": 3, "bytes": 200, "track": 1}
MODADD = {"modulus": 5, "width": 4, "neurons": 4, "epochs": 1}


def rnn(hidden=2, inputs=1, **options):
    rng = np.random.default_rng(0)
    shapes = ((hidden, hidden), (hidden, inputs), (inputs, hidden))
    W_h, W_x, W_y = (rng.standard_normal(shape) for shape in shapes)
    return Rnn(0.3 * W_h / np.sqrt(hidden), W_x, W_y, **options)


def byte_rnn(hidden=3):
    return rnn(hidden, 256, activation="tanh")


@cache
def toy():
    return gg.train_toy(features=2, hidden=1, **QUICK)


def demo():
    """With small networks in place of its own, which take many seconds."""
    with patch.multiple(
        "glassgauge.workflows.demo.tour",
        train_delay=partial(gg.train_delay, delay=1, length=4, **QUICK),
        demo_modadd=partial(gg.explain_modadd, modadd.integrator(5, [1], 8)),
        demo_factors=partial(gg.explain_factors, byte_rnn(), data=TEXT, offsets="0-2"),
        demo_flipflop=partial(gg.explain_dynamics, rnn(activation="tanh")),
    ):
        return gg.demo()


def sweep():
    spec = {"run": "delay", "fixed": {"length": 4, **QUICK}, "grid": {"delay": [1]}}
    with ThreadPoolExecutor(1) as executor:
        return gg.sweep(spec, executor=executor)


def compare():
    with ThreadPoolExecutor(1) as executor:
        return gg.compare([rnn(), rnn(3)], labels=[0, 1], influence=False, executor=executor)


CASES = {
    "glassgauge.compare": compare,
    "glassgauge.demo": demo,
    "glassgauge.sweep": sweep,
    "glassgauge.reproduce": lambda: gg.reproduce(list=True),
    "glassgauge.explain: recurrent": lambda: gg.explain(rnn()),
    "glassgauge.explain: tokens": lambda: gg.explain(byte_rnn(), data=TEXT),
    "glassgauge.explain: modadd": lambda: gg.explain(modadd.integrator(5, [1], 8)),
    "glassgauge.explain: toy": lambda: gg.explain(toy().model),
    "glassgauge.explain_memory: linear": lambda: gg.explain_memory(rnn(), noise=0.1, **MEMORY),
    "glassgauge.explain_memory: two inputs, ReLU read-out": lambda: gg.explain_memory(
        rnn(2, 2, readout="relu"), **MEMORY
    ),
    "glassgauge.explain_memory: ReLU recurrence": lambda: gg.explain_memory(
        rnn(activation="relu-pre", readout="relu"), **MEMORY
    ),
    "glassgauge.explain_memory: data": lambda: gg.explain_memory(rnn(2, 2), data=SERIES),
    "glassgauge.explain_dynamics: latch": lambda: gg.explain_dynamics(
        Rnn([[2]], [1], b_h=[0.54], activation="tanh"),
        data=SERIES[:, :1].reshape(40, 10, 1),
        variables={"first": SERIES[::10, 0]},
        dt=2,
    ),
    "glassgauge.explain_dynamics: integrator": lambda: gg.explain_dynamics(Rnn([[1]], [1])),
    "glassgauge.explain_dynamics: cycle": lambda: gg.explain_dynamics(
        {"W_h": [[-2]]}, activation="tanh", dt=2
    ),
    "glassgauge.explain_modadd": lambda: gg.explain_modadd(modadd.integrator(5, [1], 8)),
    "glassgauge.explain_modadd: squares, with training pairs": lambda: gg.explain_modadd(
        dict(zip("ABO", SERIES[:15].reshape(3, 5, 2), strict=True)) | {"O": SERIES[:5].T},
        activation="square",
        operation="multiply",
        train_pairs=[(1, 2), (3, 4)],
    ),
    "glassgauge.explain_modadd: learned attention": lambda: gg.explain_modadd(
        gg.train_modadd(attention="learned", **MODADD).model
    ),
    "glassgauge.explain_modadd: unknown": lambda: gg.explain_modadd(
        lambda x, y: np.eye(4)[x ^ y], modulus=4
    ),
    "glassgauge.explain_factors: model": lambda: gg.explain_factors(
        byte_rnn(64), data=TEXT, offsets="0-2", separator=" "
    ),
    "glassgauge.explain_factors: activations": lambda: gg.explain_factors(
        activations=SERIES, data=TEXT[:400], offsets="0-2", protocol="original"
    ),
    "glassgauge.train_delay": lambda: gg.train_delay(delay=1, length=4, **QUICK),
    "glassgauge.train_toy: autoencoder": toy,
    "glassgauge.train_toy: absolute": lambda: gg.train_toy(
        task="absolute", features=2, hidden=1, **QUICK
    ),
    "glassgauge.train_modadd": lambda: gg.train_modadd(**MODADD),
    "glassgauge.train_bytes": lambda: gg.train_bytes(data=TEXT, **BYTES),
    "glassgauge.memory.analyse": lambda: memory.analyse(rnn(), TASK, samples=200),
    "glassgauge.memory.approximation_error": lambda: memory.approximation_error(
        delay=1, length=3, radii=[0.5], sparsities=[0.5], models=2
    ),
    "glassgauge.memory.describe_toy": lambda: memory.describe_toy(toy().model),
    "glassgauge.memory.interference": lambda: memory.interference([[0, 1], [0, -1]]),
    "glassgauge.memory.learning_dynamics": lambda: memory.learning_dynamics([rnn()], [0], TASK),
    "glassgauge.memory.linear_loss": lambda: memory.linear_loss(rnn(), TASK),
    "glassgauge.memory.linear_optimum": lambda: memory.linear_optimum(TASK),
    "glassgauge.memory.loss_landscape": lambda: memory.loss_landscape(TASK, points=2),
    "glassgauge.memory.measured_memory": lambda: memory.measured_memory(rnn(), length=2),
    "glassgauge.memory.memory_capacity": lambda: memory.memory_capacity(rnn(2, 2), noise=0.1),
    "glassgauge.memory.memory_on_data": lambda: memory.memory_on_data(rnn(2, 2), SERIES),
    "glassgauge.memory.memory_window": lambda: memory.memory_window(rnn()),
    "glassgauge.memory.phase_diagram": lambda: memory.phase_diagram(0, 2, max_sparsity=0.01),
    "glassgauge.memory.relu_loss": lambda: memory.relu_loss(rnn(readout="relu"), TASK),
    "glassgauge.memory.sampled_loss": lambda: memory.sampled_loss(rnn(), TASK, samples=200),
    "glassgauge.memory.sparse_limit_features": lambda: memory.sparse_limit_features(
        rnn(activation="relu-pre", readout="relu"), delay=1
    ),
    "glassgauge.memory.sparse_validity": lambda: memory.sparse_validity(rnn(), TASK),
    "glassgauge.memory.spectrum": lambda: memory.spectrum(rnn(), delay=1),
    "glassgauge.memory.two_feature_boundary": lambda: memory.two_feature_boundary([0.4]),
    "glassgauge.modadd.analyse": lambda: modadd.analyse(modadd.integrator(5, [1], 8)),
    "glassgauge.factors.analyse": lambda: factors.analyse(byte_rnn(), TEXT, offsets="0-2"),
    "glassgauge.factors.factor_map": lambda: factors.factor_map(SERIES, TEXT[:400], offsets="0-2"),
    "glassgauge.factors.gaussian_predictions": lambda: factors.gaussian_predictions(3),
}
SUPERPOSITION = {
    "phase_change": lambda: superposition.phase_change(
        delay=1, length=4, sparsities=[0.5], **QUICK
    ),
    "solution_grid": lambda: superposition.solution_grid(
        delays=[1], length=4, sparsities=[0.5], **QUICK
    ),
    "temporal_spatial_map": lambda: superposition.temporal_spatial_map(
        sizes=[(1, 2)], biases=[True], sparsities=[0.5], activation="linear", **QUICK
    ),
    "temporal_versus_spatial": lambda: superposition.temporal_versus_spatial(
        features=2, sparsities=[0.5], activations=["linear"], length=4, repeats=2, **QUICK
    ),
    "toy_sweep": lambda: superposition.toy_sweep(ToyTask(features=2), [0.5], hidden=1, **QUICK),
    "trained_landscape": lambda: superposition.trained_landscape(TASK, points=3, steps=2),
    "two_feature_phases": lambda: superposition.two_feature_phases(
        importances=[0.4], densities=[0.5], **QUICK
    ),
}
CONJUNCTION = {
    "latest_byte_share": lambda: conjunction.latest_byte_share(TEXT, scales=[0.1], hidden=3),
    "order_statistics": lambda: conjunction.order_statistics(widths=[3]),
    "r2_against_length": lambda: conjunction.r2_against_length(
        TEXT, model=byte_rnn(), lengths=[200]
    ),
    "r2_against_weight_kind": lambda: conjunction.r2_against_weight_kind(
        TEXT, kinds=["Gaussian"], hidden=3
    ),
    "r2_against_weight_scale": lambda: conjunction.r2_against_weight_scale(
        TEXT, scales=[0.1], input_stds=[1], hidden=3
    ),
    "r2_against_width": lambda: conjunction.r2_against_width(TEXT, widths=[3], gains=[1]),
    "r2_from_extreme_starts": lambda: conjunction.r2_from_extreme_starts(
        TEXT, starts={"a": {}}, **BYTES
    ),
    "r2_over_training": lambda: conjunction.r2_over_training(TEXT, optimizers=["sgd"], **BYTES),
}
CASES |= {f"{superposition.__name__}.{name}": case for name, case in SUPERPOSITION.items()}
CASES |= {f"{conjunction.__name__}.{name}": case for name, case in CONJUNCTION.items()}
