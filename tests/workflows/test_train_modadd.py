import numpy as np
import pytest
from scipy.special import log_softmax

from glassgauge import InputError, explain_modadd, load_model, load_result, train_modadd
from glassgauge.training.modadd_settings import ModaddSettings
from modadd_support import all_logits, margins_of

pytest.importorskip("torch")
SMALL = {"modulus": 7, "width": 8, "neurons": 16, "epochs": 30, "threads": 1}


def stop_at(epoch):
    def progress(stage, done, total):
        if done == epoch:
            raise KeyboardInterrupt

    return progress


def test_a_small_run_learns_the_rule_with_single_wave_neurons():
    trained = train_modadd(modulus=23, width=32, neurons=96, epochs=900, lr=0.01, threads=1)
    explained = explain_modadd(trained.model)
    assert trained.value("test_accuracy") > 0.9
    # An untrained network of this size has a purity near 0.3, and unrelated phases miss by 90°.
    assert explained.value("input_purity") > 0.6
    assert explained.value("phase_error_degrees") < 60


def test_final_scores_are_those_of_the_model_that_is_returned():
    result = train_modadd(**SMALL, lr=0.03)
    logits, answers = all_logits(result.model), np.add.outer(range(7), range(7)).ravel() % 7
    losses = -log_softmax(logits.reshape(49, 7), axis=1)[range(49), answers]
    for part, pairs in zip(("train", "test"), ModaddSettings(7).split(0), strict=True):
        assert result.value(f"{part}_cross_entropy") == pytest.approx(
            losses[pairs].mean(), rel=1e-4
        )
        assert result.value(f"{part}_accuracy") == (margins_of(logits).ravel()[pairs] > 0).mean()
    assert result.arrays["recorded_epoch"].values.tolist() == [0, 10, 20, 30]


@pytest.mark.parametrize(
    ("attention", "stop", "resumed"), [("constant", 25, 20), ("learned", 3, None)]
)
def test_an_interrupted_run_ends_as_an_unbroken_one(tmp_path, attention, stop, resumed):
    options = SMALL | {"attention": attention, "checkpoint_every": 10, "out": tmp_path}
    with pytest.raises(KeyboardInterrupt):
        train_modadd(**options, progress=stop_at(stop))
    with pytest.raises(InputError, match=r"lr was 0\.001"):
        train_modadd(**options, lr=0.5)
    result, unbroken = train_modadd(**options), train_modadd(**options | {"out": None})
    assert result.run.get("resumed_from_epoch", 0) >= (resumed or 0)
    assert result.to_xarray().equals(unbroken.to_xarray())
    np.testing.assert_equal(dict(load_result(tmp_path).model.weights), dict(unbroken.model.weights))
    early = train_modadd(**SMALL | {"attention": attention, "epochs": 10}).model
    saved = load_model(tmp_path / "checkpoints" / "epoch_10.safetensors")
    np.testing.assert_equal(dict(saved.weights), dict(early.weights))
    assert not (tmp_path / "resume.safetensors").exists()


def test_an_earlier_runs_checkpoints_go_only_with_force(tmp_path):
    train_modadd(**SMALL, out=tmp_path, checkpoint_every=20)
    (tmp_path / "checkpoints" / "notes.txt").write_text("kept")
    with pytest.raises(InputError, match="--force"):
        train_modadd(**SMALL, out=tmp_path)
    (own := tmp_path / "checkpoints" / "epoch_99.safetensors").write_text("the user's")
    with pytest.raises(InputError, match=r"epoch_99\.safetensors is not part of an earlier"):
        train_modadd(**SMALL, out=tmp_path, force=True)
    own.unlink()
    train_modadd(**SMALL, out=tmp_path, force=True, checkpoint_every=30)
    names = sorted(path.name for path in (tmp_path / "checkpoints").iterdir())
    assert names == ["epoch_30.safetensors", "notes.txt"]


def test_with_no_pair_held_out_there_are_no_test_scores():
    result = train_modadd(**SMALL | {"epochs": 0}, train_fraction=1)
    assert set(result.measures) == {"train_cross_entropy", "train_accuracy"}
    assert "training pairs." in result.to_html()


def test_a_diverged_run_does_not_stand_in_the_way_of_the_next(tmp_path):
    with pytest.raises(InputError, match=r"diverged.*Lower --lr"):
        train_modadd(**SMALL, lr=1e3, out=tmp_path, checkpoint_every=0)
    assert train_modadd(**SMALL, out=tmp_path).model.modulus == 7
