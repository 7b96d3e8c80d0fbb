"""Which analyses a change to the plan can affect. Where in doubt, it does."""

import re

from prespec.engine.planning import CheckedPlan
from prespec.spec_schema.base import IDENTIFIER
from prespec.spec_schema.dependencies import inputs_of
from prespec.spec_schema.problems import Location

_WORDING = {"variables": ("label", "unit", "date_format"), "analyses": ("rationale",)}
_FILE_FORMAT = ("separator", "decimal", "thousands", "encoding")


def affected_by(at: Location, checked: CheckedPlan) -> list[str]:
    """The analyses whose numbers or standing may differ after a change at these keys."""
    section, key = str(at[0]), at[2] if len(at) > 2 else None
    if section in ("variables", "models", "analyses"):
        if key in _WORDING.get(section, ()):
            return []
        return [name for name in checked.requests if at[:2] in _foundations(checked, name)]
    if section in ("title", "assumptions") or at[-1] in _FILE_FORMAT or (section == "report" and at[1] != "confidence"):
        return []
    return list(checked.requests)


def _foundations(checked: CheckedPlan, analysis: str) -> set[Location]:
    """The analysis with every model, variable and supplying analysis that it rests on."""
    found: set[Location] = set()
    pending: list[tuple[str, str]] = [("analyses", analysis)]
    while pending:
        if (entry := pending.pop()) not in found:
            found.add(entry)
            pending += _rests_on(checked, *entry)
    return found


def _rests_on(checked: CheckedPlan, section: str, name: str) -> list[tuple[str, str]]:
    variables = checked.plan.variables
    if section == "variables":
        supplier = variables[name].supplied_by
        inputs = [("variables", other) for other in inputs_of(variables[name], values_only=False)]
        return inputs + ([("analyses", supplier)] if supplier else [])
    if section == "models":
        words = _words_in(checked.plan.models[name].model_dump_json(exclude={"estimand"}))
        return [("variables", word) for word in words if word in variables]
    request = checked.requests[name]
    needs = checked.method(name).needs(request)
    words = _words_in(request.options.model_dump_json(exclude={"rationale", "model", "fallback", "role"}))
    read = [
        ("variables", other)
        for other, variable in variables.items()
        if other in words or (not variable.derive and (needs.everything or (variable.column or other) in needs.columns))
    ]
    return read + ([("models", request.model_name)] if request.model_name else [])


def _words_in(text: str) -> set[str]:
    """All that could name a variable, even one of which only the missingness is read."""
    return set(re.findall(IDENTIFIER, text))
