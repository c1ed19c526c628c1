import os
import sys

import pytest

from glassgauge.core.process import WorkerDiedError, WorkerProcess, WorkerStartError


def test_answers_errors_and_a_death_come_back_whatever_is_printed(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('Welcome', end='', flush=True)")
    worker = WorkerProcess({"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}, quiet=True)
    assert worker.call(os.write, 1, b"noise") == 5
    with pytest.raises(ZeroDivisionError):
        worker.call(divmod, 1, 0)
    assert worker.call(int, "11", base=2) == 3
    with pytest.raises(WorkerDiedError, match="ended with status 7"):
        worker.call(sys.exit, 7)
    assert not worker.is_alive


def test_a_worker_that_never_starts_is_told_from_one_that_dies(tmp_path):
    (tmp_path / "glassgauge.py").write_text("raise ImportError")
    with pytest.raises(WorkerStartError):
        WorkerProcess({"PYTHONPATH": str(tmp_path)}, quiet=True).call(int)
