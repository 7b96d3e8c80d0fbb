"""Sums over a regression's donors, of which only those over the changing donors are worked out at each visit."""

from collections.abc import Callable
from operator import add

from prespec.engine.stats.arrays import Codes, Floats
from prespec.engine.stats.imputation.frame import Frame

Sums = tuple[Floats, ...]


class RunningSums:
    """While the parameters stay, the score and information change only through donors that hold an imputed value."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self._parameters: Floats | None = None
        self._kept: Sums = ()

    def total(self, parameters: Floats, sums_over: Callable[[Codes], Sums]) -> Sums:
        """`sums_over` gives the sums over ascending rows, and must change only when `parameters` is a new array."""
        frame = self.frame
        if parameters is not self._parameters:
            self._kept, self._parameters = sums_over(frame.steady_donors), parameters
        return self._kept if frame.static else tuple(map(add, self._kept, sums_over(frame.changing_donors)))
