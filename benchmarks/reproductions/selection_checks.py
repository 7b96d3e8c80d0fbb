"""Check that the selection model converges, and that its intervals cover under a design.

Usage: python benchmarks/reproductions/selection_checks.py priors|biobank|coverage [DATA_SETS]
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

import prespec

ROOT = Path(__file__).parents[2]
STUDY = yaml.safe_load((ROOT / "examples" / "bias_analysis" / "study.yaml").read_text(encoding="utf-8"))
GENERATOR = {key: STUDY[key] for key in ("parameters", "variables", "missing")}
PRIORS = ("sm very informative", "sm informative", "sm vague")


def fit(analysis, data, seed):
    """One row of results for the paper's model."""
    variables = {name: {"type": entry["type"]} for name, entry in STUDY["variables"].items() if name != "seen"}
    plan = {"prespec": 1, "seed": seed, "variables": variables, "models": STUDY["models"], "analyses": {"a": analysis}}
    start = time.process_time()
    entry = prespec.run(plan, data, workers=1).analyses["a"]
    row = {"status": entry["status"], "seconds": time.process_time() - start}
    if entry["status"] == "ok":
        details, x = entry["details"], entry["estimates"][1]
        row |= {key: details[key] for key in ("draws", "max_rhat", "min_ess", "divergences", "quadrature_error")}
        row |= {
            "x": x["estimate"],
            "covers": x["lower"] < np.log(3) < x["upper"],
            "delta": details["delta"]["y"]["mean"],
        }
    print(row, entry.get("message") or "", file=sys.stderr, flush=True)
    return row


def priors(data_sets=10):
    """The paper's three priors on fresh data sets of its size."""
    for seed in range(1, data_sets + 1):
        data = prespec.generate(GENERATOR, STUDY["rows"], seed)
        for name in PRIORS:
            yield {"case": name} | fit(STUDY["analyses"][name], data, seed)


def biobank(data_sets=1):
    """420,000 rows, of which 1% are tested and about a quarter of those positive; covariates stay incomplete."""
    seen = {"type": "binary", "logit": "0.013 * x + 2.2 * y + 0.5 * a1 + 0.3 * a2 + 0.2 * d", "share": 0.01}
    generator = GENERATOR | {"variables": GENERATOR["variables"] | {"seen": seen}}
    deltas = {
        "stated": {"normal": {"mean": 2.2, "sd": 0.22}},
        "calibrated": {"calibrate": {"overall": 0.05, "low": 0.04, "high": 0.06}},
        "vague": {"normal": {"mean": 0, "sd": 10}},
    }
    for seed in range(1, data_sets + 1):
        data = prespec.generate(generator, 420_000, seed)
        for name, prior in deltas.items():
            yield {"case": name} | fit(STUDY["analyses"][PRIORS[0]] | {"delta": {"y": prior}}, data, seed)


def coverage(data_sets=200):
    """Clustered samples whose chance of selection depends on the outcome. A random delta is drawn from its prior."""
    variables = {"x": {"type": "continuous"}, "y": {"type": "continuous"}}
    plan = {"prespec": 1, "variables": variables, "models": {"m": {"formula": "y ~ x", "family": "linear"}}}
    design = {"weights": "w", "strata": "stratum", "cluster": "psu"}
    for seed in range(data_sets):
        for name, spread in (("fixed delta", 0), ("random delta", 0.4)):
            delta = -0.6 + spread * np.random.default_rng(seed).standard_normal()
            population = {
                "groups": {"stratum": 4, "psu": 10},
                "variables": {
                    "x": {"type": "continuous", "sd": 0.8, "effects": {"psu": 0.6}},
                    "y": {"type": "continuous", "mean": "1 + 0.5 * x", "sd": 0.9, "effects": {"psu": 0.4}},
                    "w": {"type": "continuous", "mean": "if_else(y > 1, 4, 1.25)", "sd": 0},
                    "sampled": {"type": "binary", "probability": "1 / w"},
                },
                "missing": {"y": {"logit": f"-0.8 + 0.3 * x + {-delta} * (y - 1)"}},
            }
            data = prespec.generate(population, 3_000, seed).query("sampled == 1")
            prior = {"normal": {"mean": -0.6, "sd": spread}} if spread else {"fixed": delta}
            analyses = {"a": {"method": "sm", "delta": {"y": prior}}}
            entry = prespec.run(
                plan | {"seed": seed, "design": design, "analyses": analyses}, data, workers=1
            ).analyses["a"]
            row = {"case": name, "status": entry["status"]}
            for found, truth in zip(entry["estimates"], (1, 0.5), strict=False):
                row[f"{found['term']} error"] = found["estimate"] - truth
                row[f"{found['term']} se"] = found["se"]
                row[f"{found['term']} covered"] = found["lower"] < truth < found["upper"]
            yield row


if __name__ == "__main__":
    check = {"priors": priors, "biobank": biobank, "coverage": coverage}[sys.argv[1]]
    table = pd.DataFrame(check(*map(int, sys.argv[2:])))
    table["status"] = table.status == "ok"
    summary = (
        table.rename(columns={"status": "converged"}).groupby("case", sort=False).agg(["mean", "std", "min", "max"])
    )
    print(summary.astype(float).T.round(4).to_string())
