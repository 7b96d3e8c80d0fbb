"""The `screen` rule: find the interactions and curves that the data show and a model for missing values lacks."""

from prespec.engine.stats.screening.findings import Screening
from prespec.engine.stats.screening.targets import Target, screen
from prespec.engine.stats.screening.terms import FoundTerm

__all__ = ["FoundTerm", "Screening", "Target", "screen"]
