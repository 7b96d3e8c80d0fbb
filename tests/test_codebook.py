"""Expressions, derived variables, skip logic and `fill`."""

import numpy as np
import pandas as pd
import pytest
from support import entry_of, failure_of, plan_of, refusal_of

from prespec.inputs import checked_plan, workbench

NAN = np.nan
FRAME = pd.DataFrame({"a": [1, 4, NAN, 0], "b": [2, NAN, NAN, 99], "g": ["low", "high", None, "mid"]})
VARIABLES = {
    "a": "continuous",
    "b": {"type": "continuous", "missing": {99: "refused"}},
    "g": {"type": "ordinal", "levels": ["low", "mid", "high"]},
}


def derived(expression, **variable):
    variables = VARIABLES | {"d": {"type": "continuous", "derive": expression, **variable}}
    return workbench(checked_plan(plan_of(variables, "a ~ 1")), FRAME, []).study.columns["d"]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("-a ** 2 + 2 ^ 3 ^ 0", [1, -14, NAN, 2]),
        ("8 - a - 1 - (2 - a)", [5, 5, NAN, 5]),
        ("8 / 2 / 2 * a", [2, 8, NAN, 0]),
        ("2 ** -a", [0.5, 1 / 16, NAN, 1]),
        ("b ** 0", [1, NAN, NAN, NAN]),
        ("a > 2 or b > 1", [1, 1, NAN, NAN]),
        ("a > 2 and b > 1", [0, NAN, NAN, 0]),
        ("not a == 1", [0, 1, NAN, 1]),
        ("max(a, b, 1.5)", [2, NAN, NAN, NAN]),
        ("if_else(a > 0, log(a), -1)", [0, np.log(4), NAN, -1]),
        ('g >= "mid"', [0, 1, NAN, 1]),
        ('"mid" > g', [1, 0, NAN, 0]),
        ("g not in [“low”, 'mid']", [0, 1, NAN, 0]),
        ("is_missing(b)", [0, 1, 1, 1]),
        ('reason(b) == "refused"', [0, 0, 0, 1]),
    ],
)
def test_expressions(expression, expected):
    assert derived(expression) == pytest.approx(expected, nan_ok=True)


def test_levels_can_be_derived():
    levels = {"type": "ordinal", "levels": ["x", "y", "z"]}
    assert derived("cut(a, [1, 4])", **levels) == pytest.approx([1, 2, NAN, 0], nan_ok=True)
    assert derived('if_else(a > 2, "x", "z")', **levels) == pytest.approx([2, 0, NAN, 2], nan_ok=True)


@pytest.mark.parametrize("expression", ["log(a)", "1 / a", "sqrt(a - 1) > 1"])
def test_an_undefined_value_is_refused_not_made_missing(expression):
    variables = VARIABLES | {"d": {"type": "continuous", "derive": expression}}
    assert "'d' cannot be worked out" in refusal_of(plan_of(variables, "d ~ 1"), FRAME)


def test_a_derived_variable_may_come_before_its_sources():
    variables = {"e": {"type": "continuous", "derive": "d + 1"}, "d": {"type": "continuous", "derive": "2 * a"}}
    entry = entry_of(plan_of(variables | VARIABLES, "e ~ 1"), FRAME)
    assert (entry["rows_used"], entry["estimates"][0]["estimate"]) == pytest.approx((3, 13 / 3))


SKIP = {
    "smokes": "binary",
    "daily": {"type": "count", "applies_if": "smokes", "not_applicable": -99, "otherwise": 0, "missing": [77]},
}
SMOKING = pd.DataFrame({"smokes": [0, 0, 1, 1, NAN, NAN], "daily": [NAN, -99, 12, 77, NAN, 8]})


def test_skipped_questions_are_not_missing():
    entry = entry_of(plan_of(SKIP, "daily ~ 1"), SMOKING)
    assert (entry["rows_used"], entry["estimates"][0]["estimate"]) == (4, 5)


def test_an_answer_that_contradicts_its_gate_is_refused():
    assert "has an answer although smokes is false" in refusal_of(
        plan_of(SKIP, "daily ~ 1"), SMOKING.fillna(5).assign(smokes=0)
    )


def test_fill_follows_the_gate_whatever_the_order_of_values():
    frame = SMOKING.head(5)
    entry = entry_of(plan_of(SKIP, "daily ~ 1", {"method": "fill", "values": {"daily": 20, "smokes": 0}}), frame)
    assert (entry["rows_used"], entry["estimates"][0]["estimate"]) == pytest.approx((5, 32 / 5))


def test_fill_recomputes_derived_variables_and_keeps_is_missing():
    variables = VARIABLES | {"d": {"type": "continuous", "derive": "2 * b + 100 * is_missing(b)"}}
    entry = entry_of(plan_of(variables, "d ~ 1", {"method": "fill", "values": {"b": 3}}), FRAME)
    assert entry["estimates"][0]["estimate"] == pytest.approx((4 + 3 * 106) / 4)


def test_a_repeated_id_is_refused():
    assert "The id '7' is repeated" in refusal_of(
        plan_of(VARIABLES, "a ~ 1", data={"id": "k"}), FRAME.assign(k=[7, 8, 7, 9])
    )


def test_a_filled_value_that_a_derivation_cannot_take_fails():
    variables = VARIABLES | {"d": {"type": "continuous", "derive": "log(b)"}}
    assert "d cannot be worked out" in failure_of(
        plan_of(variables, "d ~ 1", {"method": "fill", "values": {"b": 0}}), FRAME
    )


def test_a_gated_focus_is_standardised_for_everyone():
    frame = pd.DataFrame({"smokes": [0, 0, 1, 1, 1], "daily": [NAN, NAN, 3, 9, 20], "y": [1, 2, 4, 4, 9]})
    entry = entry_of(plan_of(SKIP | {"y": "continuous"}, "y ~ daily", model={"focus": "daily"}), frame)
    assert entry["margins"][-1]["estimate"] == pytest.approx(entry["estimates"][1]["estimate"])
