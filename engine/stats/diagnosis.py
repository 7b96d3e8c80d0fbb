"""Say, by name, why a regression has no estimates."""

from collections.abc import Sequence

import numpy as np

from prespec.engine.stats.arrays import Floats
from prespec.engine.stats.glm import GlmFit, fit_glm
from prespec.spec_schema.problems import AnalysisFailure, listed


def involved(x: Floats, direction: Floats, names: Sequence[str]) -> list[str]:
    """The columns, other than the intercept, that carry a real share of x @ direction."""
    share = np.abs(direction) * np.abs(x).max(axis=0)
    return [names[index] for index in np.flatnonzero(share > 1e-3 * share.max()).tolist() if index]


def require_estimable(fit: GlmFit, x: Floats, weights: Floats, names: Sequence[str], outcome: str) -> None:
    """Fail the analysis on aliased terms or separation."""
    if fit.aliased.any():
        causes = [_aliasing(x, weights, fit, int(index), names) for index in np.flatnonzero(fit.aliased)[:5]]
        raise AnalysisFailure(f"Among the rows used, {'; '.join(causes)}. Remove a term, or merge levels.")
    if fit.runaway is not None:
        if terms := involved(x, fit.runaway, names):
            cause = f"{outcome} is predicted perfectly in some rows by {listed(terms)} (separation)"
            raise AnalysisFailure(f"No finite estimate exists: {cause}. Merge levels, or remove the term.")
        raise AnalysisFailure(f"No finite estimate exists: {outcome} is the same in every row used.")


def _aliasing(x: Floats, weights: Floats, fit: GlmFit, index: int, names: Sequence[str]) -> str:
    if not x[weights > 0, index].any():
        return f"{names[index]} never occurs"
    kept = np.flatnonzero(~fit.aliased).tolist()
    combination = fit_glm(x[:, kept], x[:, index], "identity", weights).coefficients
    others = involved(x[:, kept], combination, [names[position] for position in kept])
    return f"{names[index]} is collinear with {listed(others)}" if others else f"{names[index]} is constant"
