"""Checking a plan: every problem at once, in the plan's own words."""

import json
import subprocess
import sys

import jsonschema
import pytest
import yaml
from support import EXAMPLES, cli, plan_of, refusal_of, write_plan
from survey_sample import VARIABLES

from prespec.spec_schema.syntax import parse, unparse
from prespec.spec_schema.terms import TermList

FAULTY = """\
prespec: 1
variables:
  age: {type: continous}
  sex: {type: categorical, levels: [male, female]}
  bmi: {type: continuous}
design: {wieghts: w}
models:
  main: {formula: bmi ~ age + sexx, family: linear, domain: sex == "femal"}
analyses:
  first: {method: ipw, predictors: sex, trim: 7}
  second: {method: nrwc}
  first: {method: cc}
"""


def test_every_problem_is_reported_at_once_with_its_line_and_a_fix(tmp_path):
    result = cli("validate", write_plan(tmp_path, FAULTY), "--no-data")
    assert result.exit_code == 2
    problems = result.stderr.split("\n\n")
    expected = [(3, "'continuous'?"), (6, "'weights'?"), (8, "'sex'?"), (8, "'female'?"), (10, "at most 1")]
    for line, fix in [*expected, (11, "'nrcw'?"), (12, "lines 10 and 12")]:
        words = FAULTY.splitlines()[line - 1].strip()
        assert any(f"plan.yaml, line {line}," in text and fix in text and words in text for text in problems), fix


def test_checks_across_sections_join_those_of_the_keys():
    plan = plan_of(VARIABLES, "score ~ age", {"method": "nrcw", "cells": "age"}, "logistic", design={"wieghts": "w"})
    message = refusal_of(plan)
    assert all(words in message for words in ("wieghts", "needs a binary outcome", "cannot form cells"))


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').getcwd()",
        "age.__class__",
        "(lambda: 1)()",
        "[age for age in [1]]",
        "eval('1')",
        "age[0]",
        "`age`",
        "{age}",
        "f'{age}'",
        "age; score",
    ],
)
def test_python_is_refused_in_formulas_and_expressions(text):
    assert "models > m > formula" in refusal_of(plan_of(VARIABLES, f"score ~ {text}"))
    derived = VARIABLES | {"d": {"type": "continuous", "derive": text}}
    assert "variables > d > derive" in refusal_of(plan_of(derived, "score ~ 1"))


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("a * b * c", "a + b + a:b + c + a:c + b:c + a:b:c"),
        ("(a + b) : c + c:a", "a:c + b:c"),
        ("(a + b + c)^2", "a + b + c + a:b + a:c + b:c"),
        ("x + x^2 + z:x**2", "x + x ** 2 + z:x ** 2"),
        ("1 + ns(x, df = 3) + (x > 2):class", "ns(x, 3) + (x > 2):class"),
    ],
)
def test_terms_expand_as_in_r(text, terms):
    assert str(TermList.parse(text)) == terms
    assert TermList.parse(terms) == TermList.parse(text)


@pytest.mark.parametrize(
    "text", ["a - (b - c)", "(-2) ** x", "-(a + b) ** 2", "(a ** b) ** c", "not (a or b) and c", "a / (b * c)"]
)
def test_an_expression_reads_back_from_its_canonical_spelling(text):
    assert parse(unparse(parse(text))) == parse(text)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"formula": "score ~ age - 1"}, "intercept always stays"),
        ({"formula": "score ~ log(group)"}, "'group' has levels"),
        ({"formula": "score ~ score + age"}, "on both sides"),
        ({"formula": "score age"}, "needs an outcome and a ~"),
        ({"family": "logit"}, "Did you mean 'logistic'?"),
        ({"domain": "age = 3"}, "Write == to compare"),
        ({"domain": "18 < age < 65"}, "cannot be chained"),
        ({"domain": "age"}, "is not a condition"),
        ({"domain": 'group > "active"'}, "have no order"),
        ({"focus": "smoker"}, "not among the formula's terms"),
    ],
)
def test_model_mistakes(change, words):
    assert words in refusal_of(plan_of(VARIABLES, "score ~ age", model=change))


@pytest.mark.parametrize(
    ("variable", "words"),
    [
        ({"type": "binary", "levels": ["ill", "well"]}, "needs 'event'"),
        ({"type": "binary", "levels": ["a", "b"], "event": "a", "reference": "a"}, "not its event"),
        ({"type": "categorical"}, "two or more 'levels'"),
        ({"type": "continuous", "reference": "a"}, "goes only with"),
        ({"type": "count", "applies_if": "age > 1"}, "needs 'otherwise'"),
        ({"type": "continuous", "derive": "v + 1"}, "defined from each other"),
        ({"type": "ordinal", "levels": ["a", "b"], "derive": "cut(age, [1, 2])"}, "3 bands, but there are 2 levels"),
    ],
)
def test_variable_mistakes(variable, words):
    assert words in refusal_of(plan_of(VARIABLES | {"v": variable}, "score ~ age"))


def test_a_level_goes_by_its_name_not_its_code():
    variables = VARIABLES | {"sex": {"type": "categorical", "levels": {1: "male", 2: "female"}}}
    assert "write 'female'" in refusal_of(plan_of(variables, "score ~ age", model={"domain": "sex == 2"}))


def test_a_model_has_one_primary_analysis():
    plan = plan_of(VARIABLES, "score ~ age")
    plan["analyses"] = {name: {"method": "cc", "role": "primary"} for name in "ab"}
    assert "'a' is already the primary analysis" in refusal_of(plan)


PLANS = sorted(EXAMPLES.glob("*/plan.yaml"))


def test_checking_a_plan_imports_no_numeric_library():
    script = (
        "import sys\nfrom prespec.cli import app\n"
        "for plan in sys.argv[1:]:\n    assert not app(['validate', plan, '--no-data'], standalone_mode=False)\n"
        "print([name for name in ('numpy', 'pandas', 'scipy', 'pyarrow') if name in sys.modules])"
    )
    done = subprocess.run([sys.executable, "-c", script, *PLANS], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines()[-1] == "[]"


def test_the_json_schema_describes_every_key_and_accepts_the_examples():
    schema = json.loads(cli("schema").stdout)
    sections = [schema, *schema["$defs"].values()]
    assert [
        key
        for s in sections
        for key, field in s.get("properties", {}).items()
        if not {"description", "$ref"} & set(field)
    ] == []
    for path in PLANS:
        jsonschema.validate(yaml.safe_load(path.read_text(encoding="utf-8")), schema)
    with pytest.raises(jsonschema.ValidationError, match="predictor"):
        jsonschema.validate(plan_of(VARIABLES, "score ~ 1", {"method": "ipw", "predictor": "age"}), schema)


def test_methods_are_listed_with_their_options():
    listing = cli("methods").stdout
    assert "nrcw: Non-response cell weighting" in listing
    assert "min_respondents [10]:" in listing
