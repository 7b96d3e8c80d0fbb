"""The linear, logistic and Poisson families."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from prespec.engine.api import AnalysisFailure, Coefficients, Family, Regression, VariableType, hookimpl

if TYPE_CHECKING:
    from prespec.engine.api.numeric import Floats, GlmFit, Link


@dataclass
class Glm(Family):
    """Solves sum w x (y - mean) = 0. Poisson errors are always the sandwich, since counts are rarely Poisson."""

    name: str
    title: str
    outcomes: tuple[VariableType, ...]
    link: "Link" = "identity"

    def ratio(self, outcome: VariableType, has_offset: bool) -> str | None:
        if self.link == "log":
            return "rate ratio" if has_offset else "risk ratio" if outcome == "binary" else "ratio of means"
        return "odds ratio" if self.link == "logit" else None

    def fit(self, regression: Regression, weights: "Floats", start: "Floats | None") -> Coefficients:
        x, y = regression.x, regression.y
        if self.link == "log" and y.min() < 0:
            raise AnalysisFailure(f"A Poisson model needs an outcome of 0 or more, and {regression.outcome} is not.")
        fit = self._solve(regression, weights, start)
        influence = fit.scores(x, y, weights)
        if self.link != "identity":
            return Coefficients(fit.coefficients, influence, fit.bread if self.link == "logit" else None)
        df = len(y) - x.shape[1]
        return Coefficients(fit.coefficients, influence, fit.bread * ((y - fit.mean) ** 2).sum() / max(df, 1), df)

    def refit(self, regression: Regression, weights: "Floats", start: "Floats") -> "Floats":
        return self._solve(regression, weights, start, tolerance=2e-3).coefficients

    def _solve(self, regression: Regression, weights: "Floats", start: "Floats | None", **settings: float) -> "GlmFit":
        from prespec.engine.api.numeric import fit_glm, require_estimable

        fit = fit_glm(regression.x, regression.y, self.link, weights, regression.offset, start, **settings)
        require_estimable(fit, regression.x, weights, regression.names, regression.outcome)
        return fit


@hookimpl
def prespec_families() -> list[Family]:
    return [
        Glm("linear", "linear regression", ("continuous", "count", "binary"), "identity"),
        Glm("logistic", "logistic regression", ("binary",), "logit"),
        Glm("poisson", "Poisson regression", ("count", "binary", "continuous"), "log"),
    ]
