"""The terms that the screen can propose: squares, bends and two-way products."""

from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np

from prespec.engine.data.columns import Columns
from prespec.engine.stats.arrays import Floats
from prespec.spec_schema.variables import Variable

KNOT_QUANTILES = (0.2, 0.4, 0.6, 0.8)
MOST_LEVELS = 20
"""A variable with more levels enters no new term."""

Shape = Literal["line", "levels", "square", "bends"]


@dataclass(frozen=True)
class Basis:
    """Columns made from one variable x, one for each of `points`.

    line: x - point; levels: x == point; square: (x - point)^2; bends: max(x - point, 0).
    """

    variable: str
    shape: Shape
    points: tuple[float, ...]
    names: tuple[str, ...]
    label: str

    def matrix(self, columns: Columns) -> Floats:
        gaps: Floats = (columns[self.variable] - np.array(self.points)[:, None]).T
        if self.shape == "levels":
            return 1 - np.abs(np.sign(gaps))
        if self.shape == "bends":
            return np.maximum(gaps, 0)
        return gaps**2 if self.shape == "square" else gaps


@dataclass(frozen=True)
class FoundTerm:
    """The products of the columns of one or two bases. `aliased` lists those that the model had already."""

    bases: tuple[Basis, ...]
    aliased: tuple[int, ...] = ()

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(basis.variable for basis in self.bases)

    @property
    def form(self) -> frozenset[tuple[str, Shape]]:
        """The same for terms that differ only in their centres and knots."""
        return frozenset((basis.variable, basis.shape) for basis in self.bases)

    @property
    def label(self) -> str:
        return " × ".join(basis.label for basis in self.bases)

    @property
    def names(self) -> tuple[str, ...]:
        combinations = product(*(basis.names for basis in self.bases))
        return tuple(":".join(parts) for index, parts in enumerate(combinations) if index not in self.aliased)

    def matrix(self, columns: Columns) -> Floats:
        """Column-major, with NaN wherever an input is missing."""
        values = self.bases[0].matrix(columns).T
        for basis in self.bases[1:]:
            other = basis.matrix(columns).T
            values = (values[:, None] * other).reshape(len(values) * len(other), other.shape[1])
        return (np.delete(values, self.aliased, axis=0) if self.aliased else values).T


@dataclass(frozen=True)
class Predictor:
    """A variable's main effect, and the curves that it could have."""

    main: Basis
    curves: tuple[Basis, ...] = ()


def predictor_of(name: str, variable: Variable, values: Floats) -> Predictor | None:
    """Centres and knots come from `values`, which are all observed. None if the variable can enter no term."""
    ordered, label = np.sort(values), variable.label or name
    distinct = ordered[np.diff(ordered, prepend=-np.inf) > 0]
    if len(distinct) < 2 or (variable.is_factor and len(distinct) > MOST_LEVELS):
        return None
    if variable.is_factor:
        names = tuple(f"{name}[{variable.level_names[int(level)]}]" for level in distinct[1:])
        return Predictor(Basis(name, "levels", tuple(distinct[1:].tolist()), names, label))
    centre = (float(ordered.mean()),)
    main = Basis(name, "line", centre, (name,), label)
    if len(distinct) == 2:
        return Predictor(main)
    curves = [Basis(name, "square", centre, (f"{name}**2",), f"{label} squared")]
    quantiles = np.unique(ordered[(np.array(KNOT_QUANTILES) * len(ordered)).astype(np.intp)])
    if knots := tuple(quantiles[(distinct[0] < quantiles) & (quantiles < distinct[-1])].tolist()):
        names = tuple(f"max({name} - {knot:.10g}, 0)" for knot in knots)
        curves.append(Basis(name, "bends", knots, names, f"linear spline of {label}"))
    return Predictor(main, tuple(curves))
