"""What an imputation will do, in words for the lock and the statistical analysis plan. No numeric library."""

from collections.abc import Iterator
from typing import Any

from prespec.engine.api.screening import screen_rules
from prespec.engine.contract.method import DataRule, Request
from prespec.engine.imputation.options import DOUBLINGS, FEWEST_DEFAULT_IMPUTATIONS, MOST_FREE_LEVELS, ImputationOptions
from prespec.engine.prose import in_words, terms_in_words
from prespec.engine.selection.rules import selection_rules
from prespec.spec_schema.problems import listed


def imputation_rules(options: ImputationOptions, *, counts_by_rule: bool) -> Iterator[DataRule]:
    if counts_by_rule:
        text = f"The number of imputations is the percentage of incomplete rows, at least {FEWEST_DEFAULT_IMPUTATIONS}."
        yield DataRule("imputations", 1, text)
    yield DataRule(
        "imputers",
        2,
        "Unless an imputer is named, continuous variables and counts are imputed by predictive mean matching, which "
        "goes beyond the observed values if many missing ones are predicted to; and binary, categorical and ordinal "
        "ones by logistic, multinomial and proportional-odds regression. With the screen's terms added, an ordinal of "
        f"the model with up to {MOST_FREE_LEVELS} levels is imputed by multinomial regression if the strata allow, "
        "and a covariate that is lost in a long tail of the outcome is imputed compatibly. With a delta, a count is "
        "imputed by Poisson regression and a continuous variable by linear regression; but it is matched, and delta "
        "then added, if its range would cut off over 2% of a normal, if the model transforms it and its skewness is "
        "over 0.5, or if it is the outcome of a log-linear model.",
    )
    yield DataRule(
        "visit order",
        1,
        "Variables are imputed from the least to the most incomplete, a gate before its questions, and covariates "
        "that are imputed compatibly just before the outcome.",
    )
    yield DataRule(
        "sweeps",
        1,
        f"If the chains still drift after {options.iterations} sweeps, the sweeps are doubled, up to {DOUBLINGS} "
        "times; if they drift even then, the analysis fails.",
    )
    yield from screen_rules(options.screen)
    yield from selection_rules(options.select)


def imputation_intent(request: Request[Any]) -> str:
    """Sentences on the imputation models, for the statistical analysis plan."""
    options: ImputationOptions = request.options
    plan, design = request.plan, request.plan.design
    held = [
        "the analysis model's variables",
        options.stated_auxiliary and f"the auxiliaries ({terms_in_words(plan, options.stated_auxiliary)})",
        options.select and f"auxiliaries chosen from {terms_in_words(plan, options.select.candidates)}",
        options.design_predictors and design and design.weights and "the sampling weight",
        options.design_predictors and design and design.strata and "the strata",
        options.cluster_effects and design and design.cluster and "cluster effects",
    ]
    named = [
        f"{request.label(name)} by {request.imputers[key].description}"
        for name, key in sorted(options.imputers.items())
    ]
    sentences = [
        f"The imputation models will hold {listed(filter(None, held))}.",
        f"We will impute {listed(named)}, and any other variable" if named else "We will impute each variable",
        "by the default imputer for its type.",
        options.by and f"Imputation will be separate within each level of {request.label(options.by)}.",
        options.compatible
        and "An incomplete covariate in an interaction or a curve will be imputed compatibly with the model.",
        options.attrition
        and f"Only the rows where {in_words(plan, options.attrition.responded.tree)} will be imputed and "
        "analysed, weighted by the inverse of their probability of that, from a logistic regression on "
        f"{terms_in_words(plan, options.attrition.predictors)}.",
    ]
    return " ".join(sentence for sentence in sentences if isinstance(sentence, str))
