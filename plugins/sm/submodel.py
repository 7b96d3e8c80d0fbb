"""One regression of the joint model, with the standardised scale on which its priors stand."""

from dataclasses import dataclass
from functools import cached_property
from math import log

import numpy as np
from scipy.special import gammaln

from prespec.engine.api import AnalysisFailure, Call, Name, Node, Term
from prespec.engine.api.numeric import Codebook, Columns, Floats, Mask, Recipe, fit_glm, orthonormal_basis
from prespec.engine.api.priors import NormalPrior
from prespec.plugins.sm.factorisation import Step
from prespec.plugins.sm.kernel import CATEGORICAL, POISSON

_LOG_BASES = {"log": 1.0, "log2": log(2), "log10": log(10)}


@dataclass(frozen=True)
class Predictor:
    """A linear predictor. Its coefficients are `shift + matrix @ parameters`, and the parameters have the priors."""

    columns: tuple[str, ...]
    shift: Floats
    matrix: Floats
    start: Floats
    """Rough values of the parameters."""


@dataclass(frozen=True)
class Target:
    """What a sub-model is a model of."""

    scale: Node
    family: int
    values: Floats
    """On the modelled scale, with NaN where they are missing or do not apply."""

    @cached_property
    def levels(self) -> Floats:
        """Those that were observed; none for a numeric variable."""
        return np.unique(self.values[~np.isnan(self.values)]) if self.family == CATEGORICAL else np.empty(0)

    def stored(self, values: Floats) -> Floats:
        """The variable's values, given those on the modelled scale."""
        return np.exp(values * _LOG_BASES[self.scale.function]) if isinstance(self.scale, Call) else values


class Submodel:
    """`filled` is the data with each gap filled by an observed value, which serves only to fix scales and to start."""

    def __init__(
        self,
        step: Step,
        target: Target,
        recipe: Recipe,
        codebook: Codebook,
        filled: Columns,
        offset: Floats,
        applies: Mask,
    ) -> None:
        self.step, self.target, self.recipe, self.levels = step, target, recipe, target.levels
        known = target.values[~np.isnan(target.values)]
        self.centre, self.spread = (0.0, 1.0) if len(self.levels) else (float(known.mean()), float(known.std()))
        if self.spread == 0:
            raise AnalysisFailure(f"Every observed value of {step.variable} is the same, so it cannot be modelled.")
        x = recipe.matrix(filled)
        usable = applies & np.isfinite(x).all(axis=1) & np.isfinite(offset)
        self.kept = np.flatnonzero(~orthonormal_basis(x[usable], np.ones(usable.sum()))[1])
        plain = [_is_read_directly(recipe.columns[index].term.factors, codebook) for index in self.kept]
        self._standardiser = standardiser(x[usable][:, self.kept], plain)
        self._offset = offset
        self._x = x[:, self.kept] @ self._standardiser
        self._seen = usable & ~np.isnan(target.values)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.recipe.names[index] for index in self.kept)

    @property
    def scale_name(self) -> str:
        return str(Term((self.target.scale,)))

    def idle_log_density(self, values: Floats) -> Floats:
        """A density that sums or integrates to 1, for values that a closed gate makes irrelevant."""
        if self.target.family == CATEGORICAL:
            return np.full(len(values), -log(len(self.levels)))
        if self.target.family == POISSON:
            return np.asarray(values * log(self.centre) - self.centre - gammaln(values + 1))
        return NormalPrior(self.centre, self.spread).log_density(values)

    def predictors(self, complete: Mask) -> list[Predictor]:
        """One for the mean, one for each level but the first, or two for a normal mean and the log of its SD.

        The start is fitted to the rows whose predictors are `complete`, if they are many enough.
        """
        rows = self._seen & complete if (self._seen & complete).sum() > 10 * len(self.kept) else self._seen
        x, y, offset = self._x[rows], self.target.values[rows], self._offset[rows]
        intercept = np.eye(len(self.kept))[0]
        if self.target.family == CATEGORICAL:
            shift = -offset.mean() * intercept
            odds = [log((y == level).sum() + 0.5) - log((y == self.levels[0]).sum() + 0.5) for level in self.levels[1:]]
            return [Predictor(self.names, shift, self._standardiser, value * intercept) for value in odds]
        if self.target.family == POISSON:
            shift = (log(self.centre) - offset.mean()) * intercept
            start = fit_glm(x, y, "log", offset=offset + shift[0]).coefficients
            return [Predictor(self.names, shift, self._standardiser, start)]
        shift = (self.centre - offset.mean()) * intercept
        fit = fit_glm(x, standard := (y - offset - shift[0]) / self.spread, "identity")
        log_sd = np.log([max((standard - fit.mean).std(), 1e-3)])
        return [
            Predictor(self.names, shift, self.spread * self._standardiser, fit.coefficients),
            Predictor(self.names[:1], np.log([self.spread]), np.eye(1), log_sd),
        ]


def _is_read_directly(factors: tuple[Node, ...], codebook: Codebook) -> bool:
    return len(factors) == 1 and isinstance(factors[0], Name) and not codebook.variables[factors[0].name].derive


def standardiser(x: Floats, plain: list[bool]) -> Floats:
    """The matrix that leaves indicators alone and gives other columns mean 0 and SD 1.

    A product or a curve also loses what the earlier columns explain: otherwise it is nearly collinear with them
    when a variable's origin is far away, as with calendar years, and its vague prior would bite.
    """
    matrix = np.eye(x.shape[1])
    for index, column in enumerate(x.T):
        if not ((column == 0) | (column == 1)).all():
            earlier = matrix[:, : 1 if plain[index] else index]
            matrix[:, index] -= earlier @ np.linalg.lstsq(x @ earlier, column)[0]
            matrix[:, index] /= (x @ matrix[:, index]).std()
    return matrix
