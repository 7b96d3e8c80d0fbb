"""Simulation studies.

A replicate of examples/attrition/mar.yaml: draw a three-stage sample of about 3,700 from 180,000 people, hide the
second visit, and run the five methods. prespec's time is that of a whole study of 100 replicates, divided by 100, so
it includes checking the study, making the population and finding the truth; R is handed the population. Agreement is
on one sample that both sides analyse, in standard errors; the largest difference is that of two sets of five
imputations.

The small study draws 400 rows 1,000 times, and fits a linear model to the complete records, with and without
weighting; its mean estimates are compared in Monte Carlo errors. On the command line prespec also writes its tables
and its report in three formats, and R prints its numbers.
"""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

from harness import PRESPEC, Comparison, agree, command, python, r, r_script

STUDY = Path(__file__).parents[2] / "examples" / "attrition" / "mar.yaml"
PEERS = Path(__file__).parents[1] / "peers"
REPLICATES, REPLICATES_IN_R = 100, 3
COLUMNS = "stratum block surname household s1 s2 s3 age old age_band x1 x2 x5 x6 x8 y1 change"
SMALL = {
    "prespec": 1,
    "replicates": 1000,
    "rows": 400,
    "variables": {
        "frailty": {"type": "continuous"},
        "treated": {"type": "binary", "probability": 0.5},
        "score": {"type": "continuous", "mean": "50 + 3 * treated - 4 * frailty", "sd": 5},
    },
    "missing": {"score": {"logit": "-1 + frailty * treated"}},
    "models": {"effect": {"formula": "score ~ treated", "family": "linear"}},
    "truth": {"effect": {"treated": 3}},
    "analyses": {
        "complete": {"method": "cc"},
        "weighted": {"method": "ipw", "predictors": "frailty * treated", "variance": "fixed"},
    },
}


def attrition_study(with_fiml):
    import yaml

    import prespec

    study = yaml.load(STUDY.read_text(encoding="utf-8"), yaml.BaseLoader)
    study["analyses"] = {name: entry for name, entry in study["analyses"].items() if with_fiml or name != "fiml"}
    return lambda: len(prespec.simulate(study, replicates=REPLICATES, workers=1).failures)


def small_study():
    import prespec

    return lambda: (3 + prespec.simulate(SMALL, workers=1).performance.bias).tolist()


def simulate_command(study, out, *options):
    return command(*PRESPEC, "simulate", study, "--out", out, "--workers", "1", *options)


def export(folder):
    """Write the population and one sample for R, and give our estimates of x5 on that sample."""
    import pandas as pd

    from prespec.engine.simulation.planning import check_study
    from prespec.engine.simulation.replicates import Trial, run_replicate
    from prespec.engine.simulation.world import Worlds
    from prespec.spec_schema.yaml_source import read_yaml

    (scenario,) = check_study(read_yaml(STUDY), STUDY.parent)
    world, checked = Worlds().of(scenario), scenario.checked
    names = COLUMNS.split()
    people, sample = world.source.sampler.population.columns, world.study(0, checked.plan)
    pd.DataFrame({name: people[name] for name in names}).to_csv(folder / "people.csv", index=False)
    table = pd.DataFrame({name: sample.columns[name] for name in names})
    table.assign(sampling_weight=sample.design.weights).to_csv(folder / "sample.csv", index=False)
    outcomes = run_replicate([Trial.of(checked, world)], (0, 0, tuple(checked.requests)))
    return [outcome["x5"][0] for outcome in outcomes]


def attrition_rows(folder):
    estimates = export(folder)
    setup = f"""source("{PEERS / "attrition.R"}"); set.seed(1)
        population <- with_probabilities(read.csv("{folder}/people.csv")); sample <- read.csv("{folder}/sample.csv")"""
    for with_fiml in (True, False):
        flag, packages = str(with_fiml).upper(), ["survey", "mice", *["lavaan"] * with_fiml]
        timed = f"for (i in 1:{REPLICATES_IN_R}) analyse(draw(population), {flag}); same"
        theirs = r(f"{setup}; same <- analyse(sample, {flag})", timed, *packages).scaled(1 / REPLICATES_IN_R)
        values, errors = zip(*theirs.value, strict=True)
        row = Comparison(
            f"A replicate of `mar.yaml`{'' if with_fiml else ', without `fiml`'} (API)",
            python(attrition_study, with_fiml, repeats=1).scaled(1 / REPLICATES),
            f"R {', '.join(packages)}",
            theirs,
            20 if with_fiml else 10,
            agree(estimates[: len(values)], values, 1, errors, "SE"),
        )
        yield row
        if with_fiml:
            start, work = r_script(f"{setup}; 0", repeats=1), theirs.scaled(REPLICATES)
            yield replace(
                row,
                job=f"`mar.yaml` with {REPLICATES} replicates (command line)",
                ours=simulate_command(STUDY, folder / "attrition", "--replicates", REPLICATES),
                peer=replace(work, cpu=start.cpu + work.cpu, wall=start.wall + work.wall),
                note=f"For the whole of `mar.yaml`, R's time is its start and {REPLICATES_IN_R} replicates scaled up.",
            )


def small_rows(folder):
    import pandas as pd

    setup, timed = f"""source("{PEERS / "dropout.R"}"); set.seed(1)""", f"study({SMALL['replicates']})"
    (folder / "small.yaml").write_text(json.dumps(SMALL), encoding="utf-8")
    whole = simulate_command(folder / "small.yaml", folder / "small")
    whole = replace(whole, value=3 + pd.read_csv(folder / "small" / "performance.csv").bias)
    for route, ours, theirs in (
        ("API", python(small_study), r(setup, timed, "survey")),
        ("command line", whole, r_script(f"{setup}; {timed}", repeats=1)),
    ):
        means, errors = theirs.value[:2], [error * 2**0.5 for error in theirs.value[2:]]
        agreement = agree(ours.value, means, 4, errors, "MCSE")
        yield Comparison(f"The small study ({route})", ours, "R lm, glm, survey", theirs, 10, agreement)


def comparisons():
    with tempfile.TemporaryDirectory() as folder:
        yield from attrition_rows(Path(folder))
        yield from small_rows(Path(folder))
