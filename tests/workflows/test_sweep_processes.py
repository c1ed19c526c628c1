"""Sweeps on real processes, which these tests start and kill."""

import json
import re
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest
import xarray

import glassgauge
from compare_support import save_units
from support import cli_error
from sweep_support import TEXT, bytes_spec, counts, sweep_inline, table, toy_toml, wait_until

distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")

# Even without a dashboard Dask serves a health page, and by default on every interface.
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def started(*arguments, **options):
    with subprocess.Popen([sys.executable, "-m", *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A client of a scheduler, and the processes of its two workers by name."""
    home = tmp_path_factory.mktemp("cluster")
    card = home / "scheduler.json"
    common = [*LOOPBACK, "--scheduler-file", card]
    with ExitStack() as stack:
        stack.enter_context(started("dask", "scheduler", *common, "--port", 0, cwd=home))
        worker = [
            "dask",
            "worker",
            *common,
            "--nthreads",
            1,
            "--no-nanny",
            "--local-directory",
            home,
        ]
        workers = {
            name: stack.enter_context(started(*worker, "--name", name, cwd=home)) for name in "ab"
        }
        wait_until(card.exists)
        client = stack.enter_context(distributed.Client(scheduler_file=card, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield client, workers


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    """A spec, and the table that an undisturbed run on local workers makes of it."""
    folder = tmp_path_factory.mktemp("local")
    spec = toy_toml(folder, "sparsity = [0, 0.5, 0.9]\nseed = [0, 1, 2, 3]", steps=1500)
    assert counts(glassgauge.sweep(spec, threads=2, out=folder)) == [12, 12, 0, 0]
    return spec, table(folder)


def test_dask_gives_the_same_numbers_and_models_as_a_local_run(cluster, local, tmp_path):
    (client, _), (spec, expected) = cluster, local
    result = glassgauge.sweep(spec, scheduler=client.scheduler.address, out=tmp_path)
    assert counts(result) == [12, 12, 0, 0]
    xarray.testing.assert_identical(table(tmp_path), expected)
    name = expected["cell_model"].values[0, 0]
    ours, theirs = (glassgauge.load_model(folder / name) for folder in (tmp_path, spec.parent))
    assert (ours.W == theirs.W).all()


def test_workers_need_no_sight_of_the_data_file(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # From the workers' own folder, this path leads nowhere.
    (tmp_path / "text").write_bytes(TEXT)
    spec = bytes_spec("text", seed=[0])
    remote = glassgauge.sweep(spec, scheduler=cluster[0].scheduler.address).to_xarray()
    assert {"bits_per_token", "factors_bits_per_token", "mean_r2"} <= set(remote)
    xarray.testing.assert_equal(remote, sweep_inline(spec).to_xarray())


@pytest.mark.parametrize("where", ["scheduler", "worker"])
def test_a_cluster_without_glassgauge_is_named_and_no_cell_is_blamed(
    cluster, local, tmp_path, where
):
    client = cluster[0]
    run = client.run if where == "worker" else client.run_on_scheduler

    def hide():  # To Python, a None among its modules means that there is no such module.
        sys.hidden = patch = pytest.MonkeyPatch()
        patch.setitem(sys.modules, "glassgauge", None)

    run(hide)
    try:
        message = cli_error(
            "sweep", local[0], "--scheduler", client.scheduler.address, "--out", tmp_path
        )
    finally:
        run(lambda: sys.hidden.undo())
    assert re.search(f"The Dask {where} tcp://.* can't import glassgauge", message)
    assert not list(tmp_path.glob("cells/*"))


def test_a_worker_killed_in_mid_run_costs_no_cell(cluster, local, tmp_path):
    (client, workers), (spec, expected), killed = cluster, local, []
    names = client.run(lambda dask_worker: dask_worker.name)

    def kill_a_busy_worker(*_):
        busy = [] if killed else [address for address, keys in client.processing().items() if keys]
        if busy:
            killed.append(workers[names[busy[0]]])
            killed[0].kill()

    result = glassgauge.sweep(
        spec, scheduler=client.scheduler.address, out=tmp_path, progress=kill_a_busy_worker
    )
    assert killed[0].wait() == -signal.SIGKILL
    assert counts(result) == [12, 12, 0, 0]
    xarray.testing.assert_identical(table(tmp_path), expected)


@pytest.mark.parametrize("on_dask", [True, False])
def test_a_driver_killed_outright_is_resumed(cluster, local, tmp_path, on_dask):
    (client, _), (spec, expected) = cluster, local
    where = ["--scheduler", client.scheduler.address] if on_dask else ["--threads", 1]
    with started("glassgauge", "sweep", spec, "--out", tmp_path, *where) as driver:
        wait_until(lambda: list(tmp_path.glob("cells/*.json")))
        children = psutil.Process(driver.pid).children()
    wait_until(lambda: all(map(has_ended, children)))
    stored = len(list(tmp_path.glob("cells/*.json")))
    result = glassgauge.sweep(spec, scheduler=client.scheduler.address, out=tmp_path)
    assert counts(result) == [12, 12 - stored, stored, 0]
    xarray.testing.assert_identical(table(tmp_path), expected)


def test_ctrl_c_does_not_wait_for_a_running_cell(tmp_path):
    spec = tmp_path / "spec.toml"
    spec.write_text('run = "toy"\n[fixed]\nmodels = 4\n[grid]\nsteps = [10, 1_000_000_000]')
    command = ["glassgauge", "sweep", spec, "--out", tmp_path, "--threads", 1]
    with started(*command, stderr=subprocess.PIPE, preexec_fn=heed_ctrl_c) as driver:
        (record,) = wait_until(lambda: list(tmp_path.glob("cells/*.json")))
        (worker,) = psutil.Process(driver.pid).children()
        driver.send_signal(signal.SIGINT)
        assert driver.communicate(timeout=120)[1].endswith(b"error: Interrupted.\n")
    assert (driver.returncode, has_ended(worker)) == (1, True)
    assert json.loads(record.read_bytes())["settings"]["steps"] == 10


def test_a_scheduler_that_does_not_answer_is_bad_input(local):
    import dask

    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert "dask scheduler" in cli_error("sweep", local[0], "--scheduler", address, "--dry-run")


def test_a_missing_dask_names_the_extra(local, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "dask[distributed]" in cli_error(
        "sweep", local[0], "--scheduler", "tcp://127.0.0.1:0", "--dry-run"
    )


def heed_ctrl_c():
    """Tests that run in a shell's background would pass on an order to ignore it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_comparison_runs_on_dask_workers_in_another_folder(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(save_units(tmp_path, {1: 0.5, 2: 0.9}))
    address = cluster[0].scheduler.address
    result = glassgauge.compare(".", scheduler=address, influence=False)
    assert result.value("memory_window_per_model") == [7, 44]
