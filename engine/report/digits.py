"""How numbers are written for a reader."""

import math
from collections.abc import Sequence

from prespec.engine.report.blocks import Cell, Column

NOTHING = "–"

_PLAIN_RANGE = (1e-5, 1e10)


def fixed(value: float, decimals: int) -> str:
    if abs(value) >= _PLAIN_RANGE[1] or decimals > 8:
        return f"{value:.2e}".replace("-", "−")
    return f"{value:z,.{decimals}f}".replace("-", "−")


def decimals_for(size: float, significant: int) -> int:
    """The decimal places that show a number of this size to so many significant digits."""
    if not size or not math.isfinite(size):
        return significant - 1
    return max(0, significant - 1 - math.floor(math.log10(abs(size))))


def number(value: float, significant: int = 3) -> str:
    if 0 < abs(value) < _PLAIN_RANGE[0]:
        return f"{value:.1e}".replace("-", "−")
    return fixed(value, decimals_for(value, significant) if value else 0)


def count(value: Cell) -> str:
    """A whole number, or the words that stand in for a hidden one."""
    return NOTHING if value is None else value if isinstance(value, str) else fixed(value, 0)


def counted(value: Cell, noun: str, plural: str = "") -> str:
    return f"{count(value)} {noun if value == 1 else plural or noun + 's'}"


def percent(share: float) -> str:
    """One decimal, and never 0% or 100% for what is not."""
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{fixed(100 * share, 1)}%"


def p_value(p: float) -> str:
    """Three decimals below 0.1, and a fourth where rounding would hide which side of 0.05 it is on."""
    if p < 0.001:
        return "<0.001"
    if round(p, 3) == 0.05:
        return f"{p:.4f}"
    return ">0.99" if p > 0.99 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def p_stated(p: float) -> str:
    text = p_value(p)
    return f"p {text[0]} {text[1:]}" if text[0] in "<>" else f"p = {text}"


def with_interval(
    estimate: float | None, lower: float | None, upper: float | None, *, ratio: bool = False, suffix: str = ""
) -> tuple[str, str]:
    """An estimate and its limits, to the decimal place of the second digit of the half-width.

    A ratio has two decimals or more below 10, or two digits or more where its limits are far apart. A percentage has
    one decimal unless it needs more. A limit that would round onto the value of no effect gets more decimals.
    """
    if estimate is None:
        return NOTHING, ""
    if lower is None or upper is None:
        return number(estimate) + suffix, ""
    if ratio and upper > 20 * lower:
        low, centre, high = (number(value, 2 if value < 1 else 3) for value in (lower, estimate, upper))
        return centre, f"{low} to {high}"
    decimals, null = decimals_for((upper - lower) / 2 or estimate, 2), int(ratio)
    if ratio:
        decimals = max(decimals_for((upper - lower) / 2 or 1, 1), 2 if lower < 10 else 1, decimals_for(lower, 2))
    elif suffix == "%":
        decimals = max(decimals - 1, 1)
    low, high = (_apart(limit, null, decimals) + suffix for limit in (lower, upper))
    return fixed(estimate, decimals) + suffix, f"{low} to {high}"


def _apart(limit: float, null: int, decimals: int) -> str:
    needed = (places for places in range(decimals, decimals + 4) if round(limit, places) != null)
    return fixed(limit, next(needed, decimals))


def column_texts(column: Column, cells: Sequence[Cell]) -> list[str]:
    """The cells as text. Numbers of like size share their decimal places, so that they line up."""
    decimals = column.decimals
    if decimals is None and column.format == "number":
        decimals = _shared_decimals(cells)

    def text(cell: Cell) -> str:
        if isinstance(cell, str):
            return cell
        if cell is None or not math.isfinite(cell):
            return NOTHING
        if column.format in ("count", "integer") or (column.format == "text" and isinstance(cell, int)):
            return count(cell)
        if decimals is not None:
            return fixed(cell, decimals)
        return {"share": percent, "p": p_value}.get(column.format, number)(cell)

    return [text(cell) for cell in cells]


def _shared_decimals(cells: Sequence[Cell]) -> int | None:
    """Three digits of the largest and two of the median; None if that would blur a number that is not negligible."""
    sizes = sorted(abs(cell) for cell in cells if isinstance(cell, int | float) and cell and math.isfinite(cell))
    if not sizes or not _PLAIN_RANGE[0] < (typical := sizes[len(sizes) // 2]) > sizes[-1] / 100:
        return None
    decimals = max(decimals_for(sizes[-1], 3), decimals_for(typical, 2))
    if any(decimals_for(size, 2) > decimals and round(size, decimals) != size for size in sizes):
        if decimals < 2:
            return None
        decimals = max(decimals, 3)
    while decimals and all(round(size, decimals - 1) == round(size, 12) for size in sizes):
        decimals -= 1
    return decimals
