"""Simulation studies.

A replicate of examples/attrition/mar.yaml: draw a three-stage sample of about 3,700 from 180,000 people, hide the
second visit, and run the five methods. prespec's time is that of a whole study of 100 replicates, divided by 100, so
it includes checking the study, making the population and finding the truth; R is handed the population. Agreement is
on one sample that both sides analyse, in standard errors; the largest difference is that of two sets of five
imputations.
"""

import tempfile
from pathlib import Path

from harness import Comparison, agree, python, r

STUDY = Path(__file__).parents[2] / "examples" / "attrition" / "mar.yaml"
PEER = Path(__file__).parents[1] / "peers" / "attrition.R"
REPLICATES, REPLICATES_IN_R = 100, 3


def ours(with_fiml):
    import yaml

    import prespec

    study = yaml.load(STUDY.read_text(encoding="utf-8"), yaml.BaseLoader)
    study["analyses"] = {name: entry for name, entry in study["analyses"].items() if with_fiml or name != "fiml"}
    return lambda: len(prespec.simulate(study, replicates=REPLICATES, workers=1).failures)


def export(folder):
    """Write the population and one sample for R, and give our estimates of x5 on that sample."""
    import pandas as pd

    from prespec.engine.simulation.planning import check_study
    from prespec.engine.simulation.replicates import Trial, run_replicate
    from prespec.engine.simulation.world import Worlds
    from prespec.spec_schema.yaml_source import read_yaml

    (scenario,) = check_study(read_yaml(STUDY), STUDY.parent)
    world, checked = Worlds().of(scenario), scenario.checked
    names = [
        "stratum",
        "block",
        "surname",
        "household",
        "s1",
        "s2",
        "s3",
        "age",
        "old",
        "age_band",
        "x1",
        "x2",
        "x5",
        "x6",
        "x8",
        "y1",
        "change",
    ]
    people, sample = world.source.sampler.population.columns, world.study(0, checked.plan)
    pd.DataFrame({name: people[name] for name in names}).to_csv(folder / "people.csv", index=False)
    table = pd.DataFrame({name: sample.columns[name] for name in names})
    table.assign(sampling_weight=sample.design.weights).to_csv(folder / "sample.csv", index=False)
    outcomes = run_replicate([Trial.of(checked, world)], (0, 0, tuple(checked.requests)))
    return [outcome["x5"][0] for outcome in outcomes]


def comparisons():
    with tempfile.TemporaryDirectory() as name:
        estimates = export(Path(name))
        for with_fiml in (True, False):
            flag, packages = str(with_fiml).upper(), ["survey", "mice", *["lavaan"] * with_fiml]
            setup = f"""source("{PEER}"); set.seed(1)
                population <- with_probabilities(read.csv("{name}/people.csv"))
                same <- analyse(read.csv("{name}/sample.csv"), {flag})"""
            theirs = r(setup, f"for (i in 1:{REPLICATES_IN_R}) analyse(draw(population), {flag}); same", *packages)
            values, errors = zip(*theirs.value, strict=True)
            yield Comparison(
                "A replicate of `mar.yaml`" + ("" if with_fiml else ", without `fiml`"),
                python(ours, with_fiml, repeats=1).scaled(1 / REPLICATES),
                f"R {', '.join(packages)}",
                theirs.scaled(1 / REPLICATES_IN_R),
                20 if with_fiml else 10,
                agree(estimates[: len(values)], values, 1, errors, "SE"),
            )
