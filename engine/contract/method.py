"""What a plugin implements to add a missing-data method."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Generic, Literal, TypeVar

from prespec.engine.contract.family import Family
from prespec.engine.contract.result import Result
from prespec.engine.stats.imputation.imputer import Imputer
from prespec.spec_schema.analysis import Options
from prespec.spec_schema.plan import ModelSpec, Plan
from prespec.spec_schema.problems import Problem
from prespec.spec_schema.variables import VariableType

if TYPE_CHECKING:
    from prespec.engine.contract.task import Task

OptionsT = TypeVar("OptionsT", bound=Options)


@dataclass(frozen=True)
class Request(Generic[OptionsT]):
    """One analysis as the plan asks for it. It needs no data."""

    name: str
    options: OptionsT
    plan: Plan
    model_name: str | None
    families: Mapping[str, Family]
    imputers: Mapping[str, Imputer]

    @property
    def spec(self) -> ModelSpec:
        """The analysis model, for a method that needs one."""
        return self.plan.models[str(self.model_name)]

    @property
    def family(self) -> Family:
        return self.families[self.spec.family]

    def label(self, variable: str) -> str:
        return self.plan.variables[variable].label or variable

    def problem(self, message: str, hint: str = "", *keys: str | int) -> Problem:
        """A problem at this analysis, or at the option that `keys` lead to."""
        return Problem(message, hint, ("analyses", self.name, *keys))


@dataclass(frozen=True)
class Needs:
    """Columns of the file that a method reads without their being declared."""

    columns: tuple[str, ...] = ()
    everything: bool = False


@dataclass(frozen=True)
class Validity:
    """The condition on the missingness graph under which an analysis is unbiased."""

    rule: Literal["complete_records", "weighting", "imputation"]
    uses: tuple[str, ...] = ()
    """Its response predictors, cells or auxiliaries. `details["variables_used"]` overrules it after a run."""
    within_domain: bool = True
    """False where its models are fitted to the whole sample even though the domain is known for every row."""
    imputes_sources: bool = True
    """False where a derived variable is modelled as it stands, without its sources."""


@dataclass(frozen=True)
class DataRule:
    """A default that depends on the data, so that a lock holds the rule in place of its value."""

    name: str
    version: int
    """Raised whenever the rule could give another value on the same data."""
    text: str
    """The rule in a sentence, for the statistical analysis plan."""


class Method(ABC, Generic[OptionsT]):
    """A missing-data method. Only `run` and `check_data` may import a numeric library."""

    name: ClassVar[str]
    """As a plan spells it."""
    title: ClassVar[str]
    """As the report spells it, such as "Multiple imputation"."""
    options: type[OptionsT]
    """Its keys. The class's docstring describes the method in `prespec methods` and the manual."""
    needs_model: ClassVar[bool] = True
    uses_seed: ClassVar[bool] = True
    """False if it draws no random numbers, so that a change of seed does not make its analyses post hoc."""

    def check(self, request: Request[OptionsT]) -> Iterable[Problem]:
        """What is wrong with the request, judged from the plan alone."""
        return ()

    def check_data(self, task: "Task[OptionsT]") -> Iterable[Problem]:
        """What a quick look at the data shows to be wrong. Every analysis is checked before any is run."""
        return ()

    def needs(self, request: Request[OptionsT]) -> Needs:
        return Needs()

    def supplies(self, request: Request[OptionsT]) -> Mapping[str, VariableType]:
        """The variables that `Result.supplied` will hold."""
        return {}

    def reads_missingness(self, request: Request[OptionsT], column: str) -> bool:
        """Whether what it supplies depends on which rows lack this column of the file."""
        return False

    def validity(self, request: Request[OptionsT]) -> Validity | None:
        return None

    def rules(self, request: Request[OptionsT]) -> Iterable[DataRule]:
        """The choices that this request leaves to the data."""
        return ()

    def intent(self, request: Request[OptionsT]) -> str:
        """What will be done, in the future tense, for the statistical analysis plan."""
        return f"{self.title} will be used."

    @abstractmethod
    def run(self, task: "Task[OptionsT]") -> Result:
        """Raise `AnalysisFailure` where there is no trustworthy answer, `Refusal` where the plan must change."""
