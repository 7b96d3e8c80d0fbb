"""Influence values kept in factors, since a variance needs only their totals over sampling units, or nothing."""

from dataclasses import dataclass

import numpy as np

from prespec.engine.stats.arrays import Codes, Floats, group_sums, row_blocks


@dataclass(frozen=True)
class Scores:
    """Row i of the influence values is residual_i x_i' mix."""

    x: Floats
    residual: Floats
    mix: Floats

    @classmethod
    def of(cls, influence: "Floats | Scores") -> "Scores":
        if isinstance(influence, Scores):
            return influence
        return cls(influence, np.ones(len(influence)), np.eye(influence.shape[1]))

    def by_row(self) -> Floats:
        """The influence values themselves, column-major."""
        influence = np.empty((self.mix.shape[1], len(self.x)))
        for rows in row_blocks(len(self.x)):
            np.multiply(self.mix.T @ self.x[rows].T, self.residual[rows], out=influence[:, rows])
        return influence.T

    def by_group(self, groups: Codes, count: int) -> Floats:
        """Their totals in each of `count` groups."""
        return group_sums(self.x, groups, count, self.residual) @ self.mix
