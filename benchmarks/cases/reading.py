"""Reading data

Thirteen columns of survey data: an id, a design, codes, words and measurements, some missing. prespec reads them,
checks every cell against the codebook, codes the levels and ranks the identifiers. A peer marked "checked" is made to
do the same; the others only parse. The wide file has 1,000 more columns, which every side is told to pass over.
prespec's time for SPSS, Stata and SAS includes starting the process in which pyreadstat reads them. The command-line
rows are of a whole design-based logistic fit from each kind of file, which for prespec includes the report.
"""

import tempfile
from pathlib import Path

from harness import Comparison, agree, python, r, r_script, run_plan

IDENTIFIERS = ["id", "stratum", "psu"]
MEASURES = [f"x{number}" for number in range(6)]
REGIONS = ["north", "east", "south", "west"]
VARIABLES = {
    "y": {"type": "binary"},
    "sex": {"type": "binary", "levels": {"1": "male", "2": "female"}, "event": "female"},
    "region": {"type": "categorical", "levels": REGIONS},
    **{name: {"type": "continuous"} for name in MEASURES},
}
COLUMNS = [*IDENTIFIERS, "weight", *VARIABLES]
PLAN = {
    "prespec": 1,
    "data": {"id": "id"},
    "variables": VARIABLES,
    "design": {"weights": "weight", "strata": "stratum", "cluster": "psu"},
    "models": {"main": {"formula": f"y ~ sex + region + {' + '.join(MEASURES)}", "family": "logistic"}},
    "analyses": {"complete": {"method": "cc"}},
}
R_MEANS = "c(mean(d$weight), mean(d$x0, na.rm = TRUE))"
R_FIT = (
    "library(survey); s <- svydesign(~psu, strata = ~stratum, weights = ~weight, data = d, nest = TRUE); "
    f"coef(svyglm({PLAN['models']['main']['formula']}, s, family = quasibinomial()))[['x0']]"
)


def write(path, rows, unused=0):
    import numpy as np
    import pyarrow as pa
    import pyreadstat
    from pyarrow import csv

    rng = np.random.default_rng(1)
    columns = {
        "id": np.arange(rows),
        "stratum": rng.integers(1, 51, rows),
        "psu": rng.integers(1, 21, rows),
        "weight": rng.uniform(50, 5000, rows).round(2),
        "y": pa.array(rng.integers(0, 2, rows), mask=rng.random(rows) < 0.1),
        "sex": rng.integers(1, 3, rows),
        "region": pa.array(REGIONS).take(rng.integers(0, 4, rows)),
        **{name: pa.array(rng.normal(50, 10, rows).round(2), mask=rng.random(rows) < 0.03) for name in MEASURES},
        **{f"q{number}": rng.integers(1, 6, rows) for number in range(unused)},
    }
    table = pa.table(columns)

    def as_text():
        with pa.output_stream(path) as stream:
            csv.write_csv(table, stream, csv.WriteOptions(quoting_style="none"))

    writers = {
        ".parquet": lambda: table.to_pandas().to_parquet(path),
        ".sav": lambda: pyreadstat.write_sav(table.to_pandas(), path, row_compress=True),
        ".dta": lambda: table.to_pandas().to_stata(path, write_index=False),
        ".xlsx": lambda: table.to_pandas().to_excel(path, index=False),
    }
    return writers.get(Path(path).suffix, as_text)


def ours(path):
    import numpy as np

    from prespec.engine.data.files import decode, read_table
    from prespec.spec_schema.data_source import DataSource
    from prespec.spec_schema.variables import Variable

    variables = {name: Variable(**keys) for name, keys in VARIABLES.items()}

    def work():
        table = read_table(DataSource(path=path), Path(), COLUMNS)
        columns = {name: table.identifiers(name)[0] for name in IDENTIFIERS}
        columns |= {name: decode(table, name, variable).values for name, variable in variables.items()}
        return [table.numbers("weight").mean(), np.nanmean(columns["x0"])]

    return work


def _pandas_reader(path):
    import pandas as pd
    import pyreadstat

    readers = {
        ".parquet": lambda: pd.read_parquet(path),
        ".sav": lambda: pd.read_spss(path),
        ".dta": lambda: pd.read_stata(path),
        ".sas7bdat": lambda: pyreadstat.read_sas7bdat(path)[0],
        ".xlsx": lambda: pd.read_excel(path, engine="calamine"),
    }
    return readers.get(Path(path).suffix, lambda: pd.read_csv(path, usecols=COLUMNS if "wide" in path else None))


def with_pandas(path):
    read = _pandas_reader(path)
    return lambda: read()[["weight", "x0"]].mean().tolist()


def checked_with_pandas(path):
    import numpy as np
    import pandas as pd

    read = _pandas_reader(path)

    def work():
        frame = read()
        columns = {name: pd.factorize(frame[name], sort=True)[0] for name in IDENTIFIERS}
        for name, levels in {"y": [0, 1], "sex": [1, 2], "region": REGIONS}.items():
            codes = pd.Index(levels).get_indexer(frame[name])
            assert ((codes < 0) == frame[name].isna()).all()
            columns[name] = np.where(codes < 0, np.nan, codes)
        for name in ("weight", *MEASURES):
            columns[name] = frame[name].to_numpy(float)
            assert np.isfinite([frame[name].min(), frame[name].max()]).all()
        return [columns["weight"].mean(), np.nanmean(columns["x0"])]

    return work


def _polars_reader(path):
    import polars as pl

    return lambda: pl.read_csv(path, columns=COLUMNS if "wide" in path else None)


def with_polars(path):
    read = _polars_reader(path)
    return lambda: read().select("weight", "x0").mean().row(0)


def checked_with_polars(path):
    import numpy as np
    import polars as pl

    read, amounts = _polars_reader(path), pl.col("weight", *MEASURES)

    def work():
        frame = read().select(
            pl.col(IDENTIFIERS).rank("dense"),
            pl.col("y").replace_strict({0: 0.0, 1: 1.0}),
            pl.col("sex").replace_strict({1: 0.0, 2: 1.0}),
            pl.col("region").cast(pl.Enum(REGIONS)).to_physical().cast(pl.Float64),
            amounts,
        )
        extremes = frame.select(amounts.min().name.suffix("_min"), amounts.max())
        assert np.isfinite(extremes.row(0)).all()
        columns = {name: frame[name].to_numpy() for name in COLUMNS}
        return [columns["weight"].mean(), np.nanmean(columns["x0"])]

    return work


def _beside(job, mine, peers):
    for name, theirs in peers.items():
        agreement = agree(mine.value, theirs.value, 1e-8)
        yield Comparison(f"{job} (API)", mine, name, theirs, agreement=agreement)


def _text(job, path, repeats):
    readers = {
        "pandas.read_csv": (with_pandas, "pandas"),
        "polars.read_csv": (with_polars, "polars"),
        "pandas, checked": (checked_with_pandas, "pandas"),
        "polars, checked": (checked_with_polars, "polars"),
    }
    peers = {name: python(work, path, repeats=repeats, peer=package) for name, (work, package) in readers.items()}
    yield from _beside(job, python(ours, path, repeats=repeats), peers)


def _other_formats(folder):
    text, sas, rds = (Path(folder, f"people.{extension}") for extension in ("csv", "sas7bdat", "rds"))
    python(write, text, 300_000, repeats=1)
    r(f'd <- read.csv("{text}"); haven::write_sas(d, "{sas}"); saveRDS(d, "{rds}")', "0")
    formats = {
        "CSV": ("csv", 300_000, "", "read.csv"),
        "Parquet": ("parquet", 1_000_000, "pandas.read_parquet", ""),
        "SPSS": ("sav", 300_000, "pandas.read_spss", "haven::read_sav"),
        "Stata": ("dta", 300_000, "pandas.read_stata", "haven::read_dta"),
        "SAS": ("sas7bdat", 300_000, "pyreadstat", "haven::read_sas"),
        "Excel": ("xlsx", 10_000, "pandas.read_excel", ""),
        "R": ("rds", 300_000, "", "readRDS"),
    }
    for kind, (extension, rows, in_pandas, in_r) in formats.items():
        path, peers = text.with_suffix(f".{extension}"), {}
        if not path.exists():
            python(write, path, rows, repeats=1, peer="pandas" if kind == "Excel" else "")
        if in_pandas:
            peers[in_pandas] = python(with_pandas, path, peer="pandas")
            peers["pandas, checked"] = python(checked_with_pandas, path, peer="pandas")
        if in_r:
            peers[f"R, {in_r}"] = r('loadNamespace("haven")', f'd <- {in_r}("{path}"); {R_MEANS}', "haven")
        yield from _beside(f"{kind}, {rows:,} rows", python(ours, path), peers)
        if in_r:
            mine, theirs = run_plan(PLAN, path, repeats=1), r_script(f'd <- {in_r}("{path}"); {R_FIT}', repeats=1)
            [slope] = [row for row in mine.value["complete"]["estimates"] if row["term"] == "x0"]
            agreement = agree(slope["estimate"], theirs.value, 1e-4, slope["se"], "SE")
            job = f"{kind}, {rows:,} rows, to a fit (command line)"
            yield Comparison(job, mine, f"R, {in_r} and survey", theirs, agreement=agreement)


def comparisons():
    runs = {}
    with tempfile.TemporaryDirectory() as folder:
        for rows in (5_000, 500_000, 5_000_000):
            path = Path(folder, f"rows{rows}.csv")
            python(write, path, rows, repeats=1)
            yield from _text(f"CSV, {rows:,} rows", path, repeats=1 if rows > 1_000_000 else 3)
            if rows >= 500_000:
                runs[rows] = run_plan(PLAN, path, repeats=1)
        for job, name, size in (
            ("Compressed CSV, 500,000 rows", "packed.csv.gz", [500_000]),
            ("Wide CSV, 20,000 rows", "wide.csv", [20_000, 1_000]),
        ):
            python(write, Path(folder, name), *size, repeats=1)
            yield from _text(job, Path(folder, name), repeats=3)
        yield from _other_formats(folder)
    yield Comparison(
        "Growth: `prespec run` on 5,000,000 rows, from the file to the report of a design-based logistic fit",
        runs[5_000_000],
        "the same on 500,000 rows",
        runs[500_000],
        goal=0.1,
        note="In the last row, a ratio of 0.1 or more means that time grows no faster than the rows.",
    )
