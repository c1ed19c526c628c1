"""What `load_model` and `explain` do with an option, for each family of model."""

import numpy as np
import pytest

import glassgauge
from glassgauge import InputError, load_model, modadd

LINE = {"W_h": np.eye(3, k=-1), "W_x": np.eye(3)[0], "activation": "linear"}


def test_an_option_of_another_family_is_named():
    with pytest.raises(InputError, match="has no modulus"):
        load_model(LINE, modulus=3)
    with pytest.raises(InputError, match="has no layer"):
        load_model(modadd.integrator(7, [1]), layer=0)


def test_limits_can_be_raised(tmp_path, monkeypatch):
    glassgauge.save_model(glassgauge.models.Rnn([[0.5]], [1]), path := tmp_path / "model")
    monkeypatch.setattr("glassgauge.io.checkpoint.MAX_FILE_BYTES", path.stat().st_size - 1)
    with pytest.raises(InputError, match="raise-limits"):
        load_model(path)
    assert load_model(path, raise_limits=2).hidden_size == 1


def test_explain_passes_the_activation_to_a_modadd_network():
    rng = np.random.default_rng(0)
    shapes = {
        "embed.weight": (7, 4),
        "l1.weight": (5, 4),
        "l1.bias": (5,),
        "unembed.weight": (7, 5),
    }
    weights = {name: rng.standard_normal(shape) for name, shape in shapes.items()}
    gelu = glassgauge.explain(weights, operation="add", activation="gelu")
    assert (
        gelu.measures
        == glassgauge.explain_modadd(weights, operation="add", activation="gelu").measures
    )
    assert gelu.value("min_margin") != glassgauge.explain(weights, operation="add").value(
        "min_margin"
    )
