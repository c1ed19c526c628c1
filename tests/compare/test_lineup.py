import pytest

import glassgauge
from compare_support import compare, save_units
from glassgauge import InputError
from glassgauge.workflows.compare.lineup import lineup_of
from support import cli_error


def lineup(folder, names, labels=None):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(b"x")
    return lineup_of(folder, labels, not_models={folder / "data_1.npz"}, any_suffix=False)


@pytest.mark.parametrize(
    ("names", "labels", "axis"),
    [
        ("1000.pth 400.pth 0.pth", "0 400 1000", "step"),
        ("epoch_010.safetensors epoch_002.safetensors", "2 10", "epoch"),
        ("h128_ckpt1k.pt h128_ckpt500.pt", "500 1000", "step"),
        ("epoch=1-step=90.ckpt epoch=0-step=45.ckpt last.ckpt", "45 90", "step"),
        ("weights.10-0.31.h5 weights.02-0.53.h5", "2 10", "step"),
        ("net_1.pt net_2.pt optimizer_1.pt optimizer_2.pt data_1.npz log.txt .x.pt", "1 2", "step"),
        ("checkpoint-20/model.safetensors checkpoint-3/model.safetensors", "3 20", "step"),
        ("checkpoints/a1.pt checkpoints/a2.pt model.safetensors result.json", "1 2", "a"),
        ("seed10.pt seed2.pt", "seed2 seed10", None),
        ("s0_step5.pt s1_step6.pt", "s0_step5 s1_step6", None),
        ("lstm.pt gru.pt gru.onnx", "gru.onnx gru.pt lstm.pt", None),
        ("model_7r4z.pt model_dy65k.pt", "model_7r4z model_dy65k", None),
    ],
)
def test_names_give_the_order_and_the_axis(tmp_path, names, labels, axis):
    found = lineup(tmp_path, names.split())
    assert found.labels == labels.split()
    assert (found.series and found.series.name) == axis


def test_what_is_passed_over_is_named(tmp_path):
    (note,) = lineup(tmp_path, ["1.pt", "2.pt", "best.pt", "notes.txt"]).notes
    assert "best.pt, notes.txt" in note


def test_files_in_a_shell_order_are_sorted_and_labels_stay_with_their_models(tmp_path):
    paths = sorted(save_units(tmp_path, {1000: 0.9, 400: 0.5}).iterdir())
    for labels, shown, radii in [
        (None, ["400", "1000"], [0.5, 0.9]),
        ("late, early", ["late", "early"], [0.9, 0.5]),
        ([7, 0.5], ["0.5", "7"], [0.5, 0.9]),
    ]:
        result = compare(paths, labels=labels, influence=False)
        assert result.value("models") == shown
        assert result.value("spectral_radius_per_model") == radii


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--labels", "a"], "1 labels, for 2 models"),
        (["--labels", "a,a"], "must all differ"),
        (["--instrument", "memry"], "memory"),
        (["--instrument", "memory", "--modulus", "5"], "no use for --modulus"),
        (["--instrument", "factors"], "needs --data"),
        (["step_3.npz"], "step_3.npz: No such file"),
    ],
)
def test_a_mistake_is_named(tmp_path, flags, complaint):
    assert complaint in cli_error("compare", save_units(tmp_path, {1: 0.5, 2: 0.6}), *flags)


def test_too_few_models_or_none_that_can_be_read(tmp_path):
    with pytest.raises(InputError, match="at least two models, not 1"):
        glassgauge.compare(save_units(tmp_path, {1: 0.5}))
    with pytest.raises(InputError, match="set labels"):
        glassgauge.compare({"a": 1, "b": 2})
    with pytest.raises(InputError, match=r"None of the models.*absent\.npy"):
        compare(save_units(tmp_path, {2: 0.5}), data="absent.npy")


@pytest.mark.parametrize(
    "names",
    [
        ["epoch1_step500", "epoch2_step100", "epoch2_step300"],
        ["net_2024-01-30", "net_2024-01-31", "net_2024-02-01"],
    ],
)
def test_a_number_that_starts_again_does_not_set_the_order(tmp_path, names):
    for name in names:
        (tmp_path / f"{name}.pt").touch()
    found = lineup_of(tmp_path, None, not_models=(), any_suffix=False)
    assert (found.labels, found.series) == (names, None)
