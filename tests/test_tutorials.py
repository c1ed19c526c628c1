"""Each tutorial runs as it is written, and what its text says of the result is so.

The limits leave room for another processor's rounding, which changes a trained network.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

from doc_support import blocks_of
from language_support import from_the_hub

TUTORIALS = Path(__file__).parents[1] / "docs" / "tutorials"


@pytest.fixture
def follow(tmp_path, monkeypatch, unrendered):
    """Runs a tutorial's blocks as one script, and gives its variables."""
    monkeypatch.chdir(tmp_path)

    def run(name):
        made = {}
        for language, code in blocks_of((TUTORIALS / f"{name}.md").read_text("utf-8")):
            if language == "python":
                exec(code, made)
        assert all(ax.has_data() for ax in made["axes"])
        assert plt.imread(f"{name}.png").std() > 0
        return made

    yield run
    plt.close("all")


def test_every_tutorial_has_a_test():
    names = {page.stem.replace("-", "_") for page in TUTORIALS.glob("*.md")}
    assert len(names) == 4
    assert {f"test_{name}" for name in names} <= globals().keys()


def test_task(follow, capsys):
    follow("task")
    printed = capsys.readouterr().out
    assert ("text", printed) in blocks_of((TUTORIALS / "task.md").read_text("utf-8"))


def test_language_model(follow):
    from_the_hub("EleutherAI/pythia-14m")
    made = follow("language-model")
    held, baseline = made["held"], made["baseline"]
    capacity, influence = (
        np.array([layer.value(f"{name}_per_lag")[:7] for layer in made["layers"]])
        for name in ("capacity", "influence")
    )
    assert abs(held[0] - baseline) < 1
    assert influence[0, 1] < 0.05
    assert np.argmax(held) == influence[:, 1].argmax() == 2
    assert held[2] > 2 * baseline
    assert influence[:, 6].argmax() == 5
    assert capacity[5, 3:].max() < 1


def test_grokking(follow):
    story = follow("grokking")["story"].to_xarray()
    train, test, restricted, excluded = (
        story[name].values
        for name in (
            "train_accuracy",
            "test_accuracy",
            "restricted_cross_entropy",
            "excluded_cross_entropy",
        )
    )
    assert train[1] > 0.99
    assert 0.35 < test[1] < 0.55
    assert test[-1] > 0.9
    last_before = np.flatnonzero(test < 0.55)[-1]
    assert restricted[last_before] < restricted[0] / 2
    assert excluded[-1] > 2 * excluded[0]


def test_phase_change(follow):
    made = follow("phase-change")
    best = [result.value("k_theta_degrees") for result in made["explained"].values()]
    assert best == pytest.approx([90, 270], abs=20)
    assert made["angles"] == pytest.approx([90] * 4 + [270] * 2, abs=20)
