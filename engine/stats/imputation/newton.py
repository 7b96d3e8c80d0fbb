"""The rules by which a regression follows its mode from sweep to sweep. Compiled code calls them too.

Each regression keeps an anchor near its mode, so that one Newton step usually reaches it. A step of `distance` standard
errors that moves the linear predictor by `reach` misses the mode by up to about distance * reach / 2 standard errors.
Each move of the anchor shows what share of that bound is really missed, and the anchor moves only while that share of
the bound exceeds `MODE_ERROR`.

The analysis's solver, `stats.glm`, does another job: it maximises a weighted likelihood once and to full precision,
and reports aliasing and separation. Here the data change between visits, a prior holds separated coefficients, cluster
effects are integrated out, and most visits take no step at all.
"""

from typing import TypeVar

import numpy as np

from prespec.engine.stats.arrays import Floats

Value = TypeVar("Value", float, Floats)

BURN_IN, CHECK, SETTLED, LAST = range(4)
"""The stages of a chain, which `schedule` assigns."""
MODE_ERROR = 0.1
"""The error allowed in the mode, in standard errors."""
MOST_STEPS = 200
SETTLED_INTERCEPT = 0.05

_BURN_IN_ERROR = 0.3
_TRUSTED_REACH = 0.4
_LONGEST_REACH = 3.0
_SMALL_ERROR_SHARE = 0.3
_SAFETY, _FORGETTING = 1.25, 0.8
_TOLERATED_SKEW = 0.5
"""The bias in the imputed prevalence that the normal approximation may cause, in standard errors."""


def prior_derivatives(coefficient: Value) -> tuple[Value, Value]:
    """The score and information of the log-F(1, 1) prior."""
    slope = np.tanh(coefficient / 2)
    return -slope / 2, (1 - slope * slope) / 4


def share_to_move(distance: float, reach: float, error_share: float, allowed: float) -> float:
    """The share of a Newton step by which the anchor must move, for the mode's error to be as allowed.

    Half a step leaves the anchor nearer to the modes to come, but only a whole one shows the error's share.
    """
    if reach > _LONGEST_REACH:
        return _LONGEST_REACH / reach
    error, trusted_reach = error_share * distance * reach / 2, _TRUSTED_REACH * min(2.0, allowed / MODE_ERROR)
    if reach <= trusted_reach and error <= allowed:
        return 0.0
    half_will_do = reach <= 1.8 * trusted_reach and error <= 3 * allowed
    return 0.5 if half_will_do and error_share < _SMALL_ERROR_SHARE else 1.0


def learned_error_share(error_share: float, missed: float, distance: float, reach: float) -> float:
    """After a whole step of this distance and reach has missed the mode by `missed` standard errors."""
    return min(1.0, max(_FORGETTING * error_share, _SAFETY * missed / max(distance * reach / 2, 1e-300)))


def loses_digits(explained: float, squares: float, attempt: int) -> bool:
    """A linear model's step is exact, but its residual variance is a difference of these two sums of squares."""
    return explained > squares / 2 and attempt < 2


def is_sparse(free_parameters: float, intercept_information: float) -> bool:
    """Noise of variance v in the log odds multiplies a rare event's probability by exp(v / 2), which the true, skewed
    posterior offsets. On average v is the number of free parameters over the intercept's information."""
    return bool(free_parameters / 2 > _TOLERATED_SKEW * intercept_information**0.5)


def allowed_error(stage: int) -> float:
    """A chain must forget its start, and so forgets a rougher mode in the first sweeps."""
    return _BURN_IN_ERROR if stage == BURN_IN else MODE_ERROR
