"""What derived and gated variables hide from a normal model that holds them as they stand."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from prespec.engine.api import AnalysisFailure, Name, Term, TermList, counted
from prespec.engine.api.numeric import Mask, Model, Study, is_selective
from prespec.plugins.fiml.joint import JointColumn
from prespec.plugins.fiml.suitability import curvature

MOST_CURVATURE_ERROR = 1.0
"""The share of rows lacking, times the root of curvature times rows. Strong selection made the bias, in standard
errors, up to two thirds of this."""


def lost_sources(model: Model, study: Study, columns: Sequence[JointColumn], domain: Mask) -> dict[Term, str]:
    """The sources and gates that are observed in rows which lack the outcome or a term, and in words where."""
    codebook, lost = model.codebook, dict[Term, str]()
    offset = model.spec.offset.variables if model.spec.offset else ()
    for term, column in {column.term: column for column in columns if column.role in ("term", "outcome")}.items():
        if term is None or not (gaps := ~column.observed & domain).any():
            continue
        inputs = term.variables + (offset if column.role == "outcome" else ())
        sources, gated = codebook.sources(inputs, gates=False), (*inputs, *codebook.sources(inputs))
        gates = [gate for name in gated if (gate := codebook.variables[name].applies_if)]
        if len(sources) == 1 and not gates:
            continue
        held = TermList.of(other.term for other in columns if other.term and other.term != term).variables
        found = [(Name(name), codebook.label(name), study.columns[name]) for name in sources]
        for tree, label, values in (*found, *((g.tree, str(g), codebook.compile(g)(study.columns)) for g in gates)):
            is_held = isinstance(tree, Name) and tree.name in held
            if not is_held and (rows := int(np.sum(gaps & ~np.isnan(values)))):
                lost.setdefault(Term((tree,)), f"{label} in {counted(rows, 'row')} without {column.label}")
    return lost


def require_nearly_linear(
    column: JointColumn, others: Sequence[JointColumn], model: Model, study: Study, domain: Mask
) -> None:
    """For a derived column that a linear function of its sources fills in.

    That does no harm if the rows that lack it are like the rest, in every column that both hold.
    """
    assert column.term
    sources = [study.columns[name] for name in study.codebook.sources(column.term.variables, gates=False)]
    sources += [model.offset(study.columns)] if model.offset and column.role == "outcome" else []
    rows, lacking = domain & column.observed & ~np.isnan(sources).any(axis=0), np.mean(~column.observed[domain])
    left = curvature(column.values[rows], [source[rows] for source in sources]) if rows.sum() > len(sources) else 0
    may_mislead = lacking * np.sqrt(left * domain.sum()) > MOST_CURVATURE_ERROR
    if may_mislead and any(is_selective(other.values[domain], ~column.observed[domain]) for other in others):
        raise AnalysisFailure(
            f"{column.label} is often missing, not completely at random, and a linear function of its sources leaves "
            f"{left:.1%} of its variance, so fiml's normal model cannot hold it without bias. Use method: mi."
        )


def without_telling_answers(study: Study, names: Iterable[str], domain: Mask) -> tuple[Study, list[str]]:
    """Set aside the answers behind an unknown gate, if other rows left them blank; and a warning for each question.

    Only an open gate gives an answer, so whether it is missing there depends on its own value.
    """
    codebook, kept, warnings = study.codebook, {}, []
    for name in codebook.sources(names):
        if name in codebook.rules and (gate := codebook.rules[name].gate):
            unknown, blank = domain & np.isnan(gate(study.columns)), np.isnan(study.columns[name])
            if (unknown & blank).any() and (rows := int(np.sum(unknown & ~blank))):
                kept[name] = np.where(unknown, np.nan, study.columns[name])
                warnings.append(
                    f"{codebook.label(name)} was taken as missing in {counted(rows, 'row')} whose gate is unknown, "
                    "since only those with something to answer would have answered. Multiple imputation uses them."
                )
    return replace(study, columns=codebook.refresh(study.columns, kept)) if kept else study, warnings
