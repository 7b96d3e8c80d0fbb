"""One visit of the sampler to one variable: draw its missing values and write them to the table."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from prespec.engine.data.columns import Rows
from prespec.engine.stats.arrays import Codes, Floats, Mask
from prespec.engine.stats.imputation.frame import Frame
from prespec.engine.stats.imputation.imputer import Conditional
from prespec.engine.stats.imputation.problem import Target
from prespec.engine.stats.imputation.table import EVERY, as_slice

REDRAWS = 30
"""How often an impossible value is drawn again from the model, and then from the observed values."""
_NO_POSSIBLE_VALUE = "the model gave no possible value, so a possible observed one was used"


class Visit:
    """Draws straight from the variable's imputer."""

    def __init__(self, target: Target, frame: Frame) -> None:
        self.target, self.frame, self.table = target, frame, frame.table
        self.fitter = target.imputer.start(frame)
        self.rows, self._span = frame.recipients, as_slice(frame.recipients)
        self.followers = [index for index, block in enumerate(self.table.blocks) if target.name in block.depends_on]
        self.shortcut: Callable[[Generator, Floats | None], bool] | None = None
        """Makes the same visit more quickly, or says that it cannot."""

    @property
    def answers(self) -> Floats:
        """The present imputations."""
        return self.table[self.target.key][self._span]

    @property
    def frames(self) -> Sequence[Frame]:
        return [self.frame]

    def begin(self) -> None:
        """A new chain starts."""

    def __call__(self, rng: Generator, shift: Floats | None) -> None:
        if self.shortcut and self.shortcut(rng, shift):
            return
        conditional = self.fitter.conditional(rng, shift)
        drawn = conditional.draw(rng, EVERY)
        if self.target.settle:
            self._redraw_impossible(drawn, conditional, np.random.default_rng(rng.integers(2**63)))
        self.write(drawn)

    def write(self, answers: Floats) -> None:
        changed = (answers != self.answers).nonzero()[0]
        if len(changed):
            rows, new = (self.rows, answers) if len(changed) == len(answers) else (self.rows[changed], answers[changed])
            self.table.write(rows, self.settled(rows, new)[0], self.followers)

    def settled(self, rows: Codes, answers: Floats) -> tuple[dict[str, Floats], Mask | bool]:
        """The variables that follow from these answers, and where the answers are possible."""
        settle = self.target.settle
        return settle(Rows(self.table, rows), answers) if settle else ({self.target.name: answers}, True)

    def _redraw_impossible(self, drawn: Floats, conditional: Conditional, rng: Generator) -> None:
        """Rejection sampling, with a generator of its own so that other draws do not depend on how long it takes."""
        pending = np.flatnonzero(np.logical_not(self.settled(self.rows, drawn)[1]))
        for attempt in range(2 * REDRAWS):
            if not len(pending):
                return
            if attempt == REDRAWS:
                self.frame.events[_NO_POSSIBLE_VALUE] += len(pending)
            drawn[pending] = (
                conditional.draw(rng, pending) if attempt < REDRAWS else rng.choice(self.frame.y, len(pending))
            )
            pending = pending[np.logical_not(self.settled(self.rows[pending], drawn[pending])[1])]
        drawn[pending] = self.answers[pending]
