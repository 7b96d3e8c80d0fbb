"""Variables that one analysis supplies to another."""

import numpy as np
import pandas as pd
import pytest
from support import EXAMPLES, column_of, entry_of, plan_of, refusal_of

import prespec

ITEMS = [f"q{number}" for number in range(24)]
CLASSES = {"method": "lca", "items": ITEMS, "classes": {"from": 2, "to": 2}, "searches": 1}
SUPPLIED = {
    "kind": {"type": "categorical", "supplied_by": "classes", "column": "class"},
    "share": {"type": "continuous", "supplied_by": "classes", "column": "share_missed"},
    "careful": {"type": "binary", "supplied_by": "classes", "column": "least_missing"},
    "many": {"type": "binary", "derive": "share > 0.4"},
}


def questionnaire(rows=300):
    rng = np.random.default_rng(1)
    hasty = rng.random(rows) < 0.3
    data = pd.DataFrame(
        np.where(rng.random((rows, 24)) < np.where(hasty, 0.8, 0.02)[:, None], np.nan, 1), columns=ITEMS
    )
    y = np.where(rng.random(rows) < 0.1 + 0.5 * hasty, np.nan, 2 * hasty + rng.normal(size=rows))
    share = data.isna().mean(axis=1)
    return data.assign(y=y, kind=1 + hasty, share=share, careful=1 - hasty, many=1 * (share > 0.4))


def plan(receiver, classes=(), variables=(), formula="y ~ 1"):
    """The receiver comes first in the plan."""
    stated = plan_of({"y": "continuous"} | SUPPLIED | dict(variables), formula, receiver)
    stated["analyses"]["classes"] = CLASSES | dict(classes)
    return stated


@pytest.mark.parametrize(
    ("receiver", "formula"),
    [
        ({"method": "ipw", "predictors": "kind + share"}, "y ~ 1"),
        ({"method": "nrcw", "cells": ["many"]}, "y ~ 1"),
        ({"method": "fiml", "auxiliary": "careful"}, "y ~ 1"),
        ({"method": "mi", "auxiliary": "kind + share", "imputations": 2}, "y ~ 1"),
        ({"method": "mi", "by": "kind", "imputations": 2}, "y ~ 1"),
        ({"method": "cc"}, "y ~ kind"),
        ({"method": "sm", "delta": {"y": [{"where": 'kind == "2"', "fixed": 0.5}]}}, "y ~ kind"),
    ],
)
def test_a_supplied_variable_works_like_a_column_of_the_file(receiver, formula):
    data = questionnaire()
    read = {"y": "continuous", "share": "continuous", "careful": "binary", "many": "binary"}
    read["kind"] = {"type": "categorical", "levels": [1, 2]}
    expected = entry_of(plan_of(read, formula, receiver), data)
    entry = entry_of(plan(receiver, formula=formula), data[[*ITEMS, "y"]])
    assert column_of(entry, "term") == column_of(expected, "term")
    assert column_of(entry, "estimate") == pytest.approx(column_of(expected, "estimate"))


@pytest.mark.parametrize(
    ("formula", "domain"), [("y ~ second", None), ('y ~ (kind in ["2"])', None), ("y ~ 1", "kind != 1")]
)
def test_an_expression_can_name_a_supplied_level(formula, domain):
    data = questionnaire()
    stated = plan("cc", variables={"second": {"type": "binary", "derive": 'kind == "2"'}}, formula=formula)
    stated["models"]["m"] |= {"domain": domain} if domain else {}
    first, second = data.groupby("kind").y.mean()
    expected = [second] if domain else [first, second - first]
    assert column_of(entry_of(stated, data[[*ITEMS, "y"]]), "estimate") == pytest.approx(expected)


@pytest.mark.parametrize(("derive", "formula"), [('kind == "3"', "y ~ other"), ("careful", 'y ~ (kind == "3")')])
def test_a_level_that_the_supplier_did_not_make_is_refused(derive, formula):
    stated = plan("cc", variables={"other": {"type": "binary", "derive": derive}}, formula=formula)
    assert "'3' is not a level of 'kind'" in refusal_of(stated, questionnaire())


def test_running_only_the_receiver_runs_its_supplier_too():
    stated = plan({"method": "ipw", "predictors": "share"})
    stated["analyses"]["other"] = {"method": "cc"}
    assert list(prespec.run(stated, questionnaire(), only=["a"], workers=1).analyses) == ["a", "classes"]
    assert list(prespec.run(stated, questionnaire(), only=["other"], workers=1).analyses) == ["other"]


def test_a_receiver_fails_if_nothing_could_be_supplied():
    results = prespec.run(plan({"method": "ipw", "predictors": "kind"}, {"min_share": 0.5}), questionnaire(), workers=1)
    assert results.failures == {"a": "It needs 'kind', which the analysis 'classes' could not supply."}


def test_a_receiver_is_checked_against_the_data_once_it_is_supplied():
    stated = plan({"method": "ipw", "predictors": "share + z"}, variables={"z": "continuous"})
    assert "'z' is missing" in refusal_of(stated, questionnaire().assign(z=lambda data: data.q0))


@pytest.mark.parametrize(
    ("receiver", "classes", "formula"),
    [
        ({"method": "ipw", "predictors": "many"}, {"items": "all"}, "y ~ 1"),
        ({"method": "ipw", "predictors": "kind"}, {"items": [*ITEMS, "y"]}, "y ~ 1"),
        ({"method": "ipw", "predictors": "share"}, {}, "y ~ doubled"),
        ({"method": "fiml", "auxiliary": "share + first"}, {}, "y ~ 1"),
    ],
)
def test_the_circular_case_is_refused_without_data(receiver, classes, formula):
    variables = {"first": {"type": "count", "column": "q0"}, "doubled": {"type": "count", "derive": "2 * first"}}
    assert "This is circular" in refusal_of(plan(receiver, classes, variables, formula))


def test_excluding_the_variable_ends_the_circle():
    stated = plan({"method": "ipw", "predictors": "share"}, {"items": "all", "exclude": ["y"]})
    assert entry_of(stated, questionnaire()[[*ITEMS, "y"]], "classes")["details"]["items"] == ITEMS


@pytest.mark.parametrize(
    ("classes", "variable", "words"),
    [
        ({"predictors": "many"}, {}, "they themselves supply"),
        ({}, {"supplied_by": "clases"}, "Did you mean 'classes'"),
        ({}, {"supplied_by": "a"}, "supplies nothing"),
        ({}, {"column": "klass"}, "name one of class"),
        ({}, {"type": "count"}, "'class' is categorical"),
        ({}, {"levels": ["few", "many"]}, "cannot be set for a supplied variable"),
    ],
)
def test_declarations_that_cannot_be_met_are_refused(classes, variable, words):
    assert words in refusal_of(plan("cc", classes, {"kind": SUPPLIED["kind"] | variable}))


def test_the_questionnaire_example_shows_what_its_readme_says():
    analyses = prespec.run(EXAMPLES / "questionnaire" / "plan.yaml", workers=1, quick=True).analyses
    patterns = analyses["patterns"]["details"]
    assert (patterns["chosen"], patterns["standing_out"][0]["items"]) == (3, ["sleep2"])
    assert analyses["dropout"]["estimates"][1]["lower"] > 0
    for name in ("weighted", "imputed"):
        assert analyses[name]["estimates"][0]["upper"] < analyses["complete"]["estimates"][0]["estimate"]


def test_an_outcome_may_not_be_whether_an_item_is_missing_but_a_predictor_may():
    skipped = {"q0": "continuous", "skipped": {"type": "binary", "derive": "is_missing(q0)"}}
    dropout = {"method": "next_wave", "person": "who", "missed": "skipped", "item_missing": "share"}
    assert "circular" in refusal_of(plan(dropout, variables=skipped))
    assert "circular" in refusal_of(plan("cc", variables=skipped, formula="skipped ~ share"))
    entry = entry_of(plan({"method": "ipw", "predictors": "share + skipped"}, variables=skipped), questionnaire())
    assert entry["rows_used"] == questionnaire().y.notna().sum()
