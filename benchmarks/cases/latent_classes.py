"""Latent classes of missed items.

HABITAT 2011 (Barnett et al. 2017): 6,901 people and 286 items, with 2 to 20 classes; and a small generated sample.
Each program uses its default search. The last column gives the range, over the numbers of classes, of our log
likelihood less the peer's.
"""

import csv
import os
import tempfile
from dataclasses import replace
from pathlib import Path

from harness import SHARED_DATA, Comparison, Timing, agree, command, python, run_plan

HABITAT = SHARED_DATA / "habitat.csv.gz"
PEERS = Path(__file__).parents[1] / "peers"
SIZES, SMALL_SIZES = list(range(2, 21)), [2, 3, 4, 5]
RMIXMOD_SIZES, STEPMIX_SIZES = [2, 4, 6], [5, 11, 17]
RECORDED = (
    "Rmixmod takes too long to run in full. Its log likelihoods are from benchmarks/peers/rmixmod_habitat.csv. It was "
    f"run again at {len(RMIXMOD_SIZES)} small numbers of classes and found the same solutions; the whole record's time "
    "was scaled by the ratio of those times to the recorded ones."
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


def write_small(path, rows=500, items=20):
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(2)
    chances = rng.beta(1, 3, (3, items)) * [[0.05], [0.5], [1]]
    missed = rng.random((rows, items)) < chances[rng.choice(3, rows, p=[0.6, 0.25, 0.15])]
    pd.DataFrame(np.where(missed, np.nan, 1)).add_prefix("q").to_csv(path, index_label="id")


def plan(sizes, **data):
    analysis = {"method": "lca", "classes": {"from": sizes[0], "to": sizes[-1]}}
    return {"prespec": 1, "data": data, "analyses": {"a": analysis}}


def logliks(results):
    return [fit["loglik"] for fit in results["a"]["details"]["fits"]]


def ours(copies):
    import prespec

    frame = habitat(copies)
    return lambda: logliks(prespec.run(plan(SIZES), frame, workers=1).analyses)


def ours_small(path):
    import pandas as pd

    import prespec

    frame = pd.read_csv(path).drop(columns="id")
    return lambda: logliks(prespec.run(plan(SMALL_SIZES), frame, workers=1).analyses)


def from_a_file(path, sizes, repeats):
    whole = run_plan(plan(sizes, id="id"), path, repeats)
    return replace(whole, value=logliks(whole.value))


def stepmix():
    from stepmix.stepmix import StepMix

    missed = habitat(1).isna().to_numpy(float)
    models = [StepMix(size, measurement="binary", random_state=1, progress_bar=0) for size in STEPMIX_SIZES]
    return lambda: [model.fit(missed).score(missed) * len(missed) for model in models]


def recorded(path, sizes):
    """The fits in a file that rmixmod.R wrote; of two with as many classes, the later and so the warm one."""
    rows = {int(row["classes"]): row for row in csv.DictReader(path.read_text(encoding="utf-8").splitlines())}
    keys = ("processor_seconds", "wall_seconds", "peak_megabytes", "loglik")
    cpu, wall, peak, loglik = ([float(rows[size][key]) for size in sizes] for key in keys)
    return Timing(sum(cpu), sum(wall), max(peak), loglik, f"Rmixmod {rows[sizes[0]]['version']}")


def rmixmod(data, sizes, rounds=1):
    """The fits alone, and the whole command."""
    with tempfile.TemporaryDirectory() as folder:
        rscript, out = os.environ.get("RMIXMOD_RSCRIPT", "Rscript"), Path(folder, "fits.csv")
        whole = command(rscript, PEERS / "rmixmod.R", data, ",".join(map(str, sizes * rounds)), out)
        fits = recorded(out, sizes)
    return fits, replace(whole, value=fits.value, version=fits.version)


def rmixmod_on_habitat():
    record = PEERS / "rmixmod_habitat.csv"
    now, then = rmixmod(HABITAT, RMIXMOD_SIZES)[0], recorded(record, RMIXMOD_SIZES)
    agree(now.value, then.value, 0.01)
    return recorded(record, SIZES).scaled(now.cpu / then.cpu)


def lead(mine, theirs):
    gaps = [own - other for own, other in zip(mine, theirs, strict=True)]
    if min(gaps) < -0.01:
        raise AssertionError(f"A likelihood is below the peer's: {gaps}")
    return f"{min(gaps):+,.0f} to {max(gaps):+,.0f}"


def against_rmixmod(job, mine, theirs, goal, note=""):
    return Comparison(job, mine, "Rmixmod", theirs, goal, lead(mine.value, theirs.value), note)


def comparisons():
    with tempfile.TemporaryDirectory() as folder:
        write_small(path := Path(folder, "small.csv"))
        job = "500 people, 20 items, 2 to 5 classes"
        yield against_rmixmod(f"{job} (API)", python(ours_small, path), rmixmod(path, SMALL_SIZES, rounds=2)[0], 10)
        whole = from_a_file(path, SMALL_SIZES, repeats=2)
        yield against_rmixmod(f"{job} (command line)", whole, rmixmod(path, SMALL_SIZES)[1], 10)
    mine, theirs = python(ours, 1, repeats=1), rmixmod_on_habitat()
    yield against_rmixmod("HABITAT (API)", mine, theirs, 50, RECORDED)
    yield against_rmixmod("HABITAT, with the report (command line)", from_a_file(HABITAT, SIZES, repeats=1), theirs, 50)
    theirs = python(stepmix, repeats=1, peer="stepmix").scaled(len(SIZES) / len(STEPMIX_SIZES))
    found = [mine.value[SIZES.index(size)] for size in STEPMIX_SIZES]
    yield Comparison("HABITAT (API)", mine, "StepMix", theirs, 10, lead(found, theirs.value), SCALED)
    larger = python(ours, 10, repeats=1)
    yield Comparison("Ten times the rows (API)", larger, "prespec on HABITAT", mine, 0.1, note=GROWTH)
