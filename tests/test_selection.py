"""`select`: backward elimination and the tree find what is there, and rarely more."""

import numpy as np
import pytest
from support import entry_of, plan_of

import prespec
from prespec.engine.stats import tree

VARIABLES = {
    "y": "continuous",
    "age": "continuous",
    "noise": "continuous",
    "urban": "binary",
    "site": {"type": "categorical", "levels": ["c", "a", "b"]},
}


def sample(logit):
    spec = {
        "variables": {
            "age": {"type": "continuous", "mean": 50, "sd": 12},
            "noise": {"type": "continuous", "mean": 0, "sd": 1},
            "urban": {"type": "binary", "probability": 0.5},
            "site": {"type": "categorical", "levels": ["c", "a", "b"], "shares": [1, 1, 1]},
            "y": {"type": "continuous", "mean": "2 * (age >= 55) + urban", "sd": 1},
        },
        "missing": {"y": {"logit": logit}},
    }
    return prespec.generate(spec, rows=6000, seed=4)


def selected(method, how, frame, alpha=0.01):
    select = {"method": how, "candidates": "age + noise + urban + site", "alpha": alpha}
    return entry_of(plan_of(VARIABLES, "y ~ 1", {"method": method, "select": select}), frame)


def test_backward_keeps_an_interaction_with_its_parts():
    entry = selected("ipw", "backward", sample("-1 + 0.08 * (age - 50) * (urban - 0.5)"))
    assert entry["details"]["selected"]["terms"] == ["age", "urban", "age:urban"]


def test_backward_keeps_a_term_that_predicts_perfectly():
    assert "urban" in selected("ipw", "backward", sample("-30 * urban"))["details"]["selected"]["terms"]


def test_the_tree_finds_cells_that_remove_the_bias():
    frame = sample('-2 + 2.5 * (age >= 55) + 1.0 * (site == "a")')
    entry = selected("nrcw", "tree", frame)
    chosen = entry["details"]["selected"]
    assert chosen["terms"] == ["age", "site"]
    assert min(abs(cut - 55) for cut in chosen["cuts"]["age"]) < 0.6
    truth = 2 * (frame.age >= 55).mean() + frame.urban.mean()
    assert entry["estimates"][0]["estimate"] == pytest.approx(truth, abs=0.07)
    assert truth - frame.y.mean() > 0.25


def test_with_nothing_to_find_there_is_one_cell():
    frame = sample("-1")
    entry = selected("nrcw", "tree", frame)
    assert entry["details"]["cells"] == 1
    assert entry["estimates"][0]["estimate"] == pytest.approx(frame.y.mean())


def test_the_tree_holds_its_level_on_noise():
    rng = np.random.default_rng(2)
    features = [rng.normal(size=500), rng.integers(6, size=500) * 1.0]
    grown = [bool(tree.grow(features, [False, True], (rng.random(500) < 0.4) * 1.0, 0.1)) for _ in range(300)]
    assert 0.01 < np.mean(grown) < 0.1


def test_the_trees_cut_points_reach_the_response_model():
    frame = sample("-2 + 3 * (age >= 55 and age < 65)")
    truth = 2 * (frame.age >= 55).mean() + frame.urban.mean()
    assert selected("ipw", "tree", frame)["estimates"][0]["estimate"] == pytest.approx(truth, abs=0.06)
