"""Design-based fits and weighting.

Generated stratified cluster samples with 200 PSUs. Through the API each side starts from a data frame and ends with
estimates and standard errors; for prespec that includes checking the plan and every column, and for a weighting method
its diagnostics and the fit to complete records. The peers take adjusted weights as known, so prespec is asked for the
same (`variance: fixed`), except in raking. On the command line each side starts from a CSV file, and prespec also
writes its report in three formats and its audit record.
"""

import tempfile
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

from harness import Comparison, agree, python, python_script, r, r_script, run_plan

REPLICATES = 80
SITES = 60
R_DESIGN = "svydesign(~psu, strata = ~stratum, weights = ~w, data = d)"
R_REPLICATES = 'svrepdesign(data = d, weights = ~w, repweights = "rw[0-9]+", type = "Fay", rho = 0.5, mse = TRUE)'
R_FAMILIES = {"linear": "gaussian()", "logistic": "quasibinomial()", "poisson": "quasipoisson()"}
SVY_FAMILIES = {"linear": "gaussian", "logistic": "binomial", "poisson": "poisson"}


@dataclass(frozen=True)
class Method:
    """An analysis of an outcome that is a quarter missing, with the code that takes each peer to the same design."""

    analysis: dict
    in_r: str
    in_svy: str | None = None


@dataclass(frozen=True)
class Job:
    rows: int
    predictors: int
    family: str = "logistic"
    factor: bool = False
    replicates: bool = False
    unused: int = 0
    method: Method | None = None

    @property
    def terms(self):
        return [f"x{index}" for index in range(self.predictors)] + ["site"] * self.factor


IPW = Method(
    {"method": "ipw", "predictors": "x0 + x1 + x3 + x4", "variance": "fixed"},
    f"d$w <- d$w / fitted(glm(!is.na(y) ~ x0 + x1 + x3 + x4, binomial, d)); s <- {R_DESIGN}",
)
NRCW = Method(
    {"method": "nrcw", "cells": ["x1", "x3", "site"], "variance": "fixed"},
    "k <- interaction(d$x1, d$x3, d$site, drop = TRUE); "
    f"d$w <- d$w * (rowsum(d$w, k) / rowsum(d$w * !is.na(d$y), k))[k]; s <- {R_DESIGN}",
    "w = pl.col('w'); cells = ['x1', 'x3', 'site']\n"
    "d = d.with_columns(w * w.sum().over(cells) / (w * pl.col('y').is_not_null()).sum().over(cells))",
)
RAKING = Method(
    {
        "method": "ipw",
        "predictors": "1",
        "calibrate": {"x1": {"0": 3.6e6, "1": 2.4e6}, "site": {str(site): 1e5 for site in range(SITES)}},
    },
    f"s <- calibrate(subset({R_DESIGN}, !is.na(y)), ~x1 + site, c(6e6, 2.4e6, rep(1e5, {SITES - 1})), "
    'calfun = "raking")',
)
FILL = Method(
    {"method": "fill", "values": {"y": 0}},
    f"d$y[is.na(d$y)] <- 0; s <- {R_DESIGN}",
    "d = d.with_columns(pl.col('y').fill_null(0))",
)
CALLS = {
    "Logistic, 500 rows, 5 predictors": Job(500, 5),
    "Logistic, 1,000,000 rows, 10 predictors": Job(1_000_000, 10),
    "Linear, 5,000,000 rows, 5 predictors": Job(5_000_000, 5, "linear"),
    "Poisson, 50,000 rows, 100 predictors": Job(50_000, 100, "poisson"),
    "Logistic, 100,000 rows, a 60-level factor": Job(100_000, 5, factor=True),
    "Logistic, 30,000 rows, 80 replicate weights": Job(30_000, 10, replicates=True),
    "`fill`, 300,000 rows, 10 predictors": Job(300_000, 10, method=FILL),
    "`ipw`, 500 rows, 5 predictors": Job(500, 5, method=IPW),
    "`ipw`, 300,000 rows, 10 predictors": Job(300_000, 10, method=IPW),
    "`nrcw`, 300,000 rows, 240 cells": Job(300_000, 10, method=NRCW),
    "Raking to 62 totals, 100,000 rows": Job(100_000, 5, method=RAKING),
}
COMMANDS = {
    "Logistic, 500 rows, 5 predictors": Job(500, 5),
    "Logistic, 1,000,000 rows, 10 predictors": Job(1_000_000, 10),
    "Logistic, 20,000 rows, 10 predictors among 1,000 columns": Job(20_000, 10, unused=985),
    "`ipw`, 300,000 rows, 10 predictors": Job(300_000, 10, method=IPW),
    "`nrcw`, 300,000 rows, 240 cells": Job(300_000, 10, method=NRCW),
}


def sample(job):
    import numpy as np

    import prespec

    variables = {
        name: {"type": "binary", "probability": 0.4} if index % 2 else {"type": "continuous", "mean": 0, "sd": 1}
        for index, name in enumerate(job.terms[: job.predictors])
    }
    sites = SITES if job.factor or job.method else 2
    variables["site"] = {"type": "categorical", "levels": list(range(sites)), "shares": [1] * sites}
    variables["w"] = {"type": "continuous", "mean": 50, "sd": 20, "distribution": "gamma"}
    variables["y"] = {"type": "binary", "logit": "-1 + 0.5 * x0 + 0.4 * x1 - 0.3 * x2", "effects": {"psu": 0.3}}
    missing = {"y": {"share": 0.25, "logit": "0.5 * x0 + x1 - x3"}} if job.method else {}
    generator = {"groups": {"stratum": 20, "psu": 10}, "variables": variables, "missing": missing}
    frame = prespec.generate(generator, job.rows, 1)
    frame["psu"] = frame.groupby(["stratum", "psu"], observed=True).ngroup()
    frame = frame.astype(float).astype({"stratum": int, "psu": int, "site": int}).round(5)
    if job.replicates:
        draws = np.random.default_rng(1).choice([0.5, 1.5], (REPLICATES, 200))[:, frame.psu] * frame.w.to_numpy()
        frame = frame.join(type(frame)(draws.T.round(3), columns=range(1, REPLICATES + 1)).add_prefix("rw"))
    if job.unused:
        filler = np.random.default_rng(2).integers(1, 6, (job.rows, job.unused))
        frame = frame.join(type(frame)(filler).add_prefix("q"))
    return frame


def plan(job):
    variables = {name: {"type": "binary" if index % 2 else "continuous"} for index, name in enumerate(job.terms)}
    variables["y"] = {"type": "binary"}
    if job.factor or job.method in (NRCW, RAKING):
        variables["site"] = {"type": "categorical", "levels": list(range(SITES))}
    replicates = {"type": "fay", "rho": 0.5, "columns": [f"rw{index + 1}" for index in range(REPLICATES)]}
    clusters = {"strata": "stratum", "cluster": "psu"}
    return {
        "prespec": 1,
        "variables": variables,
        "design": {"weights": "w", **({"replicates": replicates} if job.replicates else clusters)},
        "models": {"m": {"formula": f"y ~ {' + '.join(job.terms)}", "family": job.family}},
        "analyses": {"a": job.method.analysis if job.method else {"method": "cc"}},
    }


def first_slope(analyses):
    return itemgetter("estimate", "se")(analyses["a"]["estimates"][1])


def with_prespec(path, plan):
    import pandas as pd

    import prespec

    frame = pd.read_parquet(path)
    return lambda: first_slope(prespec.run(plan, frame).analyses)


def r_code(job):
    """From a data frame `d` to the first slope and its standard error."""
    design = job.method.in_r if job.method else f"s <- {R_REPLICATES if job.replicates else R_DESIGN}"
    fit = f"svyglm(y ~ {' + '.join(job.terms)}, s, family = {R_FAMILIES[job.family]})"
    return f"{design}; f <- {fit}; unname(c(coef(f)[2], SE(f)[2]))"


def svy_code(job):
    """The same for svy, ending in `value`; None where it cannot do the job."""
    if job.method and not job.method.in_svy:
        return None
    replicates = f"rep_wgts=svy.BrrWgts(prefix='rw', n_reps={REPLICATES}, fay_coef=0.5)"
    design = replicates if job.replicates else "stratum='stratum', psu='psu'"
    x = ", ".join("svy.Cat('site')" if term == "site" else repr(term) for term in job.terms)
    variance = "replication" if job.replicates else "taylor"
    return (
        f"import polars as pl, svy\n{job.method.in_svy if job.method else ''}\n"
        f"glm = svy.Sample(d, svy.Design(wgt='w', {design})).glm\n"
        f"first = glm.fit('y', x=[{x}], family='{SVY_FAMILIES[job.family]}', method='{variance}').coefs[1]\n"
        "value = [first.est, first.se]"
    )


def with_svy(path, code):
    import polars

    frame, compiled = polars.read_parquet(path), compile(code, "svy", "exec")

    def work():
        exec(compiled, names := {"d": frame})
        return names["value"]

    return work


def calls(job, folder):
    frame, table, cells = sample(job), Path(folder, "sample.parquet"), Path(folder, "sample.bin")
    frame.to_parquet(table)
    frame.to_numpy(float).T.tofile(cells)
    names = ", ".join(f'"{name}"' for name in frame)
    read = f'setNames(as.data.frame(matrix(readBin("{cells}", "double", {frame.size}), {job.rows})), c({names}))'
    mine = python(with_prespec, table, plan(job), repeats=3)
    peers = {"R survey": r(f"library(survey); d <- {read}; d$site <- factor(d$site)", r_code(job), "survey")}
    if code := svy_code(job):
        peers["svy"] = python(with_svy, table, code, peer="svy")
    return mine, mine.value, peers


def commands(job, folder):
    path, repeats = Path(folder, "sample.csv"), 1 if job.rows > 10_000 else 3
    sample(job).to_csv(path, index=False)
    mine = run_plan(plan(job), path, 3)
    setup = f'library(survey); d <- read.csv("{path}"); d$site <- factor(d$site)'
    peers = {"R survey": r_script(f"{setup}; {r_code(job)}", repeats)}
    if code := svy_code(job):
        peers["svy"] = python_script(f"import polars\nd = polars.read_csv({str(path)!r})\n{code}\nprint(*value)")
    return mine, first_slope(mine.value), peers


def comparisons():
    for jobs, timed, route in ((CALLS, calls, "API"), (COMMANDS, commands, "command line")):
        for title, job in jobs.items():
            with tempfile.TemporaryDirectory() as folder:
                mine, answer, peers = timed(job, folder)
            for name, theirs in peers.items():
                gap = agree(answer, theirs.value, 0.005, answer[1], "SE")
                yield Comparison(f"{title} ({route})", mine, name, theirs, agreement=gap)
