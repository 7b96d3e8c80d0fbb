"""The independences that are enough for each kind of method to be unbiased, if its models are right."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from prespec.engine.graph.nodes import Nodes
from prespec.engine.method import Validity
from prespec.spec_schema.plan import ModelSpec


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
    return nodes.domain(spec.domain.tree)


def complete_records(nodes: Nodes, spec: ModelSpec, validity: Validity) -> Condition:
    """The outcome is independent of being complete, given the terms. So it must be of anything that is weighted by."""
    covariates = [
        *spec.formula.terms.variables,
        *(spec.offset.variables if spec.offset else ()),
    ]
    given = [*nodes.values(covariates), *(nodes.domain(spec.domain.tree) if spec.domain else ())]
    others = [*nodes.missingness([*spec.variables, *validity.uses]), *nodes.values(validity.uses)]
    return _independence(nodes.values(spec.formula.outcome.variables), others, given)


def weighting(nodes: Nodes, spec: ModelSpec, validity: Validity) -> Condition:
    """Being complete is independent of the model's variables, given the predictors of response.

    Rows that lack a predictor are lost without a weight, so that loss must be independent of everything.
    """
    domain = _known_domain(nodes, spec, validity)
    variables = nodes.values(_modelled(spec, within_domain=bool(domain)))
    predictors, lost = nodes.values(validity.uses), nodes.missingness(validity.uses)
    response = _independence(variables, nodes.missingness(spec.variables), [*predictors, *lost, *domain])
    return response + _independence(variables, lost, domain)


def imputation(nodes: Nodes, spec: ModelSpec, validity: Validity) -> Condition:
    """The incomplete variables are independent of all their missingness, given the complete ones that are used.

    Unless the domain's variables are used too, rows of unknown domain are lost, which must be independent of all.
    """
    gating = spec.domain.variables if spec.domain else ()
    lost = [] if set(gating) <= set(validity.uses) else nodes.missingness(gating)
    domain = nodes.domain(spec.domain.tree) if lost and spec.domain else _known_domain(nodes, spec, validity)
    named = [*_modelled(spec, within_domain=bool(domain)), *validity.uses]
    used = nodes.imputed(named) if validity.imputes_sources else list(dict.fromkeys(named))
    incomplete = [name for name in used if nodes.is_incomplete(name)]
    complete = [name for name in used if name not in incomplete]
    given = [*nodes.values(complete), *lost, *domain]
    at_random = _independence(nodes.values(incomplete), nodes.missingness(incomplete), given)
    return at_random + _independence(nodes.values(used), lost, domain)


def _modelled(spec: ModelSpec, *, within_domain: bool) -> Sequence[str]:
    return (spec.model_copy(update={"domain": None}) if within_domain else spec).variables


CONDITIONS: dict[str, Callable[[Nodes, ModelSpec, Validity], Condition]] = {
    "complete_records": complete_records,
    "weighting": weighting,
    "imputation": imputation,
}
