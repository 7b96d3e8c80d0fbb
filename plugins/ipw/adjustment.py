"""The inverse probability adjustment (Seaman and White 2013)."""

from collections.abc import Iterator

from prespec.engine.api import Block, Paragraph, Problem, TermList, terms_in_words
from prespec.engine.api.numeric import (
    Adjustment,
    Floats,
    Pool,
    ResponseModel,
    Task,
    Weights,
    calibration_gaps,
    gap_problems,
    inverse_probability,
)
from prespec.plugins.ipw.options import IpwOptions

_REFERENCE = (
    "Seaman SR, White IR. Review of inverse probability weighting for dealing with missing data. "
    "Statistical Methods in Medical Research 2013;22:278-295."
)


def data_problems(task: Task[IpwOptions]) -> Iterator[Problem]:
    options, pool = task.options, Pool.of(task)
    if options.incomplete_predictors == "fail":
        hint = "Remove it, use multiple imputation, or leave such rows out with incomplete_predictors: drop."
        candidates = options.select and options.select.candidates
        used = {"predictors": options.predictors, "stabilize": options.stabilize, "select": candidates}
        for key, terms in used.items():
            yield from gap_problems(task, pool.eligible, terms.variables if terms else (), hint, key)
    yield from calibration_gaps(task, pool)


def adjustment(task: Task[IpwOptions]) -> Adjustment:
    options, study, everyone = task.options, task.study, Pool.of(task)
    terms, selection = options.stated_predictors, None
    if options.select:
        selection = everyone.select(study, options.select, terms)
        terms += selection.terms + selection.steps(study)
    pool = everyone.having(task, (terms + (options.stabilize or TermList())).variables)
    model = ResponseModel(study, terms, pool, use_weights=options.use_weights)
    numerator = None
    if options.stabilize is not None:
        numerator = ResponseModel(study, options.stabilize, pool, use_weights=options.use_weights)

    def unstabilised(weights: Floats) -> Weights:
        return inverse_probability(weights, model.under(weights), None, options.trim)

    def adjust(weights: Floats) -> Weights:
        return inverse_probability(
            weights, model.under(weights), numerator.under(weights) if numerator else None, options.trim
        )

    blocks: list[Block] = [*(selection.blocks if selection else ()), *([model.table()] if terms else ())]
    if options.trim:
        blocks.append(
            Paragraph(f"The adjustment was capped at its {options.trim:g} quantile: the largest factor below.")
        )
    warnings = [*model.warnings, *(numerator.warnings if numerator else ())]
    if (everyone.eligible != pool.eligible).any():
        warnings.append("Rows that lack a predictor of response were left out, and no weight stands for them.")
    details = {
        "response_model": dict(zip(model.recipe.names, model.response.fit.coefficients, strict=True)),
        "dropped": model.dropped,
        "selected": selection and selection.details,
    }
    methods = _methods(task, terms) + (f" {selection.sentence}" if selection else "")
    plain = unstabilised if numerator else None
    return Adjustment(pool, adjust, terms.variables, methods, plain, [_REFERENCE], blocks, warnings, details)


def _methods(task: Task[IpwOptions], terms: TermList) -> str:
    options, plan = task.options, task.request.plan
    kind = "a weighted" if options.use_weights and plan.design else "an unweighted"
    text = (
        "We weighted each complete record by the inverse of its probability of being complete (Seaman and White "
        f"2013), from {kind} logistic regression on {terms_in_words(plan, terms)}."
    )
    if options.stabilize is not None:
        text += f" The weights were stabilised by the probability given {terms_in_words(plan, options.stabilize)}."
    return text + (f" The adjustment was capped at its {options.trim:g} quantile." if options.trim else "")
