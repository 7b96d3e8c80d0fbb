"""An analysis model at work: compiled, fitted and standardised."""

from prespec.engine.model.compiled import Model
from prespec.engine.model.frame import Fit, Frame

__all__ = ["Fit", "Frame", "Model"]
