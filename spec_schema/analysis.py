"""An entry of `analyses`, and the options that several methods share."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from prespec.spec_schema.base import Section, Text
from prespec.spec_schema.fields import AnalysisName, ModelName, Terms

_OFF = ("false", "off", "none", "null")


class Options(Section):
    """The keys that every analysis has. A method adds its own in a subclass."""

    method: Text
    """The missing-data method; `prespec methods` lists them."""
    model: ModelName | None = None
    """The model to fit; needed when the plan has several."""
    role: Literal["primary", "sensitivity", "supplementary", "descriptive"] = "supplementary"
    """The analysis's standing. A model has at most one primary analysis."""
    rationale: Text | None = None
    """Why this analysis is in the plan, for the report."""
    fallback: AnalysisName | None = None
    """The analysis that takes this one's place if it fails."""

    @model_validator(mode="before")
    @classmethod
    def _without_what_is_switched_off(cls, given: Any) -> Any:
        """An option that is absent by default may be given as false, off or none."""
        if not isinstance(given, dict):
            return given
        optional = {
            key
            for key, field in cls.model_fields.items()
            if field.default in (None, ()) or field.default_factory is dict
        }
        optional -= {"model", "rationale"}
        return {key: value for key, value in given.items() if not (key in optional and str(value).casefold() in _OFF)}


class Select(Section):
    """Let the data choose further terms, or cut points and cells. What is chosen is reported."""

    method: Literal["backward", "tree"]
    """Backward elimination of terms and their two-way interactions, or a classification tree."""
    candidates: Terms
    """The terms to choose from."""
    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.05
    """The significance level that a term or a split must reach."""
