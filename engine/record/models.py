"""What is recorded of an analysis model, from the plan alone."""

from typing import Any

from prespec.engine.checking.models import outcome_type
from prespec.engine.checking.plans import CheckedPlan
from prespec.engine.prose import in_words, spec_in_words
from prespec.spec_schema.syntax import Name


def model_entry(checked: CheckedPlan, name: str) -> dict[str, Any]:
    plan, spec = checked.plan, checked.plan.models[name]
    family, outcome = checked.registry.families[spec.family], spec.formula.outcome.tree
    variable = plan.variables[outcome.name] if isinstance(outcome, Name) else None
    return {
        "title": family.title,
        "link": family.link,
        "words": spec_in_words(plan, spec, family),
        "outcome": in_words(plan, outcome),
        "outcome_type": outcome_type(spec, plan.variables),
        "event": variable and variable.event,
        "unit": variable and variable.unit,
        "domain": spec.domain and in_words(plan, spec.domain.tree),
    }
