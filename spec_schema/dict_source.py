"""A plan given as a dict, in the form that its YAML would be read in, without parsing any."""

import json
import re
from collections.abc import Mapping
from typing import Any

from prespec.spec_schema import limits
from prespec.spec_schema.problems import Location, Problem, Refusal
from prespec.spec_schema.yaml_source import YamlSource

_CHANGED_BY_YAML = re.compile("[\x7f-\xa0\u2007\u2028\u2029\u202f\u3000\ud800-\udfff\ufeff\ufffe\uffff]")


def dict_source(given: Mapping[str, Any], name: str) -> YamlSource:
    """Its text is JSON, which is also YAML, and reads back as the same content."""
    content = _as_text(given, ())
    text = json.dumps(content, indent=1, ensure_ascii=False)
    text = _CHANGED_BY_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
    if len(text) > limits.PLAN_BYTES:
        raise Refusal(Problem(f"It is over the limit of {limits.PLAN_BYTES:,} bytes.", file=name))
    return YamlSource(name, text, content, {})


def _as_text(value: Any, at: Location) -> Any:
    if len(at) > limits.PLAN_NESTING:
        raise Refusal(Problem(f"Nesting is over the limit of {limits.PLAN_NESTING} levels.", at=at))
    if isinstance(value, list | tuple):
        return [_as_text(item, (*at, index)) for index, item in enumerate(value)]
    if not isinstance(value, Mapping):
        return _scalar(value)
    content = {}
    for key, item in zip(map(_scalar, value), value.values(), strict=True):
        if key in content:
            raise Refusal(Problem(f"'{key}' is given twice.", "Remove or rename one of them.", at))
        content[key] = _as_text(item, (*at, key))
    return content


def _scalar(value: Any) -> str:
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)
