"""What can be wrong with an analysis model, judged from the plan alone."""

from collections.abc import Iterator, Mapping

from prespec.engine.contract.family import Family
from prespec.engine.contract.registry import Shelf
from prespec.spec_schema.dependencies import ancestry
from prespec.spec_schema.plan import ModelSpec, Plan
from prespec.spec_schema.problems import Mistake, Problem, listed
from prespec.spec_schema.resolve import Resolver
from prespec.spec_schema.syntax import Name
from prespec.spec_schema.terms import Term
from prespec.spec_schema.variables import Variable, VariableType


def outcome_type(spec: ModelSpec, variables: Mapping[str, Variable]) -> VariableType:
    tree = spec.formula.outcome.tree
    if isinstance(tree, Name):
        return variables[tree.name].type
    return "binary" if Resolver(variables).is_condition(tree) else "continuous"


def model_problems(plan: Plan, families: Shelf[Family]) -> Iterator[Problem]:
    for name, spec in plan.models.items():
        formula, at = spec.formula, ("models", name)
        try:
            family = families.find(spec.family)
        except Mistake as mistake:
            yield Problem(str(mistake), mistake.hint, (*at, "family"))
        else:
            if (kind := outcome_type(spec, plan.variables)) not in family.outcomes:
                message = f"A {family.name} model needs a {listed(family.outcomes, 'or')} outcome"
                hint = "Change the family, or the variable's type."
                yield Problem(f"{message}, and '{formula.outcome}' is {kind}.", hint, (*at, "family"))
        if Term((formula.outcome.tree,)) in formula.terms.terms:
            yield Problem(f"'{formula.outcome}' is on both sides of the formula.", at=(*at, "formula"))
        if spec.focus and spec.focus not in ancestry(plan.variables, formula.terms.variables):
            hint = f"Choose from {listed(formula.terms.variables, 'or')}." if formula.terms else "Remove 'focus'."
            yield Problem(f"The focus '{spec.focus}' is not among the formula's terms.", hint, (*at, "focus"))
