"""Describing the missing data, and rendering the report.

A small plan is set against merely importing the libraries that it needs: its goal of 0.5 means at most twice that
time. The description is set against the same tables made in R, with mice's `md.pattern`, summaries and `glm`.
"""

import sys
import tempfile
from pathlib import Path

from harness import PRESPEC, Comparison, agree, command, python, r

NHANES = Path(__file__).parents[2] / "examples" / "nhanes" / "plan.yaml"
LIBRARIES = (
    "import docx, jinja2, matplotlib.figure, matplotlib.backends.backend_agg, matplotlib.backends.backend_svg, numpy, "
    "pandas, pluggy, pydantic.main, scipy.special, threadpoolctl, typer, yaml"
)
SHAPES = {
    "1,000 rows, 12 variables": (1_000, 12),
    "200,000 rows, 12 variables": (200_000, 12),
    "5,000 rows, 300 variables": (5_000, 300),
}
DESCRIBE = """
patterns <- md.pattern(d, plot = FALSE)
complete <- complete.cases(d[c("y", "x0", "x1", "x2")])
gaps <- colMeans(is.na(d))
differences <- sapply(d[-1], function(v) {
  a <- v[complete]; b <- v[!complete]
  (mean(a, na.rm = TRUE) - mean(b, na.rm = TRUE)) / sqrt((var(a, na.rm = TRUE) + var(b, na.rm = TRUE)) / 2)
})
whole <- head(names(d)[gaps == 0], 30)
fit <- summary(glm(complete ~ ., binomial, d[whole]))
scores <- sapply(names(d)[-(1:4)], function(v) sapply(list(d$y, complete), function(target) {
  rows <- !is.na(d[[v]]) & !is.na(target)
  given <- cbind(1, d$x0, d$x1, d$x2)[rows, ]
  cor(.lm.fit(given, cbind(d[[v]], target)[rows, ])$residuals)[1, 2]
}))
unname(differences)
"""


def sample(rows, width):
    """An outcome that is missing at random, and every fourth predictor missing completely at random."""
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(rows + width)
    frame = pd.DataFrame(rng.normal(size=(rows, width - 1)) + rng.normal(size=(rows, 1)) / 2).add_prefix("x")
    frame.insert(0, "y", (frame.x0 + frame.x3 + rng.normal(size=rows)).mask(rng.logistic(size=rows) > 1 + frame.x1))
    for name in frame.columns[4::4]:
        frame[name] = frame[name].mask(rng.random(rows) < 0.02)
    return frame.round(3)


def plan_for(frame, analyses=0):
    weighted = {
        f"weighted {n + 1}": {"method": "ipw", "predictors": f"x1 + x{4 * n + 4}", "role": "sensitivity"}
        for n in range(analyses - 1)
    }
    return {
        "prespec": 1,
        "variables": {name: {"type": "continuous"} for name in frame},
        "models": {"m": {"formula": "y ~ x0 + x1 + x2", "family": "linear", "focus": "x0"}},
        "analyses": {"complete": {"method": "cc", "role": "primary"}, **weighted},
    }


def describing(rows, width):
    import prespec

    frame = sample(rows, width)
    plan = plan_for(frame)
    return lambda: [
        row["difference"] for row in prespec.describe(plan, frame).record["description"]["models"]["m"]["comparison"]
    ]


def quickest(*arguments):
    return min((command(*arguments) for _ in range(3)), key=lambda timing: timing.cpu)


def comparisons():
    with tempfile.TemporaryDirectory() as folder:
        imports, out = quickest(sys.executable, "-c", LIBRARIES), Path(folder, "out")
        runs = {
            "NHANES example, complete records, with the report in three formats": (
                "run",
                NHANES,
                "--only",
                "complete",
                "--out",
                out,
            ),
            "Rendering that report again": ("report", out),
            "Describing the NHANES example in three formats": ("describe", NHANES, "--out", out),
        }
        for job, arguments in runs.items():
            yield Comparison(f"{job} (CLI)", quickest(*PRESPEC, *arguments), "importing its libraries", imports, 0.5)
        for title, shape in SHAPES.items():
            path = Path(folder, "sample.csv")
            sample(*shape).to_csv(path, index=False)
            mine, theirs = python(describing, *shape), r(f'library(mice); d <- read.csv("{path}")', DESCRIBE, "mice")
            gap = agree(mine.value, theirs.value, 1e-8)
            yield Comparison(f"Describing {title} (API)", mine, "R, md.pattern and glm", theirs, 10, gap)
