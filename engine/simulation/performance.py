"""Performance measures and their Monte Carlo errors (Morris, White and Crowther 2019, Stat Med 38:2074)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prespec.engine.simulation.replicates import Outcome
from prespec.engine.simulation.truth import Truth
from prespec.engine.stats.arrays import Floats


@dataclass(frozen=True)
class Performance:
    """One row of performance.csv. Measures are over the replicates that did not fail; None if there are too few."""

    scenario: str
    analysis: str
    term: str
    truth: float
    bias: float | None = None
    empirical_se: float | None = None
    model_se: float | None = None
    coverage: float | None = None
    bias_mcse: float | None = None
    empirical_se_mcse: float | None = None
    model_se_mcse: float | None = None
    coverage_mcse: float | None = None
    power: float | None = None
    power_mcse: float | None = None
    failures: int = 0
    replicates: int = 0
    truth_mcse: float = 0.0


def assess(scenario: str, analysis: str, outcomes: Sequence[Outcome], truth: Truth) -> list[Performance]:
    """A replicate that gives a term no estimate, error or interval is a failure for that term.

    A term that the method never gives, as some give no standardised results, has no row.
    """
    answers = [outcome for outcome in outcomes if not isinstance(outcome, str)]
    absent, rows = truth.values.keys() - {term for answer in answers for term in answer}, []
    for term, value in truth.values.items():
        if term in absent and len(absent) < len(truth.values):
            continue
        table = np.array([answer[term] for answer in answers if term in answer], dtype=float).reshape(-1, 4)
        table = table[np.isfinite(table).all(axis=1)]
        null = 1.0 if term.startswith("ratio[") else 0.0
        found = measures(table, value, truth.errors[term], null) if len(table) > 1 else {}
        failures, error = len(outcomes) - len(table), truth.errors[term]
        row = Performance(
            scenario, analysis, term, value, failures=failures, replicates=len(outcomes), truth_mcse=error
        )
        rows.append(replace(row, **found))
    return rows


def measures(table: Floats, truth: float, truth_error: float, null: float) -> dict[str, Any]:
    """From rows of estimate, standard error and limits. The model SE is the root of the mean variance."""
    (estimate, se, lower, upper), count = table.T, len(table)
    empirical, model = estimate.std(ddof=1), np.sqrt(np.mean(se**2))
    coverage, power = np.mean((lower <= truth) & (truth <= upper)), np.mean((lower > null) | (upper < null))
    found = {
        "bias": estimate.mean() - truth,
        "empirical_se": empirical,
        "model_se": model,
        "coverage": coverage,
        "bias_mcse": np.sqrt(empirical**2 / count + truth_error**2),
        "empirical_se_mcse": empirical / np.sqrt(2 * (count - 1)),
        "model_se_mcse": np.sqrt(np.var(se**2, ddof=1) / count) / (2 * model) if model else 0,
        "coverage_mcse": np.sqrt(coverage * (1 - coverage) / count),
        "power": power,
        "power_mcse": np.sqrt(power * (1 - power) / count),
    }
    return {name: float(value) for name, value in found.items()}
