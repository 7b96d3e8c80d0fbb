"""A plan with every default written out, and its fingerprint."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

from prespec.engine.checking.plans import CheckedPlan, check_plan
from prespec.engine.contract.method import DataRule
from prespec.spec_schema.problems import Location

Tree = dict[str, Any]

_PROSE = ("title", "label", "estimand", "rationale", "justification", "question", "limitations")
_LOCATIONS: Any = {"data": {"path": True, "join": {"__all__": {"path"}}}, "report": {"templates"}}
_KNOTS = DataRule(
    "spline_knots", 1, "A spline given by its degrees of freedom has its knots at evenly spaced quantiles of the data."
)


@dataclass(frozen=True)
class Frozen:
    """All that a plan commits its author to."""

    plan: Tree
    rules: dict[str, list[Tree]]
    """For each analysis, the choices that it leaves to the data."""
    defaults: Tree
    """The value of each key that the author left unstated, under its keys joined by slashes."""

    @property
    def fingerprint(self) -> str:
        """SHA-256 of the canonical plan and the rules' names and versions, as compact JSON with sorted keys."""
        rules = {name: {rule["name"]: rule["version"] for rule in rules} for name, rules in self.rules.items() if rules}
        text = json.dumps({"plan": canonical(self.plan), "rules": rules}, sort_keys=True, separators=(",", ":"))
        return hashlib.sha256(text.encode("ascii")).hexdigest()


def freeze(checked: CheckedPlan) -> Frozen:
    rules = {name: rules_of(checked, name) for name in checked.requests}
    defaults = {slashed(at): value for at, value in _unstated(checked)}
    return Frozen(resolved_plan(checked), rules, defaults)


def rules_of(checked: CheckedPlan, name: str) -> list[Tree]:
    request = checked.requests[name]
    texts = request.options.model_dump_json() + (str(request.spec.formula) if request.model_name else "")
    has_spline = re.search(r"\bns\([^\[\"]*?, \d+\)", texts)
    return [asdict(rule) for rule in (*checked.method(name).rules(request), *([_KNOTS] if has_spline else []))]


def resolved_plan(checked: CheckedPlan) -> Tree:
    """The plan with every default written out, less the locations of files."""
    plan = checked.plan
    tree = plan.model_dump(mode="json", exclude_none=True, exclude=_LOCATIONS)
    for name, variable in plan.variables.items():
        if not variable.derive:
            tree["variables"][name]["column"] = variable.column or name
        if variable.is_factor and variable.levels:
            tree["variables"][name]["reference"] = variable.level_names[variable.reference_index]
    for name, request in checked.requests.items():
        if request.model_name:
            tree["analyses"][name]["model"] = request.model_name
    if plan.design and plan.design.replicates:
        tree["design"]["replicates"]["scale"] = plan.design.replicates.multiplier
    return tree


def canonical(plan: Tree) -> Tree:
    """A resolved plan without empty keys or the layout of its prose. A factor's levels keep their order, in a list.

    Lodged fingerprints rest on this form: any change to it needs a new lock format.
    """
    tree: Tree = _pruned(plan)
    sections = [tree, tree.get("assumptions", {}), tree.get("report", {})]
    for kind in ("variables", "models", "analyses"):
        sections += tree.get(kind, {}).values()
    for section in sections:
        section.update({key: " ".join(section[key].split()) for key in _PROSE if isinstance(section.get(key), str)})
    for variable in tree.get("variables", {}).values():
        if "levels" in variable and variable["type"] != "binary":
            variable["levels"] = [code if code == name else {code: name} for code, name in variable["levels"].items()]
    if edges := tree.get("assumptions", {}).get("dag"):
        tree["assumptions"]["dag"] = sorted("".join(edge.split()).replace("->", " -> ") for edge in edges)
    return tree


def _pruned(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := _pruned(item)) not in ({}, [])}
    return [_pruned(item) for item in value] if isinstance(value, list) else value


def with_defaults_of(earlier: Frozen, checked: CheckedPlan) -> tuple[CheckedPlan, Frozen]:
    """The plan, and its frozen form, with the defaults that held earlier where this version's differ."""
    stated = checked.plan.model_dump(mode="json", exclude_unset=True, exclude_none=True)
    unstated = dict(_unstated(checked))
    kept = {
        at: then
        for at, value in unstated.items()
        if (then := earlier.defaults.get(slashed(at))) not in (None, value) and _same_method(earlier.plan, stated, at)
    }
    for at, then in kept.items():
        _parent(stated, at)[at[-1]] = then
    if kept:
        checked = check_plan(replace(checked.source, content=stated), checked.folder, checked.registry)
    return checked, replace(freeze(checked), defaults={slashed(at): value for at, value in (unstated | kept).items()})


def _same_method(old: Tree, new: Tree, at: Location) -> bool:
    """One method's default says nothing of another's."""
    return at[0] != "analyses" or bool(find(old, (*at[:2], "method")) == find(new, (*at[:2], "method")))


def slashed(at: Location) -> str:
    return "/".join(map(str, at))


def find(tree: Any, at: Location) -> Any:
    """The value that the keys lead to, or None."""
    for key in at:
        if isinstance(tree, dict):
            tree = tree.get(key)
        else:
            tree = tree[key] if isinstance(tree, list) and isinstance(key, int) and key < len(tree) else None
    return tree


def _parent(tree: Any, at: Location) -> Any:
    for key in at[:-1]:
        tree = tree[key] if isinstance(key, int) else tree.setdefault(key, {})
    return tree


def _unstated(checked: CheckedPlan) -> Iterator[tuple[Location, Any]]:
    whole, stated = (
        checked.plan.model_dump(mode="json", exclude_unset=unset, exclude=_LOCATIONS) for unset in (False, True)
    )
    return _leaves_lacking(stated, whole, ())


def _leaves_lacking(part: Any, whole: Any, at: Location) -> Iterator[tuple[Location, Any]]:
    if isinstance(whole, list):
        for index, (some, item) in enumerate(zip(part, whole, strict=True)):
            yield from _leaves_lacking(some, item, (*at, index))
    elif isinstance(whole, dict):
        for key, item in whole.items():
            if key in part or (item and isinstance(item, dict)):
                yield from _leaves_lacking(part.get(key, {}), item, (*at, key))
            else:
                yield (*at, key), item
