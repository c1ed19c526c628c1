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
    corrected,
    equal,
    exact_lists,
    measured,
    noted,
    pick,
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
        measures |= exact_lists(**{name: shares, f"{name}_shift": shifts})
    return Result("", measures)


def _odd(found: Result) -> list[Check]:
    def linear_and_relu(suffix: str) -> list[Check]:
        return [
            at_most(
                f"linear{suffix}",
                "Linear, inputs of mean 0: its largest size",
                measured(array_of(found, "linear").max(), "exact"),
                _NEGLIGIBLE,
            ),
            at_least(
                f"relu_dense{suffix}",
                "ReLU, antipodal pairs: its size at p = 1",
                pick(found, "relu_pairs", -1),
                _NEGLIGIBLE,
            ),
            at_most(
                f"relu_sparse{suffix}",
                "The same at p = 0.001",
                pick(found, "relu_pairs", 0),
                _NEGLIGIBLE,
            ),
        ]

    shifts = [array_of(found, f"{name}_shift") for name in ("tanh", "tanh_pairs")]
    return [
        at_most("tanh", "tanh, inputs of mean 0: at p = 1", pick(found, "tanh", -1), _NEGLIGIBLE),
        *linear_and_relu(""),
        *corrected(
            equal("unbiased", "tanh, in both cases: the mean output and 0", shifts, 0, ROUNDING),
            at_least(
                "relu_biased",
                "ReLU, antipodal pairs: what it moves the mean output by at p = 1",
                pick(found, "relu_pairs_shift", -1),
                _NEGLIGIBLE,
            ),
            *linear_and_relu("_kept"),
        ),
        noted("relu_centred", "ReLU, inputs of mean 0: its size at p = 1", pick(found, "relu", -1)),
    ]


CLAIM = Claim(
    id="memory-odd-readout",
    where="§3.3.4",
    says="The argument that composition interference cancels by symmetry carries over to any odd "
    "read-out. Behind a ReLU, it is negligible only for very sparse inputs.",
    test="Four features, with every pattern of their inputs enumerated. The interference is what "
    "being active together adds to the mean square output, as a share of what the features give "
    f"one at a time. Negligible is under {_NEGLIGIBLE}.",
    correction="An odd read-out keeps composition from shifting the mean output. For it to cancel "
    "in the loss takes more: it does for a linear read-out, and not for tanh.",
    remark="The thesis defines the term for linear networks alone, so the measure is ours. It uses "
    "no odd read-out but the linear one, and gives a ReLU only inputs that are never negative.",
    needs=[composition_by_readout],
    judge=_odd,
    drawings=[
        drawing(
            "Composition interference behind three read-outs",
            "Where it cancels, a curve stays at 0.",
            plots.plot_curves,
            composition_by_readout,
            x="density",
            curves={
                "linear": "linear, mean 0",
                "tanh": "tanh, mean 0",
                "relu_pairs": "ReLU, antipodal pairs",
            },
            xlabel="p",
            ylabel="size, as a share of projection interference",
            log="x",
        )
    ],
    tolerance_source="ours before the result",
)
