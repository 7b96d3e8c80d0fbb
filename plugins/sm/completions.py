"""The completions of each row: every level of what is discrete, and quadrature nodes for what is continuous.

Nodes are placed once, for given coefficients, and then stay put. That makes the likelihood a finite sum over fixed
rows of data, whatever interactions, derived variables and skip logic the sub-models hold.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from prespec.engine.api import AnalysisFailure, listed
from prespec.engine.api.numeric import Codes, Columns, Floats, Mask, Streams, crossed
from prespec.plugins.sm import rules
from prespec.plugins.sm.joint import IMPOSSIBLE, Joint
from prespec.plugins.sm.kernel import CATEGORICAL, NORMAL, POISSON
from prespec.plugins.sm.likelihood import Block, Likelihood
from prespec.plugins.sm.modes import find_modes

MOST_ROW_CELLS = 500_000
"""Completions of one row."""

_BLOCK_CELLS = 50_000
_DONORS = 16
_STEEP = 3.0
"""Past this delta, per residual SD of the outcome, being observed acts on it as a threshold."""
_MOST_STEEP_LEVELS = 8


@dataclass(frozen=True)
class Completions:
    """Some rows, with values (completion, row) for the sub-models whose variables they lack."""

    rows: Codes
    values: dict[int, Floats]
    log_weights: Floats

    def times(self, values: dict[int, Floats], log_weights: Floats) -> "Completions":
        """Cross each completion with new ones. Their arrays broadcast to (new completion, old completion, row)."""
        shape = (len(log_weights), *self.log_weights.shape)
        if shape[0] * shape[1] > MOST_ROW_CELLS:
            raise AnalysisFailure(
                f"Integrating over what one row lacks would take more than the limit of {MOST_ROW_CELLS:,} points. "
                "Use fewer incomplete auxiliaries, or use narfcs."
            )

        def flat(array: Floats) -> Floats:
            return np.broadcast_to(array, shape).reshape(-1, shape[2])

        together = {index: flat(array) for index, array in (self.values | values).items()}
        return Completions(self.rows, together, flat(self.log_weights + log_weights))

    @property
    def _flat(self) -> tuple[Codes, dict[int, Floats]]:
        return np.tile(self.rows, len(self.log_weights)), {index: part.ravel() for index, part in self.values.items()}

    def columns(self, joint: Joint) -> Columns:
        """The data with a row for each completion."""
        return joint.completed(*self._flat)

    def shares(self, likelihood: Likelihood, coefficients: Floats) -> Floats:
        """Each completion's posterior probability. `likelihood` is that of these rows alone."""
        densities = likelihood.densities(coefficients).reshape(self.log_weights.shape)
        shares = np.exp(densities - densities.max(axis=0))
        return np.asarray(shares / shares.sum(axis=0))

    def block(self, joint: Joint, weights: Floats) -> Block:
        cells = joint.cells(*self._flat).reshape(-1, *self.log_weights.shape)
        if (stuck := (cells[0] == IMPOSSIBLE).all(axis=0)).any():
            terms = listed(dict.fromkeys(str(term) for model in joint.submodels for term in model.step.terms))
            raise AnalysisFailure(f"In {stuck.sum():,} rows, some of {terms} cannot be worked out.")
        cells[0] += self.log_weights
        return Block(cells, weights[self.rows])

    def likelihood(self, joint: Joint, weights: Floats) -> Likelihood:
        return Likelihood(joint.program, [self.block(joint, weights)])


@dataclass(frozen=True)
class Pattern:
    """The rows that lack the same variables, and those variables' sub-models by how they are integrated."""

    rows: Codes
    discrete: list[int]
    counts: list[int]
    rough: list[int]
    """Read through a curve or a threshold, or multiplied by a later missing value."""
    smooth: list[int]
    extra_levels: int = 0
    """For the rough ones."""

    @property
    def has_random_nodes(self) -> bool:
        return bool(self.rough) or rules.is_scattered(len(self.smooth), rough=False)


class Completer:
    def __init__(self, joint: Joint, streams: Streams) -> None:
        self.joint, self._streams = joint, streams
        lacking = np.array([np.isnan(joint.columns[model.step.variable]) for model in joint.submodels[:-1]])
        codes = np.zeros(joint.columns.count, dtype=np.intp)
        for gaps in lacking:
            codes = crossed(codes, gaps.astype(np.intp))
        self.patterns = [self._pattern(rows, lacking[:, rows[0]]) for rows in rows_by_code(codes)]
        self.has_nodes = any(pattern.counts or pattern.rough or pattern.smooth for pattern in self.patterns)
        self._donors = streams.rng(1).integers(joint.columns.count, size=_DONORS)

    def _pattern(self, rows: Codes, lacking: Mask) -> Pattern:
        models = {int(index): self.joint.submodels[index] for index in np.flatnonzero(lacking)}
        of = {
            family: [m for m in models if models[m].target.family == family]
            for family in (CATEGORICAL, POISSON, NORMAL)
        }
        names = [models[m].step.variable for m in of[NORMAL]]
        terms = [term.variables for model in self.joint.submodels for term in model.step.terms]
        multiplied = {name for term in terms for name in [name for name in names if name in term][:-1]}
        rough = [
            m for m, name in zip(of[NORMAL], names, strict=True) if name in multiplied or self.joint.plan.is_rough(name)
        ]
        return Pattern(rows, of[CATEGORICAL], of[POISSON], rough, [m for m in of[NORMAL] if m not in rough])

    def complete(self, weights: Floats, level: int, coefficients: Floats) -> Iterator[Completions]:
        """The rows that have a weight, a few at a time, with nodes at this `level` placed for these coefficients."""
        for number, usual in enumerate(self.patterns):
            pattern, rng = self._allowing_for_delta(usual, coefficients), self._streams.rng(2, number, level)
            size = rules.size(len(pattern.rough), True, level + pattern.extra_levels)
            size *= rules.size(len(pattern.smooth), False, level)
            size *= int(np.prod([len(self.joint.submodels[index].levels) for index in pattern.discrete]))
            for rows, lattice in self._with_counts(
                pattern, pattern.rows[weights[pattern.rows] > 0], level, coefficients
            ):
                step = max(_BLOCK_CELLS // (size * max(len(lattice[0]), 1)), 1)
                for part in (slice(first, first + step) for first in range(0, len(rows), step)):
                    found = Completions(rows[part], {}, np.zeros((1, len(rows[part]))))
                    for index in pattern.counts:
                        found = found.times({index: lattice[0][:, None, part]}, lattice[1][:, None, part])
                    for index in pattern.discrete:
                        levels = self.joint.submodels[index].levels[:, None, None]
                        found = found.times({index: levels}, 0 * levels)
                    if pattern.rough:
                        found = self._with_rough(found, pattern, level + pattern.extra_levels, coefficients, rng)
                    yield (
                        self._with_smooth(found, pattern.smooth, level, coefficients, rng) if pattern.smooth else found
                    )

    def _allowing_for_delta(self, pattern: Pattern, coefficients: Floats) -> Pattern:
        """A steep delta makes a continuous outcome rough, and its nodes as much closer as its threshold is sharper."""
        outcome = self.joint.outcome_index
        if pattern.rough or outcome not in pattern.smooth:
            return pattern
        slope = np.abs(self.joint.deltas(coefficients)).max() * self.joint.residual_sd(outcome, coefficients)
        if not slope > _STEEP:
            return pattern
        extra_levels = int(np.clip(2 * np.log2(slope / _STEEP) - 1, 0, _MOST_STEEP_LEVELS))
        smooth = [index for index in pattern.smooth if index != outcome]
        return replace(pattern, rough=[outcome], smooth=smooth, extra_levels=extra_levels)

    def _predictions(self, index: int, pattern: Pattern, rows: Codes, coefficients: Floats) -> tuple[Floats, Floats]:
        """The mean and the SD of a sub-model's linear predictor, as a few donors stand in for what the rows lack."""
        joint, lacking = self.joint, pattern.discrete + pattern.counts + pattern.rough + pattern.smooth
        donors = self._donors if min(lacking) < index else self._donors[:1]
        drawn = {m: joint.modelled_values(joint.submodels[m], joint.filled)[donors].repeat(len(rows)) for m in lacking}
        cells = joint.cells(np.tile(rows, len(donors)), drawn)
        predictor = joint.program.submodels[index, 1]
        own = slice(*joint.program.predictors[predictor : predictor + 2])
        eta = (coefficients[own] @ cells[joint.program.columns[own]]).reshape(len(donors), -1)
        possible = (cells[0] > IMPOSSIBLE).reshape(eta.shape)
        possible |= ~possible.any(axis=0)
        return eta.mean(axis=0, where=possible), eta.std(axis=0, where=possible)

    def _with_counts(
        self, pattern: Pattern, rows: Codes, level: int, coefficients: Floats
    ) -> Iterator[tuple[Codes, tuple[Floats, Floats]]]:
        """The rows in groups that need a like number of values for a missing count, with those values."""
        if not pattern.counts:
            yield rows, (np.empty(0), np.empty(0))
            return
        log_mean, spread = self._predictions(pattern.counts[0], pattern, rows, coefficients)
        first, stride, count = rules.count_range(log_mean, spread, level, np.abs(self.joint.deltas(coefficients)).max())
        for group in rows_by_code(np.ceil(4 * np.log2(count)).astype(np.intp)):
            steps = np.arange(min(count[group].max(), MOST_ROW_CELLS + 1))[:, None]
            yield rows[group], (first[group] + stride[group] * steps, np.log(stride[group]) + 0 * steps)

    def _with_rough(
        self, found: Completions, pattern: Pattern, level: int, coefficients: Floats, rng: np.random.Generator
    ) -> Completions:
        """Nodes that span all that each variable's own sub-model allows, since the rest may give it several peaks."""
        nodes, log_weights = rules.rule(len(pattern.rough), True, level, len(found.rows), rng)
        values = {}
        for axis, index in enumerate(pattern.rough):
            mean, spread = self._predictions(index, pattern, found.rows, coefficients)
            spread = np.hypot(spread, self.joint.residual_sd(index, coefficients))
            values[index] = (mean + spread * nodes[:, :, axis])[:, None]
            log_weights = log_weights + np.log(spread)
        return found.times(values, log_weights[:, None])

    def _with_smooth(
        self, found: Completions, indices: list[int], level: int, coefficients: Floats, rng: np.random.Generator
    ) -> Completions:
        """Adaptive quadrature (Liu and Pierce 1994): nodes round the mode that each completion so far leaves."""
        centres, spreads = np.array(
            [[self.joint.submodels[m].centre, self.joint.submodels[m].spread] for m in indices]
        ).T

        def placed(standard: Floats, log_weights: Floats) -> Completions:
            values = centres + spreads * standard
            return found.times({index: values[..., axis] for axis, index in enumerate(indices)}, log_weights)

        def log_density(standard: Floats) -> Floats:
            likelihood = placed(standard, np.zeros((len(standard), 1, 1))).likelihood(self.joint, self.joint.weights)
            return likelihood.densities(coefficients).reshape(standard.shape[:-1])

        mode, root = find_modes(log_density, np.zeros((*found.log_weights.shape, len(indices))))
        nodes, log_weights = rules.rule(len(indices), False, level, len(found.rows), rng)
        volume = np.log(np.diagonal(root, axis1=-2, axis2=-1) * spreads).sum(axis=-1)
        return placed(mode + np.einsum("crij,nrj->ncri", root, nodes), log_weights[:, None] + volume)


def rows_by_code(codes: Codes) -> list[Codes]:
    """The positions that hold each code, in ascending order of code."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
