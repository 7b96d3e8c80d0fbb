"""Multiple imputation.

Twenty imputations of ten sweeps, each analysed. Unless the row says otherwise, both sides use the same imputers and
predictors, and prespec runs with `screen: off` and `cluster_effects: false`. The cohort has four incomplete variables,
one of them 95% missing. The NHANES adults have nine, with the weight and 29 strata among the predictors. A peer makes
one imputation, and its time is multiplied by twenty.
"""

from dataclasses import replace

from harness import SHARED_DATA, Comparison, agree, python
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


def compared(title, job, peer_name, peer, goal, **options):
    mine = python(run_plan, job.plan(method="mi", imputations=IMPUTATIONS, **options))
    gap = agree(mine.value[0], peer.value, 4, mine.value[1], "SE")
    return Comparison(f"{title} (API)", mine, peer_name, peer.scaled(IMPUTATIONS), goal, gap)


def comparisons():
    yield compared("100,000 rows, normal and logistic imputers", COHORT, "mice", COHORT.mice(1), 50)
    mice = ADULTS.mice(1)
    yield compared("11,778 NHANES adults, default imputers", ADULTS, "mice", mice, 10)
    yield compared(
        "The same, while prespec adds its screen and cluster effects",
        ADULTS,
        "mice",
        mice,
        10,
        screen="add",
        cluster_effects=True,
    )
    matched = replace(COHORT, imputers=dict.fromkeys(COHORT.imputers, "pmm"))
    yield compared(
        "100,000 rows, matching for every variable",
        matched,
        "statsmodels",
        python(statsmodels_mice, repeats=1, peer="statsmodels"),
        10,
    )
    yield compared(
        "11,778 NHANES adults, each side's default imputers",
        ADULTS,
        "miceforest",
        python(miceforest_mice, repeats=1, peer="miceforest"),
        10,
    )
