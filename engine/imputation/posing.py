"""Pose the sampler's problem for one group of a study's rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil, floor
from typing import Any

import numpy as np

from prespec.engine.contract.task import Task
from prespec.engine.data.columns import Columns, Overlay, Rows
from prespec.engine.data.evaluate import Evaluator
from prespec.engine.imputation.gates import GAPS, GateFitter
from prespec.engine.imputation.logic import BLANK, Logic, answer_key, logic_columns
from prespec.engine.imputation.outcome_scale import OutcomeScale, OutcomeScaleFitter
from prespec.engine.imputation.predictors import Predictors
from prespec.engine.imputation.scope import gate_of
from prespec.engine.stats.arrays import Codes, Floats, Mask
from prespec.engine.stats.imputation.imputer import Imputer
from prespec.engine.stats.imputation.problem import OutcomeModel, Problem, Target, pattern_order
from prespec.engine.stats.imputation.table import Plain
from prespec.engine.stats.links import Link
from prespec.spec_schema.problems import AnalysisFailure
from prespec.spec_schema.variables import Variable


@dataclass(frozen=True)
class Group:
    """Rows that are imputed together."""

    where: str
    """Words for messages, such as " where arm is active"; empty without `by`."""
    rows: Codes
    """The study's row for each of the problem's."""
    problem: Problem


class Poser:
    """Builds the targets once for all of the study's rows, and cuts them to each group."""

    def __init__(self, task: Task[Any], predictors: Predictors) -> None:
        self.task, self.predictors, self.scope = task, predictors, predictors.scope
        outcome = task.request.spec.formula.outcome
        self.response = predictors.add(
            str(outcome), [str(outcome)], partial(_as_column, task.model.outcome), "response", outcome.variables
        )
        """The block of the analysis model's outcome."""
        ungated = (name for name in self.scope.imputers if name not in task.study.codebook.rules)
        gaps: Floats = np.sum([np.zeros(task.study.rows), *map(self.scope.missing, ungated)], axis=0)
        self.columns = Overlay(task.study.columns, predictors.columns | logic_columns(task.study) | {GAPS: gaps})
        self.targets = [self._target(name) for name in self.scope.imputers]

    def groups(self) -> list[Group]:
        """Those with something to impute."""
        by, study, rows = self.task.options.by, self.task.study, self.scope.rows
        masks = {"": rows}
        if by:
            levels = study.codebook.variables[by].level_names
            masks = {
                f" where {study.codebook.label(by)} is {level}": rows & (study.columns[by] == code)
                for code, level in enumerate(levels)
            }
        incomplete = self.scope.incomplete
        return [self._group(where, np.flatnonzero(mask)) for where, mask in masks.items() if (mask & incomplete).any()]

    def _group(self, where: str, rows: Codes) -> Group:
        targets = [target for target in self.targets if target.recipients[rows].any()]
        for target in targets:
            if not target.donors[rows].any():
                raise AnalysisFailure(f"'{target.name}' has no observed value{where}, so it cannot be imputed.")
        rows = rows[pattern_order([target.recipients[rows] for target in targets])]
        clusters = self.task.study.design.clusters if self.task.options.cluster_effects else None
        blocks = [predictor.block for predictor in self.predictors.all]
        cut = [_cut(target, rows) for target in targets]
        numbered = None if clusters is None else _by_first_row(clusters[rows])
        return Group(where, rows, Problem(Rows(self.columns, rows), blocks, cut, numbered, self.predictors.side))

    def _target(self, name: str) -> Target:
        scope, codebook = self.scope, self.task.study.codebook
        variable = codebook.variables[name]
        logic = Logic.of(scope, name, self.predictors.factors, self.task.model.domain)
        return Target(
            name,
            answer_key(codebook, name),
            self._imputer(name, logic),
            scope.donors(name),
            scope.missing(name),
            self.predictors.of_target(name),
            len(variable.level_names),
            _bounds(variable),
            variable.type == "count",
            logic,
            self._outcome_model(name) if name in scope.compatible else None,
            name == scope.log_linear,
            not variable.level_names and name not in self.task.options.imputers,
        )

    def _imputer(self, name: str, logic: Logic | None) -> Imputer:
        imputer, missing = self.scope.imputers[name], self.scope.missing(name)
        if logic and any((remains[missing] > BLANK).any() for remains in logic.remains(self.columns)):
            return replace(imputer, start=partial(GateFitter, imputer.start, logic))
        if imputer.name == "pmm" and name not in self.task.options.imputers and (scale := self._outcome_scale(name)):
            return replace(imputer, start=partial(OutcomeScaleFitter, imputer.start, self.response, scale))
        return imputer

    def _outcome_scale(self, name: str) -> OutcomeScale | None:
        """If the outcome of a linear model is a one-to-one function of this variable alone."""
        study, model, outcome = self.task.study, self.task.model, self.task.request.spec.formula.outcome
        codebook, donors = study.codebook, np.flatnonzero(self.scope.donors(name))
        is_function = codebook.sources(outcome.variables, gates=False) == (name,) and str(outcome) != name
        if not (is_function and model.family.link == "identity" and len(donors)):
            return None

        def outcome_of(values: Floats) -> Floats:
            row = Rows(study.columns, np.full(len(values), donors[0]))
            return model.outcome(codebook.refresh(row, {name: values}, forced=True))

        y = study.columns[name][donors]
        scale = OutcomeScale.of(y, _bounds(codebook.variables[name]), outcome_of)
        # A gate of the outcome can make it differ between rows that hold the same value.
        return scale if np.array_equal(outcome_of(y), model.outcome(Rows(study.columns, donors))) else None

    def _outcome_model(self, name: str) -> OutcomeModel:
        """Where the covariate is part of the outcome, as a baseline is of a change, the other source responds."""
        scope, study, model = self.scope, self.task.study, self.task.model
        response, kind, known = self.response, model.outcome_type, ~np.isnan(model.outcome(study.columns))
        if name in self.predictors.all[response].block.depends_on:
            sources: Sequence[str] = study.codebook.sources(model.spec.formula.outcome.variables, gates=False)
            source = next(
                s for s in sources if s in scope.downstream and study.codebook.variables[s].type != "categorical"
            )
            response = self.predictors.add(source, [source], Plain(source), "response", (source,))
            kind, known = study.codebook.variables[source].type, ~np.isnan(study.columns[source])
        elif self._is_partly_observed():
            known = scope.rows.copy()
        if name not in self.predictors.behind_domain:
            known &= model.domain(study.columns) != 0
        link: Link = "logit" if kind == "binary" else "log" if model.family.link == "log" else "identity"
        asked = scope.donors(name) | (scope.missing(name) & (gate_of(study.codebook, name, study.columns) == 1))
        return OutcomeModel(
            response, link, self.predictors.of_outcome(name), known, self.predictors.of_covariate(name), asked
        )

    def _is_partly_observed(self) -> bool:
        """Whether a row that lacks the outcome can hold a part of it, or its gate. The imputed outcome then counts."""
        codebook = self.scope.study.codebook
        variables = [codebook.variables[name] for name in self.scope.downstream.intersection(self.scope.filled)]
        return sum(not one.derive for one in variables) > 1 or any(one.applies_if for one in variables)


def _as_column(evaluate: Evaluator, columns: Columns) -> Floats:
    return evaluate(columns)[:, None]


def _bounds(variable: Variable) -> tuple[float, float]:
    if variable.type == "count":
        return (max(0, ceil(variable.range[0])), floor(variable.range[1])) if variable.range else (0, np.inf)
    return variable.range or (-np.inf, np.inf)


def _cut(target: Target, rows: Codes) -> Target:
    outcome = target.outcome
    if outcome:
        known: Mask = outcome.known[rows]
        outcome = replace(outcome, known=known, covariate_rows=outcome.covariate_rows[rows]) if known.any() else None
    return replace(target, donors=target.donors[rows], recipients=target.recipients[rows], outcome=outcome)


def _by_first_row(codes: Codes) -> Codes:
    """Renumber in order of appearance, so that draws do not depend on the labels."""
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    numbers: Codes = first.argsort().argsort()[inverse]
    return numbers
