"""The Bayesian selection model.

The paper's model has seven sub-models, and 95% of its outcomes are missing. Where both sides finish, the peer's time is
scaled to the number of effective draws that prespec made: the smallest bulk or tail effective sample size of the
model's terms and delta. JAGS has its `glm` module loaded. NumPyro is given the same marginalised model, started at the
mode and whitened by the Hessian, and is timed on its draws alone; prespec's time covers all its work.
"""

import json
import runpy
import tempfile
from pathlib import Path

from harness import PRESPEC, SHARED_DATA, Comparison, agree, command, python, r

PEERS = Path(__file__).parents[1] / "peers"
PAPER_DATA, SMALL_DATA = SHARED_DATA / "mnar_100k.csv.gz", SHARED_DATA / "sim_screening.csv"
PAPER_ITERATIONS, TIMED_ITERATIONS, TIMED_ROWS = 50_000, 10, 10_000
NUMPYRO_ROWS = 20_000

PAPER_PLAN = {
    "prespec": 1,
    "data": {"path": str(PAPER_DATA)},
    "variables": {name: {"type": "binary"} for name in ("y", "w", "z1", "z3", "a1", "a2", "d")}
    | {name: {"type": "continuous"} for name in ("x", "z2")},
    "models": {"main": {"formula": "y ~ x + z1 + z2 + z3 + w", "family": "logistic", "focus": "x"}},
    "analyses": {
        "sm": {
            "method": "sm",
            "response": "x + a1 + a2 + d",
            "auxiliary": ["a1", "a2", "d"],
            "order": ["w", "x"],
            "delta": {"y": {"normal": {"mean": 7.849, "sd": 1}}},
        }
    },
}
SMALL_PLAN = {
    "prespec": 1,
    "data": {"path": str(SMALL_DATA)},
    "variables": {"positive": {"type": "binary"}, "exposure": {"type": "continuous"}, "female": {"type": "binary"}},
    "models": {"main": {"formula": "positive ~ exposure + female", "family": "logistic"}},
    "analyses": {"sm": {"method": "sm", "delta": {"positive": {"normal": {"mean": 1.2, "sd": 0.3}}}}},
}


def with_prespec(plan, rows):
    import nutpie  # noqa: F401
    import pandas as pd

    import prespec

    data = pd.read_csv(plan["data"]["path"], nrows=rows)

    def work():
        entry = prespec.run(plan, data, workers=1).analyses["sm"]
        return {"ess": entry["details"]["min_ess"], "estimates": entry["estimates"]}

    return work


def with_numpyro(rows):
    import os

    import pandas as pd

    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
    draw = runpy.run_path(str(PEERS / "selection_numpyro.py"))["sampler"](pd.read_csv(PAPER_DATA, nrows=rows), 50, 400)
    return lambda: draw()[None]


def with_jags(model, path, outcome, rows, adapt, iterations):
    """One chain, timed after it has been compiled and adapted."""
    setup = f"""
        library(rjags); load.module("glm"); d <- read.csv("{path.as_posix()}", nrows = {rows}); d$id <- NULL
        data <- c(as.list(d), list(n = nrow(d), seen = as.numeric(!is.na(d${outcome}))))
        start <- list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = 1)
        m <- suppressWarnings(jags.model("{(PEERS / model).as_posix()}", data, start, n.adapt = 0, quiet = TRUE))
        adapt(m, {adapt}, end.adaptation = TRUE, progress.bar = "none"); update(m, {adapt}, progress.bar = "none")"""
    timed = f'list(unclass(coda.samples(m, c("b", "delta"), {iterations}, progress.bar = "none")[[1]])[, ])'
    return r(setup, timed, "rjags")


def per_effective_draw(job, ours, name, peer, goal):
    import numpy as np

    from prespec.plugins.sm.chains import Diagnostics

    draws, estimates = np.array(peer.value), ours.value["estimates"]
    ess, peer_ess = ours.value["ess"], Diagnostics.of(draws).min_ess
    medians = np.median(draws, axis=(0, 1))[: len(estimates)]
    ours_medians, sds = ([row[key] for row in estimates] for key in ("estimate", "se"))
    agreement = agree(ours_medians, medians, 0.6, sds, "posterior SDs")
    note = f"Effective draws a second: {ess / ours.cpu:,.3g} against {peer_ess / peer.cpu:,.3g}."
    return Comparison(job, ours, name, peer.scaled(ess / peer_ess), goal, agreement, note)


def comparisons():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "plan.yaml").write_text(json.dumps(PAPER_PLAN), encoding="utf-8")
        ours = command(*PRESPEC, "run", Path(folder, "plan.yaml"), "--out", Path(folder, "out"), "--workers", "1")
    jags = with_jags("selection.jags", PAPER_DATA, "y", TIMED_ROWS, 2, TIMED_ITERATIONS)
    scaled = jags.scaled(PAPER_ITERATIONS / TIMED_ITERATIONS * 100_000 / TIMED_ROWS)
    note = (
        f"JAGS was timed for {TIMED_ITERATIONS} iterations on {TIMED_ROWS:,} rows, and scaled to one chain of "
        f"{PAPER_ITERATIONS:,} iterations on all rows; its memory is not scaled."
    )
    yield Comparison("The paper's model, 100,000 rows, converged (command line)", ours, "JAGS", scaled, 1000, note=note)

    ours = python(with_prespec, SMALL_PLAN, 2_500)
    jags = with_jags("screening.jags", SMALL_DATA, "positive", 2_500, 100, 1_500)
    yield per_effective_draw("A binary outcome and two covariates, 2,500 rows", ours, "JAGS", jags, 10)

    ours = python(with_prespec, PAPER_PLAN, NUMPYRO_ROWS, repeats=1)
    numpyro = python(with_numpyro, NUMPYRO_ROWS, repeats=1, peer="numpyro")
    yield per_effective_draw(f"The paper's model, {NUMPYRO_ROWS:,} rows", ours, "NumPyro", numpyro, 2)
