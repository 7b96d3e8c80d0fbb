"""The `design` section: how the sample was drawn."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from prespec.spec_schema.base import Integer, Section, Text, Texts
from prespec.spec_schema.problems import Mistake

LonelyRule = Literal["fail", "certainty", "adjust", "average"]


class Replicates(Section):
    """Replicate weights, in place of strata and clusters."""

    type: Literal["brr", "fay", "jk1", "jkn", "bootstrap", "sdr"]
    """How the replicates were made; it gives the default scale."""
    columns: Annotated[Texts, Field(min_length=2)]
    """The columns that hold the full replicate weights."""
    rho: Annotated[float, Field(ge=0, lt=1)] | None = None
    """Fay's coefficient."""
    scale: Annotated[float, Field(gt=0)] | None = None
    """The variance is this times the sum of squared deviations from the full-sample estimate."""
    df: Annotated[Integer, Field(gt=0)] | None = None
    """Degrees of freedom; by default the rank of the replicate weights in the domain, less one."""

    @model_validator(mode="after")
    def _scale_is_known(self) -> Self:
        if self.type == "fay" and self.rho is None and self.scale is None:
            raise Mistake("Fay's method needs 'rho'.", "The survey's documentation gives it.")
        if self.type != "fay" and self.rho:
            raise Mistake("'rho' goes only with type: fay.")
        if self.type == "jkn" and self.scale is None:
            raise Mistake("A stratified jackknife needs 'scale'.", "With m PSUs in every stratum it is (m - 1) / m.")
        return self

    @property
    def multiplier(self) -> float:
        count = len(self.columns)
        usual = {"jk1": (count - 1) / count, "bootstrap": 1 / (count - 1), "sdr": 4 / count}
        return self.scale or usual.get(self.type, 1 / (count * (1 - (self.rho or 0)) ** 2))


class DesignSpec(Section):
    """The sampling design. Its columns need no entry under `variables`."""

    weights: Text | None = None
    """The column of sampling weights. Without it, weights follow from `fpc` or are all equal."""
    strata: Text | None = None
    """The column of first-stage strata."""
    cluster: Texts = ()
    """The column of primary sampling units (PSUs), or one column for each stage. Ids are nested in strata."""
    fpc: Texts = ()
    """Population counts for the finite-population correction, one column for each stage."""
    lonely_psu: LonelyRule = "fail"
    """What a stratum with one PSU adds to the variance, as in R's survey package."""
    replicates: Replicates | None = None
    """Replicate weights. Without them, variances are linearised."""

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.replicates and (self.strata or self.cluster or self.fpc or self.lonely_psu != "fail"):
            raise Mistake(
                "Replicate weights stand in for strata, cluster, fpc and lonely_psu.", "Keep one or the other."
            )
        if self.replicates and not self.weights:
            raise Mistake("Replicate weights need the full-sample 'weights' too.")
        if len(self.fpc) > max(1, len(self.cluster)):
            raise Mistake("'fpc' has more columns than there are stages.", "List one 'cluster' column for each stage.")
        return self

    @property
    def columns(self) -> tuple[str, ...]:
        named = (self.weights, self.strata, *self.cluster, *self.fpc)
        return (*filter(None, named), *(self.replicates.columns if self.replicates else ()))
