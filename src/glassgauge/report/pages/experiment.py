"""The page of one experiment behind the ledger, or the list of them all."""

from glassgauge.core import Measure, Result
from glassgauge.report.page import Page, Row, Section
from glassgauge.report.text import count


def page(result: Result) -> Page:
    parts = getattr(result, "parts", {})
    times = [
        Row(name, "Seconds taken", Measure(round(part.run["seconds"], 1), "estimate"), name)
        for name, part in parts.items()
    ]
    # An experiment's names are its own, and may mean something else in an instrument.
    numbers = [Row(name, "", measure, name) for name, measure in result.measures.items()]
    return Page(
        f"Experiment: {result.inputs['experiment']}",
        f"{count(len(parts), 'experiment')}, each with its measurements in a folder beside this."
        if parts
        else "These are raw measurements. The ledger's report draws and judges them.",
        headline=[],
        sections=[Section("Measurements", rows=[*times, *numbers])],
        warnings=result.warnings,
        settings=result.inputs,
    )
