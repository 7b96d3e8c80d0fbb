"""A real Dask scheduler and two worker processes, on loopback."""

import socket
from collections import Counter

import psutil
import pytest
import units_of_work as work
import yaml
from distributed import LocalCluster
from support import ROOT, cli, plan_of, write_plan

import prespec
from prespec.engine.parallel import cluster as connection
from prespec.engine.parallel.executor import executor_for
from prespec.spec_schema.problems import AnalysisFailure

pytestmark = pytest.mark.xdist_group("cluster")

GENERATOR = {
    "variables": {"x": {"type": "continuous"}, "y": {"type": "continuous", "mean": "x"}},
    "missing": {"y": {"logit": "x", "share": 0.3}},
}
IMPUTED = {"method": "mi", "imputations": 3}
STUDY = plan_of({}, "y ~ x", IMPUTED, rows=200, replicates=40, report={"formats": []}) | GENERATOR


@pytest.fixture(scope="module")
def cluster():
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(
        n_workers=2, threads_per_worker=1, env={"PYTHONPATH": str(ROOT / "tests")}, **loopback
    ) as started:
        yield started


@pytest.fixture
def executor(cluster):
    return executor_for(None, cluster.scheduler_address, progress=False)


def test_data_reach_each_worker_once_and_are_dropped_afterwards(cluster, executor, tmp_path):
    shared = work.Receipt(tmp_path / "receipts")
    assert list(executor.map(work.slow_square, shared, range(60), "")) == [unit**2 for unit in range(60)]
    assert list(Counter(shared.path.read_text(encoding="utf-8").split()).values()) == [1, 1]
    assert not [name for name in cluster.scheduler.worker_plugins if name.startswith("prespec")]


def test_the_earliest_error_is_raised_in_its_turn(executor, tmp_path):
    with pytest.raises(AnalysisFailure, match="unit 3"):
        list(executor.map(work.fail_from_three, tmp_path, range(9), ""))


@pytest.mark.parametrize(
    "analysis",
    [
        IMPUTED,
        {"method": "narfcs", "delta": {"y": {"normal": {"mean": 1, "sd": 1}}}, "steps": 200},
        {"method": "lca", "items": ["x", "y", "p", "q", "r"], "classes": {"from": 1, "to": 3}},
    ],
    ids=lambda analysis: analysis["method"],
)
def test_a_plan_gives_the_bytes_of_a_local_run(cluster, tmp_path, analysis):
    plan = plan_of({"x": "continuous", "y": "continuous"}, "y ~ x", analysis, report={"formats": []})
    data = prespec.generate(GENERATOR, 200)
    path = write_plan(tmp_path, plan, data.assign(p=data.y, q=data.y.shift(), r=data.y.shift(2)))
    before = cluster.scheduler.n_tasks
    assert cli("run", path, "--out", tmp_path / "here", "--workers", 1).exit_code == 0
    assert cli("run", path, "--out", tmp_path / "there", "--scheduler", cluster.scheduler_address).exit_code == 0
    assert cluster.scheduler.n_tasks > before
    assert (tmp_path / "there/results.json").read_bytes() == (tmp_path / "here/results.json").read_bytes()


def test_a_study_gives_the_bytes_of_a_local_run_although_a_worker_is_killed(cluster, tmp_path, monkeypatch):
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(STUDY, sort_keys=False), encoding="utf-8")
    assert cli("simulate", tmp_path / "study.yaml", "--out", tmp_path / "here", "--workers", 1).exit_code == 0
    victim, in_order = psutil.Process(cluster.workers[0].pid), connection._in_order

    def with_a_kill(client, name, units):
        for index, result in enumerate(in_order(client, name, units)):
            if index == 15:
                victim.kill()
            yield result

    monkeypatch.setattr(connection, "_in_order", with_a_kill)
    address = cluster.scheduler_address
    assert cli("simulate", tmp_path / "study.yaml", "--out", tmp_path / "there", "--scheduler", address).exit_code == 0
    psutil.wait_procs([victim], timeout=10)
    assert not victim.is_running()
    for name in ("performance.csv", "replicates.csv"):
        assert (tmp_path / "there" / name).read_bytes() == (tmp_path / "here" / name).read_bytes()


def test_workers_with_other_versions_are_refused(executor, monkeypatch):
    monkeypatch.setattr(connection, "version", lambda package: "0.0")
    with pytest.raises(prespec.Refusal, match="results could differ"):
        list(executor.map(work.square, 0, range(2), ""))


def test_a_scheduler_that_does_not_answer_is_refused(monkeypatch):
    monkeypatch.setattr(connection, "CONNECTION_SECONDS", 0.3)
    with socket.socket() as silent, pytest.raises(prespec.Refusal, match="No Dask scheduler answers"):
        silent.bind(("127.0.0.1", 0))
        executor_for(None, f"tcp://127.0.0.1:{silent.getsockname()[1]}", progress=False)
