"""Monte Carlo NARFCS.

A step draws delta, runs ten sweeps and fits the model. prespec's time is for the whole analysis, with its set-up,
convergence check and run at delta 0, and with `screen: off`; on the command line it also starts, reads a CSV file and
writes its report and audit record. mice takes a few steps at the prior's mean with the same imputers, and its time,
without R's start-up, is scaled to the same number of steps. The last row is the job of Kawabata et al.; the others
are generated. Unless the row says otherwise the imputers are normal, logistic and multinomial.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import harness
from harness import Comparison, agree, python
from imputation_jobs import COHORT, Job, run_plan, typed

EVENT = {"type": "binary", "logit": "0.5 * x1 + 0.3 * x2 - 1"}


def mixed(count):
    """Continuous, binary and three-level predictors in turn, each tied to the first."""
    kinds = [
        {"type": "categorical", "levels": ["a", "b", "c"], "shares": [3, 2, 1], "logits": {"b": "0.5 * x1"}},
        {"type": "continuous", "mean": "0.4 * x1"},
        {"type": "binary", "logit": "0.5 * x1 - 1"},
    ]
    return typed(continuous="x1") | {f"x{index}": kinds[index % 3] for index in range(2, count + 1)}


def generated(folder, rows, predictors, missing):
    import prespec

    variables, path = mixed(predictors) | {"y": EVENT}, Path(folder, f"{rows}.csv")
    prespec.generate({"variables": variables, "missing": missing}, rows).to_csv(path, index=False, float_format="%.5g")
    declared = {name: {key: v[key] for key in ("type", "levels") if key in v} for name, v in variables.items()}
    imputers = {"continuous": "normal", "binary": "logistic", "categorical": "multinomial"}
    return Job(
        path,
        declared,
        "y ~ x1 + x2 + x3 + x4",
        "logistic",
        {name: imputers[declared[name]["type"]] for name in missing},
    )


def compared(title, job, steps, mice_steps, mean, sd, repeats=1, from_a_file=False):
    plan = job.plan(method="narfcs", steps=steps, delta={"y": {"normal": {"mean": mean, "sd": sd}}})
    timings = {"API": python(run_plan, plan, repeats=repeats)}
    if from_a_file:
        whole = harness.run_plan(plan, job.path, repeats=1)
        term = whole.value["a"]["estimates"][1]
        timings["command line"] = replace(whole, value=(term["estimate"], term["se"]))
    mice = job.mice(mice_steps, ("y", mean))
    for way, mine in timings.items():
        gap = agree(mine.value[0], mice.value, 3, mine.value[1], "SD")
        yield Comparison(f"{title}, {steps:,} steps ({way})", mine, "mice", mice.scaled(steps / mice_steps), 1000, gap)


def comparisons():
    with tempfile.TemporaryDirectory() as folder:
        # This comes first, since the first call of a fresh installation compiles the sampler.
        small = generated(folder, 2_000, 8, {"y": 0.4, "x1": 0.1, "x2": 0.1})
        yield from compared("2,000 rows, 3 incomplete variables", small, 4_000, 5, -1, 0.5, 2, from_a_file=True)
        matched = replace(small, imputers=small.imputers | {"x1": "pmm"})
        yield from compared("2,000 rows, with matching for the continuous covariate", matched, 500, 3, -1, 0.5, 2)
        wide = generated(folder, 20_000, 30, {"y": 0.5, "x1": 0.05, "x2": 0.05, "x3": 0.05})
        yield from compared("20,000 rows, 30 mixed predictors, 4 incomplete variables", wide, 1_000, 1, -1, 0.5)
        biobank = generated(folder, 410_000, 8, {"y": 0.99})
        yield from compared("410,000 rows, 99% of the outcome missing", biobank, 4_000, 1, -2.6, 0.22)
    yield from compared("100,000 rows, 4 incomplete variables", COHORT, 10_000, 1, -7.85, 1)
