"""What an imputer is. This module imports no numeric library, so that a plan can be checked without one."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol

if TYPE_CHECKING:
    from numpy.random import Generator

    from prespec.engine.stats.arrays import Floats
    from prespec.engine.stats.imputation.frame import Frame
    from prespec.engine.stats.imputation.table import Selection


class Conditional(Protocol):
    """The distribution of a variable's missing values, given one draw of the parameters."""

    def draw(self, rng: Generator, which: Selection) -> Floats:
        """Independent values for these positions among the frame's recipients. A position may repeat."""


class Fitter(Protocol):
    """The imputation model of one variable. It lives through many sweeps, and must survive copying and pickling."""

    def conditional(self, rng: Generator, shift: Floats | None) -> Conditional:
        """Fit the frame as it now stands, and draw the parameters.

        `shift` is added to the recipients' linear predictor. It holds one value if all share it, and for a
        categorical variable it has one line a level.
        """

    def remarks(self) -> list[str]:
        """Sentences for the report on anything unusual in the latest fit."""


@dataclass(frozen=True)
class Imputer:
    """A way to impute one variable from the others, as a plugin registers it."""

    name: str
    description: str
    """A noun phrase for the report, such as "predictive mean matching"."""
    types: tuple[str, ...]
    """The variable types that it accepts."""
    start: Callable[[Frame], Fitter]
    """A function at the top level of a module, which imports what it needs."""
    link: Literal["identity", "logit", "log"] | None = None
    """The scale of its linear predictor; None if it finds curves and interactions by itself."""
    shiftable: bool = False
    """Whether a delta can be added to that linear predictor."""
