"""From a plan file to a checked plan, with the installed plugins. Nothing here imports a numeric library."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prespec.engine.checking.fallbacks import fallback_problems
from prespec.engine.checking.models import model_problems
from prespec.engine.checking.supply import supply_problems
from prespec.engine.contract.method import Method, Request
from prespec.engine.contract.registry import Registry, installed
from prespec.spec_schema.plan import Plan
from prespec.spec_schema.problems import Problem, Refusal, listed
from prespec.spec_schema.reading import read_plan
from prespec.spec_schema.yaml_source import YamlSource, read_yaml


@dataclass(frozen=True)
class CheckedPlan:
    """A plan in which nothing is wrong that can be seen without data."""

    plan: Plan
    source: YamlSource
    folder: Path
    """Where the plan's paths start from."""
    requests: Mapping[str, Request[Any]]
    registry: Registry

    def method(self, name: str) -> Method[Any]:
        """The method of the analysis with this name."""
        return self.registry.methods[self.plan.analyses[name].method]


def load_plan(path: Path) -> CheckedPlan:
    return check_plan(read_yaml(path), path.parent)


def check_plan(source: YamlSource, folder: Path, registry: Registry | None = None) -> CheckedPlan:
    """The checked plan, or a `Refusal` with every problem found."""
    registry = registry or installed()
    plan, problems = read_plan(source.content, lambda name: registry.methods.find(name).options)
    problems += source.problems
    if plan is None:
        raise source.refusal(*problems)
    problems += model_problems(plan, registry.families)
    requests = {}
    for name, options in plan.analyses.items():
        method = registry.methods[options.method]
        only = next(iter(plan.models)) if len(plan.models) == 1 and method.needs_model else None
        request = Request(name, options, plan, options.model or only, dict(registry.families), dict(registry.imputers))
        if unusable := list(_model_choice_problems(request, method)):
            problems += unusable
        elif not method.needs_model or request.spec.family in registry.families:
            requests[name] = request
            problems += method.check(request)
    problems += _role_problems(requests)
    problems += fallback_problems(plan)
    if problems := problems or list(supply_problems(plan, requests, registry.methods)):
        raise source.refusal(*problems)
    return CheckedPlan(plan, source, folder, requests, registry)


@contextmanager
def placed_in(checked: CheckedPlan) -> Iterator[None]:
    """Give any refusal the lines of the plan that it is about."""
    try:
        yield
    except Refusal as refusal:
        raise checked.source.refusal(*refusal.problems) from None


def _model_choice_problems(request: Request[Any], method: Method[Any]) -> Iterator[Problem]:
    models = request.plan.models
    if method.needs_model and not models:
        yield request.problem(f"The method '{method.name}' needs a model.", "Add one under 'models'.")
    elif method.needs_model and request.model_name is None:
        yield request.problem("The plan has several models.", f"Say which with model: {listed(models, 'or')}.")
    elif not method.needs_model and request.model_name:
        yield request.problem(f"The method '{method.name}' fits no model of the plan.", "Remove 'model'.", "model")


def _role_problems(requests: Mapping[str, Request[Any]]) -> Iterator[Problem]:
    primaries = defaultdict(list)
    for request in requests.values():
        if request.options.role == "primary" and request.model_name:
            primaries[request.model_name].append(request)
    for model, (first, *others) in primaries.items():
        for request in others:
            message = f"'{first.name}' is already the primary analysis of the model '{model}'."
            yield request.problem(message, "Make one of them a sensitivity or supplementary analysis.", "role")
