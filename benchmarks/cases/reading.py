"""Reading data

Thirteen columns of survey data in a CSV file: an id, a design, codes, words and measurements, some missing. prespec
reads them, checks every cell against the codebook and ranks the identifiers; the peers only parse.
"""

import tempfile
from pathlib import Path

from harness import PRESPEC, Comparison, agree, command, python

MEASURES = [f"x{number}" for number in range(6)]
VARIABLES = {
    "y": {"type": "binary"},
    "sex": {"type": "binary", "levels": {"1": "male", "2": "female"}, "event": "female"},
    "region": {"type": "categorical", "levels": ["north", "east", "south", "west"]},
    **{name: {"type": "continuous"} for name in MEASURES},
}


def write(path, rows):
    import numpy as np
    import pyarrow as pa
    from pyarrow import csv

    rng = np.random.default_rng(1)
    columns = {
        "id": np.arange(rows),
        "stratum": rng.integers(1, 51, rows),
        "psu": rng.integers(1, 21, rows),
        "weight": rng.uniform(50, 5000, rows).round(2),
        "y": pa.array(rng.integers(0, 2, rows), mask=rng.random(rows) < 0.1),
        "sex": rng.integers(1, 3, rows),
        "region": pa.array(VARIABLES["region"]["levels"]).take(rng.integers(0, 4, rows)),
        **{name: pa.array(rng.normal(50, 10, rows).round(2), mask=rng.random(rows) < 0.03) for name in MEASURES},
    }
    return lambda: csv.write_csv(pa.table(columns), path, csv.WriteOptions(quoting_style="none"))


def ours(path):
    import numpy as np

    from prespec.engine.data.files import decode, read_table
    from prespec.spec_schema.data_source import DataSource
    from prespec.spec_schema.variables import Variable

    variables = {name: Variable(**keys) for name, keys in VARIABLES.items()}

    def work():
        table = read_table(DataSource(path=path), Path(), ["id", "stratum", "psu", "weight", *variables])
        columns = {name: table.identifiers(name)[0] for name in ("id", "stratum", "psu")}
        columns |= {name: decode(table, name, variable).values for name, variable in variables.items()}
        return [table.numbers("weight").mean(), np.nanmean(columns["x0"])]

    return work


def with_pandas(path):
    import pandas as pd

    return lambda: pd.read_csv(path)[["weight", "x0"]].mean().tolist()


def with_polars(path):
    import polars as pl

    return lambda: pl.read_csv(path).select("weight", "x0").mean().row(0)


def whole_run(path):
    import yaml

    plan = {
        "prespec": 1,
        "data": {"path": path.name, "id": "id"},
        "variables": VARIABLES,
        "design": {"weights": "weight", "strata": "stratum", "cluster": "psu"},
        "models": {"main": {"formula": f"y ~ sex + region + {' + '.join(MEASURES)}", "family": "logistic"}},
        "analyses": {"complete": {"method": "cc"}},
    }
    path.with_suffix(".yaml").write_text(yaml.safe_dump(plan), encoding="utf-8")
    return command(*PRESPEC, "run", path.with_suffix(".yaml"), "--out", path.with_suffix(""), "--workers", "1")


def comparisons():
    runs = {}
    with tempfile.TemporaryDirectory() as folder:
        for rows in (5_000, 500_000, 5_000_000):
            path, repeats = Path(folder, f"rows{rows}.csv"), 1 if rows > 1_000_000 else 3
            python(write, path, rows, repeats=1)
            timing = python(ours, path, repeats=repeats)
            for name, peer in (("pandas", with_pandas), ("polars", with_polars)):
                theirs = python(peer, path, repeats=repeats, peer=name)
                agreement = agree(timing.value, theirs.value, 1e-8)
                yield Comparison(f"{rows:,} rows", timing, f"{name}.read_csv", theirs, goal=1, agreement=agreement)
            if rows >= 500_000:
                runs[rows] = whole_run(path)
    yield Comparison(
        "Growth: `prespec run` on 5,000,000 rows, from the file to the report of a design-based logistic fit",
        runs[5_000_000],
        "the same on 500,000 rows",
        runs[500_000],
        goal=0.1,
        note="In the last row, a ratio of 0.1 or more means that time grows no faster than the rows.",
    )
