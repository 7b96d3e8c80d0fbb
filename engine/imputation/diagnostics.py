"""Tables and figures on a run of imputations."""

from collections.abc import Iterator

import numpy as np

from prespec.engine.imputation.runs import Run
from prespec.engine.imputation.setup import Imputation
from prespec.engine.imputation.summaries import Summariser
from prespec.engine.report.blocks import Column, Figure, Panel, Series, Table
from prespec.spec_schema import limits

CHAINS_DRAWN = 5


def precision_table(imputation: Imputation, run: Run) -> Table:
    pooled, columns = run.pooled, imputation.task.model.recipe.columns
    figures = np.column_stack([pooled.missing_information, pooled.monte_carlo_error, pooled.monte_carlo_error_of_se])
    titles = ("Monte Carlo error of the estimate", "Monte Carlo error of its SE")
    return Table(
        f"The fraction of missing information, and the Monte Carlo error with {pooled.count} imputations.",
        [Column("Term"), Column("Missing information", "share"), *(Column(title, "number") for title in titles)],
        [(column.label, *row) for column, row in zip(columns, figures.tolist(), strict=False)],
        "Monte Carlo errors are on the scale of the coefficients: another seed would move the results by about "
        "this much.",
    )


def figures(imputation: Imputation, run: Run) -> Iterator[Figure]:
    """Traces, and observed against imputed values, for the most incomplete variables."""
    scope, targets = imputation.scope, imputation.job.targets
    names = sorted(targets, key=lambda name: -np.count_nonzero(scope.missing(name)))[: limits.PANELS]
    cut = f" The {limits.PANELS} most incomplete variables are shown." if len(targets) > limits.PANELS else ""
    if run.traces.sweeps:
        yield Figure(
            f"Traces of the mean of the imputed values in the first chains. They should overlap and show no "
            f"trend.{cut}",
            "For each imputed variable, a line for each chain shows the mean of its imputed values at each sweep.",
            [_trace_panel(scope.study.codebook.label(name), run, targets.index(name)) for name in names],
        )
    summariser, variables = Summariser(imputation), scope.study.codebook.variables
    tails = " The end points of a line include the tails." * any(not variables[name].level_names for name in names)
    yield Figure(
        "Observed and imputed values, unweighted. They may rightly differ if the incomplete rows differ from the "
        f"others.{tails}{cut}",
        "For each imputed variable, the distribution of its observed values beside that of its imputed values.",
        [_distribution_panel(imputation, summariser, run, name) for name in names],
    )


def _trace_panel(label: str, run: Run, position: int) -> Panel:
    means = run.traces.summaries[:CHAINS_DRAWN, :, position, 0]
    return Panel("Sweep", "Mean", [Series("line", range(len(chain)), chain) for chain in means.tolist()], label)


def _distribution_panel(imputation: Imputation, summariser: Summariser, run: Run, name: str) -> Panel:
    codebook, centres = imputation.task.study.codebook, summariser.centres[name].tolist()
    levels = codebook.variables[name].level_names
    observed, imputed = summariser.observed_shares(name, imputation.job.columns).tolist(), run.shares[name].tolist()
    series = [
        Series("points" if levels else "line", centres, observed, "Observed"),
        Series("hollow_points" if levels else "dashed", centres, imputed, "Imputed"),
    ]
    return Panel(
        codebook.variables[name].unit or "",
        "Share",
        series,
        codebook.label(name),
        x_names=("no", "yes") if levels == ("0", "1") else levels,
        y_marks=[0],
    )
