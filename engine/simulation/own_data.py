"""A user's complete data as the population of a study."""

import numpy as np

from prespec.engine.data.files import read_table
from prespec.engine.data.study import build_study, wanted_columns
from prespec.engine.simulation.generation import ROW, Population
from prespec.engine.simulation.planning import Scenario
from prespec.engine.stats.arrays import crossed
from prespec.spec_schema.dependencies import ancestry
from prespec.spec_schema.problems import Problem, Refusal


def read_population(scenario: Scenario) -> Population:
    """The variables that rest on the file alone; those with a regression are yet to be drawn."""
    spec, names = scenario.spec, scenario.spec.names
    assert spec.data is not None
    if spec.data.path is None:
        raise Refusal(Problem("The study names no data file.", "Add 'path' under 'data'.", ("data",)))
    read = {
        name: variable
        for name, variable in spec.variables.items()
        if all(source in spec.variables and not spec.variables[source].stated for source in ancestry(names, [name]))
    }
    plan = scenario.checked.plan.model_copy(update={"data": spec.data, "variables": read, "design": None})
    wanted = tuple(dict.fromkeys([*wanted_columns(plan), *(str(group.column) for group in spec.groups.values())]))
    if not wanted:
        raise Refusal(Problem("Nothing is read from the data.", "Declare a variable without a regression.", ("data",)))
    study = build_study(plan, read_table(spec.data, scenario.checked.folder, wanted))
    columns = {ROW: np.zeros(study.rows)} | {name: np.full(study.rows, v) for name, v in spec.parameters.items()}
    for name in read:
        hint = "A study hides values itself, so that it knows the truth. Give it complete rows."
        study.records.refuse(np.isnan(study.columns[name]), f"'{name}' is missing", hint, ("variables", name))
        columns[name] = study.columns[name]
    units, outer = {}, np.zeros(study.rows, dtype=np.intp)
    for name, group in spec.groups.items():
        units[name] = outer = crossed(outer, study.records.identifiers(str(group.column), ("groups", name))[0])
        columns[name] = outer + 1.0
    return Population(columns, units)
