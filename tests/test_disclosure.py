import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import plan_of

import prespec
from prespec.engine.api import Method, Options, Result
from prespec.engine.contract.registry import Shelf, installed
from prespec.engine.disclosure import Guard, StrictGuard
from prespec.engine.disclosure.entries import guarded_entry
from prespec.engine.record.plain import plain
from prespec.engine.report.blocks import Column, Figure, Panel, Series, Table

VARIABLES = {
    "y": {"type": "continuous", "missing": {"-9": "refused"}},
    "x": "continuous",
    "arm": {"type": "categorical", "levels": ["usual", "new"]},
    "rare": "binary",
}
ANALYSES = {
    "complete": {"method": "cc"},
    "filled": {"method": "fill", "values": {"y": 0}},
    "weighted": {"method": "ipw", "predictors": "arm"},
    "cells": {"method": "nrcw", "cells": "arm"},
    "likelihood": {"method": "fiml"},
    "imputed": {"method": "mi", "imputations": 2},
    "shifted": {"method": "narfcs", "imputations": 2, "delta": {"y": {"grid": {"from": 0, "to": 1, "by": 1}}}},
}


def sample(gaps):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"y": rng.normal(size=1737), "x": rng.normal(size=1737), "arm": "usual", "rare": 0})
    frame.loc[1124:, "arm"], frame.loc[500:502, "rare"] = "new", 1
    frame.loc[: gaps - 1, "y"] = np.nan
    return frame


def secure(formula="y ~ arm + x", family="linear", **analyses):
    plan = plan_of(
        VARIABLES, formula, family=family, model={"focus": "arm"}, report={"min_cell": 10, "formats": "markdown"}
    )
    return plan | {"analyses": analyses or ANALYSES}


def test_no_file_holds_an_exact_count_from_which_a_small_one_follows(tmp_path):
    frame = sample(3)
    assert not prespec.run(secure(), frame, out=tmp_path, workers=1).failures
    prespec.describe(secure(), frame, out=tmp_path)
    exact = re.compile(r"(?<![\w.,])(1,?73[1-7]|1,?12[14]|613|3 (rows|records|values))(\.0)?(?![\w.])")
    for path in filter(Path.is_file, tmp_path.rglob("*")):
        text = path.read_text(encoding="utf-8")
        assert path.suffix == ".svg" or not (found := exact.search(text)), text[found.start() - 200 : found.end()]
    record = json.loads((tmp_path / "results.json").read_bytes())
    assert record["analyses"]["complete"]["exclusions"] == [{"reason": "Missing y", "rows": "<10"}]
    assert (record["data"]["rows"], record["analyses"]["complete"]["rows_used"]) == (1740, 1730)
    assert "<10" in (tmp_path / "report.md").read_text(encoding="utf-8")


def test_the_description_is_the_same_whatever_the_small_count_is():
    first, second = (prespec.describe(secure(), sample(gaps)).record for gaps in (3, 4))
    assert first == second
    assert first["description"]["variables"][0]["share"] is None


def test_a_rare_level_is_withheld_from_the_comparison():
    rows = prespec.describe(secure(), sample(200)).record["description"]["models"]["m"]["comparison"]
    rare = next(row for row in rows if row["name"] == "rare")
    assert rare["complete"] is None and rare["difference"] is None


def test_the_estimates_are_not_altered():
    plan, frame = secure(a={"method": "cc"}), sample(3)
    guarded, open_ = (prespec.run(one, frame).estimates for one in (plan, plan | {"report": {}}))
    assert guarded.drop(columns="df").equals(open_.drop(columns="df"))


def test_a_result_that_is_a_small_cell_in_disguise_is_withheld():
    frame = sample(0)
    frame.loc[1200:1250, "rare"] = 1
    results = prespec.run(secure("rare ~ arm", "logistic", a={"method": "cc"}), frame)
    assert "the outcome by arm" in results.failures["a"]
    assert (
        not results.analyses["a"]["estimates"] and "estimates" not in results.record["models"]["m"]["complete_records"]
    )


@pytest.mark.parametrize("minimum", [3, 5, 11])
def test_a_count_and_its_percentage_never_single_out_a_small_count(minimum):
    guard, candidates = Guard(minimum), {}
    for whole in range(60, 160):
        for part in range(1, minimum):
            shown = guard.count(whole), guard.count(part), guard.count(whole - part), guard.share(whole - part, whole)
            candidates.setdefault(shown, []).append((whole, part))
    inner = [pairs for pairs in candidates.values() if 80 < pairs[0][0] < 140]
    assert inner and all(len({part for _, part in pairs}) > 1 for pairs in inner)


def test_a_plugins_prose_tables_figures_and_details_are_guarded():
    columns = [Column("Cell"), Column("Rows", "count"), Column("Rate", "share"), Column("Factor", "number")]
    bars = Figure("Bars.", "Alt", [Panel("x", "y", [Series("bars", [0], [0.015])])])
    entry = {
        "warnings": ["3 of 1,203 complete rows (0.2%) and 1.5% of the records, in cells of at least 2 respondents."],
        "details": {"sizes": [3], "max_rhat": 1.01},
        "report": {"blocks": [Table("Cells.", columns, [("a", 3, 0.75, 1.333), ("b", 43, 0.93, 1.075)]), bars]},
    }
    shown = guarded_entry(plain(entry), Guard(5), 200, df_counts_rows=True)
    assert shown["warnings"] == [
        "fewer than 5 of about 1,205 complete rows and a withheld share of the records, "
        "in cells of at least 2 respondents."
    ]
    table, figure = shown["report"]["blocks"]
    assert table["rows"] == [["a", "<5", None, None], ["b", 45, None, 1.1]]
    assert figure["kind"] == "paragraph" and shown["details"] == {"max_rhat": 1.01}


def test_a_tally_and_a_list_of_counts_are_guarded_in_prose():
    text = Guard(5).prose("Rows left out: 12. Classes of 1,867, 447 and 3 records, in 10 sweeps.", 2317)
    assert text == "Rows left out: about 10. Classes of about 1,865, about 445 and fewer than 5 records, in 10 sweeps."


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Dropouts numbered 3, n=1203 (1.5%).", "Dropouts numbered fewer than 5, n=about 1,205 (a withheld share)."),
        ("Lost: 2-3, or 4.0 women", "Lost: fewer than 5-fewer than 5, or fewer than 5 women"),
        ("Score at 3 weeks rose by 1,002.05 in x1 (Lee et al. 2021)", None),
    ],
)
def test_unchecked_wording_has_every_whole_number_guarded_but_those_in_names(text, shown):
    assert StrictGuard(5, ("score at 3 weeks",)).prose(text, 200) == (shown or text)


class Careless(Method):
    name, title, options = "careless", "A careless method", Options

    def run(self, task):
        table = Table("Arms.", [Column("Arm"), Column("Lost", "integer"), Column("Mean", "number")], [("a", 3, 0.25)])
        figure = Figure("Losses.", "Alt", [Panel("Visit", "Lost", [Series("points", [1], [3])])])
        return Result(task.study.rows, methods="We lost 3 of the 1737.", blocks=[table, figure])


def test_a_method_from_another_package_cannot_leak_a_count_by_its_wording(monkeypatch):
    monkeypatch.setattr(installed(), "methods", Shelf("method", []))
    installed().methods.add("careless", Careless(), "another package")
    report = prespec.run(secure(a={"method": "careless"}), sample(3), workers=1).analyses["a"]["report"]
    assert report["methods"] == "We lost fewer than 10 of about 1,740."
    assert report["blocks"][0]["rows"] == [["a", "<10", None]] and report["blocks"][1]["kind"] == "paragraph"
