"""The plan format described from its schemas: for editors, for `prespec methods` and for the manual."""

import ast
import inspect
import json
import textwrap
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema, to_jsonable_python

from prespec.engine.contract.registry import Registry
from prespec.spec_schema.analysis import Options
from prespec.spec_schema.plan import Plan


@dataclass(frozen=True)
class Key:
    name: str
    default: str
    """As a plan would spell it; "required", or empty where there is none."""
    description: str


def field_docstrings(section: type[BaseModel]) -> dict[str, str]:
    """The text under each field. pydantic can read it too, but only as classes are made, which slows every start."""
    found = {}
    for owner in reversed(section.__mro__[: section.__mro__.index(BaseModel)]):
        with suppress(OSError):  # a class that a program made has no source
            [definition] = ast.parse(textwrap.dedent(inspect.getsource(owner))).body
            for pair in pairwise(ast.iter_child_nodes(definition)):
                match pair:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        found[name] = " ".join(text.split())
    return {
        field.alias or name: field.description or found.get(name, "") for name, field in section.model_fields.items()
    }


def key_descriptions(section: type[BaseModel]) -> list[Key]:
    """A section's keys; for a method's options, without those that every analysis has."""
    common = Options.model_fields if issubclass(section, Options) and section is not Options else {}
    keys, descriptions = [], field_docstrings(section)
    for name, field in section.model_fields.items():
        if name not in common:
            value = None if field.is_required() or field.default_factory else field.default
            empty = value is None or (hasattr(value, "__len__") and len(value) == 0)
            default = "" if empty else json.dumps(to_jsonable_python(value, fallback=str)).replace('"', "")
            key = field.alias or name
            keys.append(Key(key, "required" if field.is_required() else default, descriptions[key]))
    return keys


class _ForYamlEditors(GenerateJsonSchema):
    """An editor types `1` and `no` as a number and a boolean, where a plan reads them as text."""

    ignored_warning_kinds = GenerateJsonSchema.ignored_warning_kinds | {"non-serializable-default"}

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return {"type": ["string", "number", "boolean"]}

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        described = super().model_schema(schema)
        for key, description in field_docstrings(schema["cls"]).items():
            described["properties"][key]["description"] = description
        return described


def plan_schema(registry: Registry) -> dict[str, Any]:
    """The JSON Schema of a plan, with the options of every installed method."""
    options = {name: method.options for name, method in registry.methods.items()}
    sections: list[type[BaseModel]] = [Plan, *options.values()]
    references, schema = models_json_schema([(s, "validation") for s in sections], schema_generator=_ForYamlEditors)
    plan: dict[str, Any] = schema["$defs"].pop("Plan")
    schema["$defs"]["ModelSpec"]["properties"]["family"]["enum"] = list(registry.families)
    plan["properties"]["analyses"]["additionalProperties"] = {
        "type": "object",
        "required": ["method"],
        "properties": {"method": {"enum": list(options), "description": "The missing-data method."}},
        "allOf": [
            {"if": {"properties": {"method": {"const": name}}}, "then": references[section, "validation"]}
            for name, section in options.items()
        ],
    }
    return {"$schema": _ForYamlEditors.schema_dialect, **plan, **schema}
