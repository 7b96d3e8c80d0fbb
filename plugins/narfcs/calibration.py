"""From a belief about a variable's overall mean to the prior of its delta (Tompsett et al. 2018)."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from prespec.engine.api.numeric import Floats
from prespec.engine.api.priors import Distribution, calibrate
from prespec.engine.api.sampler import Imputation, Job, Summariser, chains, converged_runs, units_of
from prespec.plugins.narfcs.deltas import CHECKED_CHAINS, Delta
from prespec.plugins.narfcs.options import NarfcsOptions

_IMPUTATIONS = 50
_ROUNDS = 3
_USUAL_KNOTS = 15
_KNOT_SPACING = 0.25
"""The overall mean is found at multiples of this share of a moderate delta, and interpolated: to 0.01 in log odds."""


def calibration_chains(options: NarfcsOptions) -> int:
    """Roughly how many chains it takes."""
    return sum(prior.calibrate is not None for prior in options.priors) * _USUAL_KNOTS * _IMPUTATIONS


def calibrated(imputation: Imputation, deltas: list[Delta]) -> list[Delta]:
    """Calibrate with as many sweeps as the chains need, which shows only at the deltas that result."""
    if not any(delta.prior.calibrate for delta in deltas):
        return deltas
    sweeps = 0
    needed: int = imputation.task.options.iterations
    while needed > sweeps:
        sweeps, deltas = needed, _in_rounds(imputation, deltas, needed)
        centre = [delta.centre for delta in deltas]
        needed = converged_runs(imputation, [centre], imputation.count(CHECKED_CHAINS), margins=False)[0].sweeps
    return deltas


def _in_rounds(imputation: Imputation, deltas: Sequence[Delta], sweeps: int) -> list[Delta]:
    """Each prior in turn, with the other deltas at their centres."""
    deltas = list(deltas)
    pending = [position for position, delta in enumerate(deltas) if delta.prior.calibrate]
    for position in pending * (_ROUNDS if len(pending) > 1 else 1):
        deltas[position] = replace(deltas[position], distribution=_calibrate(imputation, deltas, position, sweeps))
    return deltas


def _calibrate(imputation: Imputation, deltas: Sequence[Delta], position: int, sweeps: int) -> Distribution:
    """The overall mean is averaged over imputations on common random numbers, so that it is monotone in delta."""
    task, delta, summariser = imputation.task, deltas[position], Summariser(imputation)
    units, centres = units_of(imputation.count(_IMPUTATIONS)), [other.centre for other in deltas]

    @cache
    def at_knot(knot: int) -> float:
        values = [*centres[:position], knot * _KNOT_SPACING * delta.scale, *centres[position + 1 :]]
        means = task.map(_implied_means, (imputation.job, summariser, sweeps, values), units, "calibrating")
        return float(np.concatenate(list(means))[:, position].mean())

    def overall_mean(value: float) -> float:
        knot, share = divmod(round(value / delta.scale / _KNOT_SPACING, 9), 1)
        return (1 - share) * at_knot(int(knot)) + (share and share * at_knot(int(knot) + 1))

    assert delta.prior.calibrate
    at = ("analyses", task.request.name, "delta", delta.variable)
    return calibrate(delta.prior.calibrate, overall_mean, name=delta.variable, at=at, scale=delta.scale)


def _implied_means(shared: tuple[Job, Summariser, int, list[float]], numbers: range) -> Floats:
    job, summariser, sweeps, values = shared
    return np.array(
        [summariser.implied(workspace.completed())[:, 0] for workspace, _ in chains(job, numbers, sweeps, values)]
    )
