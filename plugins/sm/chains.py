"""Run NUTS (nutpie) until the chains have converged, and judge that as Vehtari et al. (2021) do."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow
from arviz_stats.base.array import array_stats

from prespec.engine.api import AnalysisFailure
from prespec.engine.api.numeric import Codes, Floats, Streams, Task
from prespec.plugins.sm.options import SelectionOptions
from prespec.plugins.sm.posterior import Posterior
from prespec.plugins.sm.transport import Transport

with warnings.catch_warnings(action="ignore", category=FutureWarning):
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

LARGEST_RHAT = 1.01
SMALLEST_ESS = 400
DIVERGENT_SHARE = 0.0025
"""With more divergent draws than this, sampling starts again with shorter steps."""
ACCEPTANCE_RATES = (0.75, 0.95, 0.99)
WARM_UP = 60
QUICK_DRAWS = 100

_DISPERSION = 2.0
_DEEPEST = 8


@dataclass(frozen=True)
class Density:
    """What the sampler sees."""

    posterior: Posterior
    transport: Transport
    reported: Codes
    """The coefficients that must converge: the outcome's, and the deltas that are random."""

    def __call__(self, position: Floats) -> tuple[float, Floats]:
        point, jacobian, added, added_gradient = self.transport(position)
        value, gradient = self.posterior(point)
        return value + added, gradient.dot(jacobian) + added_gradient

    def coefficients(self, positions: Floats) -> Floats:
        """The sub-models' coefficients, a row for each position."""
        return np.array([self.posterior.coordinates.coefficients(self.transport(at)[0]) for at in positions])


@dataclass(frozen=True)
class Leg:
    """A stretch of one chain."""

    key: tuple[int, ...]
    start: Floats
    draws: int
    acceptance: float
    depth: int
    """A trajectory has at most 2 ** depth - 1 steps."""


@dataclass(frozen=True)
class Diagnostics:
    """For each quantity; NaN where undefined."""

    rhat: Floats
    bulk_ess: Floats
    tail_ess: Floats

    @classmethod
    def of(cls, draws: Floats) -> "Diagnostics":
        """From draws by chain, draw and quantity."""
        draws = np.moveaxis(draws, 2, 0)
        stuck = np.where((np.ptp(draws, axis=2) > 0).all(axis=1), 0, np.nan)
        with np.errstate(all="ignore"):
            bulk, tail = array_stats.ess(draws, method="bulk"), array_stats.ess(draws, method="tail", prob=(0.05, 0.95))
            return cls(array_stats.rhat(draws, method="rank") + stuck, bulk + stuck, tail + stuck)

    @property
    def max_rhat(self) -> float:
        return float(self.rhat.max())

    @property
    def min_ess(self) -> float:
        return float(np.min([self.bulk_ess, self.tail_ess]))

    @property
    def converged(self) -> bool:
        """False too if a diagnostic is undefined."""
        return self.max_rhat <= LARGEST_RHAT and self.min_ess >= SMALLEST_ESS


@dataclass(frozen=True)
class Run:
    """How the sampling went."""

    draws: int
    """Of each chain."""
    divergences: int
    gradients: int
    """Of all the sampling that was done, warm-up included."""
    diagnostics: Diagnostics
    quadrature_error: float = 0.0

    def joined(self, other: "Run") -> "Run":
        """With another setting of a grid: the totals, and the worse of each check."""
        ours, theirs = self.diagnostics, other.diagnostics
        return Run(
            min(self.draws, other.draws),
            self.divergences + other.divergences,
            self.gradients + other.gradients,
            Diagnostics(
                np.maximum(ours.rhat, theirs.rhat),
                np.minimum(ours.bulk_ess, theirs.bulk_ess),
                np.minimum(ours.tail_ess, theirs.tail_ess),
            ),
            max(self.quadrature_error, other.quadrature_error),
        )


def run_leg(shared: tuple[Density, Streams], leg: Leg) -> tuple[Floats, int, int]:
    """The positions, the number of divergences among them, and the number of gradients."""
    density, streams = shared
    size = len(leg.start)
    model = from_pyfunc(
        size,
        lambda: density,
        lambda *_: lambda position: {"position": position.copy()},
        [np.dtype(np.float64)],
        [(size,)],
        ["position"],
        make_initial_point_fn=lambda _: leg.start.copy(),
    )
    settings: dict[str, Any] = {
        "draws": leg.draws,
        "tune": WARM_UP,
        "target_accept": leg.acceptance,
        "maxdepth": leg.depth,
    }
    seed = int(streams.rng(*leg.key).integers(2**62))
    # A blocking call would swallow Ctrl-C and return the draws made so far.
    trace = nutpie.sample(
        model, chains=1, cores=1, seed=seed, progress_bar=False, return_raw_trace=True, blocking=False, **settings
    ).wait()
    draws, statistics = (pyarrow.record_batch(batches[0]) for batches in trace.get_arrow_trace())
    positions = draws.column("position").flatten().to_numpy().reshape(-1, size)[WARM_UP:]
    divergent = statistics.column("diverging").to_numpy(zero_copy_only=False)[WARM_UP:]
    return positions, int(divergent.sum()), int(statistics.column("n_steps").to_numpy().sum())


def sample(task: Task[SelectionOptions], density: Density) -> tuple[Floats, Floats, Run]:
    """A row of positions for each draw, the reported coefficients by chain and draw, and how it went."""
    options, gradients, depth = task.options, 0, _first_depth(density)
    dispersed = _DISPERSION * task.rng(3).standard_normal((options.chains, density.transport.dimensions))
    for attempt, acceptance in enumerate(ACCEPTANCE_RATES):
        positions, divergences = np.empty((options.chains, 0, dispersed.shape[1])), 0
        starts, more = dispersed.clip(-3, 3), min(options.draws, QUICK_DRAWS) if task.quick else options.draws
        while True:
            done = positions.shape[1] + more
            legs = [Leg((4, attempt, done, c), start, more, acceptance, depth) for c, start in enumerate(starts)]
            found, divergent, steps = zip(*task.map(run_leg, (density, task.streams), legs, "chains"), strict=True)
            positions = np.concatenate([positions, found], axis=1)
            divergences, gradients = divergences + sum(divergent), gradients + sum(steps)
            if divergences > DIVERGENT_SHARE * done * options.chains and not task.quick:
                depth = _DEEPEST
                break
            traces = np.array([density.coefficients(chain)[:, density.reported] for chain in positions])
            diagnostics = Diagnostics.of(traces)
            if diagnostics.converged or task.quick:
                return np.concatenate(positions), traces, Run(done, divergences, gradients, diagnostics)
            if done >= options.cap:
                raise _unconverged(done, diagnostics)
            starts, more = positions[:, -1], min(done, options.cap - done)
            depth = depth if diagnostics.min_ess >= SMALLEST_ESS else _DEEPEST
    raise AnalysisFailure(
        f"The chains did not converge: {divergences:,} draws diverged even with very short steps. Merge rare levels, "
        "drop auxiliaries that predict another variable perfectly, or give delta a narrower prior."
    )


def _first_depth(density: Density) -> int:
    """A quarter of an orbit, which on a standard normal gives as many effective tail draws as half of one."""
    return 2 if density.transport.dimensions <= 64 else 3


def _unconverged(draws: int, found: Diagnostics) -> AnalysisFailure:
    return AnalysisFailure(
        f"The chains did not converge in {draws:,} draws each: the largest R-hat is {found.max_rhat:.3f} (at most "
        f"{LARGEST_RHAT} is needed) and the smallest effective sample size {found.min_ess:.0f} (at least "
        f"{SMALLEST_ESS}). Raise 'max_draws', give delta a narrower prior, or simplify 'response'."
    )
