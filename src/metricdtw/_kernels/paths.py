"""Reading a path from a trace, and adding up its cost by pair of clusters."""

from typing import NamedTuple

import numpy as np

from metricdtw._kernels.compiling import inlined, kernel
from metricdtw._kernels.recurrence import Reach, trace_origin
from metricdtw._kernels.structures import Described, Trace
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
    trace: Trace, reach: Reach, lane: int, i: int, j: int, path: Integers
) -> tuple[int, int, int]:
    """Write the path from (i, j) backwards. Return its length and where it left the table."""
    steps = 0
    while i >= 0 and j >= 0:
        path[steps, 0], path[steps, 1] = i, j
        steps += 1
        cell = np.uintp(trace_origin(reach, j) + i)
        above = trace[cell, 0] >> lane & 1
        left = trace[cell, 1] >> lane & 1
        # Arithmetic, since a branch here could not be predicted.
        i -= left | (1 - above)
        j -= 1 - left
    return steps, i, j


@kernel
def add_path_sums(
    scoring: Scoring, query: int, candidate: int, path: Integers, sums: Floats
) -> None:
    """Add the cost of each step of a path to the sum for its pair of clusters."""
    queries, candidates, offsets = scoring.queries, scoring.candidates, scoring.offsets
    x, y = queries.described.values, candidates.described.values
    x_start, y_start = queries.described.starts[query], candidates.described.starts[candidate]
    x_clusters = queries.clusters[queries.firsts[query] :]
    y_clusters = candidates.clusters[candidates.firsts[candidate] :]
    for step in range(len(path)):
        i, j = path[step, 0], path[step, 1]
        x_at, y_at = x_start + i * scoring.stride, y_start + j * scoring.stride
        cost = 0.0
        for k in range(len(offsets)):
            # Unsigned indices spare the check for negative ones.
            gap = x[np.uintp(x_at + offsets[k])] - y[np.uintp(y_at + offsets[k])]
            cost += gap * gap
        slot = scoring.slots[x_clusters[i], y_clusters[j]]
        sums[slot] += np.sqrt(cost) if scoring.rooted else cost
