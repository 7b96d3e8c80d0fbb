"""The `screen` option, for methods that model missing values. The rule itself is `screen` in `api.numeric`."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from prespec.engine.contract.method import DataRule

__all__ = ["FAMILY_WISE_LEVEL", "Screen", "ScreenMode", "screen_rules"]

FAMILY_WISE_LEVEL = 0.01

ScreenMode = Literal["add", "report", "off"]
Screen = Annotated[
    ScreenMode,
    Field(
        description="A fixed rule looks for interactions and curves that the data clearly show and the model for the "
        "missing values lacks. `add` puts them in that model and reports them; `report` only warns; "
        "`off` does not look."
    ),
]


def screen_rules(mode: ScreenMode) -> Iterator[DataRule]:
    """For `Method.rules`, and so for the lock and the statistical analysis plan."""
    if mode != "off":
        fate = "added to it and reported" if mode == "add" else "reported but not added"
        yield DataRule(
            "screen",
            1,
            "The model for the missing values is screened for two-way interactions and curves by forward score tests "
            f"at a family-wise level of {FAMILY_WISE_LEVEL:.0%}, and any that are found are {fate}.",
        )
