"""The note's formulas beside simulation."""

from collections.abc import Sequence

from glassgauge.core import Measure, Result
from glassgauge.core.seeds import generator
from glassgauge.core.typing import Progress
from glassgauge.factors import gaussian_model as model
from glassgauge.workflows.conjunction.grid import over_grid

WIDTHS = (4, 8, 16, 32, 64, 128, 256, 512)
_ROWS = 2000


def order_statistics(
    *, widths: Sequence[int] = WIDTHS, seed: int = 0, progress: Progress | None = None
) -> Result:
    """The two largest of H half-normal weights, and equations 4, 5 and 7, at each width H.

    Equations 4 and 7 are given the true order statistics. Each formula's error is its distance
    from the value that it is meant to give.
    """

    def measure(hidden: int) -> dict[str, Measure]:
        found = model.gaussian_predictions(hidden, seed=seed)
        truth, top_two = found["gaussian_r2_simulated"].value, model.expected_top_two(hidden)
        weights = generator(seed, "order statistics").standard_normal((_ROWS, hidden))
        first, second, _ = model.top_two_and_rest(weights)
        formulas = {
            "equation_4": (model.equation_4(hidden, *top_two), truth),
            "equation_5": (model.equation_5(hidden), top_two[0]),
            "equation_7": (model.equation_7(hidden, *top_two), truth),
        }
        claim = model.CLAIMED_R2.get(hidden)
        return found | {
            "largest_weight": Measure(top_two[0], "exact", 1e-7),
            "second_weight": Measure(top_two[1], "exact", 1e-7),
            "largest_weight_simulated": model.sampled_mean(first),
            "second_weight_simulated": model.sampled_mean(second),
            "gaussian_r2_claimed": Measure(claim, "approximation", claim and abs(claim - truth)),
            **{
                name: Measure(value, "approximation", abs(value - target))
                for name, (value, target) in formulas.items()
            },
        }

    claimed = model.CLAIMED_TOP_TWO
    return over_grid(
        "order_statistics",
        {"hidden": widths},
        measure,
        progress,
        claimed_top_two=claimed,
        seed=seed,
    )
