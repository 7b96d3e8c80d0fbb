"""Sentences about a model and a design that every method's paragraph needs."""

from typing import Any

from prespec.engine.method import Request
from prespec.spec_schema.plan import Plan
from prespec.spec_schema.problems import listed
from prespec.spec_schema.syntax import Name, Node, unparse
from prespec.spec_schema.terms import TermList, as_spline

_REPLICATES = {"brr": "balanced repeated", "fay": "Fay", "bootstrap": "bootstrap", "sdr": "successive-difference"}


def _labelled(plan: Plan, node: Node) -> str:
    if isinstance(node, Name):
        return plan.variables[node.name].label or node.name
    if spline := as_spline(node):
        return f"a natural cubic spline of {_labelled(plan, spline[0])}"
    return unparse(node)


def terms_in_words(plan: Plan, terms: TermList) -> str:
    """Every term by its label, as in "age, sex and age × sex"."""
    words = [" × ".join(_labelled(plan, factor) for factor in term.factors) for term in terms]
    return listed([", ".join(words[:-1]), words[-1]] if len(words) > 1 else words) or "an intercept only"


def model_in_words(request: Request[Any]) -> str:
    """As in "a logistic regression of high cholesterol on sex and age", with its event, offset and domain."""
    plan, spec = request.plan, request.spec
    outcome = spec.formula.outcome.tree
    event = plan.variables[outcome.name].event if isinstance(outcome, Name) else None
    words = f"a {request.family.title} of {_labelled(plan, outcome)}" + (f" (event: {event})" if event else "")
    words += f" on {terms_in_words(plan, spec.formula.terms)}"
    words += f", with offset {spec.offset}" if spec.offset else ""
    return words + (f", in the domain where {spec.domain}" if spec.domain else "")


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
        "sampling weights": design.weights,
        "stratification": design.strata,
        "clustering": design.cluster,
        "the finite-population correction": design.fpc,
    }
    allowing = listed(words for words, given in parts.items() if given)
    lonely = (
        "" if design.lonely_psu == "fail" else f" Strata with one sampling unit follow the '{design.lonely_psu}' rule."
    )
    return f"Standard errors come from Taylor linearisation{f', allowing for {allowing}' if allowing else ''}.{lonely}"
