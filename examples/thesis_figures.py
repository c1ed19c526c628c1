"""The figures and numbers of docs/superposition.md.

    python examples/thesis_figures.py FOLDER [PART ...]

Each function below is a part. All of them together take about five minutes on two cores.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import glassgauge
from glassgauge import memory, plots
from glassgauge.models import DelayTask, SparseInput, ToyTask
from glassgauge.workflows import superposition


def row_of(count, width=5.2, height=4.0):
    return Figure((count * width, height), layout="constrained").subplots(1, count)


def show(result, *names):
    for name in names:
        measure = result.measures[name]
        print(f"  {name}: {np.array(measure.value)}")
        if measure.kind == "estimate" and measure.error is not None:
            print(f"    ± {np.array(measure.error)}")


def phases():
    """Figure 4.3 for k = 7, and figure 4.4 over the exact diagram."""
    diagram, trained = memory.phase_diagram(delay=7), superposition.phase_change(delay=7)
    spreads = trained.arrays["each_top_k_theta_degrees"].values.std(axis=-1)
    print("  sparsity; mean kθ by exact loss and by moving average; their spreads")
    print(np.column_stack([*map(trained.value, ("sparsities", "top_k_theta_degrees")), spreads]))
    left, right = row_of(2, 6.0, 4.4)
    plots.plot_phase_diagram(diagram, left, trained=trained)
    plots.plot_phase_diagram(diagram, right, quantity="relative_loss").set(
        xlim=(0.65, 0.85), ylim=(0.64, 0.74)
    )
    return left


def transitions():
    """Where the best branch changes, for each delay."""
    for delay in range(2, 11):
        print(f"  k = {delay}")
        show(memory.phase_diagram(delay), "transition_sparsities", "transition_k_theta_degrees")
    print("  k = 7, with a cap of 50")
    show(memory.phase_diagram(7, cap=50), "transition_sparsities")


def solutions():
    """Figures 4.3, 4.5 and 4.6."""
    left, right = row_of(2, 9.0, 9.0)
    linear, relu = (superposition.solution_grid(activation=a) for a in ("linear", "relu-pre"))
    show(linear, "k_theta_degrees", "half_space_share", "leaking_features")
    show(relu, "leaking_features", "forgetting_lag", "positive_orthant_share")
    plots.plot_solution_grid(linear, left)
    return plots.plot_solution_grid(relu, right, on_neurons=True)


def landscapes():
    """Figures 3.3 to 3.5."""
    task = DelayTask(2, 20, SparseInput(0.7))
    exact, trained = memory.loss_landscape(task), superposition.trained_landscape(task)
    for result in (exact, trained):
        show(result, "loss", "spectral_radius", "theta_degrees")
    axes = row_of(3)
    plots.plot_landscape(exact, axes[0])
    plots.plot_landscape(trained, axes[1])
    return plots.plot_landscape(exact, axes[2], term="loss_mean_correction")


def learning():
    """Figures 3.2 and 3.6."""
    settings = {"delay": 3, "length": 20, "readout": "linear", "steps": 50_000, "models": 16}
    plain = glassgauge.train_delay(sparsity=0.9, record_every=50, **settings)
    biased = glassgauge.train_delay(sparsity=0.7, bias=True, record_every=50, **settings)
    show(plain, "loss", "top_k_theta_degrees")
    axes = row_of(3)
    plots.plot_learning_loss(plain, axes[0])
    plots.plot_learning_response(plain, axes[1])
    return plots.plot_learning_bias(biased, axes[2])


def interference():
    """Figures 3.8 and 5.1: antipodal pairs, and a pentagon read in time and in space."""
    angles = np.pi / 2 + np.arange(5) * 2 * np.pi / 5
    pentagon = np.column_stack([np.cos(angles), np.sin(angles)])
    results = (
        memory.interference([[1, 0], [0, 1], [-1, 0], [0, -1]], [0.6, 0.8]),
        memory.interference(pentagon, [0, 1], target=0),
        memory.interference(pentagon),
    )
    for result, ax in zip(results, row_of(3, 4.0), strict=True):
        show(result, "projection_interference_relu", "composition_interference", "mean_state_norm")
        plots.plot_vectors(result, ax)
    return ax


def approximation():
    """Figure 4.1."""
    result = memory.approximation_error()
    show(result, "sparsities", "radii", "relative_error")
    return plots.plot_approximation_error(result)


def hypothesis():
    """Temporal against spatial superposition, with four and with six features in two units."""
    for features, ax in zip((4, 6), row_of(2, 6.4, 4.6), strict=True):
        result = superposition.temporal_versus_spatial(features=features)
        show(result, "sparsities", "split_inputs", "relative_loss", "cheaper")
        plots.plot_temporal_versus_spatial(result, ax)
    return ax


def toys():
    """Section 2.2.1: plateaus, two features, correlations and the absolute value."""
    for correlation in ("correlated", "anticorrelated"):
        W = glassgauge.train_toy(features=4, correlation=correlation).model.W
        cosine = W[:, 0] @ W[:, 1] / np.linalg.norm(W[:, 0]) / np.linalg.norm(W[:, 1])
        print(f"  cosine within a {correlation} pair: {cosine:.3f}")
    absolute = ToyTask("absolute", features=100, importance=0.8)
    sweep = superposition.toy_sweep(
        absolute, [0, 0.7, 0.9, 0.99], hidden=40, models=4, steps=10_000
    )
    show(
        sweep, "sparsities", "features_represented", "monosemantic_neurons", "polysemantic_neurons"
    )
    left, right = row_of(2, 6.0, 4.6)
    sparsities = 1 - np.geomspace(1, 0.05, 32)
    plateaus = superposition.toy_sweep(ToyTask(features=60), sparsities, hidden=10, models=1)
    plots.plot_dimensionality(plateaus, left)
    return plots.plot_two_feature_phases(superposition.two_feature_phases(), right)


PARTS = (
    learning,
    landscapes,
    interference,
    approximation,
    solutions,
    phases,
    transitions,
    hypothesis,
    toys,
)

if __name__ == "__main__":
    folder, *chosen = sys.argv[1:] or sys.exit(__doc__)
    parts = {part.__name__: part for part in PARTS}
    if not set(chosen) <= set(parts):
        sys.exit(f"The parts are: {', '.join(parts)}")
    Path(folder).mkdir(parents=True, exist_ok=True)
    np.set_printoptions(precision=4, suppress=True, linewidth=120)
    for name in chosen or parts:
        print(name, flush=True)
        if (ax := parts[name]()) is not None:
            ax.figure.savefig(Path(folder) / f"superposition_{name}.png", dpi=80)
