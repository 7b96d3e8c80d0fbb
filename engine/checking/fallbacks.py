"""Analyses that take the place of one that fails."""

from collections.abc import Iterator, Mapping
from typing import Any

from prespec.spec_schema.plan import Plan
from prespec.spec_schema.problems import Problem, listed


def fallback_chain(plan: Plan, name: str) -> list[str]:
    """The analysis's fallback, that one's fallback and so on, until one has none or comes round again."""
    chain: list[str] = []
    while name in plan.analyses and (name := plan.analyses[name].fallback or "") and name not in chain:
        chain.append(name)
    return chain


def fallback_problems(plan: Plan) -> Iterator[Problem]:
    for name in plan.analyses:
        if name in (chain := fallback_chain(plan, name)):
            message = f"The fallbacks run in a circle: {' -> '.join([name, *chain])}."
            yield Problem(message, "The last resort has no 'fallback'.", ("analyses", name, "fallback"))


def branches(plan: Plan, succeeded: Mapping[str, bool]) -> dict[str, dict[str, Any]]:
    """For each analysis that was run, the branch that it took and the analyses whose place it takes."""
    taken = {name: _branch(plan, name, succeeded) for name in succeeded}
    answers = {name: branch["answered_by"] for name, branch in taken.items() if branch and branch["used"]}
    return {
        name: {"fallback": branch, "stands_in_for": [failed for failed, answer in answers.items() if answer == name]}
        for name, branch in taken.items()
    }


def _branch(plan: Plan, name: str, succeeded: Mapping[str, bool]) -> dict[str, Any] | None:
    if not (chain := fallback_chain(plan, name)):
        return None
    tried = [other for other in (name, *chain) if other in succeeded]
    answer = next((other for other in tried if succeeded[other]), None)
    failed = listed(f"'{other}'" for other in tried[: tried.index(answer) if answer else None])
    if answer == name:
        text = f"'{name}' succeeded, so its fallback '{chain[0]}' does not take its place."
    elif answer:
        text = f"{failed} failed, so the fallback '{answer}' takes the place of '{name}'."
    else:
        text = f"{failed} failed, and the plan names no further fallback."
    return {"analysis": chain[0], "used": answer != name, "answered_by": answer, "text": text}
