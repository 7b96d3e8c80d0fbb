"""Turn parsed YAML into a `Plan`, finding every problem in one pass."""

from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any

from pydantic import ValidationError

from prespec.spec_schema import limits
from prespec.spec_schema.analysis import Options
from prespec.spec_schema.dependencies import derivation_problems
from prespec.spec_schema.fields import Scope
from prespec.spec_schema.plan import PLAN_FORMAT, Plan
from prespec.spec_schema.problems import PROBLEMS_SHOWN, Problem
from prespec.spec_schema.variables import Variable
from prespec.spec_schema.wording import problems_of


def read_plan(content: dict[str, Any], options_of: Callable[[str], type[Options]]) -> tuple[Plan | None, list[Problem]]:
    """The plan and its problems. With problems, the plan is its sound part, if that is enough to check further."""
    if (version := str(content.get("prespec"))).isdecimal() and float(version) > PLAN_FORMAT:
        message = f"The plan is in format {version}, and this prespec reads format {PLAN_FORMAT}."
        return None, [Problem(message, "Upgrade prespec to read it.", ("prespec",))]
    for section in ("models", "analyses"):
        if len(_entries(content, section)) > limits.ENTRIES:
            return None, [Problem(f"There are more {section} than the limit of {limits.ENTRIES}.", at=(section,))]
    variables = {}
    for name, entry in _entries(content, "variables").items():
        with suppress(ValidationError):
            variables[name] = Variable.model_validate(entry)
    unreadable = frozenset(_entries(content, "variables")) - variables.keys()
    names = (tuple(_entries(content, section)) for section in ("models", "analyses"))
    scope = Scope(variables, options_of, unreadable, *names)
    problems = list(islice(derivation_problems(variables, unreadable), PROBLEMS_SHOWN + 1))
    try:
        plan = Plan.model_validate(content, context=scope)
    except ValidationError as error:
        problems += problems_of(error)
        return _sound_part(content, problems, scope), problems
    return (None if problems else plan), problems


def _entries(content: dict[str, Any], section: str) -> dict[str, Any]:
    entries = content.get(section)
    return entries if isinstance(entries, dict) else {}


def _sound_part(content: dict[str, Any], problems: list[Problem], scope: Scope) -> Plan | None:
    """The plan less its faulty sections and analyses; nothing if the codebook or a model, which all rest on, is one."""
    faulty = {problem.at[0] for problem in problems}
    if faulty & {"variables", "models"}:
        return None
    skipped = {problem.at[1:2] for problem in problems if problem.at[0] == "analyses"}
    analyses = {name: entry for name, entry in _entries(content, "analyses").items() if (name,) not in skipped}
    sound = {key: value for key, value in content.items() if key not in faulty}
    return Plan.model_validate(sound | {"prespec": PLAN_FORMAT, "analyses": analyses}, context=scope)
