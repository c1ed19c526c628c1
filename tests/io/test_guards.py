"""Limits on sizes, and files that try to lead the reader elsewhere."""

import os
import struct
import time
import tracemalloc
import zipfile
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
import torch

from glassgauge import InputError
from glassgauge.core.limits import MAX_FILE_BYTES, raised_limits, require_within
from glassgauge.io.checkpoint import read_checkpoint
from glassgauge.io.formats import isolation


def long_file(path):
    with path.open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)


def zip_bomb(path, *names):
    with zipfile.ZipFile(path, "w") as archive:
        for name in names:
            archive.writestr(name, b"")
            archive.getinfo(name).file_size = 2**40


def npz_header(path):
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    with zipfile.ZipFile(path, "w") as archive, archive.open("W_h.npy", "w") as entry:
        np.lib.format.write_array_header_1_0(entry, header)


def hdf5_shapes(path, shape, count=1):
    with h5py.File(path, "w") as file:
        for number in range(count):
            file.create_dataset(str(number), shape, "i1", compression="gzip")


def matlab_bomb(path):
    packed = zlib.compress(struct.pack("<II", 14, 2**32 - 8))
    variable = struct.pack("<II", 15, len(packed)) + packed
    path.write_bytes(b"MATLAB 5.0".ljust(124) + b"\0\1IM" + 2 * variable)


def torch_tree(path):
    tree = {}
    for _ in range(12):
        tree = dict.fromkeys(range(10), tree)
    torch.save(tree, path)


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (long_file, "file's size"),
        (lambda path: zip_bomb(path, "W_h.npy"), "unpacked size"),
        (lambda path: zip_bomb(path, "model/data.pkl"), "unpacked size"),
        (lambda path: zip_bomb(path, "config.json", "model.weights.h5"), "unpacked size"),
        (npz_header, "unpacked size"),
        (lambda path: hdf5_shapes(path, (10**8,), count=50), "unpacked size"),
        (lambda path: hdf5_shapes(path, (20_000, 20_000)), "units"),
        (lambda path: torch.save({"W_x": [[[[0.0] * 999] * 998] * 997] * 9}, path), "unpacked"),
        (matlab_bomb, "unpacked size"),
        (lambda path: scipy.io.savemat(path, {"W_h": scipy.sparse.eye_array(10**5)}), "units"),
        (lambda path: torch.save({"W_x": torch.zeros(1).expand(10**12)}, path), "unpacked size"),
    ],
)
def test_a_huge_file_is_refused_before_it_is_allocated(tmp_path, write, cause):
    write(tmp_path / "m.mat")
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=f"{cause}.*--raise-limits FACTOR"):
            read_checkpoint(tmp_path / "m.mat")
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


def test_a_huge_sparse_matrix_or_an_endless_tree_is_refused(tmp_path):
    with pytest.raises(InputError, match="unpacked size"):
        read_checkpoint({"W_x": scipy.sparse.coo_array((10**9, 10))})
    torch_tree(tmp_path / "m.pt")
    with pytest.raises(InputError, match="number of its entries"):
        read_checkpoint(tmp_path / "m.pt")


def test_a_sparse_tensor_that_points_outside_itself_is_refused(tmp_path):
    stray = torch.sparse_coo_tensor([[0], [10**6]], [1.0], (2, 2), check_invariants=False)
    torch.save({"W_h": stray}, tmp_path / "m.pt")
    with pytest.raises(InputError, match="damaged"):
        read_checkpoint(tmp_path / "m.pt")


def test_limits_are_raised_inside_the_block_alone():
    with raised_limits(3):
        require_within("The count", 30, 10)
        with pytest.raises(InputError, match=r"The count is 31, above the limit of 30.* to 4 or"):
            require_within("The count", 31, 10)
    with pytest.raises(InputError, match="limit of 10"):
        require_within("The count", 11, 10)
    with pytest.raises(InputError, match="--raise-limits must be"), raised_limits(0):
        pass


def test_raised_limits_reach_the_worker(tmp_path):
    hdf5_shapes(tmp_path / "m.h5", (10**10,))
    with raised_limits(2), pytest.raises(InputError, match=f"limit of {2**33:,}"):
        read_checkpoint(tmp_path / "m.h5")


@pytest.mark.parametrize("way", ["external link", "soft link", "external storage", "virtual"])
def test_a_path_inside_an_hdf5_file_is_never_followed(tmp_path, way):
    other = str(tmp_path / "other.h5")
    with h5py.File(other, "w") as file:
        file["W"] = np.eye(2)
    with h5py.File(tmp_path / "m.h5", "w") as file:
        if way == "external link":
            file["W_h"] = h5py.ExternalLink(other, "W")
        elif way == "soft link":
            file["optimizer"] = h5py.ExternalLink(other, "/")
            file["W_h"] = h5py.SoftLink("/optimizer/W")
        elif way == "external storage":
            file.create_dataset("W_h", (2, 2), "f8", external=[(other, 0, 32)])
        else:
            layout = h5py.VirtualLayout((2, 2), "f8")
            layout[:] = h5py.VirtualSource(other, "W", (2, 2))
            file.create_virtual_dataset("W_h", layout)
    with pytest.raises(InputError, match=f"{way}.*never followed"):
        read_checkpoint(tmp_path / "m.h5")


def test_any_hdf5_file_gives_its_datasets_unless_it_holds_itself(tmp_path):
    with h5py.File(tmp_path / "m.h5", "w") as file:
        file["net/W_h"], file["net/activation"] = np.eye(2), "tanh"
    checkpoint = read_checkpoint(tmp_path / "m.h5")
    assert (list(checkpoint.tensors), checkpoint.settings) == (
        ["net.W_h"],
        {"net.activation": "tanh"},
    )
    with h5py.File(tmp_path / "m.h5", "a") as file:
        file["net/again"] = file["net"]
    with pytest.raises(InputError, match="nest without end"):
        read_checkpoint(tmp_path / "m.h5")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
def test_a_reader_that_hangs_is_ended_and_the_next_file_is_read(tmp_path, monkeypatch):
    os.mkfifo(tmp_path / "silent")
    (tmp_path / "notes").write_bytes(b"hello")
    read = isolation.isolated(Path.read_bytes)
    with monkeypatch.context() as patch:
        patch.setattr(isolation, "PATIENCE_SECONDS", 0.2)
        started = time.monotonic()
        with pytest.raises(RuntimeError, match="crashed or hung"):
            read(tmp_path / "silent")
    assert time.monotonic() - started < 20
    assert read(tmp_path / "notes") == b"hello"
