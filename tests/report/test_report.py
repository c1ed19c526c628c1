import json

import numpy as np
import pytest

import glassgauge
from glassgauge import save_model
from glassgauge.models import Rnn
from glassgauge.report.pages import memory_text
from support import random_rnn, run_cli

LOADED = "images => images.map(image => image.complete && image.naturalWidth > 0)"


def test_the_demo_writes_a_report_that_loads_offline(
    tmp_path, monkeypatch, unrendered, open_report
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "glassgauge-demo").mkdir()
    ran = run_cli("demo")
    assert ran.exit_code == 0
    folder = tmp_path / "glassgauge-demo-2"
    stored = glassgauge.load_result(folder)
    rows = [line.split()[-2:] for line in ran.stdout.splitlines()]
    shown = {row[1] for row in rows if row and row[0] in ("exact", "bound", "estimate")}
    assert {"dense_loss", "certified_accuracy", "mean_r2_future"} <= shown <= set(stored.measures)
    assert stored.parts["sparse"].model.task.inputs.sparsity == 0.9
    factors = stored.parts["factors"]
    assert factors.value("bits_per_token") < 3
    assert factors.value("mean_r2") > 0.5
    assert factors.value("controls_near") == []

    monkeypatch.undo()  # The tour's own figures are rendered. Other tests render its parts' kinds.
    (folder / "report.html").write_text(stored.to_html(), "utf-8")
    page = open_report(folder / "report.html")
    assert f"{stored.value('dense_top_k_theta_degrees'):.0f}°" in page.inner_text(".finding")
    card = page.locator(".headline > div").first.inner_text().splitlines()
    assert card[0].startswith("Dense inputs: angle spanned by the delay")
    assert card[-1] == "dense_top_k_theta_degrees"
    links = page.eval_on_selector_all("a", "all => all.map(a => a.getAttribute('href'))")
    assert len(links) == 10
    assert all(page.locator(to).count() if to[0] == "#" else (folder / to).exists() for to in links)
    loaded = page.eval_on_selector_all("img", LOADED)
    assert len(loaded) >= 12
    assert all(loaded)


def test_a_memory_report_has_each_figure_and_each_numbers_kind(tmp_path, open_report):
    glassgauge.explain_memory(random_rnn(0, 5, biases=True), delay=3, out=tmp_path)
    page = open_report(tmp_path / "report.html")
    titles = " ".join(page.locator("figure h3").all_inner_texts())
    for title in (
        "Feature vectors",
        "Impulse response",
        "Loss terms",
        "Eigenvalues",
        "Memory curve",
    ):
        assert title in titles
    assert page.eval_on_selector_all("img", LOADED) == [True] * page.locator("figcaption").count()
    measures = json.loads((tmp_path / "result.json").read_text())["measures"]
    shown = [row.split("\t") for row in page.locator("tbody tr").all_inner_texts()]
    assert len(shown) > 15
    assert all(measures[label.split()[-1]]["kind"] == kind.strip() for label, _, kind, _ in shown)
    assert ["Memory", "window", "(steps)", "memory_window"] in [row[0].split() for row in shown]
    page.click("nav a:has-text('How much it remembers')")
    assert page.inner_text(":target h2") == "How much it remembers"
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_users_text_stays_text_in_the_page_and_the_terminal(tmp_path, open_report):
    key, name = "<img src=x onerror=alert(1)>[red]\x1b[2J", "<b>[bold]$x^$.npz"
    np.savez(tmp_path / name, W_h=[[0.5]], W_x=[1.0], **{key: np.ones(2)})
    ran = run_cli("memory", tmp_path / name, "--out", tmp_path / "[out]")
    assert "\x1b[2J" not in ran.stdout
    assert "onerror=alert(1)>[red]\\x1b[2J" in ran.stdout
    assert "[out]" in ran.stdout
    page = open_report(tmp_path / "[out]" / "report.html")
    assert name in page.inner_text("h1")
    assert "<img src=x" in page.inner_text(".warnings")


AWKWARD = {
    "one unit": (Rnn([[0.5]], [1], [1]), {"delay": 0, "length": 1}),
    "all zeros": (Rnn(np.zeros((2, 2)), [0, 0], [0, 0], readout="relu"), {"delay": 1}),
    "no read-out": (Rnn(np.eye(3) / 2, [1, 2, 3]), {"noise": 0.1}),
    "overflowing": (random_rnn(0, radius=30, biases=True), {"delay": 2, "length": 400}),
    "huge": (random_rnn(0, radius=30, readout="relu"), {"delay": 2, "length": 60}),
    "several inputs": (random_rnn(0, 4, 3), {"delay": 1, "noise": 0.1}),
    "many inputs, tanh": (random_rnn(0, 4, 9, activation="tanh"), {"delay": 1}),
    "relu-pre": (random_rnn(0, 2, activation="relu-pre", readout="relu"), {"delay": 2}),
    "exploding relu": (Rnn([[3.0]], [1], [1], activation="relu"), {"delay": 1, "length": 700}),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_networks_get_a_report_with_no_nan_in_its_words(name):
    model, options = AWKWARD[name]
    result = glassgauge.explain_memory(model, samples=200, **options)
    json.loads(result.to_json(), parse_constant=pytest.fail)
    html = result._repr_html_()
    assert "<img" in html
    assert "<html" not in html
    assert not {"nan", "inf", "None"} & set(result.page().finding.replace(",", " ").split())
    assert (result.value("loss") or 0) >= 0


def test_a_network_without_memory_is_said_to_hold_only_the_present():
    def finding(gain):
        model = Rnn(gain * np.eye(2), np.eye(2))
        return memory_text.finding(glassgauge.explain_memory(model, influence=False))

    assert "next to nothing earlier" in finding(0.01)
    assert "next to nothing earlier" not in finding(0.5)


def test_the_summary_gives_the_finding_and_the_kinds(tmp_path):
    save_model(Rnn([[0, 0], [1, 0]], [1, 0], [0, 1]), tmp_path / "line")
    printed = " ".join(run_cli("memory", tmp_path / "line", "--delay", 1).stdout.split())
    assert "is nilpotent, holds 2 inputs' worth of its past and forgets within 2 steps" in printed
    assert "it solves the 1-delay task" in printed
    assert "Loss (squared error) 0 exact loss" in printed
