"""Write reference.md from the plan's schemas: python docs/make_reference.py"""

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel

from prespec.engine.contract.reference import key_descriptions
from prespec.engine.contract.registry import installed
from prespec.spec_schema.plan import Plan
from prespec.spec_schema.simulation import Simulation

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = """# Plan reference

Every key of a plan. `python docs/make_reference.py` writes this page from the schemas that check plans;
[writing a plan](plan.md) explains the ideas.
"""


def sections_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from sections_in(argument)


def describe(section: type[BaseModel], title: str, path: str, seen: set[type[BaseModel]]) -> Iterator[str]:
    """The section's table, then those of the sections inside it that have not been shown yet."""
    seen.add(section)
    yield f"## {title}\n\n{' '.join((section.__doc__ or '').split())}\n"
    if keys := key_descriptions(section):
        rows = [f"| `{key.name}` | {key.default} | {key.description.replace('|', '/')} |" for key in keys]
        yield "\n".join(["| key | default | meaning |", "| --- | --- | --- |", *rows, ""])
    for name, field in section.model_fields.items():
        for inner in sections_in(field.annotation):
            if inner not in seen:
                inner_path = f"{path} > {field.alias or name}".removeprefix(" > ")
                yield from describe(inner, f"`{inner_path}`", inner_path, seen)


def page() -> str:
    seen: set[type[BaseModel]] = set()
    parts = [INTRODUCTION, *describe(Plan, "Top level", "", seen)]
    methods = installed().methods
    for name, method in methods.items():
        if methods.origins[name].startswith("prespec "):
            parts += describe(method.options, f"`{name}`: {method.title}", name, seen)
    parts += describe(Simulation, "A simulation study", "study", seen)
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
