"""Short ways to write a plan and read its results."""

from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

import prespec
from prespec.cli import app

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"


def plan_of(variables, formula, analysis="cc", family="linear", model=None, **sections):
    """A plan with one model and one analysis, `a`. A variable may be just its type, an analysis just its method."""
    return {
        "prespec": 1,
        "variables": {name: {"type": v} if isinstance(v, str) else v for name, v in variables.items()},
        "models": {"m": {"formula": formula, "family": family, **(model or {})}},
        "analyses": {"a": {"method": analysis} if isinstance(analysis, str) else analysis},
        **sections,
    }


def entry_of(plan, data, name="a"):
    """The results of one analysis, which must have succeeded."""
    entry = prespec.run(plan, data, workers=1).analyses[name]
    assert entry["status"] == "ok", entry["message"]
    return entry


def terms_of(entry):
    return {row["term"]: row for row in entry["estimates"]}


def column_of(entry, key, part="estimates"):
    return [row[key] for row in entry[part]]


def failure_of(plan, data, name="a"):
    return prespec.run(plan, data, workers=1).failures[name]


def refusal_of(plan, data=None):
    """The message that refuses a plan, alone or with data."""
    with pytest.raises(prespec.Refusal) as caught:
        prespec.validate(plan, with_data=False) if data is None else prespec.run(plan, data, workers=1)
    return str(caught.value)


def write_plan(folder, plan, data=None):
    """Save a plan (a dict or text), and its data as data.csv."""
    if data is not None:
        data.to_csv(folder / "data.csv", index=False)
    if isinstance(plan, dict):
        plan = yaml.safe_dump(plan | {"data": {"path": "data.csv", **plan.get("data", {})}}, sort_keys=False)
    (folder / "plan.yaml").write_text(plan, encoding="utf-8")
    return folder / "plan.yaml"


def cli(*arguments):
    """Run the command line in this process; the result has exit_code, stdout and stderr."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
