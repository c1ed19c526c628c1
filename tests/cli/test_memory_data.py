import numpy as np
import pytest
from scipy.signal import lfilter

import glassgauge
from glassgauge import plots, save_model
from glassgauge.models import Rnn
from glassgauge.report.pages import page_of
from support import cli_error, cli_json, random_rnn, run_cli

SMOOTH = lfilter([0.1], [1, -0.95], np.random.default_rng(0).standard_normal((2000, 2)), axis=0)


@pytest.fixture
def files(tmp_path):
    save_model(random_rnn(0, 4, 2, radius=0.3, activation="tanh"), tmp_path / "model")
    table = np.column_stack([np.arange(len(SMOOTH)), SMOOTH])
    header = r"time,$\bad{$ <b>,_flow"
    np.savetxt(tmp_path / "x.csv", table, delimiter=",", header=header, comments="")
    return tmp_path / "model", "--data", tmp_path / "x.csv"


def test_a_table_gives_the_result_of_its_array_and_a_report_that_warns(files, tmp_path):
    ran = run_cli("memory", *files, "--out", tmp_path / "out")
    assert ran.exit_code == 0
    stored = glassgauge.load_result(tmp_path / "out")
    assert stored.measures == glassgauge.explain_memory(files[0], data=SMOOTH).measures
    assert "Most of that is not memory" in page_of(stored).finding
    labels = [text.get_text() for text in plots.plot_capacity(stored).get_legend().get_texts()]
    assert labels[:2] == [r"\$\bad{\$ <b>", " _flow"]
    assert "from the present input alone" in labels
    assert "<b>," not in (tmp_path / "out" / "report.html").read_text()


def test_words_are_sequences_of_their_own(tmp_path):
    save_model(Rnn(np.eye(6, k=-3), np.eye(6, 3)), tmp_path / "model")
    words = np.random.default_rng(0).choice(list("abc"), (500, 3))
    (tmp_path / "words.txt").write_text("\n".join(map("".join, words)))
    (tmp_path / "vocab.json").write_text('["a", "b", "c"]')
    data = ["--data", tmp_path / "words.txt", "--vocab", tmp_path / "vocab.json"]
    found = cli_json("memory", tmp_path / "model", *data, "--separator", r"\n")
    assert found["inputs"]["memory_sequences"] == 500
    assert found["measures"]["capacity_per_lag"]["value"] == pytest.approx([2, 2, 0], abs=0.01)


def test_options_that_do_not_fit_the_data_are_named(files):
    assert "Add --data" in cli_error("memory", files[0], "--washout", 3)
    assert "--sparsity" in cli_error("memory", *files, "--sparsity", 0.5)
    assert "lower --washout" in cli_error("memory", *files, "--washout", 1990)
    assert "--raise-limits" in cli_error("memory", *files, "--limit", 10**8 + 1)
    raised = cli_json("memory", *files, "--limit", 10**8 + 1, "--raise-limits", 2, "--washout", 7)
    assert raised["inputs"]["memory_washout"] == 7
