"""Draw one variable from its regression."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, softmax

from prespec.engine.data.codebook import Codebook
from prespec.engine.data.columns import Columns, row_count
from prespec.engine.stats.arrays import Codes, Floats
from prespec.spec_schema.fields import Expr
from prespec.spec_schema.generator import Chance, DrawnVariable
from prespec.spec_schema.problems import Location, Problem, Refusal

_REDRAWS = _SCALINGS = 2_000
_LARGEST_COUNT = 1e12


@dataclass(frozen=True)
class Regressions:
    """What a draw reads. An intercept is solved on first use and kept in `intercepts`, so that later draws share it."""

    codebook: Codebook
    columns: Columns
    units: Mapping[str, Codes]
    intercepts: dict[Location, Floats]
    rng: np.random.Generator
    at: Location

    def draw(self, variable: DrawnVariable) -> Floats:
        if variable.type == "binary":
            return self.event(variable)
        if variable.is_factor:
            return self._ordinal(variable) if variable.type == "ordinal" else self._categorical(variable)
        sampler = self._count(variable) if variable.type == "count" else self._continuous(variable)
        values = self._within(variable.range, sampler)
        return np.round(values) if variable.type == "date" else values

    def event(self, chance: Chance) -> Floats:
        """1 with probability expit(intercept + logit + group effects), and otherwise 0."""
        if chance.probability:
            probability = self.value(chance.probability)
            self.require((probability >= 0) & (probability <= 1), "The probability is outside 0 to 1")
        else:
            predictor = self._predictor(chance.logit, chance)
            if share := chance.share:
                predictor = predictor + self._solved(lambda: np.array(solve_intercept(predictor, share)))
            probability = expit(predictor)
        return (self.rng.random(len(probability)) < probability).astype(np.float64)

    def value(self, expression: Expr | None, default: float = 0.0) -> Floats:
        if expression is None:
            return np.full(row_count(self.columns), default)
        values = self.codebook.compile(expression)(self.columns)
        if not (finite := np.isfinite(values)).all():
            self.require(finite, f"{expression} cannot be worked out")
        return values

    def require(self, holds: np.ndarray, fault: str, hint: str = "Change the expression.") -> None:
        if not holds.all():
            raise Refusal(Problem(f"{fault} in {np.count_nonzero(~holds):,} of {len(holds):,} draws.", hint, self.at))

    def _predictor(self, expression: Expr | None, chance: Chance) -> Floats:
        values = self.value(expression)
        for group, sd in chance.effects.items():
            units = self.units[group]
            values = values + self.rng.normal(0, sd, units.max() + 1)[units]
        return values

    def _solved(self, solve: Callable[[], Floats]) -> Floats:
        if self.at not in self.intercepts:
            self.intercepts[self.at] = solve()
        return self.intercepts[self.at]

    def _continuous(self, variable: DrawnVariable) -> Callable[[Codes | slice], Floats]:
        mean, sd = self._predictor(variable.mean, variable), self.value(variable.sd, 1.0)
        self.require(sd >= 0, "The SD is negative")
        if variable.distribution == "gamma":
            self.require((mean > 0) & (sd > 0), "A gamma variable's mean or SD is not above 0")
            return lambda rows: self.rng.gamma((mean[rows] / sd[rows]) ** 2, sd[rows] ** 2 / mean[rows])
        if variable.distribution == "uniform":
            return lambda rows: mean[rows] + sd[rows] * self.rng.uniform(-(3**0.5), 3**0.5, len(sd[rows]))
        return lambda rows: mean[rows] + sd[rows] * self.rng.standard_normal(len(sd[rows]))

    def _count(self, variable: DrawnVariable) -> Callable[[Codes | slice], Floats]:
        with np.errstate(over="ignore"):
            mean = self.value(variable.mean) if variable.mean else np.exp(self._predictor(variable.log_mean, variable))
        self.require((mean >= 0) & (mean < _LARGEST_COUNT), f"The mean is outside 0 to {_LARGEST_COUNT:g}")
        if spread := variable.dispersion:
            return lambda rows: self.rng.poisson(self.rng.gamma(1 / spread, mean[rows] * spread)).astype(np.float64)
        return lambda rows: self.rng.poisson(mean[rows]).astype(np.float64)

    def _within(self, bounds: tuple[float, float] | None, sampler: Callable[[Codes | slice], Floats]) -> Floats:
        """Truncate by drawing again."""
        values = sampler(slice(None))
        if bounds:
            low, high = bounds
            rows = np.arange(len(values))
            for attempt in range(_REDRAWS):
                rows = rows[(values[rows] < low) | (values[rows] > high)]
                if not len(rows) or (attempt > 20 and len(rows) > max(100, len(values) * 0.9)):
                    break
                values[rows] = sampler(rows)
            hint = "Widen the range, or move the mean into it."
            self.require((values >= low) & (values <= high), "Drawing again gave no value in the range", hint)
        return values

    def _ordinal(self, variable: DrawnVariable) -> Floats:
        """Proportional odds: the number of cuts below the linear predictor plus a logistic error."""
        predictor, cuts = self._predictor(variable.logit, variable), np.array(variable.cuts)
        if not variable.cuts:
            shares = np.array(variable.shares or np.ones(len(variable.levels)))
            above = 1 - np.cumsum(shares)[:-1] / shares.sum()
            cuts = self._solved(lambda: -np.array([solve_intercept(predictor, share) for share in above]))
        return np.searchsorted(cuts, predictor + self.rng.logistic(size=len(predictor))).astype(np.float64)

    def _categorical(self, variable: DrawnVariable) -> Floats:
        """Multinomial logit. Each level has group effects of its own."""
        predictors = np.array([self._predictor(variable.logits.get(name), variable) for name in variable.level_names])
        if variable.shares:
            predictors += self._solved(lambda: self._level_intercepts(predictors, np.array(variable.shares)))[:, None]
        below = np.cumsum(softmax(predictors, axis=0), axis=0)[:-1]
        return np.asarray((below <= self.rng.random(predictors.shape[1])).sum(axis=0), dtype=np.float64)

    def _level_intercepts(self, predictors: Floats, shares: Floats) -> Floats:
        """Iterative scaling, until every level has its share."""
        wanted, intercepts = np.log(shares / shares.sum()), -predictors.mean(axis=1)
        for _ in range(_SCALINGS):
            step = wanted - np.log(softmax(predictors + intercepts[:, None], axis=0).mean(axis=1).clip(1e-300))
            intercepts += step
            if np.abs(step).max() < 1e-8:
                break
        if np.abs(step).max() > 1e-3:
            hint = "The 'logits' leave almost nothing to chance: make them smaller, or remove 'shares'."
            raise Refusal(Problem("No intercepts were found that give the levels these shares.", hint, self.at))
        return np.asarray(intercepts)


def solve_intercept(predictor: Floats, share: float) -> float:
    """The a for which expit(a + predictor) has the mean `share`, by Newton's method inside a shrinking bracket."""
    low, high = logit(share) - predictor.max(), logit(share) - predictor.min()
    intercept = logit(share) - predictor.mean()
    for _ in range(200):
        probability = expit(intercept + predictor)
        excess = probability.mean() - share
        if abs(excess) < 1e-12:
            break
        low, high = (low, intercept) if excess > 0 else (intercept, high)
        step = intercept - excess / max(np.mean(probability * (1 - probability)), 1e-300)
        intercept = step if low < step < high else (low + high) / 2
    return float(intercept)
