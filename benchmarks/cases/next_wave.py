"""Missed items and the next wave.

Generated panels. Each side fits the eight powers and the model without the share, by adaptive quadrature with 25
nodes, and gives the best power's slope and its standard error. On the command line each side starts from a CSV file,
and prespec also writes its report and audit record.
"""

import tempfile
from pathlib import Path

from harness import Comparison, agree, python, r, r_script, run_plan

JOBS = {
    "3,000 people, 2 waves, 50 items": {"people": 3_000, "waves": 2, "items": 50},
    "200 people, 3 waves, 50 items": {"people": 200, "waves": 3, "items": 50},
    "2,000 people, 5 waves, 300 items": {"people": 2_000, "waves": 5, "items": 300},
}
ANALYSIS = {"method": "next_wave", "person": "person", "missed": "gone", "item_missing": "share", "shift": 0.02}
VARIABLES = {"gone": {"type": "binary"}, "share": {"type": "continuous"}}
PLAN = {"prespec": 1, "variables": VARIABLES, "analyses": {"a": ANALYSIS}}
GLMER = """
fit <- function(formula) glmer(formula, d, binomial, nAGQ = 25)
null <- fit(gone ~ (1 | person))
fits <- lapply(c(-2, -1, -0.5, 0, 0.5, 1, 2, 3), function(power) {
  d$x <<- if (power == 0) log(d$share + 0.02) else (d$share + 0.02)^power
  suppressWarnings(suppressMessages(fit(gone ~ x + (1 | person))))
})
unname(coef(summary(fits[[which.max(sapply(fits, logLik))]]))[2, 1:2])
"""


def write_sample(path, job):
    import prespec

    variables = {
        "rate": {"type": "continuous", "mean": 0.1, "sd": 0.12, "distribution": "gamma"},
        "gone": {"type": "binary", "logit": "-2.8 + 5 * sqrt(rate + 0.02)", "effects": {"person": 1.2}},
    }
    frame = prespec.generate(
        {"groups": {"person": job["people"]}, "variables": variables}, job["people"] * job["waves"], 1
    )
    frame.assign(share=(frame.rate.clip(upper=1) * job["items"]).round() / job["items"]).to_csv(path, index=False)


def slope(analyses):
    return [analyses["a"]["estimates"][1][key] for key in ("estimate", "se")]


def ours(path):
    import pandas as pd

    import prespec

    frame = pd.read_csv(path)
    return lambda: slope(prespec.run(PLAN, frame).analyses)


def compared(job, mine, found, theirs):
    return Comparison(job, mine, "glmer", theirs, 10, agree(found, theirs.value, 0.05, theirs.value[1], "SE"))


def comparisons():
    for title, job in JOBS.items():
        with tempfile.TemporaryDirectory() as folder:
            write_sample(path := Path(folder, "sample.csv"), job)
            setup = f'library(lme4); d <- read.csv("{path.as_posix()}")'
            mine = python(ours, path)
            yield compared(f"{title} (API)", mine, mine.value, r(setup, GLMER, "lme4"))
            mine, theirs = run_plan(PLAN, path), r_script(f"{setup}\n{GLMER}", repeats=1)
            yield compared(f"{title} (command line)", mine, slope(mine.value), theirs)
