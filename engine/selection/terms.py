"""The `select` option: let the data choose terms, or cut points, and say what they chose."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np

from prespec.engine.data.columns import Rows, observed
from prespec.engine.data.recipe import Recipe
from prespec.engine.data.study import Study
from prespec.engine.report.blocks import Block, Column, Paragraph, Table
from prespec.engine.stats import tree
from prespec.engine.stats.arrays import Floats, Mask
from prespec.engine.stats.elimination import Candidate, eliminate
from prespec.engine.stats.links import Link
from prespec.spec_schema.analysis import Select
from prespec.spec_schema.syntax import Call, Name, Number
from prespec.spec_schema.terms import Term, TermList


@dataclass(frozen=True)
class Selection:
    terms: TermList
    """Those chosen, besides the fixed ones."""
    sentence: str
    """For the methods paragraph."""
    blocks: list[Block]
    cuts: Mapping[str, list[float]] = field(default_factory=dict)
    """A tree's cut points in each ordered variable; each starts a band."""

    def steps(self, study: Study) -> TermList:
        """The cut points of numeric variables as terms, so that a regression can follow the bands."""
        numeric = [name for name in self.cuts if not study.codebook.variables[name].level_names]
        return TermList.of(
            Term((Call(">=", (Name(name), Number(repr(cut)))),)) for name in numeric for cut in self.cuts[name]
        )

    @property
    def details(self) -> dict[str, Any]:
        return {"terms": [str(term) for term in self.terms], "cuts": self.cuts}


def select_terms(
    study: Study, select: Select, fixed: TermList, y: Floats, link: Link, rows: Mask, target: str
) -> Selection:
    """Choose predictors of y, called `target` in prose, among those of `rows` that lack neither y nor a term."""
    usable = rows & ~np.isnan(y) & observed(study.columns, (fixed + select.candidates).variables)
    columns = Rows(study.columns, usable)
    if select.method == "tree":
        return _by_tree(study, select, fixed, columns, y[usable], target)
    singles = [term for term in select.candidates if len(term.factors) == 1]
    pairs = [Term(a.factors + b.factors) for a, b in combinations(singles, 2) if a.variables != b.variables]
    recipe = Recipe(fixed + select.candidates + pairs, study.codebook, columns)
    free = list(recipe.terms - fixed)
    above = [frozenset(index for index, other in enumerate(free) if term.key < other.key) for term in free]
    candidates = [
        Candidate(recipe.indices_of(term), needed, term not in select.candidates.terms)
        for term, needed in zip(free, above, strict=True)
    ]
    kept = eliminate(recipe.matrix(columns), y[usable], link, candidates, select.alpha)
    sentence = (
        f"Predictors of {target} were chosen from the candidates and their two-way interactions by backward "
        f"elimination at p = {select.alpha:g}, which kept {len(kept)} of {len(free)} terms."
    )
    table = Table(
        f"Terms kept by backward elimination, as predictors of {target}.",
        [Column("Term"), Column("p", "p")],
        [(recipe.label_of(free[index]), p) for index, p in kept.items()],
        "A term without a p-value stays because an interaction needs it. The tests ignore the sampling design.",
    )
    return Selection(TermList.of(free[index] for index in kept), sentence, [table if kept else Paragraph(sentence)])


def _by_tree(study: Study, select: Select, fixed: TermList, columns: Rows, y: Floats, target: str) -> Selection:
    names, variables = select.candidates.variables, study.codebook.variables
    nominal = [variables[name].type == "categorical" for name in names]
    splits = tree.grow([columns[name] for name in names], nominal, y, select.alpha)
    found = list(dict.fromkeys(names[split.feature] for split in splits))
    cuts = {name: sorted({s.cut for s in splits if names[s.feature] == name and s.cut is not None}) for name in found}
    sentence = (
        f"Predictors of {target} were chosen by a tree that splits at a Bonferroni-corrected p of {select.alpha:g}, "
        f"which used {len(found)} of {len(names)} candidates."
    )

    def shown(name: str, cut: float) -> str:
        return variables[name].level_names[int(cut)] if variables[name].level_names else f"{cut:.6g}"

    table = Table(
        f"Variables that the tree found to predict {target}, in the order found.",
        [Column("Variable"), Column("New bands start at")],
        [(study.codebook.label(name), ", ".join(shown(name, cut) for cut in cuts[name])) for name in found],
    )
    chosen = TermList.of(term for term in select.candidates if set(term.variables) <= set(found)) - fixed
    return Selection(chosen, sentence, [table if found else Paragraph(sentence)], {n: c for n, c in cuts.items() if c})
