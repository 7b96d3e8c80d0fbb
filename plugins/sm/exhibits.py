"""A selection model's tables and figures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from prespec.engine.api import (
    Block,
    Column,
    Figure,
    Findings,
    Panel,
    Series,
    Table,
    listed,
    terms_in_words,
)
from prespec.engine.api.numeric import Floats
from prespec.engine.api.priors import Distribution
from prespec.plugins.sm.accuracy import LARGEST_ERROR
from prespec.plugins.sm.beliefs import Belief
from prespec.plugins.sm.chains import LARGEST_RHAT, SMALLEST_ESS
from prespec.plugins.sm.estimates import thinned
from prespec.plugins.sm.fitting import Fitter, Sampled
from prespec.plugins.sm.submodel import Submodel
from prespec.plugins.sm.wording import regression_name

_PANELS = 3
_TRACED_CHAINS = 4
_TRACE_POINTS = 125
_BANDS = 8
_BARS = 30


@dataclass(frozen=True)
class Exhibits:
    fitter: Fitter
    sampled: Sampled
    beliefs: Sequence[Belief]
    findings: Findings
    draws: Floats
    """Of the analysis model."""

    def blocks(self, coefficients: Floats, means: Floats) -> Iterator[Block]:
        """`means` are the outcome's, as implied by some of the draws' `coefficients`."""
        yield self._submodels()
        if self._random:
            yield self._delta_table()
            yield self._prior_against_posterior()
            yield self._against_delta(coefficients, means)
        yield self._implied_mean(means)
        yield self._convergence()
        yield self._traces()

    @property
    def _random(self) -> list[tuple[str, Distribution, int]]:
        """Each random delta's name, its prior and its column among the coefficients."""
        columns = enumerate(self.beliefs, start=-len(self.beliefs))
        return [(belief.name, belief.distribution, column) for column, belief in columns if belief.distribution]

    @property
    def _level(self) -> str:
        return f"{100 * self.fitter.task.confidence:g}%"

    @property
    def _mean_name(self) -> str:
        return "Prevalence" if len(self.fitter.joint.outcome.levels) else "Mean"

    def _submodels(self) -> Table:
        request, joint = self.fitter.task.request, self.fitter.joint

        def row(model: Submodel) -> list[str | int | None]:
            step, label = model.step, request.label(model.step.variable)
            terms = terms_in_words(request.plan, step.terms)
            if step.role == "response":
                return [f"{label} is observed", "response", "logistic", f"{label} (delta); {terms}", None]
            scale = f" (as {model.scale_name})" if model.scale_name != step.variable else ""
            return [label + scale, step.role, regression_name(model), terms, joint.missing[step.variable]]

        dropped = [
            f"{name} from the {model.step.role} model of {request.label(model.step.variable)}"
            for model in joint.submodels
            for name in model.recipe.names
            if name not in model.names
        ]
        note = f"Left out, since other columns already give them: {listed(dropped)}." if dropped else ""
        columns = [*map(Column, ("Variable", "Role", "Regression", "Predictors")), Column("Missing", "count")]
        return Table("The sub-models, in order", columns, list(map(row, joint.submodels)), note)

    def _delta_table(self) -> Table:
        tails = (1 + np.array([-1, 1]) * self.fitter.task.confidence) / 2
        rows: list[list[str | float]] = []
        for name, prior, column in self._random:
            draws = self.sampled.coefficients[:, column]
            rows.append([name, "prior", prior.mean, prior.sd, *prior.quantile(tails)])
            rows.append([name, "posterior", draws.mean(), draws.std(ddof=1), *np.quantile(draws, tails)])
        columns = [Column("Parameter"), Column("Distribution"), *_numbers("Mean", "SD", "Lower", "Upper")]
        note = (
            f"Lower and upper are {self._level} limits. The data inform delta only through the form of the sub-models "
            "and the terms that the model of being observed leaves out."
        )
        return Table("Delta before and after the data", columns, rows, note)

    def _prior_against_posterior(self) -> Figure:
        panels = []
        for name, prior, column in self._random[:_PANELS]:
            heights, edges = np.histogram(self.sampled.coefficients[:, column], _BARS, density=True)
            low, high = prior.quantile([0.002, 0.998])
            x = np.linspace(min(low, edges[0]), max(high, edges[-1]), 81)
            series = [
                Series("bars", ((edges[1:] + edges[:-1]) / 2).tolist(), heights.tolist(), "Posterior"),
                Series("dashed", x.tolist(), np.exp(prior.log_density(x)).tolist(), "Prior"),
            ]
            panels.append(Panel(name, "Density", series))
        return Figure(
            "Delta's prior against its posterior",
            "A histogram of delta's posterior draws, with the prior's density drawn over it.",
            panels,
        )

    def _against_delta(self, coefficients: Floats, means: Floats) -> Figure:
        name, _, column = self._random[0]
        deltas = thinned(self.sampled.coefficients, len(self.draws))[:, column]
        names, confidence, ratio = self.fitter.task.model.names, self.fitter.task.confidence, self.findings.ratio
        axis, panels = (ratio or "coefficient").capitalize(), []
        for term in self.findings.focus[:_PANELS]:
            values = self.draws[:, names.index(term)]
            series = _banded(deltas, np.exp(values) if ratio else values, confidence)
            panels.append(Panel(name, axis, [series], self.findings.labels[term], log_y=bool(ratio)))
        panels.append(
            Panel(name, self._mean_name, [_banded(coefficients[:, column], means, confidence)], "Implied for all rows")
        )
        caption = (
            f"How the results depend on delta: medians and {self._level} limits within {_BANDS} equally probable "
            "bands of its posterior"
        )
        return Figure(caption, "The estimate and the outcome's overall mean, each against delta.", panels)

    def _implied_mean(self, means: Floats) -> Table:
        joint, task = self.fitter.joint, self.fitter.task
        values = joint.columns[joint.plan.outcome]
        seen = ~np.isnan(values)
        share, observed = np.average(seen, weights=joint.weights), np.average(values[seen], weights=joint.weights[seen])
        implied = np.column_stack([(means - share * observed) / (1 - share), means])
        rows: list[list[str | float | None]] = [["Observed values", observed, None, None]]
        for found in self.fitter.survey.estimates(["Missing values, implied", "Overall, implied"], implied):
            rows.append([found.term, found.estimate, found.lower, found.upper])
        weighted = ", with the design's weights" if task.study.design.declared else ""
        titles = (self._mean_name, "Lower", "Upper")
        columns = [Column(title, "share" if self._mean_name == "Prevalence" else "number") for title in titles]
        caption = f"The {self._mean_name.lower()} of {task.request.label(joint.plan.outcome)} that the model implies"
        note = f"Implied values are posterior medians with {self._level} limits. They describe this sample{weighted}."
        return Table(caption, [Column("Rows"), *columns], rows, note)

    @property
    def _watched_names(self) -> list[str]:
        labels = (self.findings.labels.get(name, name) for name in self.fitter.joint.outcome.names)
        return [*labels, *(name for name, _, _ in self._random)]

    def _convergence(self) -> Table:
        run = self.sampled.run
        found = run.diagnostics
        rows = [
            [name, f"{rhat:.3f}", *(round(size) if np.isfinite(size) else None for size in sizes)]
            for name, rhat, *sizes in zip(self._watched_names, found.rhat, found.bulk_ess, found.tail_ess, strict=True)
        ]
        columns = [
            Column("Parameter"),
            Column("Split R-hat", "number"),
            Column("Bulk ESS", "integer"),
            Column("Tail ESS", "integer"),
        ]
        note = (
            f"R-hat must be at most {LARGEST_RHAT}, and each effective sample size (ESS) at least {SMALLEST_ESS}. "
            f"Divergent draws: {run.divergences}. Finer integration would move no result by more than "
            f"{run.quadrature_error:.3f} posterior SDs; the limit is {LARGEST_ERROR}."
        )
        return Table("Convergence of the chains", columns, rows, note)

    def _traces(self) -> Figure:
        names, traces = self._watched_names, self.sampled.traces[:_TRACED_CHAINS]
        focus = [name for name in map(self.findings.labels.get, self.findings.focus) if name in names][:_PANELS]
        steps = np.arange(0, traces.shape[1], -(-traces.shape[1] // _TRACE_POINTS))
        panels = [
            Panel(
                "Draw",
                "Coefficient",
                [
                    Series("line", (steps + 1).tolist(), trace[steps, names.index(name)].tolist(), f"Chain {chain}")
                    for chain, trace in enumerate(traces, start=1)
                ],
                name,
            )
            for name in (*(focus or names[:1]), *(name for name, _, _ in self._random[:_PANELS]))
        ]
        caption = (
            "Traces of the main parameters after warm-up, thinned. Chains that have mixed overlap without a trend."
        )
        return Figure(caption, "Each chain's draws in order.", panels)


def _numbers(*titles: str) -> list[Column]:
    return [Column(title, "number") for title in titles]


def _banded(deltas: Floats, values: Floats, confidence: float) -> Series:
    bands = np.array_split(np.argsort(deltas), _BANDS)
    limits = np.array([np.quantile(values[band], [0.5, (1 - confidence) / 2, (1 + confidence) / 2]) for band in bands])
    median, lower, upper = limits.T.tolist()
    return Series("line", [float(np.median(deltas[band])) for band in bands], median, "", lower, upper)
