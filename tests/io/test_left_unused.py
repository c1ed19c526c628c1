"""Entries that are pickled or unused, and how much each warning matters."""

import numpy as np
import pytest
from torch import nn

from glassgauge import InputError, load_model
from glassgauge.core.notices import level_of
from glassgauge.io.data.arrays import read_data
from glassgauge.io.data.series import read_series
from support import opened

PLAIN = {"W_h": np.eye(2) / 2, "W_x": np.ones((2, 1))}
RAGGED = np.array([[1], [2, 3]], object)


class Toucher:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def level(warnings, words):
    (found,) = [warning for warning in warnings if words in warning]
    return level_of(found)


def test_a_pickled_entry_is_named_and_never_opened(tmp_path):
    np.savez(tmp_path / "w.npz", **PLAIN, options=Toucher(tmp_path / "ran"))
    with pytest.warns(UserWarning, match="pickled, and were left unread.*: options"):
        model = load_model(tmp_path / "w.npz", activation="linear")
    np.testing.assert_array_equal(model.W_h, PLAIN["W_h"])
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("weights", "name"),
    [
        *((PLAIN, name) for name in ("W_h", "W_x", "b_h", "h0")),
        *((nn.GRU(1, 2).state_dict(), name) for name in ("bias_hh_l0", "fc.weight", "h_0")),
    ],
)
def test_pickled_weights_are_given_as_the_cause(weights, name, tmp_path):
    np.savez(tmp_path / "w.npz", **{**weights, name: RAGGED})
    with pytest.raises(InputError, match=f"entry '{name}' is a pickled Python object"):
        load_model(tmp_path / "w.npz")


def test_the_array_beside_pickled_data_is_not_taken_for_it(tmp_path):
    for name in ("inputs", "trials"):
        np.savez(path := tmp_path / f"{name}.npz", **{name: RAGGED}, targets=np.ones(3))
        with pytest.raises(InputError, match=f"'{name}' is a pickled"):
            read_data(path)
    np.savez(path, inputs=np.ones((3, 1)), outputs=np.ones(3), states=RAGGED)
    values, warnings = read_data(path)
    assert (values.shape, level(warnings, "unread: states")) == ((3, 1), "remark")
    with pytest.raises(InputError, match="'states' is a pickled"):
        opened(PLAIN, check=path)


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        (PLAIN | {"optimizer.m": np.ones(2), "train_loss": np.ones(9)}, "remark"),
        (PLAIN | {"optimizer.m": np.ones(2), "bias": np.ones(2)}, "caution"),
        (nn.GRU(1, 2).state_dict() | {"gain": np.ones(2)}, "caution"),
        (nn.GRU(1, 2).state_dict() | {"ln.weight": np.ones(2)}, "caution"),
        (nn.GRU(1, 2).state_dict() | {f"head.{n}.weight": np.eye(2) for n in "02"}, "remark"),
    ],
)
def test_unused_weights_are_a_caution_only_if_they_may_act_in_the_step(weights, expected):
    assert level(opened(weights).warnings, "left unused") == expected


def test_assumptions_and_remarks_keep_their_level():
    model = nn.ModuleDict({"emb": nn.Embedding(5, 3), "r": nn.RNN(3, 4), "fc": nn.Linear(4, 5)})
    warnings = opened(model.state_dict()).warnings
    assert [level_of(warning) for warning in warnings] == ["assumption"] * 4
    check = {"inputs": [1.0, 0], "states": [[1, 1], [0.5, 0.5]]}
    assert level(opened(PLAIN, check=check).warnings, "--check passed") == "remark"
    warnings = read_series(b"time,x\n1,0.5\n2,0.1\n3,0.7\n", inputs=1, limit=3)[1]
    assert level(warnings, "Left out as time") == "remark"
