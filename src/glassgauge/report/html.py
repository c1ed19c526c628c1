"""A page as HTML that needs nothing from outside itself."""

import base64
import hashlib
import io
import json
from functools import cache
from importlib.resources import files

import jinja2
import matplotlib
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from glassgauge.core.measure import plain
from glassgauge.core.progress import still_working
from glassgauge.core.version import __version__
from glassgauge.report.page import Page, Panel
from glassgauge.report.text import count, measure_text, printable, value_text


def document(page: Page) -> str:
    """A whole HTML file."""
    scripts = _scripts(page)
    # The browser will run these scripts and no other, even if some text were to escape escaping.
    digests = (base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in scripts)
    allowed = " ".join(f"'sha256-{digest}'" for digest in digests) or "'none'"
    template = _environment().get_template("document.html")
    return template.render(page=page, scripts=scripts, allowed_scripts=allowed)


def fragment(page: Page) -> str:
    """The page for a notebook, with styles that reach nothing around it."""
    return _environment().get_template("page.html").render(page=page, scripts=_scripts(page))


def _scripts(page: Page) -> list[str]:
    """Our own code for each kind of widget on the page. No user's text is ever part of it."""
    folder = files("glassgauge.report") / "templates"
    names = sorted({widget.name for section in page.sections for widget in section.widgets})
    return [
        f"(name => {{\n{(folder / 'widgets' / f'{name}.js').read_text('utf-8')}"
        f'{(folder / "widgets.js").read_text("utf-8")}}})("{name}");'
        for name in names
    ]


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
        widget_data=lambda widget: json.dumps(plain(widget.data()), separators=(",", ":")),
        count=count,
        image=_image,
        measure_text=measure_text,
        printable=printable,
        value_text=value_text,
    )
    environment.globals["version"] = __version__
    return environment


def _image(panel: Panel) -> str:
    """The figure as a data URI. Inside an <img>, an SVG can run no script and clash with no id."""
    still_working()
    figure = panel.draw().get_figure()
    assert isinstance(figure, Figure)
    return "data:image/svg+xml;base64," + base64.b64encode(_svg(figure)).decode()


def _svg(figure: Figure) -> bytes:
    svg = io.BytesIO()
    # A fixed salt and no date make the same result give the same bytes.
    with matplotlib.rc_context({"svg.hashsalt": "glassgauge", "svg.fonttype": "path"}):
        # Left to savefig, the same layout would cost a whole extra drawing.
        if layout := figure.get_layout_engine():
            FigureCanvasSVG(figure).figure.set_dpi(FigureCanvasSVG.fixed_dpi)
            layout.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(svg, format="svg", dpi=160, metadata={"Date": None, "Creator": None})
    return svg.getvalue()
