import json
import multiprocessing
from concurrent.futures import Executor, Future, ProcessPoolExecutor

import pytest

from glassgauge import InputError
from glassgauge.sweeps.driver import run_cells
from glassgauge.sweeps.grid import Cell
from glassgauge.sweeps.store import Store, model_name
from glassgauge.sweeps.workers import Workers, workers_for
from sweep_support import Inline, canned, canned_unless_fatal

CELLS = [Cell({"number": number}) for number in range(8)]


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path).locked():
        yield Store(tmp_path)


def run(store, workers, function=canned, report=lambda *_: None, cells=CELLS):
    return run_cells(
        cells, lambda to, cell: to.executor.submit(function, cell), workers, store, report
    )


def errors(store):
    found = {n: store.load(cell.key).error for n, cell in enumerate(CELLS)}
    return {n: error for n, error in found.items() if error}


def test_a_local_worker_that_dies_fails_only_its_own_cell(store):
    with workers_for(None, None, 2) as workers:
        assert run(store, workers, canned_unless_fatal) == []
    assert errors(store).keys() == {2, 4}
    assert "killed by signal 9" in errors(store)[2]
    assert errors(store)[4] == "ZeroDivisionError: four"


def test_a_broken_process_pool_fails_only_the_cell_that_broke_it(store):
    pool = ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))
    with pool, workers_for(pool, None, 2) as workers:
        (warning,) = run(store, workers, canned_unless_fatal)
    assert "Local workers ran the other cells" in warning
    assert errors(store).keys() == {2, 4}


def test_few_cells_are_in_flight_at_once(store):
    executor, ahead = Inline(), []
    cells = (Cell({"number": number}) for number in range(50))

    def report(stored, _):
        ahead.append(len(executor.cells) - stored)

    run(store, Workers(executor, lambda: 3), report=report, cells=cells)
    assert (max(ahead), len(executor.cells)) == (6, 50)


def test_ctrl_c_stores_what_has_finished(store):
    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(store, Workers(Inline(), lambda: 1), report=interrupt)
    assert [store.load(cell.key) is not None for cell in CELLS] == [True] * 2 + [False] * 6


@pytest.mark.parametrize("cancels", [True, False])
def test_an_executor_that_goes_away_stops_the_sweep_and_blames_no_cell(store, cancels):
    class Gone(Executor):
        def submit(self, *_):
            if not cancels:
                raise RuntimeError("closed")
            future = Future()
            future.cancel()
            future.set_running_or_notify_cancel()
            return future

    with pytest.raises(OSError, match="run the sweep again"):
        run(store, Workers(Gone(), lambda: 1))
    assert not any(store.has_record(cell.key) for cell in CELLS)


def test_a_cell_that_is_cut_off_altered_or_misplaced_counts_as_missing(store):
    cell, other = CELLS[:2]
    store.save(cell, canned(cell))
    assert store.load(cell.key) == canned(cell)
    record, model = store.folder / "cells" / f"{cell.key}.json", store.folder / model_name(cell.key)
    whole = record.read_bytes()
    assert json.loads(whole)["format"] == 1
    altered = whole.replace(b'"value": 0.', b'"value": 1.')
    for damaged in (*(whole[:size] for size in range(len(whole))), altered, b"[]", b"\xff"):
        record.write_bytes(damaged)
        assert store.load(cell.key) is None
    record.write_bytes(whole)
    record.with_stem(other.key).write_bytes(whole)
    assert store.load(other.key) is None
    model.write_bytes(model.read_bytes()[:-1])
    assert store.load(cell.key) is None


def test_a_later_format_is_refused(store):
    (store.folder / "sweep.json").write_text('{"sweep_format": 2}')
    with pytest.raises(InputError, match="Upgrade glassgauge"):
        store.exists()


def test_a_later_releases_cell_is_refused_and_not_done_again(store, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr("glassgauge.sweeps.store.FORMAT", 2)
        store.save(CELLS[0], canned(CELLS[0]))
    with pytest.raises(InputError, match=r"format 2.*Upgrade glassgauge"):
        store.load(CELLS[0].key)


def test_the_key_and_seed_of_a_cell_never_change():
    """Stored sweeps depend on them."""
    cell = Cell({"run": "toy", "sparsity": -0.0, "importance": (1.0, 0.5)})
    assert (cell.key, cell.seed) == ("1b607f1ad7f3e5406a71b0fa", 0x1B607F1AD7F3)
