"""The account of an imputation, for the report: what was fitted, never what was asked."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from prespec.engine.contract.result import Exclusion, Findings, Result
from prespec.engine.imputation.cautions import model_warnings, precision_warnings
from prespec.engine.imputation.diagnostics import figures, precision_table
from prespec.engine.imputation.export import completed_tables
from prespec.engine.imputation.options import variables_drawn_on
from prespec.engine.imputation.prose import models_in_words, references
from prespec.engine.imputation.runs import Run
from prespec.engine.imputation.setup import Imputation
from prespec.engine.report.blocks import Block, Bullets, Column, Table
from prespec.engine.weighting.diagnostics import spread, spread_table


@dataclass(frozen=True)
class VariableModel:
    """One variable's imputation model, over all groups."""

    missing: int
    imputer: str
    compatible: bool
    cluster_effects: bool
    predictors: list[str]
    left_out: list[str]
    remarks: list[str]


def imputation_result(
    imputation: Imputation, run: Run, findings: Findings, deltas: Sequence[float] = (), *, pooled: bool = True
) -> Result:
    """A result whose `methods` describe the imputation models. Unless `pooled`, the findings are not the run's own."""
    task = imputation.task
    if task.estimates_only:
        return Result(imputation.rows_used, findings)
    models = _variable_models(imputation)
    details = _details(imputation, run, models) | (_pooling_details(imputation, run) if pooled else {})
    return Result(
        imputation.rows_used,
        findings,
        _exclusions(imputation),
        models_in_words(imputation, run, [name for name, model in models.items() if model.cluster_effects]),
        references(imputation),
        list(_blocks(imputation, run, models, pooled)),
        [*model_warnings(imputation, run), *(precision_warnings(imputation, run, findings) if pooled else ())],
        details=details,
        exports={"completed": partial(completed_tables, imputation, run, deltas)} if task.options.export else {},
    )


def _variable_models(imputation: Imputation) -> dict[str, VariableModel]:
    scope, job, blocks = imputation.scope, imputation.job, [p.block for p in imputation.predictors.all]
    held: dict[str, set[int]] = defaultdict(set)
    remarks: dict[str, list[str]] = defaultdict(list)
    left_out: dict[str, list[str]] = defaultdict(list)
    clustered = set()
    for group, sampler in zip(job.groups, job.samplers, strict=True):
        for visit in sampler.visits:
            name, lines = visit.target.name, {line for frame in visit.frames for line in (frame.response, *frame.lines)}
            held[name] |= {index for index, own in enumerate(sampler.table.block_lines) if lines.intersection(own)}
            remarks[name] += [
                f"{scope.study.codebook.label(name)}{group.where}. {text}" for text in visit.fitter.remarks()
            ]
            if visit.frame.clusters is not None:
                clustered.add(name)
    for omission in imputation.omissions:
        if omission.predictor.variables != (imputation.task.options.by,):
            left_out[omission.variable].append(omission.column + omission.where)
    return {
        name: VariableModel(
            int(scope.missing(name).sum()),
            imputer.name,
            name in scope.compatible,
            name in clustered,
            [blocks[index].label for index in sorted(held[name])],
            left_out[name],
            remarks[name],
        )
        for name, imputer in scope.imputers.items()
    }


def _exclusions(imputation: Imputation) -> list[Exclusion]:
    study, response = imputation.task.study, imputation.job.analysis.response
    outside = imputation.task.model.domain(study.columns) == 0
    counts = {"Outside the domain": int(outside.sum())}
    counts["Took no part, and is represented by weighting"] = (
        int((~outside & ~response.pool.responded).sum()) if response else 0
    )
    counts["Imputed to be outside the domain (in a typical imputation)"] = (
        study.rows - imputation.rows_used - sum(counts.values())
    )
    return [Exclusion(reason, rows) for reason, rows in counts.items() if rows]


def _blocks(imputation: Imputation, run: Run, models: dict[str, VariableModel], pooled: bool) -> Iterator[Block]:
    analysis, codebook = imputation.job.analysis, imputation.task.study.codebook
    if analysis.response:
        rows = analysis.response.pool.responded
        before, after = analysis.design.weights[rows], analysis.weights[rows]
        yield analysis.response.table("The model of taking part.")
        yield spread_table(spread(before), spread(after), spread(after / before))
    for selection in imputation.selections.values():
        yield from selection.blocks
    if not models:
        return
    yield Table(
        "The imputation models, in the order in which the variables were imputed.",
        [Column("Variable"), Column("Imputed", "count"), Column("Imputer"), Column("Predictors"), Column("Left out")],
        [
            (
                codebook.label(name),
                model.missing,
                imputation.scope.imputers[name].description + ", compatible with the analysis model" * model.compatible,
                ", ".join(model.predictors + ["cluster effects"] * model.cluster_effects) or "none",
                ", ".join(model.left_out) or "none",
            )
            for name, model in models.items()
        ],
        "A predictor is left out only if, where the variable is observed, it is constant or follows from those "
        "before it.",
    )
    if remarks := [remark for model in models.values() for remark in model.remarks]:
        yield Bullets(remarks)
    yield from imputation.screening.blocks
    if pooled:
        yield precision_table(imputation, run)
    yield from figures(imputation, run)


def _details(imputation: Imputation, run: Run, models: dict[str, VariableModel]) -> dict[str, Any]:
    traces, targets, options = run.traces, imputation.job.targets, imputation.task.options
    drift = dict(zip(targets, traces.drift()[0], strict=True)) if traces.sweeps and traces.can_be_judged else None
    details: dict[str, Any] = {
        "iterations": run.traces.sweeps,
        "variables": models,
        "convergence": {
            "converged": True if traces.can_be_judged else None,
            "drift": drift,
            "traces": {
                name: dict(zip(("mean", "sd"), np.moveaxis(traces.summaries[:5, :, j], -1, 0), strict=True))
                for j, name in enumerate(targets)
            },
        },
        "screen": imputation.screening.details,
    }
    if options.select:
        details["selected"] = {name: selection.details for name, selection in imputation.selections.items()}
        details["variables_used"] = variables_drawn_on(imputation.task.request, imputation.scope.auxiliary)
    return details


def _pooling_details(imputation: Imputation, run: Run) -> dict[str, Any]:
    pooled, names = run.pooled, imputation.task.model.recipe.names
    by_term = {
        "missing_information": pooled.missing_information,
        "monte_carlo_error": pooled.monte_carlo_error,
        "monte_carlo_error_of_se": pooled.monte_carlo_error_of_se,
    }
    return {"imputations": pooled.count} | {
        key: dict(zip(names, values, strict=False)) for key, values in by_term.items()
    }
