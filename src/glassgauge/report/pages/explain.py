"""The report of `explain`: that of each instrument that ran, in turn."""

from dataclasses import replace

from glassgauge.core import Result
from glassgauge.report.page import Page
from glassgauge.report.pages import page_as


def page(result: Result) -> Page:
    pages = [page_as(instrument, result) for instrument in result.inputs["instruments"]]
    if "variables" in result.measures:  # The user asked about those, and memory has them.
        pages.reverse()
    return replace(
        pages[0],
        title=f"An explanation of {result.inputs['model']}" if len(pages) > 1 else pages[0].title,
        finding=" ".join(part.finding for part in pages),
        headline=[row for part in pages for row in part.headline],
        sections=[section for part in pages for section in part.sections],
    )
