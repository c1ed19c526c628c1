import os
import subprocess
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


def test_nothing_reads_stdin_while_a_call_runs():
    """On Windows, a thread that does can hang the first import of SciPy."""
    worker = WorkerProcess({})
    innermost = "[f.f_code.co_name for f in __import__('sys')._current_frames().values()]"
    assert set(worker.call(eval, innermost, {})) <= {"_end_with_parent", "<module>", "<listcomp>"}
    worker.stop()


def test_a_busy_worker_ends_when_its_caller_is_killed():
    script = (
        "import os; from glassgauge.core.process import WorkerProcess; WorkerProcess({}).call("
        "exec, f'import os, time; os.kill({os.getpid()}, 9); time.sleep(600)', {})"
    )
    # The worker shares this stderr, which stays open for as long as it lives.
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert (ran.returncode, ran.stderr) == (-9, b"")
