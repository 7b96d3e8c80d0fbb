"""Latent classes of missed items.

HABITAT 2011 (Barnett et al. 2017): 6,901 people and 286 items, with 2 to 20 classes. Each program uses its default
search. The last column gives the range, over the numbers of classes, of our log likelihood less the peer's.
"""

import csv
import json
import os
import tempfile
from pathlib import Path

from harness import PRESPEC, SHARED_DATA, Comparison, Timing, command, python

HABITAT = SHARED_DATA / "habitat.csv.gz"
PEERS = Path(__file__).parents[1] / "peers"
SIZES = list(range(2, 21))
STEPMIX_SIZES = SIZES[::3]
PLAN = {"prespec": 1, "data": {"path": str(HABITAT), "id": "id"}, "analyses": {"a": {"method": "lca"}}}
RECORDED = (
    "Rmixmod takes too long to time on every run. Its figures are from benchmarks/peers/rmixmod_habitat.csv, recorded "
    "on the same kind of machine while other work ran; set RMIXMOD_RSCRIPT to an Rscript that has it to record anew."
)
SCALED = f"StepMix was timed at {len(STEPMIX_SIZES)} of the {len(SIZES)} numbers of classes, evenly spread, and scaled."
GROWTH = (
    "The larger sample is ten copies of HABITAT with 10% of each copy's missed cells moved to other items, so that its "
    "patterns differ. Growth in step with the missed cells would give a ratio of 0.1."
)


def habitat(copies):
    import numpy as np
    import pandas as pd

    frame = pd.read_csv(HABITAT).drop(columns="id")
    rows, items = np.nonzero(np.tile(frame.isna(), (copies, 1)))
    rng = np.random.default_rng(1)
    items = np.where(rng.random(len(items)) < 0.1 * (copies > 1), rng.permutation(items), items)
    answers = np.ones((copies * len(frame), frame.shape[1]), order="F")
    answers[rows, items] = np.nan
    return pd.DataFrame(answers, columns=frame.columns, copy=False)


def logliks(results):
    return [fit["loglik"] for fit in results["a"]["details"]["fits"]]


def ours(copies):
    import prespec

    frame = habitat(copies)
    return lambda: logliks(prespec.run(PLAN | {"data": {}}, frame, workers=1).analyses)


def stepmix():
    from stepmix.stepmix import StepMix

    missed = habitat(1).isna().to_numpy(float)
    models = [StepMix(size, measurement="binary", random_state=1, progress_bar=0) for size in STEPMIX_SIZES]
    return lambda: [model.fit(missed).score(missed) * len(missed) for model in models]


def rmixmod():
    record = PEERS / "rmixmod_habitat.csv"
    if rscript := os.environ.get("RMIXMOD_RSCRIPT"):
        command(rscript, PEERS / "rmixmod.R", HABITAT, ",".join(map(str, SIZES)), record)
    rows = list(csv.DictReader(record.read_text(encoding="utf-8").splitlines()))
    keys = ("processor_seconds", "wall_seconds", "peak_megabytes", "loglik")
    cpu, wall, peak, loglik = ([float(row[key]) for row in rows] for key in keys)
    return Timing(sum(cpu), sum(wall), max(peak), loglik, f"Rmixmod {rows[0]['version']}")


def lead(mine, theirs):
    gaps = [own - other for own, other in zip(mine, theirs, strict=True)]
    if min(gaps) < -0.01:
        raise AssertionError(f"A likelihood is below the peer's: {gaps}")
    return f"{min(gaps):+,.0f} to {max(gaps):+,.0f}"


def comparisons():
    mine, theirs = python(ours, 1, repeats=1), rmixmod()
    yield Comparison("HABITAT (API)", mine, "Rmixmod", theirs, 50, lead(mine.value, theirs.value), RECORDED)
    with tempfile.TemporaryDirectory() as folder:
        plan, out = Path(folder, "plan.yaml"), Path(folder, "out")
        plan.write_text(json.dumps(PLAN), encoding="utf-8")
        whole = command(*PRESPEC, "run", plan, "--out", out, "--workers", "1")
        found = logliks(json.loads((out / "results.json").read_text(encoding="utf-8"))["analyses"])
    yield Comparison("HABITAT, with the report (command line)", whole, "Rmixmod", theirs, 50, lead(found, theirs.value))
    theirs = python(stepmix, repeats=1, peer="stepmix").scaled(len(SIZES) / len(STEPMIX_SIZES))
    yield Comparison("HABITAT (API)", mine, "StepMix", theirs, 10, lead(mine.value[::3], theirs.value), SCALED)
    yield Comparison(
        "Ten times the rows (API)", python(ours, 10, repeats=1), "prespec on HABITAT", mine, 0.1, note=GROWTH
    )
