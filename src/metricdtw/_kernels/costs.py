"""The cost of matching point i of x with point j of y.

Sums only ever add, so a spike leaves no rounding error behind it and zeros stay zeros.
"""

import numpy as np

from metricdtw._kernels.compiling import inlined, routine
from metricdtw._kernels.structures import SLIDING_PITCH, Layout
from metricdtw._kernels.vectors import (
    Vector,
    add_square,
    keep_rolled,
    load,
    splat,
    store,
    where_less,
)
from metricdtw._types import Floats


@inlined
def run_cost(x: Floats, y: Floats, layout: Layout, i: int, j: int) -> Vector:
    """The squared distance between the runs that start at times i and j."""
    stride = layout.stride
    return _add_squares(splat(0.0), x, y, i * stride, j * stride, layout.run * stride)


@inlined
def add_repeats(total: Vector, x: Floats, y: Floats, layout: Layout, i: int, j: int) -> Vector:
    for k in range(len(layout.repeats)):
        keep_rolled()
        at = layout.repeats[k]
        total = add_square(total, load(x, i * layout.stride + at) - load(y, j * layout.stride + at))
    return total


@inlined
def lagged_cost(
    x: Floats, y: Floats, layout: Layout, i: int, j: int, kept: Floats, slot: int, known: bool
) -> Vector:
    """The cost of two runs, of which the first was the second of cell (i - lag, j - lag)."""
    first = load(kept, slot) if known else run_cost(x, y, layout, i, j)
    second = run_cost(x, y, layout, i + layout.lag, j + layout.lag)
    store(kept, slot, second)
    return first + second


@routine
def slide(
    x: Floats, y: Floats, layout: Layout, starts: range, j: int, height: int, out: Floats
) -> None:
    """Write `run_cost` of cells (i + h, j + h) to row h of `out`, for each i and h < height."""
    stride, run = layout.stride, layout.run
    for cell, i in enumerate(starts):
        if stride == 1:  # The same call, which the compiler can then strip of its inner loops.
            _slide_diagonal(x, y, 1, run, i, j, height, out, cell)
        else:
            _slide_diagonal(x, y, stride, run, i, j, height, out, cell)


@inlined
def _slide_diagonal(
    x: Floats, y: Floats, stride: int, run: int, i: int, j: int, height: int, out: Floats, cell: int
) -> None:
    """Each run is a suffix of the first one, plus a prefix of what follows that."""
    x_at, y_at, step = i * stride, j * stride, SLIDING_PITCH + 1
    prefix = splat(0.0)
    for h in range(height):
        keep_rolled()
        store(out, cell + h * step, prefix)
        at = (run + h) * stride
        prefix = _add_squares(prefix, x, y, x_at + at, y_at + at, stride)

    at = height * stride
    suffix = _add_squares(splat(0.0), x, y, x_at + at, y_at + at, run * stride - at)
    for h in range(height - 1, -1, -1):
        keep_rolled()
        suffix = _add_squares(suffix, x, y, x_at + h * stride, y_at + h * stride, stride)
        store(out, cell + h * step, load(out, cell + h * step) + suffix)


@inlined
def _add_squares(total: Vector, x: Floats, y: Floats, x_at: int, y_at: int, count: int) -> Vector:
    # Backwards, so that a suffix is added up in one order however it is split into calls.
    for k in range(count - 1, -1, -1):
        keep_rolled()
        total = add_square(total, load(x, x_at + k) - load(y, y_at + k))
    return total


@inlined
def within_band(cost: Vector, band: Floats, diagonal: int) -> Vector:
    """Make the cost infinite in the lanes whose band does not hold this diagonal."""
    cost = where_less(splat(diagonal), load(band, 0), splat(np.inf), cost)
    return where_less(load(band, 1), splat(diagonal), splat(np.inf), cost)
