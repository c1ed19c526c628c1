"""The part of the report of `memory` on the modes of Mamba's state."""

from functools import partial

from glassgauge.core import Result
from glassgauge.report.figures import plots
from glassgauge.report.page import Panel, Section, rows
from glassgauge.words.memory import MODES


def modes_section(result: Result) -> Section:
    """It has no rows for a network without such modes."""
    reading = (
        "Dots are modes of the state, at the mean rate of decay that this text gives them. A slow "
        "mode can hold a token for long, which does not show that the network writes one to it. "
        "Above the dashes, the rate within a window is taken to last."
    )
    panel = Panel("Time constants (estimate)", reading, partial(plots.plot_time_constants, result))
    return Section("How fast its state decays", panels=[panel], rows=rows(result, MODES))
