"""The note's formulas beside simulation."""

from collections.abc import Sequence

from glassgauge.core import Measure, Result
from glassgauge.core.docstrings import sharing
from glassgauge.core.parameters import ON_TEXT, RUNNING
from glassgauge.core.seeds import generator
from glassgauge.core.typing import Progress
from glassgauge.factors import gaussian_model as model
from glassgauge.workflows.conjunction.grid import over_grid

WIDTHS = (4, 8, 16, 32, 64, 128, 256, 512)
_ROWS = 2000


@sharing(ON_TEXT, RUNNING)
def order_statistics(
    *, widths: Sequence[int] = WIDTHS, seed: int = 0, progress: Progress | None = None
) -> Result:
    """The note's formulas for its Gaussian model of a unit, beside the truth, at each width.

    Returns:
        A result with the expected sizes of a unit's two largest weights, `largest_weight` and
        `second_weight`, and the measures of `gaussian_predictions`. `equation_5` is the note's
        formula for the largest weight. `equation_4` and `equation_7` are its formulas for R², given
        the true sizes. Each formula's error is its distance from the value that it is meant to
        give.

    Example:
        >>> from glassgauge.workflows import conjunction
        >>> result = conjunction.order_statistics(widths=[128])
        >>> round(result.value("largest_weight")[0], 2)
        2.83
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
