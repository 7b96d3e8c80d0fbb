"""Input past a stated limit is refused at once, in a process whose memory and processor time are capped."""

import gzip
import json
import subprocess
import sys

import pandas as pd
import pytest
import yaml
from file_support import read_text, refused, values
from support import ROOT, plan_of

from prespec.engine.data.files import absence, text_file
from prespec.spec_schema import limits

CAPPED = """
import json, pathlib, sys
if sys.platform == "linux":
    import resource
    resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
import prespec
messages = {}
for plan in pathlib.Path().glob("*.yaml"):
    try:
        prespec.run(plan, "data.csv", workers=1)
    except prespec.Refusal as refusal:
        messages[plan.stem] = str(refusal)
print(json.dumps(messages))
"""

MANY = [f"x{n}" for n in range(30)]
NUMBERS = dict.fromkeys(["y", *MANY], "continuous")
WIDE = {"type": "categorical", "column": "g", "levels": list(range(100))}


def with_derived(expression):
    return plan_of({**NUMBERS, "d": {"type": "continuous", "derive": expression}}, "y ~ d")


def with_analysis(method, **options):
    return plan_of(NUMBERS, "y ~ x0", {"method": method, **options})


EXCESSES = {
    "size": ("prespec: 1\n" + "# padding\n" * 200_000, f"{limits.PLAN_BYTES:,} bytes"),
    "brackets": ("title: " + "[" * 100_000, f"{limits.PLAN_NESTING} levels"),
    "dashes": ("title:\n" + "- " * 100_000, f"{limits.PLAN_NESTING} levels"),
    "aliases": ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(99)), "Aliases"),
    "long expression": (with_derived("x0 + " * 50_000 + "1"), f"{limits.EXPRESSION_CHARACTERS:,} characters"),
    "parentheses": (with_derived("(" * 5000 + "x0" + ")" * 5000), f"{limits.EXPRESSION_NESTING} levels"),
    "signs": (with_derived("-" * 5000 + "x0"), f"{limits.EXPRESSION_NESTING} levels"),
    "tower of powers": (with_derived("9 ** 9 ** 9 ** 9 ** 9 + x0"), "'d'"),
    "power of a sum": (plan_of(NUMBERS, f"y ~ ({' + '.join(MANY)}) ** 20"), f"{limits.MODEL_COLUMNS:,} terms"),
    "product": (plan_of(NUMBERS, f"y ~ {' * '.join(MANY)}"), f"{limits.MODEL_COLUMNS:,} terms"),
    "crossed levels": (
        plan_of({"y": "continuous", **dict.fromkeys("abcde", WIDE)}, "y ~ a:b:c:d:e"),
        f"{limits.MODEL_COLUMNS:,} columns",
    ),
    "spline": (plan_of(NUMBERS, "y ~ ns(x0, 1000000000)"), "up to 20 columns"),
    "levels": (plan_of({**NUMBERS, "g": WIDE | {"levels": list(range(5000))}}, "y ~ g"), f"{limits.LEVELS:,}"),
    "identifier as levels": (plan_of({**NUMBERS, "g": WIDE | {"column": "id"}}, "y ~ g"), f"{limits.LEVELS:,} levels"),
    "imputations": (with_analysis("mi", imputations=10**9), "at most"),
    "iterations": (with_analysis("mi", iterations=10**9), "at most"),
    "steps": (with_analysis("narfcs", steps=10**9, delta={"y": {"normal": {"mean": 0, "sd": 1}}}), "at most"),
    "grid": (with_analysis("narfcs", delta={"y": {"grid": {"from": 0, "to": 1, "by": 1e-12}}}), "limit"),
    "draws": (with_analysis("sm", draws=10**9, delta={"y": {"fixed": 0}}), "at most"),
    "classes": (with_analysis("lca", items="all", classes={"from": 2, "to": 10**6}), "at most"),
}


@pytest.fixture(scope="module")
def messages(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("limits"), range(20_000)
    columns = {"id": rows, "g": [row % 100 for row in rows], **dict.fromkeys(NUMBERS, 1)}
    pd.DataFrame(columns).to_csv(folder / "data.csv", index=False)
    for name, (plan, _) in EXCESSES.items():
        text = plan if isinstance(plan, str) else yaml.safe_dump(json.loads(json.dumps(plan)))
        (folder / f"{name}.yaml").write_text(text, encoding="utf-8")
    done = subprocess.run([sys.executable, "-c", CAPPED], cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", EXCESSES)
def test_an_excess_is_refused_briefly_with_its_limit(messages, name):
    assert EXCESSES[name][1] in messages[name]
    assert len(messages[name]) < 1000


def test_a_compressed_file_cannot_unpack_without_end(tmp_path, monkeypatch):
    endless_line = gzip.compress(b"x\n" + b"1" * 3 * text_file.LINE_BYTES)
    assert "line of a.csv.gz is over the limit" in refused(read_text, tmp_path, endless_line, name="a.csv.gz")
    monkeypatch.setattr(text_file, "TEXT_BYTES", 1000)
    assert "limit of 1,000 bytes" in refused(read_text, tmp_path, gzip.compress(b"1\n" * 501), name="a.csv.gz")


def test_reasons_for_being_missing_are_limited(tmp_path):
    codes = [str(code) for code in range(200)]
    table = read_text(tmp_path, "\n".join(["x", *codes]))
    assert values(table, "x", missing=dict.fromkeys(codes, "lost")) == ["lost"] * 200
    assert f"limit of {absence.REASONS} reasons" in refused(values, table, "x", missing=codes)


def test_the_manual_states_every_limit():
    page = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")
    stated = [value for name, value in vars(limits).items() if name.isupper()]
    assert [value for value in stated if f"{value:,}" not in page] == []
