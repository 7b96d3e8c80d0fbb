"""Sentences about a model and a design that every method's paragraph needs."""

from typing import Any

from prespec.engine.contract.family import Family
from prespec.engine.contract.method import Request
from prespec.spec_schema.phrasing import phrase
from prespec.spec_schema.plan import ModelSpec, Plan
from prespec.spec_schema.problems import listed
from prespec.spec_schema.syntax import Name, Node
from prespec.spec_schema.terms import TermList

_REPLICATES = {"brr": "balanced repeated", "fay": "Fay", "bootstrap": "bootstrap", "sdr": "successive-difference"}


def in_words(plan: Plan, node: Node) -> str:
    return phrase(plan.variables, node)


def terms_in_words(plan: Plan, terms: TermList) -> str:
    """Every term by its label, as in "age, sex and age × sex"."""
    words = [" × ".join(in_words(plan, factor) for factor in term.factors) for term in terms]
    return listed([", ".join(words[:-1]), words[-1]] if len(words) > 1 else words) or "an intercept only"


def model_in_words(request: Request[Any]) -> str:
    """As in "a logistic regression of high cholesterol on sex and age", with its event, offset and domain."""
    return spec_in_words(request.plan, request.spec, request.family)


def spec_in_words(plan: Plan, spec: ModelSpec, family: Family) -> str:
    outcome = spec.formula.outcome.tree
    event = plan.variables[outcome.name].event if isinstance(outcome, Name) else None
    terms = spec.formula.terms
    words = f"{'a' if terms else 'an intercept-only'} {family.title} of {in_words(plan, outcome)}"
    words += f" (event: {event})" if event else ""
    words += f" on {terms_in_words(plan, terms)}" if terms else ""
    words += f" with offset {in_words(plan, spec.offset.tree)}" if spec.offset else ""
    return words + (f" (in the domain where {in_words(plan, spec.domain.tree)})" if spec.domain else "")


def variance_in_words(plan: Plan, *, design_based: bool = True) -> str:
    """A sentence on where the standard errors come from."""
    design = plan.design
    if design is None:
        kind = "sandwich estimates for independent rows" if design_based else "model-based"
        return f"Standard errors are {kind}."
    if design.replicates:
        kind = _REPLICATES.get(design.replicates.type, "jackknife")
        return f"Standard errors come from {len(design.replicates.columns)} sets of {kind} replicate weights."
    parts = {
        "sampling weights": design.weights or design.fpc,
        "stratification": design.strata,
        "clustering": design.cluster,
        "the finite-population correction": design.fpc,
    }
    allowing = listed(words for words, given in parts.items() if given)
    lonely = (
        "" if design.lonely_psu == "fail" else f" Strata with one sampling unit follow the '{design.lonely_psu}' rule."
    )
    return f"Standard errors come from Taylor linearisation{f', allowing for {allowing}' if allowing else ''}.{lonely}"
