"""Which variables an analysis imputes, with which imputers, and in which order."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr

from prespec.engine.contract.task import Task
from prespec.engine.data.codebook import Codebook
from prespec.engine.data.columns import Columns, row_count
from prespec.engine.data.study import Study
from prespec.engine.imputation.options import DEFAULT_IMPUTERS, MOST_FREE_LEVELS, SHIFTABLE_IMPUTERS
from prespec.engine.stats.arrays import Floats, Mask
from prespec.engine.stats.imputation.imputer import Imputer
from prespec.spec_schema.dependencies import ancestry, inputs_of
from prespec.spec_schema.syntax import Name
from prespec.spec_schema.terms import TermList

MOST_CUT_OFF, MOST_SKEWNESS = 0.02, 0.5
MOST_LEVELS_BY_STRATA = 1_000


@dataclass(frozen=True)
class Scope:
    study: Study
    rows: Mask
    auxiliary: TermList
    filled: tuple[str, ...]
    """Every incomplete variable that the analysis needs, derived ones included."""
    imputers: dict[str, Imputer]
    """For each variable to impute, in the order of the visits."""
    compatible: tuple[str, ...]
    downstream: frozenset[str]
    """The outcome, and those of its sources that a covariate's own model must not hold."""
    misfits: tuple[str, ...]
    """The variables due to be imputed as normal, but whose range, skew or log link would then bias the analysis."""
    log_linear: str | None
    """The outcome, if its default imputer must follow the analysis model's log link."""

    @classmethod
    def of(
        cls, task: Task[Any], rows: Mask, auxiliary: TermList, shifted: Collection[str], outrun: Collection[str] = ()
    ) -> "Scope":
        """The covariates in `outrun` are imputed compatibly, whatever their terms."""
        study, spec = task.study, task.request.spec
        variables = study.codebook.variables
        filled = incomplete_ancestry(study, rows, (*spec.variables, *auxiliary.variables))
        targets = [name for name in filled if not variables[name].derive]
        downstream = _downstream(task, filled, auxiliary)
        transformed = _in_curved_terms(task)
        curved = {*transformed, *_in_count_model(task), *_cut_by_domain(task, rows), *outrun}
        modelled = any(not variables[name].derive and variables[name].type != "categorical" for name in downstream)
        compatible = [name for name in targets if task.options.compatible and name in curved and modelled]
        # A gate is judged by the answers that it would reveal, so behind a shut gate they must not follow the outcome.
        questions = set(study.codebook.dependants(compatible)) - downstream
        compatible = [name for name in targets if name in compatible or name in questions]

        def rank(name: str) -> tuple[int, int]:
            stage = 1 if name in compatible else 2 if compatible and name in downstream else 0
            return stage, int(np.count_nonzero(np.isnan(study.columns[name]) & rows))

        outcome, order = spec.formula.outcome, _gates_first(study, sorted(targets, key=rank))
        if not isinstance(outcome.tree, Name) or variables[outcome.tree.name].derive:
            transformed += study.codebook.sources(outcome.variables, gates=False)
        imputers, misfits = _choose_imputers(task, rows, order, shifted, transformed)
        log_linear = str(outcome) if _models_a_count(task) and str(outcome) not in task.options.imputers else None
        return cls(study, rows, auxiliary, filled, imputers, tuple(compatible), downstream, misfits, log_linear)

    def missing(self, name: str) -> Mask:
        return self.rows & np.isnan(self.study.columns[name])

    def donors(self, name: str) -> Mask:
        return donor_rows(self.study, self.rows, name)

    @property
    def incomplete(self) -> Mask:
        rows: Mask = np.any([np.zeros_like(self.rows), *map(self.missing, self.imputers)], axis=0)
        return rows


def gate_of(codebook: Codebook, name: str, columns: Columns) -> Floats:
    """1 where the variable applies, 0 where it does not, and NaN where that is unknown."""
    gate = codebook.rules[name].gate if name in codebook.rules else None
    return gate(columns) if gate else np.ones(row_count(columns))


def donor_rows(study: Study, rows: Mask, name: str) -> Mask:
    """Those that answered. Behind an unknown gate, `otherwise` may be no answer; the others then go with it."""
    values = study.columns[name]
    donors: Mask = rows & ~np.isnan(values)
    if name in study.not_applicable:
        donors &= ~study.not_applicable[name]
        unknown = np.isnan(gate_of(study.codebook, name, study.columns))
        if (values[donors & unknown] == study.codebook.rules[name].otherwise).any():
            donors &= ~unknown
    return donors


def incomplete_ancestry(study: Study, rows: Mask, names: Iterable[str]) -> tuple[str, ...]:
    """The incomplete ones among the names, and the incomplete variables that they follow from, by first use."""
    found: dict[str, None] = {}
    pending = list(names)[::-1]
    while pending:
        if (name := pending.pop()) not in found and (np.isnan(study.columns[name]) & rows).any():
            found[name] = None
            pending += inputs_of(study.codebook.variables[name])[::-1]
    return tuple(found)


def _downstream(task: Task[Any], filled: Collection[str], auxiliary: TermList) -> frozenset[str]:
    """A source that is a covariate is left out, and so is a complete one that predicts, such as a baseline."""
    spec, variables = task.request.spec, task.study.codebook.variables
    covariates = [name for part in (spec.formula.terms, spec.offset, spec.domain) if part for name in part.variables]
    behind = frozenset(ancestry(variables, spec.formula.outcome.variables, gates=False))
    behind -= set(ancestry(variables, covariates, gates=False))
    narrowed = behind.intersection(filled) or behind.difference(auxiliary.variables)
    return narrowed if any(not variables[name].derive for name in narrowed) else behind


def _in_curved_terms(task: Task[Any]) -> tuple[str, ...]:
    """The sources of the model's interactions, transformations, derived covariates and offset."""
    spec, variables = task.request.spec, task.study.codebook.variables
    terms = [term for term in spec.formula.terms if not term.is_plain or variables[term.variables[0]].derive]
    names = [*TermList.of(terms).variables, *(spec.offset.variables if spec.offset else ())]
    return task.study.codebook.sources(names, gates=False)


def _cut_by_domain(task: Task[Any], rows: Mask) -> list[str]:
    """The numbers and ordinals whose imputation decides the domain. The outcome's model changes where they cross it."""
    spec, codebook = task.request.spec, task.study.codebook
    if not spec.domain or not np.isnan(task.model.domain(task.study.columns)[rows]).any():
        return []
    gates = [
        gate for name in ancestry(codebook.variables, spec.variables) if (gate := codebook.variables[name].applies_if)
    ]
    tied = codebook.sources([*spec.formula.outcome.variables, *(name for gate in gates for name in gate.variables)])
    names = codebook.sources(spec.domain.variables, gates=False)
    return [
        name for name in names if name not in tied and codebook.variables[name].type not in ("binary", "categorical")
    ]


def _models_a_count(task: Task[Any]) -> bool:
    """Whether the outcome's mean is exponential in the terms, which a linear imputation model misses."""
    return task.model.family.link == "log" and task.model.outcome_type != "binary"


def _in_count_model(task: Task[Any]) -> list[str]:
    """The covariates of such a model whose imputation the plan leaves to the defaults."""
    codebook = task.study.codebook
    names = codebook.sources(task.request.spec.formula.terms.variables, gates=False) if _models_a_count(task) else ()
    return [name for name in names if name not in task.options.imputers]


def _choose_imputers(
    task: Task[Any], rows: Mask, names: Iterable[str], shifted: Collection[str], transformed: Collection[str]
) -> tuple[dict[str, Imputer], tuple[str, ...]]:
    """Each variable's imputer, and the misfits."""
    study, named, imputers, misfits = task.study, task.options.imputers, {}, []
    for name in names:
        defaults = SHIFTABLE_IMPUTERS if name in shifted else DEFAULT_IMPUTERS
        chosen = named.get(name, defaults[study.codebook.variables[name].type])
        if chosen == "ordinal" and name not in named and _has_free_levels(task, name):
            chosen = "multinomial"
        is_amount = _models_a_count(task) and name == str(task.request.spec.formula.outcome)
        if chosen == "normal" and (is_amount or _is_far_from_normal(study, name, rows, name in transformed)):
            misfits.append(name)
            chosen = named.get(name, "pmm")
        imputers[name] = task.request.imputers[chosen]
    return imputers, tuple(misfits)


def _has_free_levels(task: Task[Any], name: str) -> bool:
    """Whether an ordinal's default imputer gives each level its own coefficients, as the analysis model does.

    Proportional odds would draw the effects of its levels toward an even spacing.
    """
    codebook, options = task.study.codebook, task.options
    levels, strata = (
        len(codebook.variables[name].levels),
        len(task.study.design.stratum_labels) * options.design_predictors,
    )
    is_small = levels <= MOST_FREE_LEVELS and levels * strata <= MOST_LEVELS_BY_STRATA
    return options.screen == "add" and is_small and name in codebook.sources(task.request.spec.variables, gates=False)


def _is_far_from_normal(study: Study, name: str, rows: Mask, is_transformed: bool) -> bool:
    """Its range would cut off much of a fitted normal, or it is skewed and the model uses a function of it."""
    values = study.columns[name][donor_rows(study, rows, name)]
    if len(values) < 2 or not (sd := values.std()):
        return False
    low, high = (np.array(study.codebook.variables[name].range or (-np.inf, np.inf)) - values.mean()) / sd
    skewness = np.mean((values - values.mean()) ** 3) / sd**3
    return bool(ndtr(low) + ndtr(-high) > MOST_CUT_OFF or (is_transformed and abs(skewness) > MOST_SKEWNESS))


def _gates_first(study: Study, targets: list[str]) -> list[str]:
    """The same order, but with each gate moved to just before the first of its questions, and the rest after it."""
    variables = study.codebook.variables
    gates = {name: [gate for gate in targets if gate in ancestry(variables, [name])[1:]] for name in targets}
    order: dict[str, None] = {}

    def place(name: str) -> None:
        for gate in gates[name]:
            if gate not in order:
                place(gate)
        if name not in order:
            order[name] = None
            for question in targets:
                if name in gates[question] and set(gates[question]) <= order.keys():
                    place(question)

    for name in targets:
        place(name)
    return list(order)
