"""What a multivariate normal model cannot hold, judged from which values are missing."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from prespec.engine.api import Call, Name, Term, TermList, ancestry, as_spline
from prespec.engine.api.numeric import Codebook, Columns, Floats, Model, Rows, fit_glm, observed

MOST_PAIRS_NAMED = 5
MOST_UNANSWERED = 0.05
"""The share of rows that may rest on a part of the normal model that is known to be false. The bias grows with it."""


def obstacles(model: Model, auxiliary: TermList, everyone: Columns) -> Iterator[tuple[str, str]]:
    """Each reason why the rows of the domain cannot be fitted, with its remedy."""
    outcome, terms, codebook = model.spec.formula.outcome, model.recipe.terms + auxiliary, model.codebook
    if not (domain := model.in_domain(everyone)).any():
        return
    columns = Rows(everyone, domain)
    incomplete = [term for term in terms if not observed(columns, term.variables).all()]
    for term in incomplete:
        if kind := _non_linear(term, terms, codebook, columns):
            yield (
                f"'{term}' is {kind} in an incomplete variable, which fiml's normal model cannot hold without bias.",
                "Use method: mi, which imputes compatibly with such terms.",
            )
    yield from _unanswered_covariates(model, columns)
    yield from _gated_outcome(model, terms, columns)
    parts = {str(outcome): observed(columns, outcome.variables)}
    parts |= {str(term): observed(columns, term.variables) for term in incomplete}
    names, seen = list(parts), np.array(list(parts.values()), dtype=np.float32)
    together = seen @ seen.T > 0
    for index in np.flatnonzero(~together.diagonal()):
        yield f"'{names[index]}' is missing in every row of the domain.", "Leave it out, or check its missing codes."
    apart = np.triu(~together, 1) & together.diagonal() & together.diagonal()[:, None]
    for first, second in np.argwhere(apart)[:MOST_PAIRS_NAMED]:
        yield (
            f"'{names[first]}' and '{names[second]}' are never observed together, so their covariance is unknown.",
            "Leave one of them out.",
        )


def _gates_ever_shut(model: Model, names: Iterable[str], columns: Columns) -> Iterator[tuple[str, Floats, str]]:
    """Each question behind the names that some rows skip, its gate, and the remedy for a fault in it."""
    codebook = model.codebook
    for name in ancestry(codebook.variables, names, gates=False):
        condition = codebook.variables[name].applies_if
        if condition and 0 in (gate := codebook.compile(condition)(columns)):
            as_domain = "" if np.isnan(gate).any() else f", or give the model the domain {condition}"
            yield name, gate, f"Use method: mi{as_domain}."


def _unanswered_covariates(model: Model, columns: Columns) -> Iterator[tuple[str, str]]:
    """Such a covariate varies only behind its open gate, so one variance for all rows is too small where it is lost."""
    for name, gate, remedy in _gates_ever_shut(model, model.recipe.terms.variables, columns):
        if (unanswered := np.mean(np.isnan(columns[name][gate != 0]) if gate.any() else 0)) > MOST_UNANSWERED:
            yield (
                f"The covariate '{name}' is missing for {unanswered:.0%} of those it may apply to, and fixed "
                "for the others, which fiml's normal model cannot hold without bias.",
                remedy,
            )


def _gated_outcome(model: Model, terms: TermList, columns: Columns) -> Iterator[tuple[str, str]]:
    """Its mean holds the gate's product with each term, which the screen can add only if both are complete."""
    for name, gate, remedy in _gates_ever_shut(model, model.spec.formula.outcome.variables, columns):
        lacks_a_term = ~observed(columns, terms.variables)
        share = np.mean(lacks_a_term | ((gate == 1) & np.isnan(columns[name])))
        if terms and (lacks_a_term | np.isnan(gate)).any() and share > MOST_UNANSWERED:
            yield (
                f"The outcome's question '{name}' is fixed for those who skip it, and {share:.0%} of the rows lack a "
                "predictor or their answer. fiml's normal model cannot hold that without bias, unless the gate, the "
                "covariates and the auxiliaries are complete.",
                remedy,
            )


def curvature(values: Floats, sources: Sequence[Floats]) -> float:
    """The share of the values' variance that a linear function of the sources leaves."""
    line = fit_glm(np.column_stack([np.ones(len(values)), *sources]), values, "identity")
    return float(np.var(values - line.mean) / (np.var(values) or np.inf))


def _non_linear(term: Term, terms: TermList, codebook: Codebook, columns: Columns) -> str | None:
    """A transformed variable on its own is just a variable. It makes a curve beside another term from its source."""
    factor, *others = term.factors
    derived = codebook.variables[factor.name].derive if isinstance(factor, Name) else None
    tree = derived.tree if derived else factor
    multiplied = tree.arguments if isinstance(tree, Call) and tree.function == "*" else ()
    if others or any(Term((part,)) in terms.terms for part in multiplied):
        return "an interaction"
    if as_spline(factor):
        return "a curve"
    sources = codebook.sources(term.variables, gates=False)
    if isinstance(factor, Name) and not derived:
        return None
    read_by_others = codebook.sources((terms - [term]).variables, gates=False)
    if not any(source in read_by_others and np.isnan(columns[source]).any() for source in sources):
        return None
    if isinstance(factor, Name) and codebook.variables[factor.name].is_factor:
        return "a step function"
    rows = Rows(columns, observed(columns, [*sources, *term.variables]))
    values = codebook.compile(factor)(rows)
    if not len(values) or not np.isfinite(values).all():
        return None
    return "a curve or an interaction" if curvature(values, [rows[source] for source in sources]) > 1e-12 else None
