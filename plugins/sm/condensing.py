"""Let a few rows stand for many.

Among rows that agree in everything discrete, the log likelihood is a smooth function of the few numeric values. By
Tchakaloff's theorem, a subset with positive weights gives every polynomial of those values, up to some degree, the same
total as all the rows do. It is found by recombination (Litterer and Lyons 2012), and checked against all rows later.
"""

from itertools import combinations_with_replacement
from math import comb

import numpy as np
from numpy.polynomial.hermite_e import hermevander
from scipy.optimize import nnls

from prespec.engine.api import ancestry
from prespec.engine.api.numeric import Codes, Floats, Rows, crossed, dense_codes
from prespec.plugins.sm.completions import Completer, rows_by_code

DEGREES = (6, 8, 11, None)
"""From coarse to fine. None keeps every row."""

_MOST_POLYNOMIALS = 200
_FEWEST_ROWS = 200
"""Patterns with fewer rows cost too little to be worth condensing."""


def condensed_weights(completer: Completer, degree: int | None) -> Floats:
    """Weights for all rows, most of them 0."""
    weights: Floats = completer.joint.weights.copy()
    for pattern in completer.patterns:
        if degree is None or pattern.has_random_nodes or len(pattern.rows) < _FEWEST_ROWS:
            continue
        codes, numbers = _describe(completer, pattern.rows, pattern.discrete + pattern.counts + pattern.smooth)
        polynomials = comb(degree + len(numbers), degree)
        for group in rows_by_code(codes) if polynomials <= _MOST_POLYNOMIALS else ():
            if len(group) > 2 * polynomials:
                rows = pattern.rows[group]
                weights[rows] = recombine(_polynomials(numbers[:, group], degree), weights[rows])
    return weights


def _describe(completer: Completer, rows: Codes, lacking: list[int]) -> tuple[Codes, Floats]:
    """A code for everything discrete about each row, and its numeric values (variable, row)."""
    joint, plan = completer.joint, completer.joint.plan
    drawn = {m: np.full(len(rows), np.nanmax(joint.submodels[m].target.values)) for m in lacking}
    discrete = [column for column in joint.cells(rows, drawn) if ((column == 0) | (column == 1)).all()]
    read = [name for model in joint.submodels for name in (model.step.variable, *model.step.terms.variables)]
    columns, numbers = Rows(joint.columns, rows), []
    for name in ancestry(plan.variables, (*read, *plan.covariates)):
        if plan.variables[name].level_names:
            discrete.append(np.nan_to_num(columns[name] + 1))
        elif (
            not plan.variables[name].derive
            and np.isfinite(values := joint.codebook.compile(plan.scale_of(name))(columns)).all()
        ):
            numbers.append(values)
    codes = np.zeros(len(rows), dtype=np.intp)
    for column in discrete:
        codes = crossed(codes, dense_codes(column.astype(np.intp))[1])
    return codes, np.reshape(numbers, (len(numbers), len(rows)))


def _polynomials(numbers: Floats, degree: int) -> Floats:
    """A basis (polynomial, row) of the polynomials up to a total degree, each of length 1."""
    powers = [hermevander((values - values.mean()) / (values.std() or 1), degree).T for values in numbers]
    basis = np.ones((comb(degree + len(numbers), degree), numbers.shape[1]))
    for polynomial, factors in zip(basis, combinations_with_replacement(range(len(numbers) + 1), degree), strict=True):
        for axis, values in enumerate(powers):
            polynomial *= values[factors.count(axis)]
        polynomial /= np.linalg.norm(polynomial) or 1
    return basis


def recombine(basis: Floats, weights: Floats) -> Floats:
    """Non-negative weights with the same totals of the basis, on about as many rows as it has functions.

    Each round groups the rows that are left, and keeps the groups that non-negative least squares needs.
    """
    weights, rows = weights.copy(), np.arange(len(weights))
    while len(rows) > len(basis):
        count = min(len(rows), 3 * len(basis))
        starts = np.arange(count) * len(rows) // count
        totals = np.linalg.qr(np.add.reduceat(basis[:, rows] * weights[rows], starts, axis=1).T)[0].T
        factors, residual = nnls(totals, totals.sum(axis=1), maxiter=30 * count)
        if residual > 1e-8 or factors.all():
            break
        weights[rows] *= np.repeat(factors, np.diff(starts, append=len(rows)))
        rows = rows[weights[rows] > 0]
    return weights
