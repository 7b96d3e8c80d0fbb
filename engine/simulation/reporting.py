"""A study's files: performance.csv, every replicate's estimates, and the report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, fields
from pathlib import Path

from prespec.engine.audit.publishing import check_room, publish
from prespec.engine.report.blocks import Block, Cell, Column, Facts, Notice, Paragraph, Table
from prespec.engine.report.document import Document, Section
from prespec.engine.report.render import render
from prespec.engine.report.spreadsheet import csv_bytes
from prespec.engine.simulation.performance import Performance
from prespec.engine.simulation.plots import plots
from prespec.engine.simulation.running import Assessed
from prespec.spec_schema.problems import listed

_LISTING = "performance.sha256"
_REASONS_SHOWN = 3
_SUMMARY_NOTE = (
    "Bias is the mean estimate less the truth, and MCSE its Monte Carlo error, which more replicates reduce. Coverage "
    "is the share of intervals that hold the truth. A result is called biased if its bias is over three MCSEs and a "
    "tenth of the estimates' standard deviation, and its coverage low or high if it is over three Monte Carlo errors "
    "and one point from the nominal level."
)
_MEASURES_NOTE = (
    "The empirical SE is the standard deviation of the estimates. The model SE, which should match it, is the root of "
    "their mean variance. The share of intervals that exclude no effect is the power or, where there is no effect, the "
    "type I error."
)
_MEASURES = {
    "term": Column("Term"),
    "analysis": Column("Analysis"),
    "truth": Column("Truth", "number"),
    "bias": Column("Bias", "number"),
    "bias_mcse": Column("MCSE", "number"),
    "empirical_se": Column("Empirical SE", "number"),
    "model_se": Column("Model SE", "number"),
    "coverage": Column("Coverage", "share"),
    "power": Column("Excludes no effect", "share"),
    "failures": Column("Failures", "integer"),
}
"""The columns of the report's tables, by their names in performance.csv."""


def check_folder(folder: Path) -> None:
    """Refuse, before any work is done, a folder in which the results could not be written."""
    check_room(folder, ["performance.csv", "replicates.csv", "report.html", "report.md", "report.docx"], _LISTING)


def write_study(folder: Path, assessed: Sequence[Assessed]) -> None:
    plan = assessed[0].scenario.checked.plan
    rows = [astuple(row) for one in assessed for row in one.performance]
    header = ("scenario", "analysis", "replicate", "term", "estimate", "se", "lower", "upper", "failure")
    scenarios: dict[str, list[Assessed]] = {}
    for one in assessed:
        scenarios.setdefault(one.scenario.name, []).append(one)
    details = [Section(name, [_facts(group), _measures(group)]) for name, group in scenarios.items()]
    sections = [_summary(scenarios), *plots(assessed), Section("Scenarios", sections=details)]
    document = Document(
        plan.title or "Simulation study", sections, plan.report.authors, "A simulation study" * bool(plan.title)
    )
    files = {
        "performance.csv": csv_bytes([column.name for column in fields(Performance)], rows),
        "replicates.csv": csv_bytes(header, (row for one in assessed for row in _replicate_rows(one))),
        **render(document, formats=plan.report.formats),
    }
    publish(folder, files, _LISTING)


def _verdict(row: Performance, nominal: float) -> str:
    if row.bias is None or row.coverage is None:
        return "failed"
    margin = max(3 * (nominal * (1 - nominal) / (row.replicates - row.failures)) ** 0.5, 0.01)
    faults = {
        "biased": abs(row.bias) > max(3 * (row.bias_mcse or 0), 0.1 * (row.empirical_se or 0)),
        "low coverage": row.coverage < nominal - margin,
        "high coverage": row.coverage > nominal + margin,
    }
    return ", ".join(fault for fault, found in faults.items() if found) or "no fault seen"


def _replicate_rows(one: Assessed) -> Iterator[Sequence[Cell]]:
    for number, outcome in enumerate(one.outcomes, start=1):
        start = (one.scenario.name, one.analysis, number)
        if isinstance(outcome, str):
            yield (*start, *[None] * 5, outcome)
        else:
            yield from ((*start, term, *outcome[term], None) for term in one.truth.values if term in outcome)


def _summary(scenarios: Mapping[str, Sequence[Assessed]]) -> Section:
    assessed, several = [one for group in scenarios.values() for one in group], len(scenarios) > 1
    counts = listed((f"{count:,}" for count in sorted({len(one.outcomes) for one in assessed})), "or")
    size = f"The study has {counts} replicates{f' of each of {len(scenarios):,} scenarios' * several}."
    shown = {"scenario": Column("Scenario")} if several else {}
    shown |= {key: _MEASURES[key] for key in ("term", "analysis", "bias", "bias_mcse", "coverage", "failures")}
    rows = [
        [*(getattr(row, key) for key in shown), _verdict(row, one.confidence)]
        for group in scenarios.values()
        for one, row in _by_term(group)
        if row.term in one.truth.focus
    ]
    table = Table("The terms of interest.", [*shown.values(), Column("Reading")], rows, _SUMMARY_NOTE)
    return Section("Summary", [Paragraph(size), *_failures(assessed), table])


def _by_term(group: Sequence[Assessed]) -> list[tuple[Assessed, Performance]]:
    """A scenario's rows, with the analyses of each model's term side by side."""
    alike: dict[tuple[str, str], list[tuple[Assessed, Performance]]] = {}
    for one in group:
        for row in one.performance:
            alike.setdefault((one.model, row.term), []).append((one, row))
    return [pair for pairs in alike.values() for pair in pairs]


def _failures(assessed: Sequence[Assessed]) -> list[Block]:
    rows: list[Sequence[Cell]] = []
    for one in assessed:
        reasons = one.failures.most_common()
        if others := sum(count for _, count in reasons[_REASONS_SHOWN:]):
            reasons[_REASONS_SHOWN:] = [("Other reasons: see replicates.csv.", others)]
        rows += [(one.scenario.name, one.analysis, count, reason) for reason, count in reasons]
    if not rows:
        return [Paragraph("No analysis failed in any replicate.")]
    columns = [Column("Scenario"), Column("Analysis"), Column("Replicates", "integer"), Column("Reason")]
    warning = "Some analyses failed. Their measures describe the other replicates, which may be the easier ones."
    return [Notice(warning), Table("Failed replicates.", columns, rows)]


def _facts(group: Sequence[Assessed]) -> Facts:
    world, spec, plan = group[0].world, group[0].scenario.spec, group[0].scenario.checked.plan
    made = "sampled from one population" if spec.sampling else "generated afresh"
    facts = {
        "Replicates": f"{spec.replicates:,}, of about {world.source.rows:,.0f} rows, {made}; seed {plan.seed}",
        "Missing": listed(f"{name} {share:.1%}" for name, share in world.shares_missing.items()) or "nothing",
        "Intervals": f"{100 * group[0].confidence:.4g}%",
    }
    for (section, name), values in world.generation.intercepts.items():
        what = f"the missingness '{name}'" if section == "missing" else f"'{name}'"
        facts[f"Solved for {what}"] = ", ".join(f"{value:.4g}" for value in values.ravel())
    for one in group:
        model = plan.models[one.model]
        facts[f"Model '{one.model}'"] = f"{model.formula} ({model.family}). The truth is {one.truth.origin}."
    return Facts(list(facts.items()))


def _measures(group: Sequence[Assessed]) -> Table:
    rows = [[getattr(row, key) for key in _MEASURES] for _, row in _by_term(group)]
    return Table("Performance.", list(_MEASURES.values()), rows, _MEASURES_NOTE)
