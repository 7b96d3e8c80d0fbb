"""The public API for plugins, second half: the data and the statistics that running a method needs."""

from prespec.engine.data.codebook import Codebook
from prespec.engine.data.columns import Columns, Overlay, Rows, observed, reason_key, row_count
from prespec.engine.data.recipe import Recipe
from prespec.engine.data.study import Study
from prespec.engine.model import Fit, Frame, Model
from prespec.engine.stats.acceleration import accelerated_em
from prespec.engine.stats.arrays import Codes, Floats, Mask, crossed, dense_codes, group_sums
from prespec.engine.stats.design import Design
from prespec.engine.stats.diagnosis import require_estimable
from prespec.engine.stats.glm import GlmFit, fit_glm, orthonormal_basis
from prespec.engine.stats.inference import Inference, f_test, wald_estimates
from prespec.engine.stats.links import Link, link_of, mean_of, variance_of
from prespec.engine.stats.screening import FoundTerm, Screening, Target, screen
from prespec.engine.stats.streams import Streams
from prespec.engine.task import Task

__all__ = [
    "Codebook",
    "Codes",
    "Columns",
    "Design",
    "Fit",
    "Floats",
    "FoundTerm",
    "Frame",
    "GlmFit",
    "Inference",
    "Link",
    "Mask",
    "Model",
    "Overlay",
    "Recipe",
    "Rows",
    "Screening",
    "Streams",
    "Study",
    "Target",
    "Task",
    "accelerated_em",
    "crossed",
    "dense_codes",
    "f_test",
    "fit_glm",
    "group_sums",
    "link_of",
    "mean_of",
    "observed",
    "orthonormal_basis",
    "reason_key",
    "require_estimable",
    "row_count",
    "screen",
    "variance_of",
    "wald_estimates",
]
