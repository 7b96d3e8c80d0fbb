"""Print the pattern-mixture scenario's regressions for examples/bias_analysis/study.yaml.

As Kawabata et al. did, the pattern-mixture factorisation is fitted to complete data from the selection-model
generator. Their values are not public, so these are ours, from 4,000,000 rows where they had 50,000,000.
"""

from pathlib import Path

import yaml

import prespec

STUDY = Path(__file__).parents[2] / "examples" / "bias_analysis" / "study.yaml"
COVARIATES, ORDER = ["z1", "z2", "z3", "w", "x"], ["seen", "a1", "a2", "d", "y"]

study = yaml.safe_load(STUDY.read_text(encoding="utf-8"))
data = prespec.generate({key: study[key] for key in ("parameters", "variables")}, rows=4_000_000)
formulas = {name: " + ".join([*COVARIATES, *ORDER[:position]]) for position, name in enumerate(ORDER)}
plan = {
    "prespec": 1,
    "variables": {name: {"type": variable["type"]} for name, variable in study["variables"].items()},
    "models": {name: {"formula": f"{name} ~ {terms}", "family": "logistic"} for name, terms in formulas.items()},
    "analyses": {name: {"method": "cc", "model": name} for name in ORDER},
}
for name, entry in prespec.run(plan, data).analyses.items():
    intercept, *slopes = entry["estimates"]
    terms = "".join(f" {'+-'[row['estimate'] < 0]} {abs(row['estimate']):.3f} * {row['term']}" for row in slopes)
    print(f"  {name}:\n    logit: {intercept['estimate']:.3f}{terms}")
