"""Full-information maximum likelihood.

Generated data, missing at random. Each side starts from a data frame and ends with estimates and standard errors.
lavaan fits the same model (`missing = "ml"`, `fixed.x = FALSE`) with its fit statistics switched off, and prespec
runs with `screen: off`. On the command line each side starts from a CSV file, and prespec also writes its report in
three formats and its audit record.
"""

import tempfile
from operator import itemgetter
from pathlib import Path

from harness import Comparison, agree, python, r, r_script, run_plan

JOBS = {
    "100,000 rows, 20 variables, 5 incomplete": {"rows": 100_000, "variables": 20, "incomplete": 5},
    "100,000 rows, 20 variables, 10 incomplete": {"rows": 100_000, "variables": 20, "incomplete": 10},
    "100,000 rows, 20 variables, 5 incomplete, weights": {"rows": 100_000, "variables": 20, "incomplete": 5, "w": True},
    "1,000,000 rows, 8 variables, 3 incomplete": {"rows": 1_000_000, "variables": 8, "incomplete": 3},
    "500 rows, 6 variables, 3 incomplete": {"rows": 500, "variables": 6, "incomplete": 3},
    "5,000 rows, 50 variables, 2 incomplete": {"rows": 5_000, "variables": 50, "incomplete": 2},
    "10,000 rows, 6 variables, 2 incomplete, a 30-level factor": {
        "rows": 10_000,
        "variables": 6,
        "incomplete": 2,
        "levels": 30,
    },
}
FROM_A_FILE = ("100,000 rows, 20 variables, 5 incomplete", "500 rows, 6 variables, 3 incomplete")


def predictors(job):
    return [f"x{index}" for index in range(1, job["variables"])]


def factor(job):
    return {"g": {"type": "categorical", "levels": list(range(job["levels"]))}} if "levels" in job else {}


def write_sample(path, job):
    import prespec

    names = predictors(job)
    variables = {"w": {"type": "continuous", "mean": 1, "sd": 0.4, "distribution": "gamma"}} | factor(job)
    for name, before in zip(names, ["0", *names], strict=False):
        variables[name] = {"type": "continuous", "mean": f"0.4 * {before}", "sd": 1}
    variables["y"] = {"type": "continuous", "mean": " + ".join(f"0.2 * {name}" for name in names), "sd": 1}
    missing = {name: {"share": 0.15, "logit": f"0.7 * {names[-1]}"} for name in ["y", *names][: job["incomplete"]]}
    frame = prespec.generate({"variables": variables, "missing": missing}, job["rows"], 1)
    frame.astype(float).round(5).to_csv(path, index=False)


def plan(job):
    variables = {name: {"type": "continuous"} for name in predictors(job)} | factor(job)
    return {
        "prespec": 1,
        "variables": {"y": {"type": "continuous"}} | variables,
        "models": {"m": {"formula": f"y ~ {' + '.join(variables)}", "family": "linear"}},
        "analyses": {"a": {"method": "fiml", "screen": "off"}},
    } | ({"design": {"weights": "w"}} if job.get("w") else {})


def first_slope(analyses):
    return itemgetter("estimate", "se")(analyses["a"]["estimates"][1])


def ours(path, job):
    import pandas as pd

    import prespec

    frame, stated = pd.read_csv(path), plan(job)
    return lambda: first_slope(prespec.run(stated, frame).analyses)


def lavaan_code(path, job):
    """The set-up, and the work. lavaan is given a factor as indicators."""
    levels = range(1, job.get("levels", 0))
    setup = [f'library(lavaan); d <- read.csv("{path}", colClasses = "numeric")']
    setup += [f"d$g{level} <- as.numeric(d$g == {level})" for level in levels]
    terms = " + ".join([*predictors(job), *(f"g{level}" for level in levels)])
    errors = 'sampling.weights = "w", se = "robust.huber.white"' if job.get("w") else 'se = "standard"'
    fit = f'sem("y ~ {terms}", d, missing = "ml", fixed.x = FALSE, {errors}, test = "none", baseline = FALSE)'
    return "; ".join(setup), f'f <- {fit}; unname(c(coef(f)["y~x1"], sqrt(vcov(f)["y~x1", "y~x1"])))'


def compared(title, mine, answer, theirs):
    return Comparison(title, mine, "lavaan", theirs, 10, agree(answer, theirs.value, 0.01, theirs.value[1], "SE"))


def comparisons():
    for title, job in JOBS.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "sample.csv")
            write_sample(path, job)
            mine, code = python(ours, path, job, repeats=3), lavaan_code(path, job)
            yield compared(f"{title} (API)", mine, mine.value, r(*code, "lavaan"))
            if title in FROM_A_FILE:
                mine = run_plan(plan(job), path)
                yield compared(f"{title} (command line)", mine, first_slope(mine.value), r_script("; ".join(code)))
