"""Hide the true groups by dealing a variable's values out afresh."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from prespec.engine.data.files import Table, decode
from prespec.engine.stats.streams import Streams
from prespec.spec_schema.dependencies import sources
from prespec.spec_schema.plan import Plan
from prespec.spec_schema.problems import Problem, did_you_mean, listed


def blinding_problems(plan: Plan, names: Sequence[str]) -> Iterator[Problem]:
    variables = plan.variables
    if unknown := [name for name in names if name not in variables]:
        yield from (Problem(f"There is no variable '{n}' to blind.", did_you_mean(n, variables)) for n in unknown)
        return
    for name in names:
        if variables[name].derive:
            hint = f"Blind {listed(sources(variables, [name]))}, which it comes from."
            yield Problem(f"'{name}' is derived, so it cannot be blinded.", hint, ("variables", name))
        elif variables[name].supplied_by or (variables[name].column or name) == plan.data.id:
            yield Problem(
                f"'{name}' is the id or is made by an analysis, so it cannot be blinded.", "", ("variables", name)
            )
    for name in (name for name, variable in variables.items() if variable.applies_if and not variable.derive):
        linked = sources(variables, [name])
        if (rest := [other for other in linked if other not in names]) and len(rest) < len(linked):
            message = f"Skip logic ties {listed(linked)} together, so what is not blinded would give the rest away."
            yield Problem(message, f"Blind {listed(rest)} too.", ("variables", name, "applies_if"))


def blinded(plan: Plan, table: Table, names: Sequence[str]) -> Table:
    """The variables' cells, kept together, are sorted and then shuffled over the rows in the order of their ids.

    Sorting first makes the outcome depend on how many rows hold each value, and not on which rows do: two data sets
    that differ only in who is in which group give the same blinded table, so the seed cannot be used to undo it.
    """
    decoded = [decode(table, name, plan.variables[name]) for name in names]
    keys = [key for d in decoded for key in (d.values, d.reason, d.not_applicable) if key is not None]
    dealt = Streams(plan.seed, "(blind)").rng().permutation(np.lexsort(keys))
    rows = np.empty_like(dealt)
    rows[np.argsort(table.identifiers(plan.data.id)[0], kind="stable") if plan.data.id else slice(None)] = dealt
    columns = (plan.variables[name].column or name for name in names)
    return replace(table, columns={**table.columns, **{name: table.columns[name].take(rows) for name in columns}})
