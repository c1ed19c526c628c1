"""Stacks and ledgers that the first release could not hold. See fixtures/README.md."""

import hashlib
import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

from fixture_support import MODELS, MODELS_2, assert_same, layer, weights
from glassgauge import InputError, load_model, load_result, save_model
from glassgauge.io.checkpoint import read_checkpoint
from glassgauge.io.models import model_bytes
from glassgauge.models import ElmanCell, RecurrentStack
from glassgauge.models.cells import CELLS
from glassgauge.report.ledger import entries_of, ledger_result

pytestmark = pytest.mark.filterwarnings("error")  # Nothing may be assumed, or left unused.

FIXTURES = Path(__file__).parent / "fixtures"
STORED = FIXTURES / "format_2" / "models"


def record_in(path):
    return json.loads(read_checkpoint(path).settings["glassgauge"])


def test_the_files_are_as_they_were_stored():
    content = b"".join(path.read_bytes() for path in sorted(STORED.iterdir()))
    assert hashlib.sha256(content).hexdigest()[:24] == "27806ffccbe5b7340cb541c1"


def test_a_ledger_of_several_seeds_opens_and_is_judged_and_drawn_again():
    folder = FIXTURES / "format_2" / "ledger"
    content = b"".join(path.read_bytes() for path in sorted(folder.rglob("*.*"), key=Path.as_posix))
    assert hashlib.sha256(content).hexdigest()[:24] == "3457528ff01053da30f4a783"
    ledger = load_result(folder)
    split = ["holds", "holds with correction", "does not hold", "not run"]
    assert ledger.value("seed_verdicts")[0] == split
    assert ledger.value("verdicts") == ["holds with correction", "holds", "not run"]
    again = ledger_result(entries_of(ledger), range(4))
    assert all(again.measures[name] == measure for name, measure in ledger.measures.items())
    overview, evidence = ledger.page().sections[:2]
    sources = ["ours after the result", "ours before the result", "none"]
    assert [row[4].text for row in overview.table.rows] == sources
    assert [panel.draw().lines[0].get_ydata()[-1] for panel in evidence.panels] == [0, 1, 2]


@pytest.mark.parametrize("name", MODELS_2)
def test_a_model_opens_whole_and_is_saved_whole(name, tmp_path):
    save_model(MODELS_2[name], tmp_path / "again")
    for path in (STORED / f"{name}.safetensors", tmp_path / "again"):
        assert_same(load_model(path), MODELS_2[name])
        assert record_in(path)["format"] == 2


def test_the_stored_rate_network_computes_its_equations():
    (W, B, b), alpha, x, u = layer(1, 3), np.array([0.25, 0.75]), weights(4, 2), weights(0, 3)
    x = (1 - alpha) * x + alpha * (W @ np.tanh(x) + B @ u + b)
    outputs = load_model(STORED / "rate.safetensors").outputs(u[None, None])
    np.testing.assert_allclose(outputs[0, 0], weights(5, 2, 2) @ np.tanh(x))


@pytest.mark.parametrize("name", MODELS)
def test_a_model_that_needs_nothing_new_has_the_bytes_of_the_first_release(name):
    stored = FIXTURES / "format_1" / "models" / f"{name}.safetensors"
    assert model_bytes(MODELS[name]) == stored.read_bytes()


def test_new_fields_that_change_nothing_do_not_need_the_new_format():
    stack = MODELS["stack_on_tokens"]
    layers = (replace(stack.layers[0], initial_state=np.zeros(2)),)
    assert model_bytes(replace(stack, layers=layers, head_reads="rate")) == model_bytes(stack)


def test_a_layer_is_known_by_its_name_and_not_its_shape(tmp_path, monkeypatch):
    @dataclass(frozen=True, eq=False, repr=False)
    class Other(ElmanCell):
        kind = "Other"

    with monkeypatch.context() as later_release:
        later_release.setitem(CELLS, "Other", Other)
        save_model(RecurrentStack((Other(*layer(1, 3)),)), tmp_path / "other")
        assert type(load_model(tmp_path / "other").layer) is Other
    with pytest.raises(InputError, match=r"kind 'Other'.*Upgrade glassgauge"):
        load_model(tmp_path / "other")
