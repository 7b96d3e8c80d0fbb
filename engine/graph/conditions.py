"""The independences that are enough for each kind of method to be unbiased, if its models are right."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from prespec.engine.contract.method import Validity
from prespec.engine.graph.nodes import DOMAIN, TAKING_PART, Nodes
from prespec.engine.graph.usage import Usage, variables_in
from prespec.spec_schema.plan import ModelSpec
from prespec.spec_schema.syntax import Call, Name, Node, names_in


@dataclass(frozen=True)
class Independence:
    """Of `subjects` from `others`, given `given`."""

    subjects: Sequence[str]
    others: Sequence[str]
    given: Sequence[str]


Condition = list[Independence]


def _independence(subjects: Sequence[str], others: Sequence[str], given: Sequence[str]) -> Condition:
    """Nothing, where it holds trivially."""
    free, rest = ([node for node in dict.fromkeys(nodes) if node not in given] for nodes in (subjects, others))
    return [Independence(free, rest, list(dict.fromkeys(given)))] if free and rest else []


def _known_domain(nodes: Nodes, spec: ModelSpec, validity: Validity) -> list[str]:
    """A method works within the domain only if that is known for every row."""
    if spec.domain is None or not validity.within_domain or any(map(nodes.is_incomplete, spec.domain.variables)):
        return []
    return nodes.holding(DOMAIN, spec.domain.tree)


def complete_records(nodes: Nodes, spec: ModelSpec, validity: Validity, usage: Usage) -> Condition:
    """The outcome is independent of being complete, given the terms. A variable is used by adjusting for it."""
    return _outcome_is_independent(nodes, spec, adjusted=usage.factors)


def harmless_weights(nodes: Nodes, spec: ModelSpec, usage: Usage) -> Condition:
    """Complete records would do, and the outcome is also independent of whatever is weighted by."""
    return _outcome_is_independent(nodes, spec, weighted=variables_in(usage.factors))


def _outcome_is_independent(
    nodes: Nodes, spec: ModelSpec, adjusted: Sequence[Node] = (), weighted: Sequence[str] = ()
) -> Condition:
    covariates = [*spec.formula.terms.factors, *([spec.offset.tree] if spec.offset else ()), *adjusted]
    given = [*nodes.factors(covariates), *(nodes.holding(DOMAIN, spec.domain.tree) if spec.domain else ())]
    others = [*nodes.missingness([*spec.variables, *weighted]), *nodes.values(weighted)]
    return _independence(nodes.values(spec.formula.outcome.variables), others, given)


def weighting(nodes: Nodes, spec: ModelSpec, validity: Validity, usage: Usage) -> Condition:
    """Being complete is independent of the model's variables, given the predictors of response.

    Rows that lack a predictor are lost without a weight, so that loss must be independent of everything.
    """
    domain = _known_domain(nodes, spec, validity)
    variables = nodes.values(_modelled(spec, within_domain=bool(domain)))
    predictors, lost = nodes.factors(usage.factors), nodes.missingness(variables_in(usage.factors))
    response = _independence(variables, nodes.missingness(spec.variables), [*predictors, *lost, *domain])
    return response + _independence(variables, lost, domain)


def imputation(nodes: Nodes, spec: ModelSpec, validity: Validity, usage: Usage) -> Condition:
    """What is incomplete is independent of all its missingness, given what is complete and is used.

    A method that does not impute sources loses the rows of unknown domain, which must be independent of everything.
    With attrition, all this is among those who took part, and taking part must meet the condition for weighting.
    """
    domain, lost = _known_domain(nodes, spec, validity), []
    if spec.domain and not validity.imputes_sources and (lost := nodes.missingness(spec.domain.variables)):
        domain = nodes.holding(DOMAIN, spec.domain.tree)
    factors = [*_model_factors(spec, validity, within_domain=bool(domain)), *usage.factors]
    gappy = [factor for factor in factors if any(map(nodes.is_incomplete, names_in(factor)))]
    if validity.imputes_sources:
        factors = [*(one for one in factors if one not in gappy), *map(Name, nodes.imputed(variables_in(gappy)))]
        gappy = [factor for factor in factors if any(map(nodes.is_incomplete, names_in(factor)))]
    incomplete, complete = nodes.factors(gappy), nodes.factors([one for one in factors if one not in gappy])
    took_part = nodes.holding(TAKING_PART, usage.responded) if usage.responded else []
    given = [*complete, *lost, *domain, *took_part]
    condition = _independence(incomplete, nodes.missingness(variables_in(gappy)), given)
    if took_part:
        variables = nodes.values(_modelled(spec, within_domain=bool(domain)))
        condition += _independence(variables, [TAKING_PART], [*nodes.factors(usage.attrition), *domain])
    return condition + _independence([*incomplete, *complete], lost, domain)


def _model_factors(spec: ModelSpec, validity: Validity, *, within_domain: bool) -> list[Node]:
    """A method that does not impute sources knows the outcome only as its difference from the offset."""
    outcome, plain = spec.formula.outcome.tree, [*(spec.domain.variables if spec.domain and not within_domain else ())]
    if spec.offset and validity.imputes_sources:
        plain += spec.offset.variables
    elif spec.offset:
        outcome = Call("-", (outcome, spec.offset.tree))
    return [outcome, *spec.formula.terms.factors, *map(Name, plain)]


def _modelled(spec: ModelSpec, *, within_domain: bool) -> Sequence[str]:
    return (spec.model_copy(update={"domain": None}) if within_domain else spec).variables


CONDITIONS: dict[str, Callable[[Nodes, ModelSpec, Validity, Usage], Condition]] = {
    "complete_records": complete_records,
    "weighting": weighting,
    "imputation": imputation,
}
