"""A small stratified cluster sample with unequal weights and PSUs, and R's results on it (reference/survey.R)."""

import json
from pathlib import Path

import pandas as pd
from support import plan_of

REFERENCE = Path(__file__).parent / "reference"
SAMPLE = pd.read_csv(REFERENCE / "survey.csv")
FROM_R = json.loads((REFERENCE / "survey.json").read_text(encoding="utf-8"))
CLUSTERS = {"weights": "weight", "strata": "stratum", "cluster": "psu"}
VARIABLES = {
    "age": "continuous",
    "years": "continuous",
    "score": "continuous",
    "smoker": "binary",
    "ill": "binary",
    "visits": "count",
    "group": {"type": "categorical", "levels": ["placebo", "booster", "active"]},
    "band": {"type": "ordinal", "derive": "cut(age, [40, 60])", "levels": ["young", "middle", "old"]},
}


def survey_plan(formula, analysis="cc", family="linear", design=CLUSTERS, **model):
    return plan_of(VARIABLES, formula, analysis, family, model, design=design)
