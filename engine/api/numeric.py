"""The public API for plugins, second half: the data and the statistics that running a method needs."""

from prespec.engine.contract.task import Task
from prespec.engine.data.codebook import Codebook
from prespec.engine.data.columns import Columns, Overlay, Rows, observed, reason_key, require_defined, row_count
from prespec.engine.data.recipe import Recipe
from prespec.engine.data.study import Study
from prespec.engine.model import Fit, Frame, Model
from prespec.engine.model.lopsided import lopsided_records
from prespec.engine.selection.terms import Selection, select_terms
from prespec.engine.stats.acceleration import accelerated_em
from prespec.engine.stats.aliasing import aliased_columns
from prespec.engine.stats.arrays import Codes, Floats, Mask, crossed, dense_codes, group_sums, spread_rows
from prespec.engine.stats.cells import merge_sparse
from prespec.engine.stats.design import Design, Linearisation
from prespec.engine.stats.diagnosis import require_estimable
from prespec.engine.stats.glm import GlmFit, fit_glm, orthonormal_basis
from prespec.engine.stats.inference import Inference, f_test, wald_estimates
from prespec.engine.stats.links import Link, link_of, mean_of, variance_of
from prespec.engine.stats.screening import FoundTerm, Screening, Target, screen
from prespec.engine.stats.selectivity import is_selective
from prespec.engine.stats.streams import Streams
from prespec.engine.stats.weighting import Response, Weights, cell_weighting, inverse_probability
from prespec.engine.weighting.estimation import Adjustment, calibration_gaps, weighted_result
from prespec.engine.weighting.pool import Pool, gap_problems
from prespec.engine.weighting.response import ResponseModel

__all__ = [
    "Adjustment",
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
    "Linearisation",
    "Link",
    "Mask",
    "Model",
    "Overlay",
    "Pool",
    "Recipe",
    "Response",
    "ResponseModel",
    "Rows",
    "Screening",
    "Selection",
    "Streams",
    "Study",
    "Target",
    "Task",
    "Weights",
    "accelerated_em",
    "aliased_columns",
    "calibration_gaps",
    "cell_weighting",
    "crossed",
    "dense_codes",
    "f_test",
    "fit_glm",
    "gap_problems",
    "group_sums",
    "inverse_probability",
    "is_selective",
    "link_of",
    "lopsided_records",
    "mean_of",
    "merge_sparse",
    "observed",
    "orthonormal_basis",
    "reason_key",
    "require_defined",
    "require_estimable",
    "row_count",
    "screen",
    "select_terms",
    "spread_rows",
    "variance_of",
    "wald_estimates",
    "weighted_result",
]
