"""Plans as Notepad, Word and web pages leave them, and YAML's traps."""

import pandas as pd
import pytest
from file_support import refused
from support import entry_of, refusal_of, terms_of, write_plan

from prespec.engine.checking.plans import load_plan
from prespec.spec_schema.yaml_source import parse_yaml, read_yaml

PLAN = """\
prespec: 1
title: Cœur, the “first” wave
data:
  path: new/table.csv
  separator: ";"
variables:
  y:
    type: continuous
    label: "Weight: kg"
  age: {type: ordinal, levels: ["(0,19]", 'don''t know']}
"""

TYPED = {
    "byte-order mark": PLAN.encode("utf-8-sig"),
    "UTF-16": PLAN.replace("\n", "\r\n").encode("utf-16"),
    "Windows-1252": PLAN.encode("cp1252"),
    "old Mac line ends": PLAN.replace("\n", "\r"),
    "tabs": PLAN.replace("  ", "\t"),
    "one tab": PLAN.replace("  separator", "\tseparator"),
    "tabs after colons": PLAN.replace("type: ", "type:\t").replace("continuous", "continuous\t# note"),
    "no-break spaces": PLAN.replace(" ", "\xa0"),
    "curly quotes": PLAN.replace('";"', "“;”").replace('"Weight: kg"', "„Weight: kg“").replace('"(0,19]"', "‘(0,19]’"),
    "backslashes": PLAN.replace("new/table", r"new\table"),
    "backslashes in quotes": PLAN.replace("new/table.csv", r'"new\table.csv"'),
    "doubled backslashes": PLAN.replace("new/table.csv", r'"new\\table.csv"'),
    "code fence": f"```yaml\n{PLAN}```\n",
}


@pytest.mark.parametrize("text", TYPED.values(), ids=TYPED)
def test_every_way_of_typing_gives_the_same_plan(tmp_path, text):
    (tmp_path / "plan.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    plan = load_plan(tmp_path / "plan.yaml").plan
    assert (plan.title, plan.data.path, plan.data.separator) == ("Cœur, the “first” wave", "new/table.csv", ";")
    assert (plan.variables["y"].label, plan.variables["age"].level_names) == ("Weight: kg", ("(0,19]", "don't know"))


@pytest.mark.parametrize(
    ("typed", "path"),
    [(r'"C:\Users\new\x1.sav"', "C:/Users/new/x1.sav"), (r"\\server\share\a.csv", "//server/share/a.csv")],
)
def test_windows_paths(tmp_path, typed, path):
    assert load_plan(write_plan(tmp_path, f"prespec: 1\ndata: {{path: {typed}}}")).plan.data.path == path


@pytest.mark.parametrize("typed", ['"\t"', r'"\t"', r"\t", "tab"])
def test_a_tab_as_the_separator(tmp_path, typed):
    assert load_plan(write_plan(tmp_path, f"prespec: 1\ndata:\n\tseparator: {typed}")).plan.data.separator == "\t"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a:\n  b:\n\tc: 1\n", "line 3: This line is indented with a tab"),
        ("a: 1\ndomain: ! smoker\n", "line 2: A value cannot start with '!'"),
        ("a: !!python/object/apply:os.getcwd []\n", "cannot start with '!'"),
        ("a: &x 1\nb: *x\n", "Aliases"),
        ("a: 1\nb: [1, 2\nc: 3\n", "line 2: This is not valid YAML"),
        ('a: 1\nb: "\\U99999999"\n', "line 2: A backslash"),
        ('b: "\\ud800"\n', "line 1: A backslash"),
        ("a: 1\nb: \x07\n", "line 2: The text holds an invisible control character"),
        ("a: 1\n---\nb: 2\n", "line 3: A second document"),
        ("prespec 1\ntitle: a\n", "line 2: This is not valid YAML"),
        ("a: 1\n[b]: 2\n", "line 2: A key must be plain text"),
        ("just words", "no 'key: value' lines"),
    ],
)
def test_what_cannot_be_read_is_refused_at_its_line(text, words):
    assert words in refused(parse_yaml, text, "plan.yaml")


def test_quotes_within_text_stay_as_they_were_typed():
    text = r"""
a: see “this, that” and "C:\new\x.csv"
b: "one, “two\tthree”, four"
c: {d: Parents’ age, e: ‘it's, fine’, f: why?}  # “note”
g: |
  h: “i”
"""
    assert parse_yaml(text, "plan.yaml").content == {
        "a": r'see “this, that” and "C:\new\x.csv"',
        "b": "one, “two\tthree”, four",
        "c": {"d": "Parents’ age", "e": "it's, fine", "f": "why?"},
        "g": "h: “i”\n",
    }


def test_a_missing_plan_is_refused(tmp_path):
    assert "cannot be read" in refused(read_yaml, tmp_path / "none.yaml")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("analyses:\n  a: {method: cc}\nanalyses:\n  b: {method: cc}\n", "'analyses' is given twice, on lines 2 and 4"),
        ("analyses:\n  a:\n    delta:\n      y: {fixed: 1}\n      y: {fixed: 2}\n", "on lines 5 and 6"),
        ("variables:\n  y: {type: continuous, range: 1:10}\n", "Write [low, high]"),
        ("variables:\n  y: {type: categorical, levels: {1:2}}\n", "space after the colon"),
        ("data: {separator: ab}\n", "one character"),
        ("data: {encoding: base64}\n", "not an encoding"),
        ("data: {decimal: ',', thousands: ','}\n", "the same mark"),
        ("data: {join: b.csv}\n", "'join' needs 'id'"),
    ],
)
def test_repeated_keys_and_colon_forms_are_refused(tmp_path, text, words):
    assert words in refusal_of(write_plan(tmp_path, f"prespec: 1\n{text}"))


def test_scalars_are_typed_by_their_field(tmp_path):
    text = """\
prespec: 1
seed: 1e3
data: {path: data.csv}
variables:
  y: {type: continuous, range: [0, 1e3]}
  g: {type: categorical, levels: [8, 010, No, 1.10]}
models: {m: {formula: y ~ g, family: linear}}
analyses: {a: {method: cc}}
"""
    data = pd.DataFrame({"g": ["8", "010", "No", "1.10"] * 2, "y": [0, 10, 20, 998, 2, 12, 22, 1000]})
    path = write_plan(tmp_path, text, data)
    assert load_plan(path).plan.seed == 1000
    estimates = {term: row["estimate"] for term, row in terms_of(entry_of(path, None)).items()}
    assert estimates == pytest.approx({"Intercept": 1, "g[010]": 10, "g[No]": 20, "g[1.10]": 998})
