"""The whole plan, and its `models` section."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field, SerializeAsAny, ValidationInfo, ValidatorFunctionWrapHandler, WrapValidator

from prespec.spec_schema.analysis import Options
from prespec.spec_schema.assumptions import Assumptions
from prespec.spec_schema.base import EntryName, Integer, Section, Text
from prespec.spec_schema.data_source import DataSource
from prespec.spec_schema.design import DesignSpec
from prespec.spec_schema.fields import Condition, Expression, ModelFormula, Scope, VariableName
from prespec.spec_schema.problems import Mistake
from prespec.spec_schema.report_settings import ReportSettings
from prespec.spec_schema.variables import Variable, VariableKey

PLAN_FORMAT = 1


class ModelSpec(Section):
    """An analysis model: what would be fitted if nothing were missing."""

    formula: ModelFormula
    """outcome ~ terms, with +, : and * as in R. `y ~ 1` is a mean or a prevalence."""
    family: Text
    """linear, logistic or poisson, or a family that a plugin adds."""
    offset: Expression | None = None
    """An expression added to the linear predictor, such as log(years)."""
    domain: Condition | None = None
    """A condition that picks the subpopulation. Other rows stay in the design."""
    focus: VariableName | None = None
    """The exposure: the variable that the summary and the standardised results are about."""
    estimand: Text | None = None
    """The quantity of interest, in words."""

    @property
    def variables(self) -> tuple[str, ...]:
        """Every variable whose value a row needs to be complete: outcome, terms, offset and domain."""
        parts = (self.formula.outcome, self.formula.terms, self.offset, self.domain)
        return tuple(dict.fromkeys(name for part in parts if part is not None for name in part.variables))


def _known_format(version: int) -> int:
    if version != PLAN_FORMAT:
        raise Mistake(f"There is no plan format {version}.", f"Write prespec: {PLAN_FORMAT}.")
    return version


def _with_method_options(given: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
    if isinstance(given, dict) and isinstance(info.context, Scope):
        if not isinstance(method := given.get("method"), str):
            raise Mistake("The analysis names no 'method'.", "`prespec methods` lists them.")
        return info.context.options_of(method).model_validate(given, context=info.context)
    return handler(given)


Analysis = Annotated[SerializeAsAny[Options], WrapValidator(_with_method_options)]


class Plan(Section):
    """A missing-data analysis plan."""

    prespec: Annotated[Integer, AfterValidator(_known_format)]
    """The version of the plan format: 1."""
    title: Text | None = None
    """The title of the report."""
    seed: Annotated[Integer, Field(ge=0, lt=2**63)] = 1
    """Fixes every random draw."""
    data: DataSource = Field(default_factory=DataSource)
    """The data file."""
    variables: dict[VariableKey, Variable] = Field(default_factory=dict)
    """The codebook: every name that a formula, term list or expression uses."""
    design: DesignSpec | None = None
    """The sampling design. Without it, rows are independent and equally weighted."""
    models: dict[EntryName, ModelSpec] = Field(default_factory=dict)
    """The analysis models, by name."""
    assumptions: Assumptions | None = None
    """The assumed missingness mechanism."""
    analyses: dict[EntryName, Analysis] = Field(default_factory=dict)
    """The analyses, by name: each a method applied to a model."""
    report: ReportSettings = Field(default_factory=ReportSettings)
    """How results are shown."""
