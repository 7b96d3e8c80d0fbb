"""Multiple imputation.

Twenty imputations of ten sweeps, each analysed. Unless the row says otherwise, both sides use the same imputers and
predictors, and prespec runs with `screen: off` and `cluster_effects: false`. The cohort has four incomplete variables,
one of them 95% missing. The NHANES adults have nine, with the weight and 29 strata among the predictors. The other
data are generated, with three incomplete variables. A peer makes one imputation, and its time is multiplied by twenty,
except on 500 rows. On the command line prespec starts from a CSV file and also writes its report and audit record; mice
is timed as a whole script on 500 rows, and without its start-up on the NHANES adults.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import harness
from harness import SHARED_DATA, Comparison, agree, python, r_script
from imputation_jobs import COHORT, Job, run_plan, typed

IMPUTATIONS = 20
SCHOOLING = ["8th Grade", "9 - 11th Grade", "High School", "Some College", "College Grad"]
NUMBERS = "Poverty Weight Height BPSysAve TotChol"

ADULTS = Job(
    SHARED_DATA / "nhanes_adults.csv.gz",
    typed(continuous=f"Age {NUMBERS}", count="DaysMentHlthBad")
    | {
        name: {"type": "binary", "levels": ["No", "Yes"], "event": "Yes"}
        for name in ("Diabetes", "PhysActive", "Smoke100")
    }
    | {"Gender": {"type": "categorical", "levels": ["female", "male"]}}
    | {"Race1": {"type": "categorical", "levels": ["White", "Black", "Hispanic", "Mexican", "Other"]}}
    | {"Education": {"type": "ordinal", "levels": SCHOOLING}},
    "BPSysAve ~ Poverty + Age + Gender + Weight",
    "linear",
    dict.fromkeys([*NUMBERS.split(), "DaysMentHlthBad"], "pmm")
    | {"Diabetes": "logistic", "Smoke100": "logistic", "Education": "ordinal"},
    {"weights": "WTINT2YR", "strata": "SDMVSTRA", "cluster": "SDMVPSU"},
)


def statsmodels_mice():
    import numpy as np
    import pandas as pd
    import statsmodels.api as sm

    frame = pd.read_csv(COHORT.path)

    def work():
        np.random.seed(1)
        data = sm.MICEData(frame, k_pmm=5)
        data.update_all(10)
        return sm.Logit.from_formula(COHORT.formula, data.data).fit(disp=False).params["x"]

    return work


def miceforest_mice():
    import miceforest
    import pandas as pd
    import statsmodels.api as sm

    frame = pd.read_csv(ADULTS.path)[[*ADULTS.variables, "WTINT2YR", "SDMVSTRA"]]
    frame = frame.astype({name: "category" for name in frame if frame[name].nunique() < 30})

    def work():
        kernel = miceforest.ImputationKernel(frame, random_state=1)
        kernel.mice(10, num_threads=1)
        return (
            sm.WLS.from_formula(ADULTS.formula, kernel.complete_data(), weights=frame.WTINT2YR).fit().params["Poverty"]
        )

    return work


def generated(folder, rows, predictors, levels=0):
    """A number, a binary and the outcome are incomplete."""
    import prespec

    names = [f"x{index}" for index in range(1, predictors)]
    variables = typed(continuous=" ".join(["y", *names]), binary="b")
    if levels:
        variables["g"] = {"type": "categorical", "levels": [f"g{level}" for level in range(levels)]}
    drawn = {name: variable for name, variable in variables.items() if name != "y"}
    drawn["y"] = {"type": "continuous", "mean": " + ".join(f"0.2 * {name}" for name in [*names, "b"])}
    missing = {name: {"share": 0.2, "logit": f"0.7 * {names[-1]}"} for name in ("y", "x1", "b")}
    path = Path(folder, f"{rows}-{predictors}.csv")
    frame = prespec.generate({"variables": drawn, "missing": missing}, rows, 1)
    frame.astype({"b": "Int64"}).round(5).to_csv(path, index=False)
    formula = f"y ~ {' + '.join(list(variables)[1:])}"
    return Job(path, variables, formula, "linear", {"y": "pmm", "x1": "pmm", "b": "logistic"})


def ours(job, **options):
    return python(run_plan, job.plan(method="mi", imputations=IMPUTATIONS, **options))


def from_a_file(job):
    timing = harness.run_plan(job.plan(method="mi", imputations=IMPUTATIONS), job.path)
    term = timing.value["a"]["estimates"][1]
    return replace(timing, value=(term["estimate"], term["se"]))


def compared(title, mine, peer_name, peer, goal=10, made=1):
    gap = agree(mine.value[0], peer.value, 4, mine.value[1], "SE")
    return Comparison(title, mine, peer_name, peer.scaled(IMPUTATIONS / made), goal, gap)


def on_real_data():
    yield compared("100,000 rows, normal and logistic imputers (API)", ours(COHORT), "mice", COHORT.mice(1), 50)
    adults, mice = ours(ADULTS), ADULTS.mice(1)
    yield compared("11,778 NHANES adults, default imputers (API)", adults, "mice", mice)
    yield compared("11,778 NHANES adults, default imputers (command line)", from_a_file(ADULTS), "mice", mice)
    fuller = ours(ADULTS, screen="add", cluster_effects=True)
    yield compared("The same, while prespec adds its screen and cluster effects (API)", fuller, "mice", mice)
    matched = ours(replace(COHORT, imputers=dict.fromkeys(COHORT.imputers, "pmm")))
    peer = python(statsmodels_mice, repeats=1, peer="statsmodels")
    yield compared("100,000 rows, matching for every variable (API)", matched, "statsmodels", peer)
    peer = python(miceforest_mice, repeats=1, peer="miceforest")
    yield compared("11,778 NHANES adults, each side's default imputers (API)", adults, "miceforest", peer)


def on_generated_data(folder):
    small = generated(folder, 500, 5)
    yield compared("500 rows, 5 predictors (API)", ours(small), "mice", small.mice(IMPUTATIONS), made=IMPUTATIONS)
    script = r_script(
        f'library(mice); d <- read.csv("{small.path}"); d$b <- factor(d$b); '
        f"i <- mice(d, {IMPUTATIONS}, maxit = 10, printFlag = FALSE, seed = 1); "
        f"summary(pool(with(i, lm({small.formula}))))$estimate[2]"
    )
    yield compared("500 rows, 5 predictors (command line)", from_a_file(small), "mice", script, made=IMPUTATIONS)
    for title, job in {
        "5,000 rows, 80 predictors (API)": generated(folder, 5_000, 80),
        "8,000 rows, 5 predictors and a 60-level factor (API)": generated(folder, 8_000, 5, levels=60),
    }.items():
        yield compared(title, ours(job), "mice", job.mice(1))


def comparisons():
    yield from on_real_data()
    with tempfile.TemporaryDirectory() as folder:
        yield from on_generated_data(folder)
