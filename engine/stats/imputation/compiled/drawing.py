"""One visit in compiled code: fit, draw the parameters, draw the missing values and write them to the table."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from prespec.engine.stats.arrays import Codes, Floats
from prespec.engine.stats.imputation.compiled.fitting import Fit, refit, residual_df
from prespec.engine.stats.imputation.compiled.parameters import draw
from prespec.engine.stats.imputation.compiled.passes import (
    LONG_BLOCK,
    find_differing,
    gather,
    inner,
    predict_block,
    scatter,
    to_shares,
)

_STRIPS = 2.0**16


class Recipe(NamedTuple):
    """All that compiled code needs for one visit."""

    fit: Fit
    recipients: Codes
    lines: Codes
    """Those that follow from the variable."""
    cells: Floats
    """For each such line: its value at each level or, for a number, at 0 and for each unit more."""
    offsets: Floats
    """By set of coefficients and recipient."""
    offset_count: Codes
    """One number: how many columns of `offsets` are in use. A single one serves all recipients."""
    normals: Floats
    changed: Codes
    """Scratch."""


@inner
def make_visit(recipe: Recipe, rng: Generator, stage: int) -> bool:
    """Says whether there is something to report. How many random numbers it takes never depends on the shift."""
    fit, is_number = recipe.fit, len(recipe.fit.sums.levels) == 0
    to_report = refit(fit, stage)
    if not fit.state[0].failed:
        for j in range(len(recipe.normals)):
            recipe.normals[j] = rng.standard_normal()
        _impute(recipe, rng, draw(fit, recipe.normals, rng.chisquare(residual_df(fit)) if is_number else 0.0))
    return to_report


@inner
def _impute(recipe: Recipe, rng: Generator, sigma: float) -> None:
    sums, drawn = recipe.fit.sums, recipe.fit.drawn
    (sets, width), offset_count = sums.score.shape, recipe.offset_count[0]
    for each in range(sets if offset_count == 1 else 0):
        drawn[each * width] += recipe.offsets[each, 0]
    for start in range(0, len(recipe.recipients), LONG_BLOCK):
        block = recipe.recipients[start : start + LONG_BLOCK]
        for each in range(sets):
            predicted, offsets = sums.fitted[each], recipe.offsets[each, start:]
            predict_block(sums.matrix, sums.lines, block, drawn[each * width :], predicted)
            for k in range(len(block) if offset_count > 1 else 0):
                predicted[k] += offsets[k]
        if len(sums.levels):
            _impute_levels(recipe, block, rng)
        else:
            _impute_numbers(recipe, block, rng, sigma)


@inner
def _impute_numbers(recipe: Recipe, block: Codes, rng: Generator, sigma: float) -> None:
    sums, values = recipe.fit.sums, recipe.fit.sums.fitted[0]
    for k in range(len(block)):
        values[k] += sigma * rng.standard_normal()
    for index in range(len(recipe.lines)):
        cells, at_zero, slope = sums.fitted[-1], recipe.cells[index, 0], recipe.cells[index, 1]
        for k in range(len(block)):
            cells[k] = at_zero + slope * values[k]
        scatter(cells, block, sums.matrix[recipe.lines[index]])


@inner
def _impute_levels(recipe: Recipe, block: Codes, rng: Generator) -> None:
    sums, size, shares = recipe.fit.sums, len(block), recipe.fit.sums.fitted
    to_shares(shares, size)
    remaining, drawn = shares[-2], shares[-1]
    _fill_uniform(remaining, size, rng)
    drawn[:size] = sums.levels[0]
    for each in range(len(sums.levels) - 1):
        gap = sums.levels[each + 1] - sums.levels[each]
        for k in range(size):
            remaining[k] -= shares[each, k]
            drawn[k] += gap if remaining[k] >= 0 else 0.0
    gather(sums.matrix[sums.response], block, remaining)
    changed = recipe.changed[: find_differing(drawn, remaining, size, recipe.changed)]
    for k in range(len(changed)):
        drawn[k], changed[k] = drawn[np.uint64(changed[k])], block[np.uint64(changed[k])]
    for index in range(len(recipe.lines)):
        line, cells = sums.matrix[recipe.lines[index]], recipe.cells[index]
        for k in range(len(changed)):
            line[np.uint64(changed[k])] = cells[np.uint64(np.int64(drawn[k]))]


@inner
def _fill_uniform(out: Floats, size: int, rng: Generator) -> None:
    """Each random number gives the first 16 bits of three. One more gives all of them the rest, which makes each
    exactly uniform, and decides only one draw in 65,536."""
    rest, third = rng.random(), size // 3
    for k in range(third):
        out[k] = rng.random()
    first, second, last = out[:third], out[third:], out[2 * third :]
    for k in range(third):
        scaled = first[k] * _STRIPS
        leading = np.floor(scaled)
        scaled = (scaled - leading) * _STRIPS
        middle = np.floor(scaled)
        first[k], second[k] = (leading + rest) / _STRIPS, (middle + rest) / _STRIPS
        last[k] = (np.floor((scaled - middle) * _STRIPS) + rest) / _STRIPS
    for k in range(3 * third, size):
        out[k] = rng.random()
