"""Plugins from other packages: a real one, a broken one and one that clashes."""

import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import EntryPoint
from pathlib import Path

import numpy as np
import pytest
import yaml
from support import EXAMPLES, plan_of, write_plan
from survey_sample import VARIABLES

import prespec
from prespec.engine.checking.plans import check_plan
from prespec.engine.contract.registry import Registry
from prespec.spec_schema.yaml_source import parse_yaml

POPULATION = {
    "variables": {
        "x": {"type": "continuous", "mean": 0, "sd": 1},
        "z": {"type": "continuous", "mean": 0, "sd": 1},
        "y": {"type": "continuous", "mean": "1 + x + 2 * z", "sd": 1},
    },
    "missing": {"y": {"logit": "-0.5 + z"}},
}


def test_the_example_plugin_installs_and_is_doubly_robust(tmp_path):
    source = shutil.copytree(EXAMPLES / "aipw_plugin", tmp_path / "source")
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-build-isolation", "--target"]
    subprocess.run([*install, tmp_path / "site", source], check=True)
    plan = plan_of(dict.fromkeys("xzy", "continuous"), "y ~ x")
    plan["analyses"] = {
        "response_right": {"method": "aipw", "predictors": "z"},
        "outcome_right": {"method": "aipw", "predictors": "x", "auxiliary": "z"},
        "neither": {"method": "aipw", "predictors": "x"},
    }
    frame = prespec.generate(POPULATION, rows=20_000, seed=1)
    script = "import json, sys, prespec; print(json.dumps(prespec.run(sys.argv[1]).analyses))"
    done = subprocess.run(
        [sys.executable, "-c", script, write_plan(tmp_path, plan, frame)],
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
        check=True,
    )
    intercepts = {name: entry["estimates"][0] for name, entry in json.loads(done.stdout).items()}
    for name in ("response_right", "outcome_right"):
        assert abs(intercepts[name]["estimate"] - 1) < 3 * intercepts[name]["se"]
    assert intercepts["neither"]["estimate"] < 0.5
    # With the outcome model right, the variance is that of full data plus the residuals' inverse-weighted share.
    seen = frame.dropna()
    extra = np.linalg.inv(np.cov(np.c_[np.ones(len(seen)), seen.z].T, bias=True) + np.outer(*[[1, seen.z.mean()]] * 2))
    assert intercepts["outcome_right"]["se"] == pytest.approx(
        np.sqrt(4 / len(frame) + extra[0, 0] / len(seen)), rel=0.03
    )


def registry_of(**modules):
    registry = Registry()
    everything = {"families": "prespec.plugins.families", "cc": "prespec.plugins.cc", **modules}
    registry.load(EntryPoint(name, module, "prespec") for name, module in everything.items())
    return registry


def check(method, registry):
    return check_plan(parse_yaml(yaml.safe_dump(plan_of(VARIABLES, "score ~ 1", method)), "plan"), Path(), registry)


def test_a_broken_plugin_is_named_and_stops_only_its_own_plans():
    registry = registry_of(shaky="no_such_module_anywhere")
    assert list(check("cc", registry).requests) == ["a"]
    with pytest.raises(prespec.Refusal, match=r"plugin 'shaky' .* could not be loaded"):
        check("shaky", registry)


def test_a_duplicate_method_is_named_and_stops_only_its_own_plans():
    registry = registry_of(fill="prespec.plugins.fill", copy="prespec.plugins.fill")
    assert list(check("cc", registry).requests) == ["a"]
    with pytest.raises(prespec.Refusal, match="'fill' comes from both"):
        check("fill", registry)
