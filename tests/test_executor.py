"""The local executor: order, errors, killed processes, interruption and memory."""

import os
import subprocess
import sys
import threading
import time

import psutil
import pytest
import units_of_work as work
from threadpoolctl import threadpool_info, threadpool_limits

from prespec.engine.parallel import processes
from prespec.engine.parallel.executor import Executor, executor_for
from prespec.engine.parallel.threads import ONE_THREAD, one_thread
from prespec.engine.parallel.worker import Worker
from prespec.spec_schema.problems import AnalysisFailure, Refusal

SQUARES = [unit**2 for unit in range(30)]


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(processes, "START_SECONDS", 0)


def test_short_work_starts_no_process(tmp_path):
    shared = work.Receipt(tmp_path / "receipts")
    assert list(Executor(4).map(work.slow_square, shared, range(3), "")) == SQUARES[:3]
    assert list(Executor(4).map(work.slow_square, shared, [], "")) == []
    assert not shared.path.exists()


def test_results_keep_their_order_and_workers_wait_for_a_slow_reader(tmp_path, eager, monkeypatch):
    monkeypatch.setattr(processes, "BUNDLE_SECONDS", 0)
    results = Executor(2).map(work.square_in_company, tmp_path, range(30), "")
    first = next(results)
    time.sleep(0.3)
    assert len(list(tmp_path.glob("*.here"))) == 2
    assert len(list(tmp_path.glob("*.started"))) <= 1 + 2 * processes.UNITS_AHEAD
    assert [first, *results] == SQUARES


def test_quick_units_are_shared_in_bundles(tmp_path, eager, monkeypatch):
    bundles, compute = [], Worker.compute
    monkeypatch.setattr(Worker, "compute", lambda worker, units: bundles.append(len(units)) or compute(worker, units))
    monkeypatch.setattr(processes, "BUNDLE_SECONDS", 10)
    assert list(Executor(2).map(work.slow_square_in_company, tmp_path, range(60), "")) == [n**2 for n in range(60)]
    assert bundles[0] == 1 < max(bundles)


def test_the_earliest_error_is_raised_in_its_turn(tmp_path, eager):
    seen = []
    with pytest.raises(AnalysisFailure, match="unit 3"):
        seen.extend(Executor(2).map(work.fail_from_three, tmp_path, range(30), ""))
    assert seen == [0, 1, 2]


def test_a_killed_process_changes_nothing(tmp_path, eager):
    assert list(Executor(2).map(work.die_unless_parent, (tmp_path, os.getpid()), range(30), "")) == SQUARES


def test_a_process_that_is_slow_to_get_going_is_not_waited_for(tmp_path, eager):
    assert list(Executor(2).map(work.stall_unless_parent, (tmp_path, os.getpid()), range(30), "")) == SQUARES


def test_work_that_cannot_be_sent_is_done_here(eager):
    assert list(Executor(2).map(work.slow_square, threading.Lock(), range(30), "")) == SQUARES


def test_a_process_serves_every_map_of_a_run_and_no_longer(tmp_path_factory, eager):
    executor = Executor(2)
    with executor.engaged():
        first, second = (set(executor.map(work.process_id, tmp_path_factory.mktemp("map"), range(6), "")) for _ in "12")
    (worker,) = first - {os.getpid()}
    assert second == first and not psutil.pid_exists(worker)


def test_a_library_that_loads_in_mid_run_has_one_thread_until_the_run_ends():
    code = """if True:
        import numpy, threadpoolctl
        from prespec.engine.parallel.threads import one_thread
        def threads(): print({pool["num_threads"] for pool in threadpoolctl.threadpool_info()})
        threadpoolctl.threadpool_limits(2)
        with one_thread():
            import scipy.linalg
            threads()
        threads()"""
    settings = {name: value for name, value in os.environ.items() if name not in ONE_THREAD}
    assert subprocess.check_output([sys.executable, "-c", code], env=settings).split() == [b"{1}", b"{2}"]


def test_one_thread_holds_until_the_last_of_two_overlapping_runs_ends():
    first, second = one_thread(), one_thread()
    with threadpool_limits(2):
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        during = {pool["num_threads"] for pool in threadpool_info()}
        second.__exit__(None, None, None)
        assert (during, {pool["num_threads"] for pool in threadpool_info()}) == ({1}, {2})


def test_an_interruption_stops_the_processes(tmp_path, eager):
    results = Executor(2).map(work.process_id, tmp_path, range(1000), "")
    worker = next(pid for pid in results if pid != os.getpid())
    with pytest.raises(KeyboardInterrupt):
        results.throw(KeyboardInterrupt())
    assert not psutil.pid_exists(worker)


@pytest.mark.parametrize(("workers", "scheduler", "words"), [(0, None, "1 or more"), (2, "unused", "cannot go with")])
def test_impossible_settings_are_refused(workers, scheduler, words):
    with pytest.raises(Refusal, match=words):
        executor_for(workers, scheduler, progress=False)
