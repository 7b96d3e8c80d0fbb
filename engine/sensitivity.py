"""What bias analyses report alike: draws as estimates, and the results along a grid of deltas."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import product
from math import hypot
from typing import Any

import numpy as np

from prespec.engine.contract.result import Estimate, Findings
from prespec.engine.report.blocks import Block, Column, Figure, HeatMap, Panel, Series, Table
from prespec.engine.report.digits import decimals_for
from prespec.engine.report.sentences import term_in_sentence
from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.inference import estimates_of
from prespec.engine.stats.priors import in_prose
from prespec.engine.stats.tipping import tipping_in_words, tipping_points
from prespec.spec_schema.limits import PANELS

KAWABATA = (
    "Kawabata E, Major-Smith D, Clayton GL, et al. Accounting for bias due to outcome data missing not at random: "
    "comparison and illustration of two approaches to probabilistic bias analysis: a simulation study. medRxiv 2024."
)


def estimates_of_draws(names: Sequence[str], draws: Floats, confidence: float, df: float = np.inf) -> list[Estimate]:
    """The median, the standard deviation and the percentile limits of each column. t has no SD for df up to 2."""
    sd = draws.std(axis=0, ddof=1) * (1 if df > 2 else np.nan)
    limits = np.quantile(draws, [0.5, (1 - confidence) / 2, (1 + confidence) / 2], axis=0)
    table = np.column_stack([limits[0], sd, np.full(len(names), df), limits[1], limits[2]])
    return estimates_of(names, table)


@dataclass(frozen=True)
class GridReport:
    headline: str
    blocks: list[Block]
    details: dict[str, Any]


def grid_report(axes: Mapping[str, Sequence[float]], findings: Sequence[Findings], confidence: float) -> GridReport:
    """`axes` maps words for each of one or two deltas to its values; `findings` follow their product, last fastest."""
    settings = [setting[0] if len(axes) == 1 else list(setting) for setting in product(*axes.values())]
    grid = [
        {"delta": setting, "estimates": list(map(asdict, found.estimates)), "margins": list(map(asdict, found.margins))}
        for setting, found in zip(settings, findings, strict=True)
    ]
    terms = {term_in_sentence(findings[0].labels[term]): _limits(findings, term) for term in findings[0].focus}
    report = (_along_one if len(axes) == 1 else _along_two)(axes, terms, f"{100 * confidence:g}%")
    return GridReport(report.headline, report.blocks, {"grid": grid, **report.details})


def _limits(findings: Sequence[Findings], term: str) -> Floats:
    """Rows of estimates, lower limits and upper limits."""
    chosen = [estimate for found in findings for estimate in found.estimates if estimate.term == term]
    return np.array([[estimate.estimate, estimate.lower, estimate.upper] for estimate in chosen], dtype=float).T


def _shown(terms: Mapping[str, Floats]) -> tuple[list[tuple[str, Floats]], str]:
    note = f" Only the first {PANELS} terms are drawn." if len(terms) > PANELS else ""
    return list(terms.items())[:PANELS], note


def _along_one(axes: Mapping[str, Sequence[float]], terms: Mapping[str, Floats], level: str) -> GridReport:
    [(axis, deltas)] = axes.items()
    points = {term: tipping_points(deltas, list(limits[1]), list(limits[2])) for term, limits in terms.items()}
    shown, note = _shown(terms)
    panels = [
        Panel(
            axis,
            "Coefficient",
            [Series("line", deltas, list(estimates), "", list(lower), list(upper))],
            term,
            x_marks=[point.delta for point in points[term]],
            y_marks=[0],
        )
        for term, (estimates, lower, upper) in shown
    ]
    headline = " ".join(tipping_in_words(term, deltas, points[term]) for term, _ in shown)
    figure = Figure(
        f"The estimate and its {level} interval against delta; vertical lines mark tipping points.{note}",
        headline,
        panels,
    )
    tables = [_table(term, deltas, limits, level) for term, limits in shown]
    nearest = min((point.delta for found in points.values() for point in found), key=abs, default=None)
    details = {
        "tipping_point": nearest,
        "tipping_points": {term: list(map(asdict, found)) for term, found in points.items()},
    }
    return GridReport(headline, [figure, *tables], details)


def _table(term: str, deltas: Sequence[float], limits: Floats, level: str) -> Table:
    titles, decimals = ("Coefficient", f"Lower {level} limit", f"Upper {level} limit"), decimals_along(limits)
    columns = [Column("Delta", "number"), *(Column(title, "number", decimals) for title in titles)]
    return Table(f"Results along the grid for {term}.", columns, np.vstack([deltas, limits]).T.tolist())


def decimals_along(values: Floats) -> int:
    """For columns that follow a grid: three digits of the span of their values."""
    finite = values[np.isfinite(values)]
    return decimals_for(float(np.ptp(finite) or abs(finite[0])) if finite.size else 0.0, 3)


def _along_two(axes: Mapping[str, Sequence[float]], terms: Mapping[str, Floats], level: str) -> GridReport:
    (x_label, x), (y_label, y) = axes.items()
    shown, note = _shown(terms)
    panels, sentences, nearest = [], [], []
    for term, limits in shown:
        estimates, lower, upper = limits.reshape(3, len(x), len(y))
        heat_map = HeatMap(x, y, estimates.T.tolist(), "Coefficient", np.maximum(lower, -upper).T.tolist())
        panels.append(Panel(x_label, y_label, title=term, heat_map=heat_map))
        crossings = [
            [p.delta, at]
            for at, low, high in zip(y, lower.T, upper.T, strict=True)
            for p in tipping_points(x, low, high)
        ]
        crossings += [
            [at, p.delta] for at, low, high in zip(x, lower, upper, strict=True) for p in tipping_points(y, low, high)
        ]
        if crossings:
            nearest.append(first := min(crossings, key=lambda pair: hypot(*pair)))
            pair = " and ".join(in_prose(delta, 3) for delta in first)
            sentences.append(f"The tipping point for {term} nearest to no shift is at deltas {pair}.")
        else:
            sentences.append(f"The conclusion about {term} is the same over the whole grid.")
    headline = " ".join(sentences)
    caption = f"The estimate over both deltas; the line marks where its {level} interval reaches no effect.{note}"
    tipping_point = min(nearest, key=lambda pair: hypot(*pair), default=None)
    return GridReport(headline, [Figure(caption, headline, panels)], {"tipping_point": tipping_point})
