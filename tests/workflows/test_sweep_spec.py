from pathlib import Path

import pytest

from glassgauge import InputError
from glassgauge.workflows.sweep.spec import read_spec
from support import cli_error
from sweep_support import TEXT, bytes_spec

GOOD = 'run = "delay"\n[fixed]\nweight-decay = 0\nsteps = 1e3\n[grid]\ndelay = [3, 5]\n'


def keys(run, seed=0, fixed=None, **grid):
    return read_spec({"run": run, "fixed": fixed or {}, "grid": grid}, seed).keys


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (GOOD + "sparsty = [0]", "Did you mean 'sparsity'?"),
        (GOOD + "sparsity = [0, 0.5, 1]", "At sparsity = 1: sparsity must be"),
        (GOOD + "sparsity = [nan]", "sparsity must be a finite number"),
        (GOOD + "length = [25, 4]", "At delay = 5, length = 4: delay 5 needs a length above"),
        (GOOD + 'bias = ["false"]', "bias must be true or false"),
        (GOOD + "hidden = [1, true]", "hidden must be a whole number"),
        (GOOD + "hidden = [2026-01-01]", "hidden must be a whole number"),
        (GOOD + "hidden = [{a = 1}]", "hidden must be a whole number"),
        (GOOD + "seed = [-1]", "seed must be a whole number"),
        (GOOD + 'rank = ["exact"]\nactivation = ["relu-pre"]', "Use rank heldout"),
        (GOOD + "hidden = 2", "Put it in brackets"),
        (GOOD + "hidden = []", "one or more values"),
        (GOOD + "steps = [1]", "both [fixed] and [grid]"),
        (GOOD + "threads = [1]", "can't be set for a cell"),
        (GOOD + "hidden = [1,", "not valid TOML"),
        (GOOD + f"seed = {[*range(400)]}\nmodels = {[*range(1, 400)]}", "the most is 100,000"),
        (GOOD.replace("1e3", "[1, 2]"), "Move it to [grid]"),
        (GOOD.replace("[grid]", "[gird]"), "Did you mean 'grid'?"),
        (GOOD.replace('"delay"', '"dealy"'), "Did you mean 'delay'?"),
        ('run = "toy"', "no grid"),
        ('run = "toy"\n[grid]\nfeatures = [4, 5]\ncorrelation = ["correlated"]', "features = 5"),
        ('run = "modadd"\n[grid]\nheads = [4, 3]', "At heads = 3"),
        ('run = "bytes"\n[grid]\nhidden = [4]', 'needs data = "PATH"'),
        ('run = "bytes"\n[grid]\ndata = ["gone.txt"]', "gone.txt: No such file"),
        ('run = "bytes"\n[grid]\ndata = ["s.toml"]\nbytes = [2]', "too short"),
    ],
    ids=lambda text: text[-30:],
)
def test_a_bad_spec_is_refused_before_any_work(tmp_path, text, expected):
    (tmp_path / "s.toml").write_text(text)
    message = cli_error("sweep", tmp_path / "s.toml", "--out", tmp_path / "out")
    assert "s.toml: " in message
    assert expected in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_spec_reads_alike_from_any_editor(tmp_path, encoding, newline):
    (tmp_path / "s.toml").write_text(GOOD, encoding, newline=newline)
    fixed = {"weight_decay": 0.0, "steps": 1000}
    assert read_spec(tmp_path / "s.toml", 0).keys == keys("delay", fixed=fixed, delay=(3, 5))


def test_a_cell_is_its_settings_however_they_are_spelt():
    (plain,) = keys("delay", delay=[7])
    assert keys("delay", sparsity=[0, 0.0, -0.0]) == [plain]
    assert keys("delay", rank=["auto", "exact"]) == [plain, plain]
    assert keys("delay", fixed={"models": 1024.0}, hidden=range(2, 4))[0] == plain
    assert (
        keys("delay", seed=1, delay=[7]) == keys("delay", fixed={"seed": 1}, delay=[7]) != [plain]
    )
    text = {"data": TEXT}
    spelt_out = text | {"optimizer": "adamw", "init": "xavier", "hidden": 128}
    assert keys("bytes", 0, text, preset=["xavier"]) == keys("bytes", 0, spelt_out, lr=[0.002])


def test_data_counts_by_its_content(tmp_path):
    for name, content in {"a": TEXT, "copy": TEXT, "other": TEXT + b"!"}.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "s.toml").write_text('run = "bytes"\n[grid]\ndata = ["a", "copy", "other"]')
    first, copy, other = read_spec(tmp_path / "s.toml", 0).keys
    assert first == copy != other
    assert read_spec(bytes_spec(TEXT, seed=[0]) | {"fixed": {"data": TEXT}}, 0).keys == [first]


def test_two_sources_of_the_seed_are_refused():
    with pytest.raises(InputError, match="so does --seed"):
        read_spec({"run": "toy", "grid": {"seed": [0]}}, 1)


@pytest.mark.parametrize(("figure", "cells"), [("4_3", 16), ("4_4", 48), ("4_5", 16)])
def test_the_examples_are_good_specs(figure, cells):
    path = Path(__file__).parents[2] / "examples" / f"figure_{figure}.toml"
    assert len(set(read_spec(path, 0).keys)) == cells
