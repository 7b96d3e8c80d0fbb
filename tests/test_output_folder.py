"""The output folder: a full record, which appears whole or not at all and destroys nothing."""

import errno
import hashlib
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.metadata import version
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from audit_support import PLAN, contents, edited, read_json, trial
from support import cli, plan_of, write_plan
from threadpoolctl import threadpool_limits

import prespec
from prespec.engine.audit import publishing
from prespec.engine.audit.plan_text import written_text
from prespec.engine.audit.publishing import publish, recover
from prespec.engine.checking.plans import load_plan
from prespec.plugins.cc import CompleteCases

OLD = {"results.json": b"old", "figures/1.svg": b"old 1", "figures/2.svg": b"old 2"}
NEW = {"results.json": b"new", "figures/1.svg": b"new 1", "report.md": b"new report"}


def test_the_folder_is_a_record_that_names_no_place_or_person(tmp_path):
    home = tmp_path / "home" / "jdoe"
    home.mkdir(parents=True)
    trial().to_csv(home / "secret.csv", index=False)
    plan = write_plan(tmp_path, edited({"data/path": str(home / "secret.csv"), "report": None}))
    plan.write_text("# my comment\n" + plan.read_text(encoding="utf-8"), encoding="utf-8")
    prespec.lock(plan)
    prespec.run(plan, out=tmp_path / "out")
    files, run = contents(tmp_path / "out"), read_json(tmp_path / "out/audit/run.json")

    listing = files.pop("audit/outputs.sha256").decode().splitlines()
    assert sorted(listing) == sorted(f"{hashlib.sha256(data).hexdigest()}  {name}" for name, data in files.items())
    assert {"results.json", "estimates.csv", "report.html", "report.md", "report.docx", "audit/log.txt"} <= set(files)
    assert files["audit/plan.yaml"].startswith(b"# my comment") and b"path: ./secret.csv" in files["audit/plan.yaml"]
    assert files["audit/plan.lock"] == (tmp_path / "plan.lock").read_bytes()
    assert f"\nnumpy=={version('numpy')}\n".encode() in files["audit/requirements.txt"]
    assert run["data"][0]["sha256"] == hashlib.sha256((home / "secret.csv").read_bytes()).hexdigest()
    assert run["software"]["plugins"]["method ipw"] == f"prespec {version('prespec')}"
    for private in ("jdoe", tmp_path.name, sys.prefix, "P007"):
        assert [name for name, data in files.items() if private.encode() in data] == []
    assert prespec.verify(tmp_path / "out").verdict == "identical"


def test_the_resolved_plan_runs_and_has_the_same_fingerprint(tmp_path):
    results = prespec.run(write_plan(tmp_path, PLAN, trial()), out=tmp_path / "out")
    resolved = tmp_path / "out/audit/plan.resolved.yaml"
    assert prespec.run(resolved, tmp_path / "data.csv").analyses == results.analyses
    assert prespec.lock(resolved) == read_json(tmp_path / "out/audit/run.json")["plan"]["fingerprint"]


def test_results_are_the_same_bytes_whatever_the_order_workers_or_other_analyses(tmp_path):
    imputed = {"method": "mi", "model": "score", "auxiliary": "age", "imputations": 4}
    plan, data = edited({"analyses/imputed": imputed}), trial()
    prespec.run(write_plan(tmp_path, plan, data), out=tmp_path / "a", workers=1)
    prespec.run(
        write_plan(tmp_path, plan, data.sample(frac=1, random_state=1).iloc[:, ::-1]), out=tmp_path / "b", workers=2
    )
    assert (tmp_path / "a/results.json").read_bytes() == (tmp_path / "b/results.json").read_bytes()
    alone = prespec.run(plan | {"analyses": {"imputed": imputed}}, data).analyses["imputed"]
    assert alone == read_json(tmp_path / "a/results.json")["analyses"]["imputed"]


def test_results_are_the_same_bytes_whatever_the_number_of_cores():
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(30_000, 12))).add_prefix("x")
    data["y"] = (data.x0 + rng.normal(size=len(data))).mask(rng.random(len(data)) < 0.2)
    formula = f"y ~ {' + '.join(data.columns[:-1])}"
    plan = plan_of(dict.fromkeys(data, "continuous"), formula, {"method": "ipw", "predictors": "x0"})

    def record(threads):
        with threadpool_limits(threads):
            return prespec.run(plan, data).record

    assert record(1) == record(2)


def test_running_again_keeps_the_earlier_run_and_the_users_files(tmp_path):
    plan = write_plan(tmp_path, PLAN, trial())
    mine = contents(tmp_path)
    prespec.run(plan, out=tmp_path)
    (tmp_path / "estimates.csv").write_text("edited by hand")
    first = {name: data for name, data in contents(tmp_path).items() if name not in mine}
    prespec.run(plan, out=tmp_path, only="complete")
    prespec.run(plan, out=tmp_path, only="weighted")
    assert contents(tmp_path / "earlier/1") == first
    assert list(read_json(tmp_path / "earlier/2/results.json")["analyses"]) == ["complete"]
    assert list(read_json(tmp_path / "results.json")["analyses"]) == ["weighted"]
    assert mine.items() <= contents(tmp_path).items()
    assert prespec.verify(tmp_path / "earlier/2").passed


@pytest.mark.parametrize("name", ["out/report.md", "out/audit", "out"])
def test_a_users_file_in_the_way_is_refused_before_the_run(tmp_path, name, monkeypatch):
    plan = write_plan(tmp_path, PLAN, trial())
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    monkeypatch.setattr(CompleteCases, "run", lambda *_: pytest.fail("It ran."))
    assert cli("run", plan, "--out", tmp_path / "out").exit_code == 2
    assert contents(tmp_path) == before


def test_a_wrong_data_option_is_not_blamed_on_the_plan(tmp_path):
    done = cli("run", write_plan(tmp_path, PLAN, trial()), "--data", "absent.csv", "--out", tmp_path / "out")
    assert done.exit_code == 2 and done.stderr.startswith("There is no file absent.csv.") and "--data" in done.stderr


def test_a_refused_run_writes_nothing(tmp_path):
    assert cli("run", write_plan(tmp_path, PLAN, trial().drop(columns="age")), "--out", tmp_path / "out").exit_code == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.csv", "plan.yaml"]


def test_ctrl_c_and_a_full_disk_leave_the_earlier_run(tmp_path, monkeypatch):
    plan = write_plan(tmp_path, PLAN, trial())
    prespec.run(plan, out=tmp_path / "out")
    before = contents(tmp_path)
    for error, status in ((KeyboardInterrupt(), 130), (OSError(errno.ENOSPC, "No space left on device"), 2)):
        monkeypatch.setattr(os, "fsync", failing_at(3, os.fsync, error))
        assert cli("run", plan, "--out", tmp_path / "out").exit_code == status
        monkeypatch.undo()
        assert contents(tmp_path) == before


def failing_at(step, function, error):
    calls = count(1)

    def failing(*arguments):
        if next(calls) == step:
            raise error
        return function(*arguments)

    return failing


@pytest.mark.parametrize("step", range(1, 9))
@pytest.mark.parametrize("killed", [False, True])
def test_a_stop_at_any_rename_is_undone(tmp_path, monkeypatch, step, killed):
    publish(tmp_path, OLD, "hashes")
    before = contents(tmp_path)
    monkeypatch.setattr(publishing, "_move", failing_at(step, publishing._move, KeyboardInterrupt()))
    if killed:
        monkeypatch.setattr(publishing, "_undo_unfinished", lambda _: None)
    with pytest.raises(KeyboardInterrupt):
        publish(tmp_path, NEW, "hashes")
    monkeypatch.undo()
    if killed:
        whole = [NEW.items() <= contents(tmp_path).items(), before == contents(tmp_path)]
        assert any(whole) or not (tmp_path / "results.json").exists()
        recover(tmp_path)
    assert contents(tmp_path) == before


KILLED_WHILE_WRITING = """
import os, sys, time, prespec
fsync, calls = os.fsync, []
def stall(file):
    calls.append(fsync(file))
    if len(calls) == 3:
        print("writing", flush=True)
        time.sleep(60)
os.fsync = stall
prespec.run(sys.argv[1], out=sys.argv[2], only="complete")
"""


def test_a_kill_in_mid_run_leaves_the_earlier_run_and_no_obstacle(tmp_path):
    plan, out = write_plan(tmp_path, PLAN, trial()), tmp_path / "out"
    prespec.run(plan, out=out)
    before = contents(out)
    with subprocess.Popen([sys.executable, "-c", KILLED_WHILE_WRITING, plan, out], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().strip() == b"writing"
        process.kill()
    assert contents(out) == before
    prespec.run(plan, out=out)
    assert contents(out / "earlier/1") == before and not (out / ".prespec/incoming").exists()


def test_a_new_folder_does_not_exist_until_it_is_whole(tmp_path):
    def watching():
        yield b"half"
        assert not (tmp_path / "out").exists()
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        publish(tmp_path / "out", {**OLD, "late.csv": watching}, "hashes")
    assert list(tmp_path.iterdir()) == []


def test_runs_aimed_at_one_folder_do_not_mix(tmp_path):
    sets = [{f"part/{part}": str(run).encode() for part in range(5)} for run in range(6)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda files: publish(tmp_path / "out", files, "hashes"), sets))
    folders = [tmp_path / "out", *(tmp_path / "out/earlier").iterdir()]
    found = sorted(b"".join(contents(folder / "part").values()) for folder in folders)
    assert found == [str(run).encode() * 5 for run in range(6)]


def test_a_listing_cannot_reach_outside_its_folder(tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    publish(tmp_path / "out", OLD, "hashes")
    with (tmp_path / "out/hashes").open("a") as listing:
        listing.write(f"{'0' * 64}  ../mine.txt\n{'0' * 64}  {tmp_path / 'mine.txt'}\n")
    publish(tmp_path / "out", NEW, "hashes")
    assert (tmp_path / "mine.txt").read_text() == "mine"


def test_an_export_is_written_in_chunks_with_text_kept_as_text(tmp_path, monkeypatch):
    chunks = [pd.DataFrame({"=id": ["=1+1", "b"], "y": [-0.1, np.nan]}), pd.DataFrame({"=id": ["c"], "y": [1 / 3]})]
    run = CompleteCases.run
    monkeypatch.setattr(CompleteCases, "run", lambda *given: replace(run(*given), exports={"rows": lambda: chunks}))
    prespec.run(PLAN, trial(), out=tmp_path, only="complete", quick=True)
    lines = (tmp_path / "exports/draft-complete-rows.csv").read_text(encoding="utf-8").splitlines()
    assert lines == ["'=id,y", "'=1+1,-0.1", "b,", f"c,{1 / 3!r}"]


def test_saving_later_refuses_data_that_have_changed(tmp_path):
    results = prespec.run(write_plan(tmp_path, PLAN, trial()))
    trial(rows=50).to_csv(tmp_path / "data.csv", index=False)
    with pytest.raises(prespec.Refusal, match="changed since it was read"):
        results.save(tmp_path / "out")


def test_a_run_without_a_folder_hashes_and_describes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(hashlib, "file_digest", lambda *_: pytest.fail("It hashed."))
    monkeypatch.setattr("prespec.engine.pipeline.completed", lambda *_: pytest.fail("It described."))
    monkeypatch.chdir(tmp_path)
    assert len(prespec.run(write_plan(Path(), PLAN, trial())).estimates) == 6
    assert len(contents(tmp_path)) == 2


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        (r"C:\Users\J Doe\data.csv", "./data.csv"),
        (r'"C:\\Users\\jdoe\\data.csv"', '"./data.csv"'),
        (r"\\server\jdoe\data.csv", "./data.csv"),
        (r'"/home/jos\xE9/data.csv"', '"./data.csv"'),
        ("'/home/o''neil/data.csv'", "'./data.csv'"),
        ("~/jdoe/data.csv", "./data.csv"),
        ("../data/data.csv", "../data/data.csv"),
    ],
)
def test_the_plan_is_kept_as_written_but_for_its_absolute_paths(tmp_path, written, kept):
    text = "prespec: 1\ndata:\n\tpath: {}  # the data\n"
    assert written_text(load_plan(write_plan(tmp_path, text.format(written)))) == text.format(kept)


def test_an_unexpected_error_leaves_no_path_in_the_record(monkeypatch):
    def broken(*_):
        raise ImportError(r"no /home/jdoe/venv/lib/fast.so, nor C:\Users\jdoe\fast.dll, for 1/2")

    monkeypatch.setattr(CompleteCases, "run", broken)
    assert "no fast.so, nor fast.dll, for 1/2" in prespec.run(PLAN, trial()).failures["complete"]
