"""The true value of each term: stated, the fit to the whole population, or the fit to very many generated rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from prespec.engine.contract.method import Request
from prespec.engine.contract.result import Estimate, Findings, Margin
from prespec.engine.model import Model
from prespec.engine.parallel.executor import Executor
from prespec.engine.simulation.generation import Population
from prespec.engine.simulation.planning import Scenario
from prespec.engine.simulation.world import Source, digest
from prespec.spec_schema.analysis import Options
from prespec.spec_schema.problems import AnalysisFailure, Problem, Refusal, did_you_mean
from prespec.spec_schema.simulation import SAMPLING_WEIGHT

MOST_ROWS = 20_000_000
"""The generated rows behind a truth: four times as many as all replicates hold, up to this."""
_BLOCK_ROWS = (20_000, 200_000)
_FEWEST_BLOCKS = 10


@dataclass(frozen=True)
class Truth:
    values: Mapping[str, float]
    errors: Mapping[str, float]
    """The Monte Carlo error of each value."""
    coefficients: Sequence[str]
    """All of the model's, in the population."""
    focus: Sequence[str]
    origin: str


def by_term(findings: Findings) -> dict[str, Estimate | Margin]:
    """Coefficients, and standardised results under names such as difference[treated]."""
    margins = {f"{margin.kind}[{margin.level}]": margin for margin in findings.margins}
    return {**margins, **{estimate.term: estimate for estimate in findings.estimates}}


@dataclass
class Truths:
    """Fits each model once for each source."""

    executor: Executor
    _known: dict[str, Truth] = field(default_factory=dict)

    def of(self, scenario: Scenario, source: Source, request: Request[Options]) -> Truth:
        name, design = str(request.model_name), request.plan.design
        stated, replicates = scenario.spec.truth.get(name), scenario.spec.replicates
        weights = design.weights if design and design.weights != SAMPLING_WEIGHT else None
        key = digest(source.fingerprint, request.spec.model_dump(), stated, weights, replicates)
        if key not in self._known:
            fitter = _Fitter(source, request, weights)
            try:
                self._known[key] = _stated(fitter, stated) if stated else self._fitted(fitter, replicates)
            except AnalysisFailure as failure:
                message = f"The model cannot be fitted to the complete population. {failure}"
                raise Refusal(Problem(message, at=("models", name))) from None
        return self._known[key]

    def _fitted(self, fitter: "_Fitter", replicates: int) -> Truth:
        source = fitter.source
        if source.sampler:
            population = source.sampler.population
            fits, origin = [fitter.fit(population)], f"the fit to the population's {population.rows:,} rows"
        else:
            wanted = min(4 * replicates * source.rows, MOST_ROWS)
            copies = max(1, round(np.clip(wanted / _FEWEST_BLOCKS, *_BLOCK_ROWS) / source.rows))
            blocks = range(max(_FEWEST_BLOCKS, round(wanted / (copies * source.rows))))
            fits = list(self.executor.map(_fit_block, (fitter, copies), blocks, "True values"))
            origin = f"the mean of {len(fits)} fits to {copies * source.rows:,.0f} complete rows each"
        terms = [estimate.term for estimate in fits[0].estimates]
        found = [by_term(fit) for fit in fits]
        if any(one.keys() != found[0].keys() for one in found):
            raise AnalysisFailure("One of its levels is too rare.")
        table = {t: np.array([one[t].estimate for one in found], float) for t in dict.fromkeys([*terms, *found[0]])}
        errors = {t: float(v.std(ddof=1) / len(v) ** 0.5) if len(v) > 1 else 0.0 for t, v in table.items()}
        return Truth(
            {term: float(values.mean()) for term, values in table.items()}, errors, terms, fits[0].focus, origin
        )


@dataclass(frozen=True)
class _Fitter:
    source: Source
    request: Request[Options]
    weights: str | None
    """A variable that the design weights by: the estimand is then the weighted fit."""

    def model(self, population: Population) -> Model:
        return Model(self.request.spec, self.request.family, self.source.generation.codebook, population.columns)

    def fit(self, population: Population) -> Findings:
        model, columns = self.model(population), population.columns
        fit = model.frame(columns).fit(columns[self.weights] if self.weights else np.ones(population.rows))
        return model.findings([Estimate(*pair) for pair in zip(model.names, fit.values.tolist(), strict=True)])


def _fit_block(shared: tuple[_Fitter, int], block: int) -> Findings:
    fitter, copies = shared
    return fitter.fit(fitter.source.block(block, copies))


def _stated(fitter: _Fitter, values: Mapping[str, float]) -> Truth:
    source, copies = fitter.source, max(1, round(_BLOCK_ROWS[0] / fitter.source.rows))
    model = fitter.model(source.sampler.population if source.sampler else source.block(0, copies))
    at = ("truth", str(fitter.request.model_name))
    if unknown := [term for term in values if term not in model.names]:
        hints = {term: did_you_mean(term, model.names) for term in unknown}
        raise Refusal(*(Problem(f"The model has no term '{t}'.", hint, (*at, t)) for t, hint in hints.items()))
    focus = [term for term in model.findings([]).focus if term in values] or list(values)
    return Truth(values, dict.fromkeys(values, 0.0), model.recipe.names, focus, "stated in the study")
