"""Standardised (marginal) means for the focus variable, and their differences and ratios."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from prespec.engine.contract.family import Regression
from prespec.engine.contract.result import Estimate, Margin, finite_or_none
from prespec.engine.data.codebook import Codebook
from prespec.engine.data.columns import Columns
from prespec.engine.data.recipe import Recipe
from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.links import Link, link_of, mean_of, variance_of

MOST_LEVELS = 20
"""A focus variable with more levels gets no standardised means."""


@dataclass(frozen=True)
class Quantity:
    """A mean at setting `level`, or its contrast with the reference setting, estimated on `scale`."""

    kind: Literal["mean", "difference", "ratio"]
    level: int
    scale: Link


@dataclass(frozen=True)
class Standardised:
    values: Floats
    gradient: Floats
    """Of the values in the coefficients."""
    influence: Floats
    """Of each row as a member of the population that is averaged over, the coefficients held fixed."""


class Margins:
    """The weighted mean of the model's predictions with everyone set to each level of the focus variable.

    A numeric focus is set to its observed value and to one unit more. A model without terms has its one mean. With a
    log link and an offset, a mean is a rate: expected events over total exposure.
    """

    def __init__(self, focus: str | None, recipe: Recipe, codebook: Codebook, link: Link | None, positive: bool):
        self._focus, self._recipe, self._codebook = focus, recipe, codebook
        self._link: Link = link or "identity"
        self.levels: tuple[str, ...] = () if recipe.terms else ("overall",)
        self.reference = 0
        self.indices: list[int] = []
        if focus:
            variable = codebook.variables[focus]
            self.levels = ("unchanged", f"one {variable.one_unit} higher")
            if held := codebook.levels(focus):
                self.levels = tuple(variable.level_names[level] for level in held)
                self.reference = held.index(codebook.reference(focus))
            self.indices = recipe.indices_reading([focus, *codebook.dependants([focus])])
        if link is None or len(self.levels) > MOST_LEVELS:
            self.levels = ()
        others = [level for level in range(len(self.levels)) if level != self.reference]
        self.quantities = (
            *(Quantity("mean", level, self._link) for level in range(len(self.levels))),
            *(Quantity("difference", level, "identity") for level in others),
            *(Quantity("ratio", level, "log") for level in others if positive or self._link != "identity"),
        )

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"{quantity.kind}[{self.levels[quantity.level]}]" for quantity in self.quantities)

    def settings(self, columns: Columns) -> Iterator[Floats]:
        """For each level, the model columns at `indices` with every row set to it."""
        for level in range(len(self.levels)):
            if self._focus:
                now, held = columns[self._focus], self._codebook.levels(self._focus)
                value = np.full(len(now), float(held[level])) if held else now + level
                world = self._codebook.refresh(columns, {self._focus: value}, forced=True)
                yield self._recipe.matrix(world, self.indices)
            else:
                yield self._recipe.matrix(columns, ())

    def standardise(self, data: Regression, settings: Sequence[Floats], beta: Floats, weights: Floats) -> Standardised:
        others = beta.copy()
        others[self.indices] = 0
        base = data.x @ others + (0 if data.offset is None else data.offset)
        exposure = np.exp(data.offset) if self._link == "log" and data.offset is not None else np.ones(len(base))
        share = weights / (weights @ exposure)
        means, gradient = np.empty(len(settings)), np.empty((len(settings), len(beta)))
        influence = np.empty((len(settings), len(base)))
        for level, setting in enumerate(settings):
            predicted = mean_of(base + setting @ beta[self.indices], self._link)
            slope = share * variance_of(predicted, self._link)
            means[level], gradient[level] = share @ predicted, slope @ data.x
            gradient[level, self.indices] = slope @ setting
            influence[level] = share * (predicted - means[level] * exposure)
        values, jacobian = self.contrasts(means)
        return Standardised(values, jacobian @ gradient, (jacobian @ influence).T)

    def contrasts(self, means: Floats) -> tuple[Floats, Floats]:
        """Each quantity on its scale, and its derivatives in the means."""
        values, jacobian = np.empty(len(self.quantities)), np.zeros((len(self.quantities), len(means)))
        with np.errstate(divide="ignore", invalid="ignore"):
            for row, quantity in enumerate(self.quantities):
                signs = np.array([1, 0] if quantity.kind == "mean" else [1, -1])
                pair = np.array([quantity.level, quantity.level if quantity.kind == "mean" else self.reference])
                values[row] = signs @ link_of(means[pair], quantity.scale)
                np.add.at(jacobian[row], pair, signs / variance_of(means[pair], quantity.scale))
        return values, jacobian

    def natural(self, estimates: Sequence[Estimate]) -> list[Margin]:
        """Take the quantities and their limits back to the natural scale; errors go by the delta method."""
        margins = []
        for quantity, found in zip(self.quantities, estimates, strict=False):
            limits = mean_of(np.array([found.estimate, found.lower, found.upper], float), quantity.scale)
            se = variance_of(limits, quantity.scale)[0] * (np.nan if found.se is None else found.se)
            centre, lower, upper = map(finite_or_none, limits.tolist())
            level = self.levels[quantity.level]
            versus, p = (None, None) if quantity.kind == "mean" else (self.levels[self.reference], found.p)
            margins.append(Margin(quantity.kind, level, versus, centre, finite_or_none(se), found.df, lower, upper, p))
        return margins
