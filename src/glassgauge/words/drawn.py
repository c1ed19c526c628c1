"""What a figure shows that its caption tells too. Here, a caption can do without matplotlib."""

from glassgauge.core import Result

#: Inputs, and task variables, that get a colour each.
MOST_INPUTS = MOST_LINES = 6
#: A run of more epochs gets a logarithmic axis.
LONGEST_LINEAR = 1_000


def shown_offsets(result: Result) -> list[list[int]]:
    """Each unit's needed offsets, or all of its table's in a result that does not tell which."""
    return list(result.value("needed_offsets") or result.value("offsets"))


def of_hold(result: Result, name: str, hold: int) -> list[int]:
    """The numbers of the fixed points, cycles or the like that were found under a held input."""
    return [n for n, own in enumerate(result.value(f"{name}_hold") or []) if own == hold]


def varying_keys(result: Result) -> list[str]:
    """A sweep's keys worth an axis, longest first. Seeds are averaged over if any other varies."""
    grid = result.inputs["grid"]
    keys = [key for key in grid if len(grid[key]) > 1 and key != "seed"]
    # Of two that are as long, the later goes across, as it does in the grid itself.
    ordered = sorted(keys, key=lambda key: (-len(grid[key]), -keys.index(key)))
    return ordered or [max(grid, key=lambda key: len(grid[key]))]
