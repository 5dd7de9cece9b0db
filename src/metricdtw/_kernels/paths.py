"""Reading a path from a trace, and adding up its cost by pair of clusters."""

from typing import NamedTuple

import numpy as np

from metricdtw._kernels.compiling import inlined, kernel
from metricdtw._kernels.recurrence import Reach, trace_origin
from metricdtw._kernels.structures import Block, Described, Moves, Paths, Trace
from metricdtw._types import Floats, Integers


class Clustered(NamedTuple):
    """Descriptors that score paths; `clusters[firsts[s] + t]` is that of point t of series s."""

    described: Described
    clusters: Integers
    firsts: Integers


class Scoring(NamedTuple):
    """How a path's cost is split: a step between clusters a and b adds to sum `slots[a, b]`."""

    queries: Clustered
    candidates: Clustered
    stride: int
    offsets: Integers
    rooted: bool
    slots: Integers


@inlined
def walk_back(
    trace: Trace, reach: Reach, lane: int, i: int, j: int, moves: Moves
) -> tuple[int, int, int]:
    """Write the path back from (i, j). Return its length and where it left the table."""
    steps = 0
    while i >= 0 and j >= 0:
        cell = np.uintp(trace_origin(reach, j) + i)
        above, left = trace[cell, 0] >> lane & 1, trace[cell, 1] >> lane & 1
        # Arithmetic, since a branch here could not be predicted.
        i_falls, j_falls = left | (1 - above), 1 - left
        moves[steps] = i_falls + 2 * j_falls
        steps, i, j = steps + 1, i - i_falls, j - j_falls
    return steps, i, j


@kernel
def add_path_sums(scoring: Scoring, block: Block, paths: Paths, out: Floats) -> None:
    """Add the cost of each step to `out[query, candidate, its pair of clusters]`."""
    queries, candidates, stride = scoring.queries, scoring.candidates, scoring.stride
    for row, query in enumerate(block.queries):
        x, x_clusters = _series(queries, query)
        for column, candidate in enumerate(block.candidates):
            y, y_clusters = _series(candidates, candidate)
            i, j = paths.ends[row, column, 0], paths.ends[row, column, 1]
            for move in paths.moves[row, column]:
                if move == 0:
                    break
                cost = _squared_distance(x, i * stride, y, j * stride, scoring.offsets)
                slot = scoring.slots[x_clusters[i], y_clusters[j]]
                out[row, column, slot] += np.sqrt(cost) if scoring.rooted else cost
                i, j = i - (move & 1), j - (move >> 1)


@inlined
def _series(series: Clustered, member: int) -> tuple[Floats, Integers]:
    described = series.described
    return described.values[described.starts[member] :], series.clusters[series.firsts[member] :]


@inlined
def _squared_distance(x: Floats, x_at: int, y: Floats, y_at: int, offsets: Integers) -> float:
    total = 0.0
    for offset in offsets:
        # Unsigned indices spare the check for negative ones.
        gap = x[np.uintp(x_at + offset)] - y[np.uintp(y_at + offset)]
        total += gap * gap
    return total
