from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse

from glassgauge import InputError, load_model
from glassgauge.io.checkpoint import read_checkpoint

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

W_H = np.array([[0.5, 0, -0.25], [0.75, 0, 0], [0, 0.125, 0.5]])
VECTOR = np.array([[1.0, 2, 3]])


def save_hdf5(path, variables):
    """Version 7.3, which SciPy does not write."""

    def put(group, name, value):
        if isinstance(value, dict):
            inner = group.create_group(name)
            for field, child in value.items():
                put(inner, field, child)
        elif scipy.sparse.issparse(value):
            parts = {"data": value.data, "ir": value.indices, "jc": value.indptr}
            group.create_group(name).update(parts)
            group[name].attrs["MATLAB_sparse"] = np.uint64(value.shape[0])
        elif isinstance(value, str):
            group[name] = np.array([[ord(letter)] for letter in value], np.uint16)
            group[name].attrs["MATLAB_class"] = np.bytes_("char")
        else:
            group[name] = np.atleast_2d(value).T

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


WRITERS = {
    "6": scipy.io.savemat,
    "7": lambda path, variables: scipy.io.savemat(path, variables, do_compression=True),
    "7.3": save_hdf5,
}


@pytest.mark.parametrize("version", WRITERS)
@pytest.mark.parametrize("vector", [VECTOR, VECTOR.T])
@pytest.mark.parametrize("matrix", [np.asarray, scipy.sparse.csc_array])
def test_the_plain_layout_is_read_as_matlab_saves_it(tmp_path, version, vector, matrix):
    network = {"W_h": matrix(W_H), "W_x": vector, "W_y": 2 * vector, "b_h": -vector, "b_y": 0.5}
    network["activation"] = "tanh"
    for variables in (network, {"esn": network}):
        WRITERS[version](tmp_path / "m.mat", variables)
        model = load_model(tmp_path / "m.mat")
        first = np.tanh(2 * VECTOR[0] - VECTOR[0])
        second = np.tanh(W_H @ first - VECTOR[0])
        expected = [2 * VECTOR[0] @ state + 0.5 for state in (first, second)]
        np.testing.assert_allclose(model.outputs(np.array([[[2.0], [0]]])).ravel(), expected)


@pytest.mark.parametrize("version", WRITERS)
def test_one_unit_keeps_its_matrices(tmp_path, version):
    WRITERS[version](tmp_path / "m.mat", {"W_h": 0.5, "W_x": VECTOR, "b_h": 1.0})
    np.testing.assert_array_equal(load_model(tmp_path / "m.mat").W_x, VECTOR)


def test_files_that_matlab_itself_wrote_are_read():
    folder = Path(scipy.io.matlab.__file__).parent / "tests" / "data"
    if not folder.exists():
        pytest.skip("needs SciPy's test data")
    for name in ("testsparse_6.1_SOL2.mat", "testsparse_7.4_GLNX86.mat"):
        expected = scipy.io.loadmat(folder / name)["testsparse"].toarray()
        np.testing.assert_array_equal(
            read_checkpoint(folder / name).tensors["testsparse"], expected
        )
    angles = read_checkpoint(folder / "testhdf5_7.4_GLNX86.mat").tensors["testdouble"]
    np.testing.assert_allclose(angles, np.arange(9) * np.pi / 4)


def test_an_activation_that_cannot_be_read_is_not_taken_for_linear(tmp_path):
    cell = np.array([["tanh"]], dtype=object)
    scipy.io.savemat(tmp_path / "m.mat", {"W_h": W_H, "W_x": VECTOR, "activation": cell})
    with pytest.raises(InputError, match="single quotes"):
        load_model(tmp_path / "m.mat")


@pytest.mark.parametrize("kind", ["csr_matrix", "csc_array", "coo_array", "dok_array", "lil_array"])
def test_a_dict_may_hold_sparse_matrices(kind):
    model = load_model({"W_h": getattr(scipy.sparse, kind)(W_H), "W_x": VECTOR[0]})
    np.testing.assert_array_equal(model.W_h, W_H)


def test_a_sparse_matrix_that_points_outside_itself_is_refused():
    matrix = scipy.sparse.csr_array(W_H)
    matrix.indices[0] = 10**6
    with pytest.raises(InputError, match="sparse matrix is damaged"):
        read_checkpoint({"W_h": matrix})


@pytest.mark.parametrize("version", WRITERS)
def test_a_damaged_file_loads_or_gives_our_own_error(tmp_path, monkeypatch, version):
    monkeypatch.setattr("glassgauge.io.formats.isolation.PATIENCE_SECONDS", 2)
    path, network = tmp_path / "m.mat", {"W_h": scipy.sparse.csc_array(W_H), "W_x": VECTOR}
    WRITERS[version](path, {"esn": network | {"activation": "tanh"}})
    content, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    for _ in range(50):
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[128 + rng.choice(np.flatnonzero(damaged[128:]))] = rng.integers(256)
        path.write_bytes(damaged.tobytes())
        try:
            load_model(path)
        except InputError:
            refused += 1
    assert refused > 5
