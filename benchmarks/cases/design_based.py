"""Design-based fits and weighting.

Generated stratified cluster samples with 200 PSUs. Each side starts from a data frame and ends with estimates and
standard errors; for prespec that includes checking the plan and every column. R's weighting takes the final weights
as known, so prespec is asked for the same (`variance: fixed`). On the command line each side starts from a CSV file,
which R reads with `read.csv`, and prespec also writes its report in three formats and its audit record.
"""

import tempfile
from operator import itemgetter
from pathlib import Path

from harness import Comparison, agree, python, r, r_script, run_plan

DESIGN = {"weights": "w", "strata": "stratum", "cluster": "psu"}
R_DESIGN = "svydesign(~psu, strata = ~stratum, weights = ~w, data = d)"
R_FAMILIES = {"linear": "gaussian()", "logistic": "quasibinomial()", "poisson": "quasipoisson()"}
REPLICATES = 80
LEVELS = 60


def terms(job):
    return [f"x{index}" for index in range(job["predictors"])] + ["site"] * job.get("factor", False)


def write_sample(path, job):
    import numpy as np

    import prespec

    names = terms(job)[: job["predictors"]]
    variables = {
        name: {"type": "binary", "probability": 0.4} if index % 2 else {"type": "continuous", "mean": 0, "sd": 1}
        for index, name in enumerate(names)
    }
    sites = LEVELS if job.get("factor") or "analysis" in job else 2
    variables["site"] = {"type": "categorical", "levels": list(range(sites)), "shares": [1] * sites}
    variables["w"] = {"type": "continuous", "mean": 50, "sd": 20, "distribution": "gamma"}
    variables["y"] = {"type": "binary", "logit": "-1 + 0.5 * x0 + 0.4 * x1 - 0.3 * x2", "effects": {"psu": 0.3}}
    missing = {"y": {"share": 0.25, "logit": "0.5 * x0 + x1 - x3"}} if "analysis" in job else {}
    frame = prespec.generate(
        {"groups": {"stratum": 20, "psu": 10}, "variables": variables, "missing": missing}, job["rows"], 1
    )
    frame["psu"] = frame.groupby(["stratum", "psu"], observed=True).ngroup()
    frame = frame.astype(float).astype({"stratum": int, "psu": int, "site": int}).round(5)
    if job.get("replicates"):
        draws = np.random.default_rng(1).choice([0.5, 1.5], (REPLICATES, 200))[:, frame.psu] * frame.w.to_numpy()
        frame = frame.join(type(frame)(draws.T.round(3)).add_prefix("rw"))
    if job.get("unused"):
        filler = np.random.default_rng(2).integers(1, 6, (job["rows"], job["unused"]))
        frame = frame.join(type(frame)(filler).add_prefix("q"))
    frame.to_parquet(path.with_suffix(".parquet"))
    frame.to_csv(path, index=False) if job["rows"] < 10_000 or job.get("cli") else frame.to_numpy(float).T.tofile(
        path.with_suffix(".bin")
    )
    return list(frame)


def plan(job):
    variables = {name: {"type": "binary" if index % 2 else "continuous"} for index, name in enumerate(terms(job))}
    variables["y"] = {"type": "binary"}
    if job.get("factor") or "analysis" in job:
        variables["site"] = {"type": "categorical", "levels": list(range(LEVELS))}
    replicates = {"type": "fay", "rho": 0.5, "columns": [f"rw{index}" for index in range(REPLICATES)]}
    return {
        "prespec": 1,
        "variables": variables,
        "design": {"weights": "w", "replicates": replicates} if job.get("replicates") else DESIGN,
        "models": {"m": {"formula": f"y ~ {' + '.join(terms(job))}", "family": job.get("family", "logistic")}},
        "analyses": {"a": job.get("analysis", {"method": "cc"})},
    }


def ours(path, job):
    import pandas as pd

    import prespec

    frame = pd.read_parquet(path)
    return lambda: itemgetter("estimate", "se")(prespec.run(plan(job), frame).analyses["a"]["estimates"][1])


def svy(path, job):
    import polars
    import svy

    frame = polars.read_parquet(path)

    def work():
        sample = svy.Sample(frame, svy.Design(stratum="stratum", psu="psu", wgt="w"))
        first = sample.glm.fit("y", x=terms(job), family="binomial").coefs[1]
        return [first.est, first.se]

    return work


def in_r(path, columns, job):
    names = ", ".join(f'"{name}"' for name in columns)
    read = f'read.csv("{path}")'
    if not path.exists():
        cells = f'readBin("{path.with_suffix(".bin")}", "double", {job["rows"] * len(columns)})'
        read = f"setNames(as.data.frame(matrix({cells}, {job['rows']})), c({names}))"
    design = R_DESIGN
    if job.get("replicates"):
        design = 'svrepdesign(data = d, weights = ~w, repweights = "rw[0-9]+", type = "Fay", rho = 0.5, mse = TRUE)'
    family = R_FAMILIES[job.get("family", "logistic")]
    fit = f"f <- svyglm(y ~ {' + '.join(terms(job))}, {design}, family = {family}); unname(c(coef(f)[2], SE(f)[2]))"
    return f"library(survey); d <- {read}; d$site <- factor(d$site)", f"{job.get('r', '')}; {fit}".lstrip("; ")


IPW = {
    "analysis": {"method": "ipw", "predictors": "x0 + x1 + x3 + x4", "variance": "fixed"},
    "r": "d$w <- d$w / fitted(glm(!is.na(y) ~ x0 + x1 + x3 + x4, binomial, d))",
}
NRCW = {
    "analysis": {"method": "nrcw", "cells": ["x1", "x3", "site"], "variance": "fixed"},
    "r": "k <- interaction(d$x1, d$x3, d$site); d$w <- d$w * (rowsum(d$w, k) / rowsum(d$w * !is.na(d$y), k))[k]",
}
JOBS = {
    "Logistic, 1,000,000 rows, 10 predictors": {"rows": 1_000_000, "predictors": 10, "goal": 20, "svy": True},
    "Logistic, 500 rows, 5 predictors": {"rows": 500, "predictors": 5},
    "Linear, 5,000,000 rows, 5 predictors": {"rows": 5_000_000, "predictors": 5, "family": "linear"},
    "Poisson, 50,000 rows, 100 predictors": {"rows": 50_000, "predictors": 100, "family": "poisson"},
    "Logistic, 100,000 rows, a 60-level factor": {"rows": 100_000, "predictors": 5, "factor": True},
    "Logistic, 30,000 rows, 80 replicate weights": {"rows": 30_000, "predictors": 10, "replicates": True},
    "`ipw`, 300,000 rows, 10 predictors": {"rows": 300_000, "predictors": 10, **IPW},
    "`nrcw`, 300,000 rows, 240 cells": {"rows": 300_000, "predictors": 10, **NRCW},
}
COMMANDS = {
    "Logistic, 500 rows, 5 predictors": {"rows": 500, "predictors": 5},
    "Logistic, 1,000,000 rows, 10 predictors": {"rows": 1_000_000, "predictors": 10},
    "Logistic, 20,000 rows, 10 predictors among 1,000 columns": {"rows": 20_000, "predictors": 10, "unused": 985},
}


def from_a_file(title, job):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sample.csv")
        setup, fit = in_r(path, write_sample(path, job | {"cli": True}), job)
        mine, theirs = run_plan(plan(job), path), r_script(f"{setup}; {fit}", 1 if job["rows"] > 100_000 else 2)
    first = mine.value["a"]["estimates"][1]
    gap = agree([first["estimate"], first["se"]], theirs.value, 0.005, first["se"], "SE")
    return Comparison(f"{title} (command line)", mine, "R survey", theirs, agreement=gap)


def comparisons():
    for title, job in JOBS.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "sample.csv")
            columns, table = write_sample(path, job), path.with_suffix(".parquet")
            mine = python(ours, table, job, repeats=3)
            peers = [("R survey", r(*in_r(path, columns, job), "survey"), job.get("goal", 10))]
            if job.get("svy"):
                peers.append(("svy", python(svy, table, job, peer="svy"), 4))
            for name, theirs, goal in peers:
                gap = agree(mine.value, theirs.value, 0.005, theirs.value[1], "SE")
                yield Comparison(f"{title} (API)", mine, name, theirs, goal, gap)
    for title, job in COMMANDS.items():
        yield from_a_file(title, job)
