"""A study: the plan's variables as typed columns, with the sampling design."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from prespec.engine.data.codebook import Codebook
from prespec.engine.data.columns import UNDEFINED, Columns, observed, reason_key
from prespec.engine.data.files import Table, decode
from prespec.engine.data.recipe import Recipe
from prespec.engine.data.records import Records
from prespec.engine.data.sampling import build_design, with_weight
from prespec.engine.stats.arrays import Floats, Mask
from prespec.engine.stats.design import Design
from prespec.spec_schema.dependencies import working_order
from prespec.spec_schema.plan import Plan
from prespec.spec_schema.problems import Problem, Refusal
from prespec.spec_schema.terms import TermList

T = TypeVar("T")

SOURCE_MISSING = "a source is missing"


@dataclass(frozen=True)
class Study:
    """Rows with a zero weight are left out, and with `data.id` the rest are sorted by it. Columns are read-only."""

    columns: Columns
    codebook: Codebook
    design: Design
    records: Records
    not_applicable: Mapping[str, Mask]
    """For each variable with skip logic, the rows that hold `otherwise` because of it."""
    warnings: tuple[str, ...] = ()

    @property
    def rows(self) -> int:
        return self.records.count

    def awaits(self, name: str) -> bool:
        """Whether the variable comes from an analysis that has yet to supply it."""
        return name in self._awaited

    @cached_property
    def _awaited(self) -> frozenset[str]:
        supplied = (name for name, variable in self.codebook.variables.items() if variable.supplied_by)
        empty = [name for name in supplied if np.isnan(self.columns[name]).all()]
        return frozenset((*empty, *self.codebook.dependants(empty)))

    def recipe(self, terms: TermList) -> Recipe:
        return Recipe(terms, self.codebook, self.columns)


def wanted_columns(plan: Plan) -> tuple[str, ...]:
    """The file's columns that the codebook and the design name."""
    read = [v.column or name for name, v in plan.variables.items() if not (v.derive or v.supplied_by)]
    return tuple(dict.fromkeys([*filter(None, [plan.data.id]), *(plan.design.columns if plan.design else ()), *read]))


def build_study(plan: Plan, table: Table) -> Study:
    """The study, or a `Refusal` with the problems of every column. A supplied variable starts out all missing."""
    records, weights = with_weight(plan.design, _sorted_by_id(table, plan.data.id))
    problems: list[Problem] = []

    def attempt(step: Callable[[], T]) -> T | None:
        try:
            return step()
        except Refusal as refusal:
            problems.extend(refusal.problems)
            return None

    design = attempt(partial(build_design, plan.design, records, weights))
    columns: dict[str, Any] = {}
    reasons: dict[str, list[str]] = {}
    skipped: dict[str, Mask] = {}
    warnings: list[str] = []
    for name, variable in plan.variables.items():
        if variable.derive or variable.supplied_by:
            columns[name], reasons[name] = np.full(records.count, np.nan), [SOURCE_MISSING]
            columns[reason_key(name)] = np.ones(records.count, dtype=np.int8)
        elif decoded := attempt(partial(decode, table, name, variable)):
            columns[name], reasons[name] = records.arrange(decoded.values), list(decoded.reasons)
            columns[reason_key(name)] = records.arrange(decoded.reason)
            warnings += decoded.warnings
            if decoded.not_applicable is not None and variable.otherwise is not None:
                skipped[name] = records.arrange(decoded.not_applicable)
                columns[name] = np.where(skipped[name], variable.value_of(variable.otherwise), columns[name])
    if problems or design is None:
        raise Refusal(*problems)
    codebook = Codebook(plan.variables, reasons)
    for name in working_order(plan.variables):
        if name in codebook.rules:
            attempt(partial(apply_rule, name, codebook, records, columns, skipped))
    if problems:
        raise Refusal(*problems)
    return Study({name: read_only(v) for name, v in columns.items()}, codebook, design, records, skipped, (*warnings,))


def read_only(values: Floats) -> Floats:
    view = values.view()
    view.flags.writeable = False
    return view


def _sorted_by_id(table: Table, id_column: str | None) -> Records:
    records = Records(table)
    if table.rows == 0:
        raise Refusal(Problem("The data hold no rows.", at=("data",)))
    if id_column is None:
        return records
    codes, labels = records.identifiers(id_column, ("data", "id"))
    if len(labels) < len(codes):
        repeated = int(np.bincount(codes).argmax())
        hint = "An id names one row. Remove 'id' if a person has several rows."
        records.refuse(codes == repeated, f"The id '{labels[repeated]}' is repeated", hint, ("data", "id"))
    if (codes[1:] > codes[:-1]).all():
        return records
    order = np.empty_like(codes)
    order[codes] = np.arange(len(codes))
    return records.keep(order)


def apply_rule(
    name: str, codebook: Codebook, records: Records, columns: dict[str, Floats], skipped: dict[str, Mask]
) -> None:
    """Derive or gate one variable in place, refusing answers that contradict the gate and undefined values."""
    rule, variable = codebook.rules[name], codebook.variables[name]
    values, closed = rule.apply(name, columns), np.zeros(records.count, dtype=bool)
    if rule.gate:
        closed = rule.gate(columns) == 0
        fault = f"'{name}' has an answer although {variable.applies_if} is false"
        hint = "Correct the data, or list the code under 'not_applicable'."
        contradicts = closed & ~np.isnan(columns[name]) & (columns[name] != rule.otherwise)
        records.refuse(contradicts, fault, hint, ("variables", name, "applies_if"))
        skipped[name] = closed | skipped.get(name, False)
    columns[name] = values
    columns[reason_key(name)] = np.where(np.isnan(values), columns[reason_key(name)], 0)
    if rule.derive:
        at = ("variables", name, "derive")
        fault = f"'{name}' cannot be worked out ({UNDEFINED})"
        hint = "Say what such rows get, with if_else(...) or 'applies_if'."
        records.refuse(~np.isfinite(values) & observed(columns, rule.inputs), fault, hint, at)
        low, high = variable.range or (-np.inf, np.inf)
        outside = ((values < low) | (values > high)) & ~closed
        records.refuse(outside, f"'{name}' is outside its range", "Check its sources, or widen the range.", at)
        if variable.type in ("binary", "count"):
            wrong = (values < 0) | (values % 1 > 0) | (values > (1 if variable.type == "binary" else np.inf))
            records.refuse(wrong, f"'{name}' is not a {variable.type} value", "Change the expression or the type.", at)
