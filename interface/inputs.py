"""The forms in which the Python API takes a plan and its data."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from prespec.engine.audit.standing import Standing, load_standing
from prespec.engine.checking.plans import CheckedPlan, check_plan
from prespec.spec_schema.dict_source import dict_source

if TYPE_CHECKING:
    import pandas as pd

    from prespec.engine.contract.task import Workbench

PathText: TypeAlias = str | PathLike[str]
PlanLike: TypeAlias = PathText | Mapping[str, Any]
DataLike: TypeAlias = "str | PathLike[str] | pd.DataFrame | None"


def standing_of(plan: PlanLike) -> Standing:
    """A plan in a file is read with its lock, if it has one."""
    if isinstance(plan, Mapping):
        return Standing(check_plan(dict_source(plan, "plan"), Path()))
    return load_standing(Path(plan))


def checked_plan(plan: PlanLike) -> CheckedPlan:
    return standing_of(plan).checked


def workbench(checked: CheckedPlan, data: DataLike, analyses: Sequence[str]) -> "Workbench":
    from prespec.engine.loading import find_data
    from prespec.engine.pipeline import load_bench

    return load_bench(checked, find_data(checked, given_data(data)), analyses)


def given_data(data: DataLike) -> "Path | pd.DataFrame | None":
    return Path(data) if isinstance(data, str | PathLike) else data
