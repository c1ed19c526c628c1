from functools import cache

import numpy as np

from glassgauge import explain_dynamics, load_result, plots
from glassgauge.models import Rnn

HTML = '</script><img src=x onerror="alert(1)">$x^{$'


@cache
def two_latches():
    trials = np.random.default_rng(0).standard_normal((6, 10, 2))
    variables = {"size": np.arange(6.0), HTML: [HTML, "b"] * 3}
    model = Rnn(2 * np.eye(2), np.eye(2), activation="tanh")
    return explain_dynamics(model, data=trials, variables=variables, hold=["0", "2,0"])


def test_the_reader_turns_the_view_and_the_users_html_stays_text(tmp_path, open_report):
    two_latches().save(tmp_path)
    assert load_result(tmp_path).page().finding == two_latches().page().finding
    page = open_report(tmp_path / "report.html")
    canvas, key = page.locator("canvas"), page.locator("[data-role=key]")
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def picture():
        return canvas.evaluate("canvas => canvas.toDataURL()")

    first = picture()
    page.mouse.move(x, y)
    assert picture() == first
    assert "with 2 unstable modes" in page.locator("[data-role=pointed]").text_content()
    page.mouse.down()
    page.mouse.move(x + 80, y + 30)
    page.mouse.up()
    dragged = picture()
    page.mouse.move(x, y)
    assert picture() == dragged != first
    canvas.press("ArrowLeft")
    assert picture() != dragged

    assert "no unstable mode (4)" in key.text_content()
    page.select_option("[data-role=hold]", index=1)
    assert "no unstable mode (2)" in key.text_content()
    page.select_option("[data-role=colour]", index=1)
    assert f"{HTML}: {HTML}" in key.text_content()
    assert page.locator("[data-widget] img, [data-widget] script").count() == 0


def test_the_figures_show_every_point_and_the_saddles_directions():
    result = two_latches()
    ax = plots.plot_flow_field(result, variable=HTML)
    marks = [each for each in ax.collections if "unstable" in each.get_label()]
    points = np.vstack([each.get_offsets() for each in marks])
    np.testing.assert_allclose(points, result.arrays["fixed_points"].values[:9])
    arms = next(each for each in ax.collections if each.get_zorder() == 3).get_segments()
    assert len(arms) == 4 + 2
    for ends in arms[:4]:  # A saddle is unstable along the unit that is at 0.
        assert np.abs(ends[1] - ends[0]).argmax() == np.abs(ends.mean(axis=0)).argmin()
    spectra = plots.plot_fixed_points(result).collections
    assert sum(len(each.get_offsets()) for each in spectra) == 2 * 12


def test_a_time_says_its_units():
    flip = explain_dynamics({"W_h": [[-2]]}, activation="tanh", dt=600)
    assert "period 2 steps (1,200 in the units of --dt)" in flip.page().finding
