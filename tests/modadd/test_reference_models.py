"""The checkpoints of Zhong et al., against values from a separate implementation."""

import itertools
import json
import random

import numpy as np
import pytest

from glassgauge import explain_modadd, load_model
from glassgauge.modadd.behaviour import gradient_cosines
from support import reference_file

# Each run, with its algorithm.
RUNS = {
    "p99zdpze5l": "pizza",
    "l8k1hzciux": "clock",
    "n9n7h3p965": "unclear",
    "dy65ktpiij": "unclear",
    "h9m153uuh9": "pizza",
    "7r4zst7evs": "clock",
}


@pytest.fixture(scope="module")
def their_triples():
    triples = list(itertools.product(range(59), repeat=3))
    random.Random(42).shuffle(triples)
    return np.array(triples[:100]).T


@pytest.mark.parametrize("run", RUNS)
def test_every_expected_value(run, their_triples):
    pytest.importorskip("torch")
    path = reference_file(f"modadd/model_{run}.pt")
    expected = json.loads(reference_file("modadd/expected.json").read_text())[path.name]
    model, result = load_model(path), explain_modadd(path)
    logits = expected.pop("logits_of_3_plus_5_first_4")
    assert model.logits(3, 5)[:4] == pytest.approx(logits, abs=1e-5)
    # On their 100 triples the value is theirs. Ours has more, and agrees within sampling error.
    symmetricity, cosines = (
        expected.pop("gradient_symmetricity"),
        gradient_cosines(model, *their_triples),
    )
    assert cosines.mean() == pytest.approx(symmetricity, abs=1e-4)
    assert result.value("gradient_symmetricity") == pytest.approx(
        symmetricity, abs=0.3 * cosines.std()
    )
    if run == "7r4zst7evs":  # Its tables have lost the embeddings that the test is about.
        tables = explain_modadd(model.tables())
        assert (tables.value("gradient_symmetricity"), tables.value("algorithm")) == (None, "clock")
    for name, value in expected.items():
        assert result.value(name) == pytest.approx(value, abs=1e-4), name
    assert result.value("algorithm") == RUNS[run]
    assert result.value("certified_accuracy") == pytest.approx(result.value("accuracy"))
    assert not any("assumed" in warning for warning in result.warnings)
    if run == "p99zdpze5l":
        assert result.value("certificate_size") == 3
        assert result.value("certificate_cost") <= 1 / 40
        assert 8.1 < result.value("certified_margin") < result.value("min_margin")
