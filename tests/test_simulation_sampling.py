"""Samples of a fixed population, generated or the user's own."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats

import prespec
from prespec.engine.simulation.planning import check_study
from prespec.engine.simulation.world import Worlds
from prespec.spec_schema.yaml_source import parse_yaml

MEAN = {
    "prespec": 1,
    "replicates": 300,
    "models": {"m": {"formula": "y ~ 1", "family": "linear"}},
    "analyses": {"cc": {"method": "cc"}},
}
SCHOOLS = MEAN | {
    "groups": {"area": {"levels": ["town", "country"]}, "school": 'if_else(area == "town", 9, 4)'},
    "group_size": "4 + extra",
    "variables": {
        "extra": {"type": "count", "mean": 4, "per": "school"},
        "old": {"type": "binary"},
        "y": {"type": "continuous", "mean": '3 * old + 2 * (area == "town")', "effects": {"school": 1}},
    },
}


def source_of(study):
    (scenario,) = check_study(parse_yaml(yaml.safe_dump(study, sort_keys=False), "study"), Path())
    return Worlds().of(scenario).source


@pytest.mark.parametrize(
    "last",
    [
        {"size": 3},
        {"strata": "old", "probability": "0.2 + 0.5 * old"},
        {"strata": "old", "probability": "0.2 + 0.5 * old", "pooled": True},
        {"size": 5, "replace": True},
    ],
)
def test_every_row_has_an_expected_weight_of_one(last):
    source = source_of(SCHOOLS | {"sampling": [{"units": "school", "strata": "area", "size": 3}, last]})
    values = np.sort(source.sampler.population.columns["y"])
    totals = np.zeros((800, len(values)))
    for number, row in enumerate(totals):
        sample = source.replicate(number).columns
        np.add.at(row, np.searchsorted(values, sample["y"]), sample["sampling_weight"])
    assert np.abs((totals.mean(axis=0) - 1) / stats.sem(totals)).max() < 4.5


@pytest.mark.parametrize("size", [2, 4])
def test_all_samples_without_replacement_are_equally_likely(size):
    source = source_of(MEAN | {"rows": 6, "variables": {"y": {"type": "continuous"}}, "sampling": [{"size": size}]})
    samples = Counter(frozenset(source.replicate(number).columns["y"]) for number in range(1500))
    assert {len(sample) for sample in samples} == {size}
    assert len(samples) == 15
    assert stats.chisquare(list(samples.values())).pvalue > 0.001


def test_nominal_weights_ignore_the_rounding():
    stage = {"units": "school", "strata": "area", "probability": 0.5}
    for nominal, weights in [(True, {2}), (False, {9 / 4, 2})]:
        sample = source_of(SCHOOLS | {"sampling": [stage | {"nominal": nominal}]}).replicate(0).columns
        assert set(sample["sampling_weight"]) == weights
        assert len(set(sample["school"])) == 4 + 2


@pytest.fixture
def own(tmp_path):
    rng = np.random.default_rng(1)
    clinic = np.repeat(np.arange(60), 5)
    data = pd.DataFrame({"Clinic": [f"c{c}" for c in clinic], "Y": rng.normal(size=60)[clinic] + rng.normal(size=300)})
    data.sample(frac=1, random_state=1).to_csv(tmp_path / "own.csv", index=False)
    variables = {"y": {"type": "continuous", "column": "Y"}}
    groups = {"clinic": {"column": "Clinic"}}
    return data, MEAN | {"data": {"path": str(tmp_path / "own.csv")}, "variables": variables, "groups": groups}


def test_a_simple_sample_of_own_data_has_the_textbook_variance(own):
    data, study = own
    grid = {"fpc": {"without": {}, "with": {"design": {"fpc": "units_at_stage_1"}}}}
    found = prespec.simulate(study | {"sampling": [{"size": 150}], "scenarios": grid}, workers=1)
    without, corrected = found.performance.query("term == 'Intercept'").itertuples()
    exact = data.Y.std() * (0.5 / 150) ** 0.5
    assert without.truth == pytest.approx(data.Y.mean())
    assert abs(without.empirical_se - exact) < 4 * without.empirical_se_mcse
    assert (corrected.model_se, without.model_se) == pytest.approx((exact, exact * 2**0.5), rel=0.02)


def test_a_cluster_drawn_twice_counts_as_two(own):
    data, study = own
    sampling = [{"units": "clinic", "probability": 1, "replace": True}]
    row = prespec.simulate(study | {"sampling": sampling}, workers=1).performance.iloc[0]
    assert row.model_se == pytest.approx(data.groupby("Clinic").Y.mean().std(ddof=0) / 60**0.5, rel=0.03)


def test_a_variable_may_be_drawn_on_top_of_own_data(own):
    _, study = own
    study["variables"]["z"] = {"type": "continuous", "mean": "2 * y", "sd": 0.01}
    study |= {"models": {"m": {"formula": "z ~ y", "family": "linear"}}, "sampling": [{"size": 50}]}
    assert prespec.simulate(study, replicates=2, workers=1).performance.truth[1] == pytest.approx(2, abs=0.002)


def test_changed_data_are_not_resumed_and_incomplete_data_are_refused(own, tmp_path):
    data, study = own
    study |= {"sampling": [{"size": 50}], "replicates": 3, "report": {"formats": []}}
    prespec.simulate(study, out=tmp_path / "out", workers=1)
    data.assign(Y=data.Y + 1).to_csv(tmp_path / "own.csv", index=False)
    assert prespec.simulate(study, out=tmp_path / "out", workers=1).reused == 0
    data.assign(Y=data.Y.mask(data.index == 4)).to_csv(tmp_path / "own.csv", index=False)
    with pytest.raises(prespec.Refusal, match="'y' is missing on line 6"):
        prespec.simulate(study, workers=1)
