"""Have the chains stopped drifting?

Only each chain's last sweep is used, so what matters is that its distribution no longer changes, not that sweeps are
independent. Over the chains, the last sweep is compared with the middle one by a paired t test.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from prespec.engine.stats.arrays import Floats, Mask

LEVEL = 0.001
"""For all variables together."""
TOLERATED_DRIFT = 0.3
"""In standard deviations between imputations."""
FEWEST_CHAINS = 5


@dataclass(frozen=True)
class Traces:
    """The mean and standard deviation of the imputed values, by chain, sweep (the start first) and variable."""

    summaries: Floats

    @classmethod
    def of_sums(cls, sums: Floats, counts: Floats) -> "Traces":
        means = sums[..., 0] / counts
        return cls(np.stack([means, np.sqrt(np.maximum(sums[..., 1] / counts - means**2, 0))], axis=-1))

    @property
    def sweeps(self) -> int:
        return int(self.summaries.shape[1]) - 1

    @property
    def can_be_judged(self) -> bool:
        return self.sweeps == 0 or len(self.summaries) >= FEWEST_CHAINS

    def drift(self) -> tuple[Floats, Floats]:
        """For each variable: its drift in standard deviations between imputations, and the p-value of that."""
        last, chains = self.summaries[:, -1], len(self.summaries)
        change = last - self.summaries[:, self.sweeps // 2]
        rounding = 1e-6 * np.abs(last).mean(axis=0).max(axis=-1, keepdims=True) + 1e-100
        moved = np.abs(change.mean(axis=0))
        size = moved / np.maximum(last.std(axis=0, ddof=1), rounding)
        t = moved / np.maximum(change.std(axis=0, ddof=1) / np.sqrt(chains), rounding)
        clearer = np.arange(len(t)), t.argmax(axis=1)
        return size[clearer], 4 * stdtr(chains - 1, -t[clearer])

    def drifting(self, runs: int = 1) -> Mask:
        """The variables whose drift is both clear and large, when this many runs are judged together."""
        if not (self.sweeps and self.can_be_judged):
            return np.zeros(self.summaries.shape[2], dtype=bool)
        size, p = self.drift()
        return (p < LEVEL / (runs * len(p))) & (size > TOLERATED_DRIFT)
