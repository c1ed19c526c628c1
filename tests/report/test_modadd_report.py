import re

import numpy as np
import pytest

from glassgauge import explain_modadd, load_result, save_model
from modadd_support import shipped

NAME = "<img src=x onerror=alert(1)>.safetensors"


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modadd")
    save_model(shipped(), folder / NAME)
    return folder, explain_modadd(folder / NAME, out=folder)


def test_a_stored_result_gives_the_same_report(written):
    folder, _ = written
    assert load_result(folder).to_html() == (folder / "report.html").read_text("utf-8")


def test_the_sliders_move_the_rectangles_and_their_sum(written, open_report):
    folder, result = written
    page, k = open_report(folder / "report.html"), result.value("frequencies")[1]
    assert NAME in page.inner_text("h1")
    n = {name[7:]: a.values for name, a in result.arrays.items() if name.startswith("neuron_")}
    group = n["live"] & (n["frequency"] == k)
    widths = (n["amplitude"] * n["output_amplitude"])[group]
    page.select_option("[name=frequency]", str(k))
    for total, z, part, shape, peak in [
        (70, 11, "ReLU(u)", lambda u: np.maximum(u, 0), 2 / 3),
        (5, 40, "|u|", np.abs, 4 / 3),
    ]:
        page.select_option("[name=part]", part)
        page.fill("[name=total]", str(total))
        page.fill("[name=z]", str(z))
        s, t = np.pi * k * total / 59, 2 * np.pi * k * z / 59
        terms = shape(np.cos(s + n["phase"][group])) * np.cos(t + n["output_phase"][group])
        text = page.inner_text("output").replace("−", "-")
        shown = [float(number) for number in re.findall(r"-?\d\.\d{4}", text)]
        expected = [2 * np.pi * np.average(terms, weights=widths), peak * np.cos(2 * s - t)]
        assert shown[:2] == pytest.approx(expected, abs=2e-4)
        assert ("This z is the right answer" in text) == (total % 59 == z)
        drawn = page.eval_on_selector_all(
            "rect[data-neuron]", "all => all.map(r => [+r.dataset.neuron, r.height.baseVal.value])"
        )
        heights = np.sort(list(dict(drawn).values()))
        np.testing.assert_allclose(
            heights / heights[-1], np.sort(abs(terms)) / abs(terms).max(), atol=1e-4
        )
