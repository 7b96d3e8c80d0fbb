"""From values to places on a canvas, and the round values that are marked."""

import math
from collections.abc import Iterable, Mapping
from typing import TypeGuard

from prespec.engine.report.digits import decimals_for, fixed
from prespec.engine.report.drawing.canvas import Canvas, width_of

_TICK = 0.05
_EXTREME = 1e100


class Axis:
    """It spans the values that it can show, and a `margin` of their range more, from `start` to `end` in inches."""

    def __init__(
        self, values: Iterable[float | None], start: float, end: float, *, log: bool = False, margin: float = 0.05
    ) -> None:
        self.start, self.end, self._log = start, end, log
        scaled = [self._scaled(value) for value in values if self.shows(value)] or [0.0]
        low, high = min(scaled), max(scaled)
        spare = margin * (high - low) if high - low > 1e-12 * abs(high) + 1 / _EXTREME else 0.1 * abs(high) or 1
        self.low, self.high = low - spare, high + spare

    def shows(self, value: float | None) -> TypeGuard[float]:
        return value is not None and (1 / _EXTREME if self._log else -_EXTREME) < value < _EXTREME

    def __call__(self, value: float) -> float:
        return self.start + (self.end - self.start) * (self._scaled(value) - self.low) / (self.high - self.low)

    def _scaled(self, value: float) -> float:
        return math.log10(value) if self._log else value

    def ticks(self, most: int = 5, *, whole: bool = False) -> dict[float, str]:
        """Round values as text, about `most` steps apart. A log axis within a factor of 5 is marked like any other."""
        low, high = (10**self.low, 10**self.high) if self._log else (self.low, self.high)
        if self._log and high > 5 * low:
            stride = math.ceil((self.high - self.low) / (most + 1))
            powers = range(stride * math.floor(self.low / stride), math.ceil(self.high), stride)
            leads = (1, 2, 5) if self.high - self.low < most / 2.5 else (1,)
            values = (lead * 10.0**power for power in powers for lead in leads)
            return {value: f"{value:,g}" for value in values if low <= value <= high}
        unit = 10.0 ** math.floor(math.log10((high - low) / most))
        for step in (max(lead * unit, whole) for lead in (10, 5, 2, 1)):
            multiples = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
            if len(multiples) > 1 and step < 2 * (high - low) / most:
                break
        return {multiple * step: fixed(multiple * step, decimals_for(1.001 * step, 1)) for multiple in multiples}

    def draw_across(self, canvas: Canvas, y: float, ticks: Mapping[float, str], *, upright: bool = False) -> None:
        """A text that would run into the one before it is left out."""
        canvas.lines([[(self.start, y), (self.end, y)], *([(x, y), (x, y + _TICK)] for x in map(self, ticks))])
        free = -math.inf
        for x, text in zip(map(self, ticks), ticks.values(), strict=True):
            if x - (half := 0 if upright else width_of(text) / 2) >= free:
                canvas.text(
                    (x, y + 1.5 * _TICK), text, "end" if upright else "middle", above=0.5 * upright, upright=upright
                )
                free = x + half

    def draw_up(self, canvas: Canvas, x: float, ticks: Mapping[float, str], *, on_right: bool = False) -> None:
        tick = _TICK if on_right else -_TICK
        canvas.lines([[(x, self.start), (x, self.end)], *([(x, y), (x + tick, y)] for y in map(self, ticks))])
        for value, text in ticks.items():
            canvas.text((x + 1.8 * tick, self(value)), text, "start" if on_right else "end")
