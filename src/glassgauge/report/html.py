"""A page as HTML that needs nothing from outside itself."""

import base64
import io
from functools import cache

import jinja2
import matplotlib
from matplotlib.figure import Figure

from glassgauge.core.version import __version__
from glassgauge.report.page import Page, Panel
from glassgauge.report.text import measure_text, printable, value_text


def document(page: Page) -> str:
    """A whole HTML file."""
    return _environment().get_template("document.html").render(page=page)


def fragment(page: Page) -> str:
    """The page for a notebook, with styles that reach nothing around it."""
    return _environment().get_template("page.html").render(page=page)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("glassgauge.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        image=_image, measure_text=measure_text, printable=printable, value_text=value_text
    )
    environment.globals["version"] = __version__
    return environment


def _image(panel: Panel) -> str:
    """The figure as a data URI. Inside an <img>, an SVG can run no script and clash with no id."""
    figure = panel.draw().get_figure()
    assert isinstance(figure, Figure)
    svg = io.BytesIO()
    # A fixed salt and no date make the same result give the same bytes.
    with matplotlib.rc_context({"svg.hashsalt": "glassgauge", "svg.fonttype": "path"}):
        figure.savefig(svg, format="svg", dpi=160, metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
