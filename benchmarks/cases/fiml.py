"""Full-information maximum likelihood.

Generated data, missing at random. Each side starts from a data frame and ends with estimates and standard errors.
lavaan fits the same model (`missing = "ml"`, `fixed.x = FALSE`) with its fit statistics switched off, and prespec
runs with `screen: off`.
"""

import tempfile
from operator import itemgetter
from pathlib import Path

from harness import Comparison, agree, python, r

JOBS = {
    "100,000 rows, 20 variables, 5 incomplete": {"rows": 100_000, "variables": 20, "incomplete": 5},
    "100,000 rows, 20 variables, 10 incomplete": {"rows": 100_000, "variables": 20, "incomplete": 10},
    "100,000 rows, 20 variables, 5 incomplete, weights": {"rows": 100_000, "variables": 20, "incomplete": 5, "w": True},
    "1,000,000 rows, 8 variables, 3 incomplete": {"rows": 1_000_000, "variables": 8, "incomplete": 3},
    "500 rows, 6 variables, 3 incomplete": {"rows": 500, "variables": 6, "incomplete": 3},
}


def predictors(job):
    return [f"x{index}" for index in range(1, job["variables"])]


def formula(job):
    return f"y ~ {' + '.join(predictors(job))}"


def write_sample(path, job):
    import prespec

    names = predictors(job)
    variables = {"w": {"type": "continuous", "mean": 1, "sd": 0.4, "distribution": "gamma"}}
    for name, before in zip(names, ["0", *names], strict=False):
        variables[name] = {"type": "continuous", "mean": f"0.4 * {before}", "sd": 1}
    variables["y"] = {"type": "continuous", "mean": " + ".join(f"0.2 * {name}" for name in names), "sd": 1}
    missing = {name: {"share": 0.15, "logit": f"0.7 * {names[-1]}"} for name in ["y", *names][: job["incomplete"]]}
    frame = prespec.generate({"variables": variables, "missing": missing}, job["rows"], 1)
    frame.astype(float).round(5).to_csv(path, index=False)


def ours(path, job):
    import pandas as pd

    import prespec

    frame = pd.read_csv(path)
    plan = {
        "prespec": 1,
        "variables": {name: {"type": "continuous"} for name in ["y", *predictors(job)]},
        "models": {"m": {"formula": formula(job), "family": "linear"}},
        "analyses": {"a": {"method": "fiml", "screen": "off"}},
    } | ({"design": {"weights": "w"}} if job.get("w") else {})
    return lambda: itemgetter("estimate", "se")(prespec.run(plan, frame).analyses["a"]["estimates"][1])


def lavaan(path, job):
    errors = 'sampling.weights = "w", se = "robust.huber.white"' if job.get("w") else 'se = "standard"'
    fit = f'sem("{formula(job)}", d, missing = "ml", fixed.x = FALSE, {errors}, test = "none", baseline = FALSE)'
    timed = f'f <- {fit}; unname(c(coef(f)["y~x1"], sqrt(vcov(f)["y~x1", "y~x1"])))'
    return r(f'library(lavaan); d <- read.csv("{path}", colClasses = "numeric")', timed, "lavaan")


def comparisons():
    for title, job in JOBS.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "sample.csv")
            write_sample(path, job)
            mine, theirs = python(ours, path, job, repeats=3), lavaan(path, job)
            gap = agree(mine.value, theirs.value, 0.01, theirs.value[1], "SE")
            yield Comparison(f"{title} (API)", mine, "lavaan", theirs, 10, gap)
