"""Missed items and the next wave.

Generated panels. Each side fits the eight powers and the model without the share, by adaptive quadrature with 25
nodes, and gives the best power's slope and its standard error.
"""

import tempfile
from operator import itemgetter
from pathlib import Path

from harness import Comparison, agree, python, r

JOBS = {
    "3,000 people, 2 waves, 50 items": {"people": 3_000, "waves": 2, "items": 50},
    "200 people, 3 waves, 50 items": {"people": 200, "waves": 3, "items": 50},
    "2,000 people, 5 waves, 300 items": {"people": 2_000, "waves": 5, "items": 300},
}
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


def ours(path):
    import pandas as pd

    import prespec

    frame = pd.read_csv(path)
    analysis = {"method": "next_wave", "person": "person", "missed": "gone", "item_missing": "share", "shift": 0.02}
    variables = {"gone": {"type": "binary"}, "share": {"type": "continuous"}}
    plan = {"prespec": 1, "variables": variables, "analyses": {"a": analysis}}
    return lambda: itemgetter("estimate", "se")(prespec.run(plan, frame).analyses["a"]["estimates"][1])


def comparisons():
    for title, job in JOBS.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "sample.csv")
            write_sample(path, job)
            mine, theirs = python(ours, path), r(f'library(lme4); d <- read.csv("{path}")', GLMER, "lme4")
            gap = agree(mine.value, theirs.value, 0.05, theirs.value[1], "SE")
            yield Comparison(f"{title} (API)", mine, "glmer", theirs, 10, gap)
