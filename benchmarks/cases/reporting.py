"""Describing the missing data, and rendering the report.

A small plan is set against merely importing the libraries that it loads: its goal of 0.5 means at most twice that
time. The report is set against R Markdown making HTML, Markdown and Word from the same prose, the same finished tables
and plainer versions of the same figures; the answers compared are the numbers of tables and pictures in Word. The
description is set against the same tables made in R, with mice's `md.pattern`, summaries and `glm`.
"""

import json
import shutil
import sys
import tempfile
import zipfile
from dataclasses import asdict
from pathlib import Path

from harness import PRESPEC, Comparison, agree, command, python, r, r_script

NHANES = Path(__file__).parents[2] / "examples" / "nhanes" / "plan.yaml"
R_MARKDOWN = Path(__file__).parents[1] / "peers" / "report.Rmd"
LIBRARIES_LOADED = """
import sys
from prespec.cli import app
app(sys.argv[1:], standalone_mode=False)
files = {name: getattr(module, "__file__", None) or "" for name, module in sys.modules.items()}
print("import", ", ".join(name for name in files if "site-packages" in files[name] and "prespec" not in name))
"""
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


def plan_for(frame, analyses=1):
    """After the complete records, the analyses weight and impute by turns."""
    others = {
        f"check {n}": {"method": "ipw", "predictors": f"x1 + x{4 * n}"}
        if n % 2
        else {"method": "mi", "auxiliary": [f"x{4 * n - 1}"], "imputations": 5, "screen": "off"}
        for n in range(1, analyses)
    }
    return {
        "prespec": 1,
        "variables": {name: {"type": "continuous"} for name in frame},
        "models": {"m": {"formula": "y ~ x0 + x1 + x2", "family": "linear", "focus": "x0"}},
        "analyses": {"complete": {"method": "cc", "role": "primary"}, **others},
    }


def describing(rows, width):
    import prespec

    frame = sample(rows, width)
    plan = plan_for(frame)
    return lambda: [
        row["difference"] for row in prespec.describe(plan, frame).record["description"]["models"]["m"]["comparison"]
    ]


def rendering(out):
    import prespec

    return lambda: prespec.report(out)


def blocks_of(sections):
    """The blocks in order, with the cells of each table as text."""
    from prespec.engine.report.blocks import Heading
    from prespec.engine.report.digits import column_texts

    for section in sections:
        for block in [Heading(section.title), *section.blocks]:
            if block.kind != "table":
                yield asdict(block)
            elif block.rows:
                texts = map(column_texts, block.columns, zip(*block.rows, strict=True))
                header = [column.title for column in block.columns]
                yield asdict(block) | {"header": header, "rows": list(zip(*texts, strict=True))}
        yield from blocks_of(section.sections)


def exhibits(word):
    text = zipfile.ZipFile(word).read("word/document.xml")
    return [text.count(b"<w:tbl>"), text.count(b"<w:drawing>")]


def quickest(*arguments):
    return min((command(*arguments) for _ in range(3)), key=lambda timing: timing.cpu)


def against_imports(job, *arguments):
    """The libraries are the modules from other packages that the same command is seen to load."""
    imports = quickest(sys.executable, "-c", command(sys.executable, "-c", LIBRARIES_LOADED, *arguments).value)
    return Comparison(f"{job} (command line)", quickest(*PRESPEC, *arguments), "importing its libraries", imports, 0.5)


def against_r_markdown(title, out):
    from prespec.engine.audit.folder import read_run
    from prespec.engine.report.sections import report_document

    stored, blocks, source = read_run(out), out.with_suffix(".json"), shutil.copy(R_MARKDOWN, out.parent)
    sections = report_document(stored.record, stored.provenance).sections
    blocks.write_text(json.dumps(list(blocks_of(sections))), encoding="utf-8")
    render = f'rmarkdown::render("{source}", "all", params = list(blocks = "{blocks}"), quiet = TRUE); 0'
    sides = {
        "command line": (quickest(*PRESPEC, "report", out), r_script(render, repeats=1)),
        "API": (python(rendering, out), r("", render, "rmarkdown", "knitr")),
    }
    gap = agree(exhibits(out / "report.docx"), exhibits(out.parent / "report.docx"), 0)
    for way, (mine, theirs) in sides.items():
        yield Comparison(f"Rendering {title} ({way})", mine, "R Markdown", theirs, 10, gap)


def comparisons():
    import prespec

    with tempfile.TemporaryDirectory() as folder:
        out, large, path = Path(folder, "out"), Path(folder, "large"), Path(folder, "sample.csv")
        job = "NHANES example, complete records, with the report in three formats"
        yield against_imports(job, "run", NHANES, "--only", "complete", "--out", out)
        yield against_imports("Rendering that report again", "report", out)
        yield against_imports("Describing the NHANES example in three formats", "describe", NHANES, "--out", out)
        yield from against_r_markdown("the report of one analysis", out)
        frame = sample(2_000, 300)
        prespec.run(plan_for(frame, analyses=20), frame, out=large, workers=1)
        yield from against_r_markdown("a report of 20 analyses and 300 variables", large)
        for title, shape in SHAPES.items():
            sample(*shape).to_csv(path, index=False)
            mine, theirs = python(describing, *shape), r(f'library(mice); d <- read.csv("{path}")', DESCRIBE, "mice")
            gap = agree(mine.value, theirs.value, 1e-8)
            yield Comparison(f"Describing {title} (API)", mine, "R, md.pattern and glm", theirs, 10, gap)
