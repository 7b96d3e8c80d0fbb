"""The doubly robust estimator of Robins, Rotnitzky and Zhao (1994).

With R the response indicator, p its fitted probability and m the outcome model's prediction, the analysis model is
fitted on every row of the domain to the pseudo-outcome m + R (y - m) / p.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from prespec.engine.api import (
    AnalysisFailure,
    Problem,
    Result,
    TermList,
    model_in_words,
    terms_in_words,
    variance_in_words,
)
from prespec.engine.api.numeric import (
    Floats,
    Pool,
    ResponseModel,
    Rows,
    Task,
    fit_glm,
    gap_problems,
    require_estimable,
    variance_of,
)
from prespec_aipw import AipwOptions


@dataclass(frozen=True)
class Estimates:
    values: Floats
    influence: Floats


def outcome_terms(task: Task[AipwOptions]) -> TermList:
    return task.request.spec.formula.terms + (task.options.auxiliary or ())


def data_problems(task: Task[AipwOptions]) -> Iterator[Problem]:
    spec = task.request.spec
    parts = (outcome_terms(task), task.options.predictors, spec.offset, spec.domain)
    needed = [name for part in parts if part for name in part.variables]
    rows = task.model.domain(task.study.columns) != 0
    return gap_problems(task, rows, needed, "With aipw, only the outcome may be missing.")


def run(task: Task[AipwOptions]) -> Result:
    study, model, link = task.study, task.model, task.request.family.link or "identity"
    domain, complete = model.in_domain(study.columns), model.complete(study.columns)
    response_model = ResponseModel(study, task.options.predictors, Pool(domain, complete))
    columns, seen = Rows(study.columns, domain), complete[domain]
    x, z = model.recipe.matrix(columns), study.recipe(outcome_terms(task)).matrix(columns)
    y, offset = np.nan_to_num(model.outcome(columns)), model.offset(columns) if model.offset else None

    def estimator(all_weights: Floats) -> Estimates:
        weights, response = all_weights[domain], response_model.under(all_weights)
        outcome = fit_glm(z, y, link, weights * seen, offset)
        if outcome.aliased.any():
            raise AnalysisFailure("The outcome model's terms are collinear among the rows that have the outcome.")
        inverse = seen / response.fit.mean
        pseudo = outcome.mean + inverse * (y - outcome.mean)
        fit = fit_glm(x, pseudo, link, weights, offset)
        require_estimable(fit, x, weights, model.recipe.names, str(model.spec.formula.outcome))

        lever = weights[:, None] * x @ fit.bread  # how the coefficients move with each pseudo-outcome
        through_outcome = z.T @ (lever * ((1 - inverse) * variance_of(outcome.mean, link))[:, None])
        influence, correction = np.zeros((2, study.rows, x.shape[1]))
        influence[domain] = (
            fit.influence(x, pseudo, weights) + outcome.influence(z, y, weights * seen) @ through_outcome
        )
        correction[domain] = lever * (pseudo - outcome.mean)[:, None]
        return Estimates(fit.coefficients, influence - response.pull(correction))

    plan = task.request.plan
    methods = (
        f"We fitted {model_in_words(task.request)} by augmented inverse probability weighting, with a response model "
        f"on {terms_in_words(plan, task.options.predictors)} and an outcome model on "
        f"{terms_in_words(plan, outcome_terms(task))}. {variance_in_words(plan)} They allow for both models."
    )
    inference = study.design.estimate(estimator(study.design.weights), lambda w: estimator(w).values, domain)
    findings = model.summarise(inference, task.confidence)
    exclusions = model.exclusions(study.columns, domain)
    blocks = [response_model.table()]
    return Result(int(domain.sum()), findings, exclusions, methods, blocks=blocks, warnings=response_model.warnings)
