"""The `report` section: how results are shown."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from prespec.spec_schema.base import Integer, Section, Text, Texts, as_list, distinct
from prespec.spec_schema.fields import Scope, VariableNames
from prespec.spec_schema.problems import Mistake

Format = Literal["html", "markdown", "word"]
FORMATS: tuple[Format, ...] = ("html", "markdown", "word")


def _fraction(level: float) -> float:
    if not 0.5 <= level < 1:
        raise Mistake(f"{level:g} is not a confidence level.", "Write a fraction from 0.5 to below 1: 0.95 for 95%.")
    return level


def _with_levels(names: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
    variables = info.context.variables if isinstance(info.context, Scope) else {}
    for name in names:
        if name in variables and (variables[name].supplied_by or not variables[name].level_names):
            raise Mistake(
                f"'{name}' has no levels in the data to count by.", "Derive groups, as with cut(age, [45, 65])."
            )
    return names


class ReportSettings(Section):
    """How results are shown."""

    authors: Texts = ()
    """The names under the title."""
    question: Text | None = None
    """The research question, in words."""
    limitations: Text | None = None
    """The study's limitations, with the likely direction and size of any bias."""
    confidence: Annotated[float, AfterValidator(_fraction)] = 0.95
    """The level of every interval, as a fraction."""
    formats: Annotated[
        tuple[Format, ...],
        BeforeValidator(as_list, json_schema_input_type=list[Format] | Format),
        AfterValidator(distinct),
    ] = FORMATS
    """The forms in which the report is written."""
    by: Annotated[VariableNames, AfterValidator(_with_levels)] | None = None
    """Variables with levels, by which missing values are counted. By default, each model's focus."""
    min_cell: Annotated[Integer, Field(ge=0, le=1000)] = 0
    """The smallest number of people that any output may show. Above 1, other counts are rounded too."""
    templates: Text | None = None
    """A folder, relative to the plan, with your own report.html.j2, report.md.j2 or report.css."""
