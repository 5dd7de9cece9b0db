"""The DTW recurrence over one tile of the table. Every alignment in the package runs through it."""

from typing import NamedTuple

import numpy as np

from metricdtw._kernels.compiling import inlined, routine
from metricdtw._kernels.costs import add_repeats, lagged_cost, run_cost, slide, within_band
from metricdtw._kernels.structures import (
    SLIDING_PITCH,
    TILE_ROWS,
    Lanes,
    Rule,
    Trace,
    Workspace,
)
from metricdtw._kernels.vectors import (
    LANES,
    Vector,
    add_by_multiplier,
    keep_rolled,
    less_bits,
    load,
    minimum,
    splat,
    sqrt,
    store,
)
from metricdtw._types import Floats


class Reach(NamedTuple):
    """What the lanes' bands cover between them, and what they all share."""

    low: int
    high: int
    shared_low: int
    shared_high: int
    first_end: int  # No path ends in an earlier row.
    width: int  # The most cells that a row holds.
    rows: int
    columns: int


@inlined
def band_of(rule: Rule, x_length: int, y_length: int) -> tuple[int, int]:
    """The least and the greatest i - j that a path may visit."""
    radius = (
        rule.radius - -max(x_length, y_length) * rule.window_numerator // rule.window_denominator
    )
    return -radius - max(y_length - x_length, 0), radius + max(x_length - y_length, 0)


@routine
def open_lanes(work: Workspace, count: int, psi: int, rows: int, columns: int) -> Reach:
    """Begin the problems in the first `count` lanes, in a table of the given size."""
    lanes = work.lanes
    low, high, shared_low, shared_high, first_end = columns, -rows, -rows, columns, rows
    for lane in range(count):
        lanes.distance[lane] = np.inf
        own_low, own_high = max(lanes.low[lane], -rows), min(lanes.high[lane], columns)
        work.band[0, lane], work.band[1, lane] = own_low, own_high
        low, shared_low = min(low, own_low), max(shared_low, own_low)
        high, shared_high = max(high, own_high), min(shared_high, own_high)
        first_end = min(first_end, lanes.y_length[lane] - 1 - psi)
    for lane in range(count, LANES):
        lanes.y_length[lane] = 0
    return Reach(
        low, high, shared_low, shared_high, first_end, min(columns, high - low + 1), rows, columns
    )


@inlined
def trace_origin(reach: Reach, j: int) -> int:
    """Cell (i, j) is number `trace_origin(reach, j) + i` of a trace, which holds just the band."""
    return j * reach.width - max(j + reach.low, 0)


class Tile(NamedTuple):
    first_row: int
    stop_row: int
    first_column: int
    stop_column: int
    pruned: int  # Earlier rows may have left out the columns before this one.


@routine
def fill_tile(
    x: Floats, rule: Rule, reach: Reach, tile: Tile, work: Workspace, trace: Trace | None
) -> None:
    """Advance `work.top` to the tile's last row, and `work.side` to its last column."""
    layout, top, side = rule.layout, work.top, work.side
    even = reach.low == reach.shared_low and reach.high == reach.shared_high
    plain = (
        even
        and layout.stride == layout.run == 1
        and not layout.lag
        and not len(layout.repeats)
        and not rule.rooted
    )
    slid_from = 0

    corner = load(side, 0)
    store(side, 0, load(top, tile.stop_column - 1))
    for j in range(tile.first_row, tile.stop_row):
        start = max(tile.first_column, j + reach.low)
        stop = min(tile.stop_column, j + reach.high + 1)
        slot = j - tile.first_row + 1
        diagonal, left = corner, load(side, slot)
        corner = left
        if tile.first_column < start < stop:
            diagonal, left = load(top, start - 1), splat(np.inf)

        if rule.sliding and j % TILE_ROWS == 0:
            height = min(TILE_ROWS, tile.stop_row - j)
            slid_from = max(tile.first_column - height + 1, j + reach.low)
            slide(x, work.y, layout, range(slid_from, stop), j, height, work.slid)

        cell = trace_origin(reach, j)
        if plain:
            sample = load(work.y, j)
            for i in range(start, stop):
                gap = load(x, i) - sample
                diagonal, left = _step(gap * gap, diagonal, left, top, i, rule.penalty, trace, cell)
        elif layout.lag:
            origin = j % layout.lag * (reach.rows + reach.columns) + reach.rows - j
            known = tile.pruned + layout.lag if j >= layout.lag else stop
            for i in range(start, stop):
                cost = lagged_cost(x, work.y, layout, i, j, work.kept, origin + i, i >= known)
                cost = _finish(cost, rule, reach, work, i - j)
                diagonal, left = _step(cost, diagonal, left, top, i, rule.penalty, trace, cell)
        elif rule.sliding:
            origin = j % TILE_ROWS * SLIDING_PITCH - slid_from
            for i in range(start, stop):
                cost = add_repeats(load(work.slid, origin + i), x, work.y, layout, i, j)
                cost = _finish(cost, rule, reach, work, i - j)
                diagonal, left = _step(cost, diagonal, left, top, i, rule.penalty, trace, cell)
        else:
            for i in range(start, stop):
                cost = add_repeats(run_cost(x, work.y, layout, i, j), x, work.y, layout, i, j)
                cost = _finish(cost, rule, reach, work, i - j)
                diagonal, left = _step(cost, diagonal, left, top, i, rule.penalty, trace, cell)

        store(side, slot, left if start < stop == tile.stop_column else splat(np.inf))
        if j >= reach.first_end:
            _offer_ends(work.lanes, top, rule.psi, j, start, stop)


@inlined
def _finish(cost: Vector, rule: Rule, reach: Reach, work: Workspace, diagonal: int) -> Vector:
    if rule.rooted:
        cost = sqrt(cost)
    if not reach.shared_low <= diagonal <= reach.shared_high:
        cost = within_band(cost, work.band, diagonal)
    return cost


@inlined
def _step(
    cost: Vector,
    diagonal: Vector,
    left: Vector,
    top: Floats,
    i: int,
    penalty: float | None,
    trace: Trace | None,
    cell: int,
) -> tuple[Vector, Vector]:
    """Fill one cell, and return the next one's diagonal and left neighbours."""
    keep_rolled()
    above = next_diagonal = load(top, i)
    if penalty is not None:
        above, left = above + splat(penalty), left + splat(penalty)
    earlier = minimum(above, diagonal)
    if trace is not None:
        trace[np.uintp(cell + i), 0] = less_bits(above, diagonal)
        trace[np.uintp(cell + i), 1] = less_bits(left, earlier)
    total = add_by_multiplier(cost, minimum(left, earlier))
    store(top, i, total)
    return next_diagonal, total


@inlined
def _offer_ends(lanes: Lanes, top: Floats, psi: int, j: int, start: int, stop: int) -> None:
    """Offer each lane the cells of row j at which its path may end."""
    for lane in range(LANES):
        last_i, last_j = lanes.x_length[lane] - 1, lanes.y_length[lane] - 1
        if last_j - psi <= j <= last_j:
            first_i = last_i - psi if j == last_j else last_i
            for i in range(max(start, first_i), min(stop, last_i + 1)):
                best = lanes.distance[lane], lanes.end_i[lane], lanes.end_j[lane]
                if is_better_end((top[i, lane], i, j), best):
                    lanes.distance[lane], lanes.end_i[lane], lanes.end_j[lane] = top[i, lane], i, j


@inlined
def is_better_end(end: tuple[float, int, int], best: tuple[float, int, int]) -> bool:
    """Compare (distance, i, j). A tie goes to the end that skips less, then to that with more x."""
    if end[0] != best[0]:
        return end[0] < best[0]
    gain = end[1] + end[2] - best[1] - best[2]
    return gain > 0 or (gain == 0 and end[1] > best[1])
