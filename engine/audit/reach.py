"""Which analyses a change to the plan can affect. Where in doubt, it does."""

import re
from dataclasses import dataclass
from functools import cached_property

from prespec.engine.checking.plans import CheckedPlan
from prespec.spec_schema.base import IDENTIFIER
from prespec.spec_schema.dependencies import inputs_of
from prespec.spec_schema.problems import Location

_WORDING = {"variables": ("label", "unit"), "analyses": ("rationale",)}
_FILE_FORMAT = ("separator", "decimal", "thousands", "encoding")


@dataclass(frozen=True)
class Reach:
    checked: CheckedPlan

    @cached_property
    def _foundations(self) -> dict[str, set[Location]]:
        return {name: _foundations(self.checked, name) for name in self.checked.requests}

    def of(self, at: Location) -> list[str]:
        """The analyses whose numbers or standing may differ after a change at these keys."""
        if _is_presentation(at):
            return []
        if at == ("seed",):
            random = {("analyses", name) for name in self.checked.requests if self.checked.method(name).uses_seed}
            return [name for name, entries in self._foundations.items() if entries & random]
        if at[0] in ("variables", "models", "analyses"):
            return [name for name, entries in self._foundations.items() if at[:2] in entries]
        return list(self.checked.requests)


def _is_presentation(at: Location) -> bool:
    """Whether the key only words or lays out a result, or says how a file was saved."""
    match at:
        case ("report", key, *_):
            return key != "confidence"
        case ("data", *_, key):
            return key in _FILE_FORMAT
        case (str(section), _, key) if section in _WORDING:
            return key in _WORDING[section]
    return at[0] in ("title", "assumptions")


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
