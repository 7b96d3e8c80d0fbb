"""One `next_wave` analysis, from the study to its result."""

from functools import partial
from typing import Any

import numpy as np
from scipy.special import chdtrc, expit

from prespec.engine.api import (
    Block,
    Column,
    Exclusion,
    Figure,
    Findings,
    Panel,
    Result,
    Series,
    Table,
    listed,
    p_stated,
    variance_in_words,
)
from prespec.engine.api.numeric import Inference, Linearisation, Task, wald_estimates
from prespec.plugins.next_wave.options import POWERS, NextWaveOptions, written
from prespec.plugins.next_wave.powers import PowerFit, fit_powers, refit
from prespec.plugins.next_wave.quadrature import NODES
from prespec.plugins.next_wave.waves import Waves, read_waves

CURVE_POINTS = 51
SHARE_BINS = 20
REFERENCES = (
    "Barnett AG, McElwee P, Nathan A, Burton NW, Turrell G. Identifying patterns of item missing survey data using "
    "latent groups: an observational study. BMJ Open 2017;7:e017284.",
)
TERMS = ("Intercept", "item_missing")


def analyse(task: Task[NextWaveOptions]) -> Result:
    options, waves = task.options, read_waves(task)
    null, fits = fit_powers(waves, options.missed, options.item_missing)
    best = max(fits, key=lambda fit: round(fit.mixed.loglik, 6) - 1e-7 * abs(fit.power - 1))
    inference = _inference(task, waves, best)
    chi2 = max(2 * (best.mixed.loglik - null.loglik), 0.0)
    design_effect = float(inference.covariance[1, 1] / best.model_covariance[1, 1])
    corrected = chi2 / design_effect if inference.df > 0 else np.nan
    details = {
        "power": best.power,
        "shift": waves.shift,
        "chi2": chi2,
        "design_effect": design_effect,
        "p": float(chdtrc(2, corrected)),
        "p_given_power": float(chdtrc(1, corrected)),
        "random_sd": best.sd if waves.repeated else None,
        "people": len(waves.first_rows),
        "null_deviance": -2 * null.loglik,
        "fits": [{"power": fit.power, "deviance": -2 * fit.mixed.loglik} for fit in fits],
        "outcome": f"the log odds of {task.request.label(options.missed)}",
        "curve": _curve(task, waves, best, inference),
    }
    estimates = wald_estimates(TERMS, inference.values, inference.se, inference.df, task.confidence)
    labels = {"item_missing": _formula(task.request.label(options.item_missing), best)}
    lacking = task.study.rows - int(waves.used.sum())
    reason = f"Missing {listed(map(task.request.label, [options.missed, options.item_missing]), 'or')}"
    return Result(
        int(waves.used.sum()),
        Findings(estimates, labels=labels, focus=["item_missing"]),
        [Exclusion(reason, lacking)] if lacking else [],
        _methods(task, waves, best),
        REFERENCES,
        _blocks(task, waves, details),
        _warnings(waves, best),
        _headline(details),
        details,
    )


def _inference(task: Task[NextWaveOptions], waves: Waves, best: PowerFit) -> Inference:
    """Under a design, each person's influence stands on one of their rows: all are in the same sampling unit."""
    design = task.study.design
    if not design.declared:
        return Inference(best.coefficients, best.model_covariance, np.inf, design_based=False)
    influence = np.zeros((task.study.rows, len(TERMS)))
    influence[waves.first_rows] = (best.mixed.scores @ best.bread.T)[waves.history] * waves.weights[:, None]
    return design.estimate(Linearisation(best.coefficients, influence), partial(refit, waves, best), waves.used)


def _curve(task: Task[NextWaveOptions], waves: Waves, best: PowerFit, inference: Inference) -> list[dict[str, float]]:
    """For a person whose intercept is the median, with a pointwise band; the points crowd where the curve bends."""
    shares = waves.shares.min() + np.ptp(waves.shares) * np.linspace(0, 1, CURVE_POINTS) ** 2
    x = best.matrix(shares)
    se = np.sqrt(np.maximum(np.einsum("ij,jk,ik->i", x, inference.covariance, x), 0))
    logits = wald_estimates([""] * len(x), x @ inference.values, se, inference.df, task.confidence)
    bands = expit(np.array([(logit.estimate, logit.lower, logit.upper) for logit in logits], dtype=float))
    keys = ("share", "probability", "lower", "upper", "average")
    return [
        dict(zip(keys, row, strict=True)) for row in np.column_stack([shares, bands, best.average(shares)]).tolist()
    ]


def _formula(label: str, best: PowerFit) -> str:
    shifted = f"({label} + {best.shift:.3g})" if best.shift else f"({label})"
    return f"log{shifted}" if best.power == 0 else f"{shifted} to the power {written(best.power)}"


def _headline(details: dict[str, Any]) -> str:
    low, high, p = details["curve"][0], details["curve"][-1], details["p"]
    test = "" if np.isnan(p) else f" ({p_stated(p)})"
    return (
        f"For a typical person, the chance of missing the next wave was {low['probability']:.0%} with "
        f"{low['share']:.0%} of items missed, and {high['probability']:.0%} with {high['share']:.0%} missed{test}."
    )


def _methods(task: Task[NextWaveOptions], waves: Waves, best: PowerFit) -> str:
    request, options = task.request, task.options
    mixed = f", with a normal random intercept for each person, by adaptive quadrature with {len(NODES)} nodes"
    sentences = [
        f"We fitted a logistic regression of {request.label(options.missed)} on {request.label(options.item_missing)} "
        f"to {int(waves.used.sum()):,} records of {len(waves.first_rows):,} people{mixed if waves.repeated else ''} "
        "(Barnett et al. 2017).",
        f"The share, plus {waves.shift:.3g}, was raised to each of the powers {listed(map(written, POWERS))} "
        f"(0 meaning log); {written(best.power)} gave the smallest deviance.",
        "That model was compared with one without the share by a likelihood-ratio test, on 2 degrees of freedom to "
        "allow for the choice of power"
        + (", after dividing its statistic by the slope's design effect." if request.plan.design else "."),
        variance_in_words(request.plan, design_based=False),
        "They take the power as known. The coefficients are log odds.",
    ]
    return " ".join(sentences)


def _warnings(waves: Waves, best: PowerFit) -> list[str]:
    if not waves.repeated:
        return ["Each person has one row, so the model has no random intercept."]
    return ["The standard deviation between people is estimated as zero."] if best.sd < 1e-3 else []


def _blocks(task: Task[NextWaveOptions], waves: Waves, details: dict[str, Any]) -> list[Block]:
    share, probability, lower, upper, average = zip(*(point.values() for point in details["curve"]), strict=True)
    series = [Series("line", share, probability, "Typical person", lower, upper)]
    if waves.repeated:
        series.append(Series("dashed", share, average, "Average over people"))
    x_label, least = task.request.label(task.options.item_missing), task.request.plan.report.min_cell
    counts, edges = np.histogram(task.study.columns[task.options.item_missing][waves.used], SHARE_BINS)
    spread = np.where(counts < least, 0, counts / counts.sum()).round(3)
    figure = Figure(
        f"The probability of missing the next wave, with a {100 * task.confidence:g}% pointwise band, and where the "
        "observed shares lie.",
        _headline(details),
        [
            Panel(x_label, "Probability of missing the next wave", series),
            Panel(
                x_label, "Share of records", [Series("bars", ((edges[1:] + edges[:-1]) / 2).tolist(), spread.tolist())]
            ),
        ],
    )
    lowest = min(fit["deviance"] for fit in details["fits"])
    models = [(written(fit["power"]) if fit["power"] else "0 (log)", fit["deviance"]) for fit in details["fits"]]
    powers = Table(
        "The deviance of each power.",
        [Column("Power"), Column("Deviance", "number"), Column("Above the best", "number")],
        [(name, deviance, deviance - lowest) for name, deviance in [*models, ("No effect", details["null_deviance"])]],
    )
    columns = [
        Column("Chi-squared", "number"),
        Column("p, power chosen (2 df)", "p"),
        Column("p, power known (1 df)", "p"),
    ]
    test = Table(
        "The best power against no effect.",
        [*columns, Column("Standard deviation between people", "number")],
        [[details[key] for key in ("chi2", "p", "p_given_power", "random_sd")]],
        "Chi-squared is the fall in deviance, before any division by a design effect. The standard deviation is in "
        "log odds.",
    )
    return [figure, powers, test]
