import numpy as np
import pytest

from glassgauge import InputError
from glassgauge.workflows.job import Job
from glassgauge.workflows.train.resume import RESUME_FILE, ResumeStore

STATE = {"weight": np.arange(6.0).reshape(2, 3).T, "step": np.array(4)}


def store(out, *, seed=0, force=False, lr=0.1):
    return ResumeStore(Job("train", seed, 1, out, force, 0.0), {"lr": lr, "sizes": (1, 2)})


def test_state_comes_back_until_it_is_cleared(tmp_path):
    assert store(tmp_path / "new").load() is None
    store(tmp_path / "new").save(STATE)
    np.testing.assert_equal(store(tmp_path / "new").load(), STATE)
    np.testing.assert_equal(store(tmp_path / "new", force=True).load(), STATE)
    store(tmp_path / "new").clear()
    assert list((tmp_path / "new").iterdir()) == []


def test_without_a_folder_nothing_is_kept():
    store(None).save(STATE)
    assert store(None).load() is None


@pytest.mark.parametrize(
    ("change", "message"), [({"seed": 1}, "seed was 0"), ({"lr": 1}, "lr was")]
)
def test_state_from_other_settings_is_never_used(tmp_path, change, message):
    store(tmp_path).save(STATE)
    with pytest.raises(InputError, match=f"{message}.*--force"):
        store(tmp_path, **change).load()
    assert store(tmp_path, force=True, **change).load() is None


def test_damaged_state_is_refused(tmp_path):
    store(tmp_path).save(STATE)
    (tmp_path / RESUME_FILE).write_bytes((tmp_path / RESUME_FILE).read_bytes()[:-9])
    with pytest.raises(InputError, match=r"damaged.*--force"):
        store(tmp_path).load()
