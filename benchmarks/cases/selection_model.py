"""The Bayesian selection model.

The paper's model has seven sub-models, and 95% of its outcomes are missing. Where both sides finish, the peer's time is
scaled to the number of effective draws that prespec made: the smallest bulk or tail effective sample size of the
model's terms and delta. JAGS has its `glm` module loaded. NumPyro is given the same marginalised model, started at the
mode and whitened by the Hessian, and makes too few draws to estimate their worth, so each counts as effective. The
peers are timed on their draws alone; prespec's time covers all its work.
"""

import runpy
import tempfile
from pathlib import Path

from harness import SHARED_DATA, Comparison, agree, python, r, run_plan

PEERS = Path(__file__).parents[1] / "peers"
PAPER_DATA, SMALL_DATA = SHARED_DATA / "mnar_100k.csv.gz", SHARED_DATA / "sim_screening.csv"
PAPER_ITERATIONS, TIMED_ITERATIONS, TIMED_ROWS = 50_000, 10, 10_000
NUMPYRO_ROWS, NUMPYRO_WARM_UP, NUMPYRO_DRAWS = 20_000, 30, 60

PAPER_PLAN = {
    "prespec": 1,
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
    "variables": {"positive": {"type": "binary"}, "exposure": {"type": "continuous"}, "female": {"type": "binary"}},
    "models": {"main": {"formula": "positive ~ exposure + female", "family": "logistic"}},
    "analyses": {"sm": {"method": "sm", "delta": {"positive": {"normal": {"mean": 1.2, "sd": 0.3}}}}},
}
CONTINUOUS_VARIABLES = {name: {"type": "continuous"} for name in "xzuy"} | {"s": {"type": "binary"}}
CONTINUOUS_PLAN = {
    "prespec": 1,
    "variables": CONTINUOUS_VARIABLES,
    "models": {"main": {"formula": "y ~ x + z + u + s", "family": "linear"}},
    "analyses": {"sm": {"method": "sm", "delta": {"y": {"normal": {"mean": -0.5, "sd": 0.2}}}}},
}


def write_continuous(path, rows):
    import prespec

    drawn = {"s": {"type": "binary", "share": 0.5}, "y": {"type": "continuous", "mean": "x + 0.5 * s - 0.3 * z"}}
    generator = {"variables": CONTINUOUS_VARIABLES | drawn, "missing": {"y": {"logit": "0.5 * y - 1"}}}
    prespec.generate(generator, rows, 1).to_csv(path, index=False)


def with_prespec(plan, path, rows):
    import nutpie  # noqa: F401
    import pandas as pd

    import prespec

    data = pd.read_csv(path, nrows=rows)
    return lambda: {"sm": dict(prespec.run(plan, data, workers=1).analyses["sm"])}


def with_numpyro(rows):
    import os

    import pandas as pd

    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
    sampler = runpy.run_path(str(PEERS / "selection_numpyro.py"))["sampler"]
    draw = sampler(pd.read_csv(PAPER_DATA, nrows=rows), NUMPYRO_WARM_UP, NUMPYRO_DRAWS)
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


def per_effective_draw(job, ours, name, peer, goal, peer_ess=None):
    import numpy as np

    from prespec.plugins.sm.chains import Diagnostics

    draws, estimates = np.array(peer.value), ours.value["sm"]["estimates"]
    ess, peer_ess = ours.value["sm"]["details"]["min_ess"], peer_ess or Diagnostics.of(draws).min_ess
    medians = np.median(draws, axis=(0, 1))[: len(estimates)]
    ours_medians, sds = ([row[key] for row in estimates] for key in ("estimate", "se"))
    agreement = agree(ours_medians, medians, 0.6, sds, "posterior SDs")
    note = f"{job}: {ess / ours.cpu:,.0f} effective draws a second against {peer_ess / peer.cpu:.2g}."
    return Comparison(job, ours, name, peer.scaled(ess / peer_ess), goal, agreement, note)


def comparisons():
    ours = run_plan(PAPER_PLAN, PAPER_DATA, repeats=1)
    jags = with_jags("selection.jags", PAPER_DATA, "y", TIMED_ROWS, 2, TIMED_ITERATIONS)
    scaled = jags.scaled(PAPER_ITERATIONS / TIMED_ITERATIONS * 100_000 / TIMED_ROWS)
    note = (
        f"JAGS was timed for {TIMED_ITERATIONS} iterations on {TIMED_ROWS:,} rows, and scaled to one chain of "
        f"{PAPER_ITERATIONS:,} iterations on all rows; its memory is not scaled."
    )
    yield Comparison("The paper's model, 100,000 rows, converged (command line)", ours, "JAGS", scaled, 1000, note=note)

    job = "A binary outcome and two covariates, 2,500 rows"
    jags = with_jags("screening.jags", SMALL_DATA, "positive", 2_500, 100, 1_000)
    yield per_effective_draw(f"{job} (API)", python(with_prespec, SMALL_PLAN, SMALL_DATA, 2_500), "JAGS", jags, 1000)
    yield per_effective_draw(f"{job} (command line)", run_plan(SMALL_PLAN, SMALL_DATA), "JAGS", jags, 1000)

    with tempfile.TemporaryDirectory() as folder:
        write_continuous(path := Path(folder, "sample.csv"), 500)
        ours = python(with_prespec, CONTINUOUS_PLAN, path, 500)
        jags = with_jags("continuous.jags", path, "y", 500, 100, 3_000)
    yield per_effective_draw("A continuous outcome and four covariates, 500 rows (API)", ours, "JAGS", jags, 1000)

    ours = python(with_prespec, PAPER_PLAN, PAPER_DATA, NUMPYRO_ROWS, repeats=1)
    numpyro = python(with_numpyro, NUMPYRO_ROWS, repeats=1, peer="numpyro")
    job = f"The paper's model, {NUMPYRO_ROWS:,} rows (API)"
    yield per_effective_draw(job, ours, "NumPyro", numpyro, 1000, peer_ess=NUMPYRO_DRAWS)
