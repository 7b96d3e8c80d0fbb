"""Whole visits, and whole chains of them, for the variables that need nothing from Python."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numba.typed import List
from numpy.random import Generator

from prespec.engine.data.columns import Overlay, Rows
from prespec.engine.stats.arrays import Codes, Floats
from prespec.engine.stats.imputation.compiled.drawing import Recipe, make_visit
from prespec.engine.stats.imputation.compiled.passes import LONG_BLOCK, compiled
from prespec.engine.stats.imputation.compiled.posterior import CompiledPosterior
from prespec.engine.stats.imputation.logistic import LogisticFitter
from prespec.engine.stats.imputation.multinomial import MultinomialFitter
from prespec.engine.stats.imputation.normal import NormalFitter
from prespec.engine.stats.imputation.table import Block
from prespec.engine.stats.imputation.visits import Visit

Item = TypeVar("Item")

_NO_TRACE = np.zeros((0, 1, 2))


class CompiledVisit:
    """Stands in for a visit whose imputer is normal, logistic or multinomial, and which no range or rule constrains."""

    def __init__(self, visit: Visit, posterior: CompiledPosterior, cells: dict[int, Floats]) -> None:
        self.name, self.table, self.posterior = visit.target.name, visit.table, posterior
        fit, sets = posterior.fit, posterior.layout.predictors
        offsets, count = np.zeros((sets, len(visit.rows))), np.zeros(1, np.intp)
        scratch = np.zeros(len(fit.anchor) + sets), np.zeros(LONG_BLOCK, np.intp)
        self.recipe = Recipe(fit, visit.rows, np.array([*cells]), np.array([*cells.values()]), offsets, count, *scratch)

    @classmethod
    def of(cls, visit: Visit) -> "CompiledVisit | None":
        fitter, target, table = visit.fitter, visit.target, visit.table
        if not isinstance(fitter, NormalFitter | LogisticFitter | MultinomialFitter) or target.settle:
            return None
        sided = isinstance(fitter, NormalFitter) and visit.frame.side is not None
        constrained = sided or visit.frame.proposes or np.isfinite(target.bounds).any()
        if constrained or not isinstance(fitter.posterior, CompiledPosterior):
            return None
        levels = fitter.posterior.fit.sums.levels
        values = np.arange(levels.max() + 1 if len(levels) else 2.0)
        probe = Overlay(Rows(table, np.zeros(len(values), np.intp)), {target.name: values})
        cells = {table.line_of[target.name]: values}
        for index in visit.followers:
            block = table.blocks[index]
            if block.depends_on != {target.name} or not (len(levels) or _is_a_copy(block, visit)):
                return None
            for line, column in zip(table.block_lines[index], block.compute(probe).T, strict=True):
                standard = table.standardised(line, column)
                cells[line] = standard if len(levels) else np.array([standard[0], 1 / table.scale[line]])
        return cls(visit, fitter.posterior, cells)

    def take(self, shift: Floats | None) -> bool:
        """Set the shift of the coming visits. False if it is no offset: one that raises all higher levels is not."""
        if shift is None:
            self.recipe.offset_count[0] = 0
            return True
        levels = self.recipe.fit.sums.levels
        if shift.ndim == 2:
            shift = shift[levels[:-1].astype(np.intp)] - shift[int(levels[-1])]
        elif len(levels) > 2:
            return False
        elif len(levels) and levels[0] < levels[1]:
            shift = -shift
        self.recipe.offset_count[0] = count = shift.shape[-1]
        self.recipe.offsets[:, :count] = shift
        return True


def _is_a_copy(block: Block, visit: Visit) -> bool:
    return np.array_equal(block.compute(visit.table), visit.table[visit.target.name][:, None])


class CompiledChain:
    """Makes the opening visits, and then those of each sweep."""

    def __init__(self, openers: Sequence[CompiledVisit], visits: Sequence[CompiledVisit]) -> None:
        self._order, self._distinct = [*openers, *visits], list(dict.fromkeys([*openers, *visits]))
        self._rng: tuple[Generator, list[Generator]] | None = None

    def __getstate__(self) -> dict[str, Any]:
        """numba's lists can be neither copied nor pickled."""
        return {"_order": self._order, "_distinct": self._distinct, "_rng": None}

    @cached_property
    def _recipes(self) -> Sequence[Recipe]:
        recipes = _list_of(self._order[0].recipe)
        for visit in self._order[1:]:
            _append(recipes, visit.recipe)
        return recipes

    def __call__(self, rng: Generator, shifts: Mapping[str, Floats | None], stages: Codes, sums: Floats) -> bool:
        """Traces into `sums` unless that is empty. False, with nothing done, if a shift is no offset."""
        if not all(visit.take(shifts.get(visit.name)) for visit in self._distinct):
            return False
        if not self._rng or self._rng[0] is not rng:
            self._rng = rng, _list_of(rng)  # numba takes far longer to receive a generator than a list
        if _chain(self._recipes, self._rng[1], stages, sums):
            for visit in self._distinct:
                visit.posterior.report()
        return True

    def single_visit(self, rng: Generator, shift: Floats | None) -> bool:
        """For a chain that holds one visit."""
        [visit] = self._distinct
        return self(rng, {visit.name: shift}, np.array([visit.table.stage], np.intp), _NO_TRACE)


def compile_visits(openers: Sequence[Visit], visits: Sequence[Visit]) -> CompiledChain | None:
    """Give each visit that can have one its shortcut. If all can, the chain as a whole has one."""
    found = {visit: each for visit in dict.fromkeys((*openers, *visits)) if (each := CompiledVisit.of(visit))}
    for visit, each in found.items():
        visit.shortcut = CompiledChain([each], [each]).single_visit
    if not visits or not found.keys() >= {*openers, *visits}:
        return None
    return CompiledChain([found[visit] for visit in openers], [found[visit] for visit in visits])


# numba's own methods for its list are compiled anew in each process, whereas these two are cached.
@compiled
def _list_of(item: Item) -> list[Item]:
    items: list[Item] = List()
    items.append(item)
    return items


@compiled
def _append(recipes: list[Recipe], recipe: Recipe) -> None:
    recipes.append(recipe)


@compiled
def _chain(recipes: Sequence[Recipe], generators: Sequence[Generator], stages: Codes, sums: Floats) -> bool:
    """Says whether there is something to report."""
    targets, rng, to_report = len(recipes) // 2, generators[0], False
    for sweep in range(len(stages)):
        for position in range(targets):
            recipe = recipes[position + targets * (sweep > 0)]
            to_report |= make_visit(recipe, rng, stages[sweep])
            if recipe.fit.state[0].failed:
                return True
            if len(sums):
                answers, total, squares = recipe.fit.sums.matrix[recipe.lines[0]], 0.0, 0.0
                for row in recipe.recipients:
                    total, squares = total + answers[row], squares + answers[row] ** 2
                sums[sweep, position, 0], sums[sweep, position, 1] = total, squares
    return to_report
