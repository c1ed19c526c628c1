import os

import pytest

from glassgauge.core.atomic import write_files


def test_a_failed_write_replaces_none_of_the_files(tmp_path, monkeypatch):
    first, second = tmp_path / "first", tmp_path / "second"
    write_files({first: b"old", second: b"old"})
    outcomes = iter([None, OSError(28, "No space left on device")])

    def sync(_):
        if error := next(outcomes):
            raise error

    monkeypatch.setattr(os, "fsync", sync)
    with pytest.raises(OSError, match="No space"):
        write_files({first: b"new", second: b"new"})
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {
        "first": b"old",
        "second": b"old",
    }
