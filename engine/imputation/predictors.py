"""The predictors of the imputation models, as blocks of columns for the sampler."""

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from prespec.engine.contract.task import Task
from prespec.engine.data.columns import Columns, Rows
from prespec.engine.data.recipe import Recipe
from prespec.engine.imputation.domain import Factor, outside, quadratic
from prespec.engine.imputation.scope import Scope
from prespec.engine.stats.arrays import Codes, Floats
from prespec.engine.stats.imputation.table import Block, Plain
from prespec.spec_schema.dependencies import ancestry
from prespec.spec_schema.fields import Expr
from prespec.spec_schema.problems import AnalysisFailure
from prespec.spec_schema.syntax import Node
from prespec.spec_schema.terms import Term, TermList, as_spline

MOST_STRATA = 500

Role = Literal["model", "offset", "other", "side", "quadratic", "design", "indicator", "screen", "response"]

WEIGHT, _STRATUM = "design(weight)", "design(stratum)"


@dataclass(frozen=True)
class Predictor:
    block: Block
    role: Role
    variables: tuple[str, ...] = ()
    about: str | None = None
    """The variable whose missingness it marks, or for whose model the screen found it."""


class Predictors:
    """In the order in which they are kept if some are collinear: the analysis model's terms come first."""

    def __init__(self, task: Task[Any], scope: Scope, weights: Floats, indicators: bool) -> None:
        self.scope, self.all = scope, list[Predictor]()
        self.columns: dict[str, Floats] = {}
        """What the blocks read besides the study's variables."""
        spec, codebook = task.request.spec, scope.study.codebook
        self._beyond_domain = bool((task.model.domain(scope.study.columns)[scope.rows] != 1).any())
        self.behind_domain = frozenset(ancestry(codebook.variables, spec.domain.variables if spec.domain else ()))
        offset = TermList.of([Term((spec.offset.tree,))] if spec.offset else [])
        self.terms = spec.formula.terms + _further_terms(task, scope) + offset
        recipe = Recipe(self.terms, codebook, Rows(scope.study.columns, scope.rows))
        for term in self.terms:
            if term in spec.formula.terms.terms:
                self._add_term(task.model.recipe, term, "model")
            else:
                self._add_term(recipe, term, "offset" if term in offset.terms and not term.is_plain else "other")
        self.side: int | None = None
        """The block that marks the rows outside the domain, if any take part."""
        if spec.domain and self._beyond_domain:
            self._add_domain_products(task, spec.domain)
        if task.options.design_predictors:
            self._add_design(task, weights)
        for name in scope.imputers if indicators and len(scope.imputers) > 1 else ():
            key = f"missing({name})"
            self.columns[key] = scope.missing(name).astype(np.float64)
            label = f"missingness of {codebook.label(name)}"
            self.add(label, [label], Plain(key), "indicator", about=name)

    def add(
        self,
        label: str,
        names: Sequence[str],
        compute: Callable[[Columns], Floats],
        role: Role,
        variables: tuple[str, ...] = (),
        about: str | None = None,
    ) -> int:
        if self._beyond_domain and not isinstance(compute, Plain):
            compute = partial(_zero_where_undefined, compute)
        depends_on = frozenset(ancestry(self.scope.study.codebook.variables, variables))
        self.all.append(
            Predictor(Block(label, tuple(names), compute, depends_on, role == "response"), role, variables, about)
        )
        return len(self.all) - 1

    def _add_term(self, recipe: Recipe, term: Term, role: Role) -> None:
        indices = recipe.indices_of(term)
        is_number = term.is_plain and not self.scope.study.codebook.variables[term.variables[0]].is_factor
        compute = Plain(term.variables[0]) if is_number else partial(recipe.matrix, indices=indices)
        self.add(
            recipe.label_of(term), [recipe.columns[index].label for index in indices], compute, role, term.variables
        )

    def _add_domain_products(self, task: Task[Any], domain: Expr) -> None:
        variables = domain.variables
        columns, outcome = Rows(self.scope.study.columns, self.scope.rows), task.request.spec.formula.outcome
        factors = {
            term: Factor(one.block.label, one.block.names, one.block.compute, one.variables).centred(columns)
            for term, one in zip(self.terms, self.all, strict=True)
        }
        side, terms = outside(task.model.domain, variables), [factors[term] for term in task.request.spec.formula.terms]
        self.side = self.add(side.label, side.names, side.compute, "response", variables)
        codebook = self.scope.study.codebook
        levelled = TermList.main_effects(name for name in variables if codebook.variables[name].level_names)
        for one in (side * factors[term] for term in self.terms - levelled - [Term((domain.tree,))]):
            self.add(one.label, one.names, one.compute, "side", one.variables)
        for one in quadratic(factors[Term((outcome.tree,))], terms, columns, task.model.domain(columns)):
            self.add(one.label, one.names, one.compute, "quadratic", one.variables)

    def _add_design(self, task: Task[Any], weights: Floats) -> None:
        design, spec, rows = task.study.design, task.request.plan.design, self.scope.rows
        if np.ptp(weights[rows]) > 0:
            self.columns[WEIGHT] = weights
            self.add("the weight", ["the weight"], Plain(WEIGHT), "design")
        variables = task.study.codebook.variables
        factors = [term.variables[0] for term in self.terms if term.is_plain and variables[term.variables[0]].is_factor]
        if not (spec and spec.strata) or spec.strata in (variables[name].column or name for name in factors):
            return
        strata, first, sizes = np.unique(design.strata[rows], return_index=True, return_counts=True)
        if len(strata) > MOST_STRATA:
            raise AnalysisFailure(
                f"The design has {len(strata):,} strata, and at most {MOST_STRATA} can predict the missing values. Set "
                "design_predictors: false, and give the weight and groups of strata as auxiliaries."
            )
        if len(others := strata[np.lexsort((first, -sizes))][1:]):
            self.columns[_STRATUM] = design.strata.astype(np.float64)
            names = [f"stratum {design.stratum_labels[stratum]}" for stratum in others]
            self.add("the strata", names, partial(_stratum_indicators, others), "design")

    @property
    def factors(self) -> Iterator[Node]:
        """The expressions that the terms are made of."""
        return (spline[0] if (spline := as_spline(factor)) else factor for factor in self.terms.factors)

    @property
    def of_model(self) -> tuple[int, ...]:
        """The analysis model's terms."""
        return tuple(index for index, predictor in enumerate(self.all) if predictor.role == "model")

    def of_target(self, name: str) -> tuple[int, ...]:
        """Everything but what follows from the variable itself. The offset is for the outcome alone."""
        return self._chosen(name, {name}, with_offset=name in self.scope.downstream, without={name})

    def of_covariate(self, name: str) -> tuple[int, ...]:
        """For a covariate's own model in compatible imputation."""
        return self._chosen(name, {name}, with_offset=False, without={name, *self.scope.downstream})

    def of_outcome(self, covariate: str) -> tuple[int, ...]:
        """For the outcome's model in compatible imputation of the covariate."""
        further = self._chosen(covariate, self.scope.downstream, with_offset=True, without=self.scope.downstream)
        return tuple(sorted({*self.of_model, *further}))

    def _chosen(self, imputed: str, screened: Set[str], *, with_offset: bool, without: Set[str]) -> tuple[int, ...]:
        """The predictors that follow none of `without`, with the screen's terms for `screened`.

        No indicator may mark the gaps of the `imputed` variable, as its own does, and that of a question behind it.
        """
        variables = self.scope.study.codebook.variables

        def is_wanted(predictor: Predictor) -> bool:
            if predictor.role == "indicator":
                return imputed not in ancestry(variables, filter(None, [predictor.about]))
            wanted = {"offset": with_offset, "screen": predictor.about in screened, "response": False}
            wanted["quadratic"] = imputed in self.behind_domain and imputed not in self.scope.compatible
            return wanted.get(predictor.role, True) and predictor.block.depends_on.isdisjoint(without)

        return tuple(index for index, predictor in enumerate(self.all) if is_wanted(predictor))


def _further_terms(task: Task[Any], scope: Scope) -> TermList:
    """The outcome, the offset's and domain's variables, the auxiliaries, and the sources of whatever is incomplete."""
    spec, codebook = task.request.spec, scope.study.codebook
    terms = TermList.of([Term((spec.formula.outcome.tree,))])
    terms += TermList.main_effects(name for part in (spec.offset, spec.domain) if part for name in part.variables)
    if spec.domain and np.isnan(task.model.domain(scope.study.columns)).any():
        terms += [Term((spec.domain.tree,))]
    terms += scope.auxiliary
    incomplete = TermList.of(term for term in spec.formula.terms + terms if set(term.variables) & set(scope.filled))
    return terms + TermList.main_effects([*codebook.sources(incomplete.variables, gates=False), *scope.imputers])


def _stratum_indicators(strata: Codes, columns: Columns) -> Floats:
    indicators: Floats = (columns[_STRATUM] == strata[:, None]).T.astype(np.float64)
    return indicators


def _zero_where_undefined(compute: Callable[[Columns], Floats], columns: Columns) -> Floats:
    """Rows outside the domain need not give a term such as log(x) a value."""
    values = compute(columns)
    return np.where(np.isfinite(values), values, 0.0)
