"""Whether composition interference cancels behind any odd read-out: the end of §3.3.4."""

from collections.abc import Callable
from itertools import product

import numpy as np

from glassgauge import Result, plots
from glassgauge.claims.checks import (
    ROUNDING,
    Check,
    Floats,
    array_of,
    at_least,
    at_most,
    equal,
    exact_lists,
    measured,
    noted,
)
from glassgauge.claims.claim import Claim, drawing
from glassgauge.claims.lab import Lab, experiment

_PAIRS = np.array([0.6, 0.8, -0.6, -0.8])  # What the read-out sees of figure 3.8's features.
_POSITIVE = np.array([0.25, 0.5, 0.75, 1])
_CENTRED = np.concatenate([_POSITIVE, -_POSITIVE])
_NEGLIGIBLE = 0.01


def composition(
    readout: Callable[[Floats], Floats], response: Floats, sizes: Floats, density: float
) -> tuple[float, float]:
    """What being active together adds to the mean square output, as a share of what the features
    give one at a time, and what it adds to the mean output. An active input takes one of `sizes`.

    For a linear read-out, the first is term (iv) over term (ii).
    """
    values = np.append(0, sizes)
    chances = np.append(1 - density, np.full(len(sizes), density / len(sizes)))
    patterns = np.array(list(product(range(len(values)), repeat=len(response))))
    weights, parts = chances[patterns].prod(axis=1), values[patterns] * response
    together, alone = readout(parts.sum(axis=1)), readout(parts)
    share = weights @ together**2 / (weights @ np.sum(alone**2, axis=1)) - 1
    return float(share), float(weights @ (together - alone.sum(axis=1)))


@experiment
def composition_by_readout(lab: Lab) -> Result:
    def relu(sums: Floats) -> Floats:
        return sums.clip(0)

    cases: dict[str, tuple[Callable[[Floats], Floats], Floats, Floats]] = {
        "linear": (np.positive, np.abs(_PAIRS), _CENTRED),
        "tanh": (np.tanh, np.abs(_PAIRS), _CENTRED),
        "tanh_pairs": (np.tanh, _PAIRS, _POSITIVE),
        "relu_pairs": (relu, _PAIRS, _POSITIVE),
        "relu": (relu, np.abs(_PAIRS), _CENTRED),
    }
    densities = np.geomspace(1e-3, 1, 7)
    measures = exact_lists(density=densities)
    for name, case in cases.items():
        shares, shifts = np.abs([composition(*case, density) for density in densities]).T
        measures |= exact_lists(**{name: shares, f"{name}_shift": shifts / densities})
    return Result("", measures)


def _odd(found: Result) -> list[Check]:
    odd = [array_of(found, f"{name}_shift") for name in ("linear", "tanh", "tanh_pairs")]
    dense, sparse = (
        measured([array_of(found, f"{name}_shift")[at] for name in ("relu", "relu_pairs")], "exact")
        for at in (-1, 0)
    )
    squares = [array_of(found, name)[-1] for name in ("linear", "tanh", "relu")]
    return [
        equal("odd", "The bias behind a linear or tanh read-out, and 0", odd, 0, ROUNDING),
        at_least("relu_dense", "Behind a ReLU, in both cases, at p = 1", dense, _NEGLIGIBLE),
        at_most("relu_sparse", "The same at p = 0.001", sparse, _NEGLIGIBLE),
        noted(
            "mean_square",
            "Mean 0, p = 1: the relative change in the mean square for linear, tanh and ReLU",
            measured(squares, "exact"),
        ),
    ]


CLAIM = Claim(
    id="memory-odd-readout",
    where="§3.3.4",
    says="Where the features are symmetric, composition is biased in no direction, and that "
    "carries over to any odd read-out. Behind a ReLU, it is negligible only for very sparse "
    "inputs.",
    test="Four features, with every pattern of their inputs enumerated: with inputs of mean 0, "
    "and as antipodal pairs. The bias is what being active together adds to the mean output, "
    f"divided by p. Negligible is under {_NEGLIGIBLE}.",
    remark="The thesis defines the term for linear networks alone, so the measure is ours. That "
    "the bias cancels does not make the loss the same: tanh also saturates, and memory-fig-3.8 has "
    "the linear case.",
    needs=[composition_by_readout],
    judge=_odd,
    drawings=[
        drawing(
            "The bias that composition adds to the output",
            "Where it cancels, a curve stays at 0.",
            plots.plot_curves,
            composition_by_readout,
            x="density",
            curves={
                "tanh_pairs_shift": "tanh, antipodal pairs",
                "relu_shift": "ReLU, mean 0",
                "relu_pairs_shift": "ReLU, antipodal pairs",
            },
            xlabel="p",
            ylabel="size of the bias ÷ p",
            log="x",
        )
    ],
    tolerance_source="ours after the result",
)
