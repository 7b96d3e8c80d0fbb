"""Plots of each analysis's bias and coverage, with their Monte Carlo intervals."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from prespec.engine.report.blocks import Block, Forest, Interval, Paragraph
from prespec.engine.report.digits import number, percent
from prespec.engine.report.document import Section
from prespec.engine.simulation.performance import Performance
from prespec.engine.simulation.running import Assessed

_MOST_PAIRS, _LINES_A_PLOT = 12, 45
_Z = 1.96

_Line = tuple[float, float, float, str]


def plots(assessed: Sequence[Assessed]) -> list[Section]:
    """A pair for each model and term of interest."""
    lines = defaultdict(list)
    for one in assessed:
        formula = one.scenario.checked.plan.models[one.model].formula
        for row in one.performance:
            if row.term in one.truth.focus and row.bias is not None:
                lines[f"{row.term} in {formula}", one.confidence].append(row)
    parts = [
        (subject, nominal, rows[start : start + _LINES_A_PLOT])
        for (subject, nominal), rows in lines.items()
        for start in range(0, len(rows), _LINES_A_PLOT)
    ]
    blocks: list[Block] = []
    for subject, nominal, rows in parts[:_MOST_PAIRS]:
        blocks.append(_forest("Bias", subject, rows, 0, _bias))
        blocks.append(_forest("Coverage (%)", subject, rows, 100 * nominal, _coverage))
    if len(parts) > _MOST_PAIRS:
        blocks.append(Paragraph("Not all results are plotted; the tables hold them all. A 'focus' chooses the terms."))
    return [Section("Bias and coverage", blocks)] if blocks else []


def _forest(
    measure: str, subject: str, rows: Sequence[Performance], aim: float, line: Callable[[Performance], _Line]
) -> Forest:
    several = len({row.scenario for row in rows}) > 1
    intervals = [Interval(row.analysis, *line(row), row.scenario if several else "") for row in rows]
    caption = f"{measure} of {subject}, with 95% Monte Carlo intervals."
    values = " ".join(f"{one.group} {one.label}: {one.text}.".strip() for one in intervals)
    return Forest(caption, f"{measure} of each analysis, beside a line at {aim:g}. {values}", intervals, measure, aim)


def _bias(row: Performance) -> _Line:
    bias, reach = row.bias or 0, _Z * (row.bias_mcse or 0)
    return bias, bias - reach, bias + reach, number(bias)


def _coverage(row: Performance) -> _Line:
    """Wilson's interval, which has a width even where every replicate covered."""
    share, pull = row.coverage or 0, _Z**2 / (row.replicates - row.failures)
    centre = (share + pull / 2) / (1 + pull)
    reach = (pull * share * (1 - share) + pull**2 / 4) ** 0.5 / (1 + pull)
    return 100 * share, 100 * min(centre - reach, share), 100 * max(centre + reach, share), percent(share)
