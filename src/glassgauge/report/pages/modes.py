"""The part of the report of `memory` on the modes of Mamba's state."""

from functools import partial

from glassgauge.core import Result
from glassgauge.plots import plot_time_constants
from glassgauge.report.page import Panel, Section, rows

MODES = {
    "mode_time_constant_median": "The tokens in which a block's median mode shrinks by a factor e.",
    "mode_time_constant_longest": "The same for its slowest mode.",
    "mode_time_constant_median_dt": "The median in the units of --dt.",
    "mode_time_constant_longest_dt": "The longest in the units of --dt.",
}


def modes_section(result: Result) -> Section:
    """It has no rows for a network without such modes."""
    reading = (
        "Dots are modes of the state, at the mean rate of decay that this text gives them. A slow "
        "mode can hold a token for long, which does not show that the network writes one to it. "
        "Above the dashes, the rate within a window is taken to last."
    )
    panel = Panel("Time constants (estimate)", reading, partial(plot_time_constants, result))
    return Section("How fast its state decays", panels=[panel], rows=rows(result, MODES))
