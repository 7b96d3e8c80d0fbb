"""What must not matter does not, and no text at all ends in a traceback. Seeded: every run tries the same cases."""

import keyword
from functools import cache

import numpy as np
import pandas as pd
import pytest
from file_support import labels, read_text, values
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st
from support import EXAMPLES, column_of, entry_of, plan_of

import prespec
from prespec.engine.checking.plans import check_plan
from prespec.spec_schema.yaml_source import parse_yaml


def quick(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        database=None,
        phases=[Phase.explicit, Phase.generate],
        suppress_health_check=list(HealthCheck),
    )


ROWS = 120
NAMES = ("y", "x", "g", "z")
LEVELS = ("mid", "low", "top")
DETERMINISTIC = ("cc", "ipw", "nrcw", "fiml")
RANDOM = ("mi", "narfcs", "sm")


@cache
def sample():
    rng = np.random.default_rng(3)
    z, g = rng.normal(size=ROWS), rng.integers(0, 3, ROWS)
    x = z + rng.normal(size=ROWS)
    y = x + g + z + rng.normal(size=ROWS)
    x[rng.random(ROWS) < 0.15], y[rng.random(ROWS) < 0.15 + 0.1 * (z > 0)] = np.nan, np.nan
    design = {"id": np.arange(ROWS), "w": rng.uniform(1, 4, ROWS), "psu": rng.integers(0, 25, ROWS)}
    return pd.DataFrame({"y": y, "x": x, "g": g, "z": z, **design})


def study(method, names=NAMES, levels=LEVELS, identified=True):
    y, x, g, z = names
    options = {
        "cc": {},
        "ipw": {"predictors": f"{g} + {z}"},
        "nrcw": {"cells": [g]},
        "fiml": {"auxiliary": z},
        "mi": {"auxiliary": z, "imputations": 10, "iterations": 3},
        "narfcs": {"auxiliary": z, "imputations": 10, "iterations": 3, "delta": {y: {"fixed": 1}}},
        "sm": {"auxiliary": z, "chains": 2, "delta": {y: {"normal": {"mean": -0.5, "sd": 0.1}}}},
    }[method]
    variables = {**dict.fromkeys(names, "continuous"), g: {"type": "categorical", "levels": list(levels)}}
    sections = {"data": {"id": "id"} if identified else {}, "design": {"weights": "w", "cluster": "psu"}}
    data = sample().assign(g=[levels[code] for code in sample().g]).rename(columns=dict(zip(NAMES, names, strict=True)))
    return plan_of(variables, f"{y} ~ {x} + {g}", {"method": method, **options}, **sections), data


def numbers(plan, data, name="a"):
    entry = entry_of(plan, data, name)
    return np.array([column_of(entry, "estimate"), column_of(entry, "se")])


@cache
def usual(method):
    return numbers(*study(method))


WORDS = st.text("abQZé_7ß科", min_size=1, max_size=6)
VARIABLE_NAMES = st.lists(WORDS.filter(str.isidentifier), min_size=4, max_size=4, unique_by=str.casefold)
LEVEL_NAMES = st.lists(WORDS | st.sampled_from(["No", "NA", "010", "1e3", "a, b"]), min_size=3, max_size=3, unique=True)
SEEDS = st.integers(0, 2**32)


@pytest.mark.parametrize("method", DETERMINISTIC + RANDOM)
@quick(4)
@given(names=VARIABLE_NAMES, levels=LEVEL_NAMES, seed=SEEDS)
def test_names_labels_and_the_order_of_rows_columns_and_declarations_change_nothing(method, names, levels, seed):
    rng = np.random.default_rng(seed)
    plan, data = study(method, names, levels)
    plan["variables"] = {str(name): plan["variables"][name] for name in rng.permutation(names)}
    shuffled = data.iloc[rng.permutation(ROWS), rng.permutation(data.shape[1])]
    assert numbers(plan, shuffled).tolist() == usual(method).tolist()


@pytest.mark.parametrize("method", DETERMINISTIC + RANDOM)
@quick(3)
@given(weight=st.floats(-6, 6), unit=st.floats(-6, 6), origin=st.floats(-1000, 1000))
@example(weight=6, unit=-6, origin=1000)
def test_the_scale_of_weights_and_the_units_of_predictors_change_nothing(method, weight, unit, origin):
    plan, data = study(method)
    data = data.assign(w=data.w * 10**weight, x=data.x * 10**unit, z=(data.z + origin) * 10**-unit)
    assert numbers(plan, data) * [1, 10**unit, 1, 1] == pytest.approx(usual(method), rel=1e-5)


@pytest.mark.parametrize("method", DETERMINISTIC + RANDOM)
@quick(2)
@given(name=WORDS, seed=SEEDS)
def test_another_name_or_row_order_without_an_id_changes_only_the_random_draws(method, name, seed):
    plan, data = study(method, identified=False)
    plan["analyses"] = {name: plan["analyses"]["a"]}
    estimates = numbers(plan, data.sample(frac=1, random_state=np.random.default_rng(seed)), name)[0]
    # With 10 imputations and a third of the information missing, two runs differ by about a quarter of an SE.
    assert (np.abs(estimates - usual(method)[0]) <= (0.8 if method in RANDOM else 1e-5) * usual(method)[1]).all()


def ends_cleanly(work):
    """Any other exception than a refusal fails the test."""
    try:
        work()
    except prespec.Refusal as refusal:
        return bool(refusal.problems) and all(problem.message for problem in refusal.problems) and str(refusal).encode()
    return True


EXAMPLE_PLANS = [path.read_text(encoding="utf-8") for path in sorted(EXAMPLES.glob("*/plan.yaml"))]
SCRAPS = st.sampled_from(
    [*"\t\n \"'“”:,-?[]{}#&*!|>%\\~", "[]", "{}", "[[a]]", "{a: b}", "-1", "0", "1e999", "nan", "²"]
)


@st.composite
def damaged_plans(draw):
    """An example's plan, with a few of its words replaced by other words of it or by scraps."""
    words = draw(st.sampled_from(EXAMPLE_PLANS)).replace("\n", " \n ").split(" ")
    filled = [index for index, word in enumerate(words) if word.strip()]
    for index in draw(st.lists(st.sampled_from(filled), min_size=1, max_size=3)):
        words[index] = draw(SCRAPS | st.sampled_from(words) | st.text(max_size=3))
    return " ".join(words).replace(" \n ", "\n")


@quick(150)
@given(st.text() | st.lists(SCRAPS | st.just("a")).map("".join) | damaged_plans() | damaged_plans())
def test_any_text_is_a_plan_or_is_refused(text):
    assert ends_cleanly(lambda: check_plan(parse_yaml(text, "plan.yaml"), EXAMPLES))


ATOMS = st.sampled_from(
    ["x", "z", "g", "d", "0", "1", "2", "-1", "0.5", "1e308", "1e999", '"low"', '""', "[1, 2]", "[]"]
)
FUNCTIONS = "log exp sqrt abs min max if_else cut is_missing reason ns I eval __import__".split()  # noqa: SIM905
OPERATORS = "+ - * / ** : == != < >= and or in . , ~".split()  # noqa: SIM905
EXPRESSIONS = st.recursive(
    ATOMS,
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from(OPERATORS), inner)
        | st.builds(
            "{}({})".format, st.sampled_from([*FUNCTIONS, "-", "not "]), st.lists(inner, max_size=3).map(", ".join)
        )
    ),
    max_leaves=6,
)


@pytest.mark.filterwarnings("error")
@quick(200)
@given(
    text=EXPRESSIONS | EXPRESSIONS | st.text(max_size=20) | st.sampled_from(keyword.kwlist),
    place=st.sampled_from(["formula", "domain", "offset", "continuous", "binary", "count", "applies_if"]),
)
def test_any_expression_gives_a_result_or_is_refused(text, place):
    plan, data = study("cc")
    model, derived = plan["models"]["m"], {"type": "continuous", "derive": "z ** 2"}
    if place in ("domain", "offset"):
        model[place] = text
    elif place == "applies_if":
        derived |= {"applies_if": text, "otherwise": 0}
    elif place != "formula":
        derived = {"type": place, "derive": text}
    plan["variables"]["d"], model["formula"] = derived, f"y ~ {text if place == 'formula' else 'd'}"
    assert ends_cleanly(lambda: prespec.run(plan, data, workers=1))


CELLS = st.text(st.sampled_from([*"ab0,;\t|\" \n'é€"]), min_size=1, max_size=5).map(lambda text: f"a{text}0")


@quick(60)
@given(
    rows=st.lists(st.tuples(CELLS, st.floats(allow_nan=False, allow_infinity=False)), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_what_pandas_writes_is_read_back_exactly(tmp_path, rows, separator, encoding):
    frame, decimal = (
        pd.DataFrame(rows, columns=["word", "x"]).assign(a=1, b=2, c=3, d=4),
        "," if separator == ";" else ".",
    )
    text = frame.to_csv(index=False, sep=separator, decimal=decimal, lineterminator="\n")
    table = read_text(tmp_path, text.encode(encoding), ["word", "x"], decimal=decimal)
    assert (labels(table, "word"), values(table, "x")) == (frame.word.tolist(), frame.x.tolist())


@quick(150)
@given(st.lists(st.sampled_from([*b'1x,;."\n\r \0\xff-e', *b"1,\n" * 3]), max_size=30).map(bytes))
def test_any_bytes_are_a_table_or_are_refused(tmp_path, content):
    def read_all():
        table = read_text(tmp_path, b"x,y\n" + content, ["x", "y"])
        table.identifiers("y"), table.unanswered("y"), values(table, "x")

    assert ends_cleanly(read_all)
