"""The exact nearest neighbours, found without aligning every pair in full."""

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d

from metricdtw._alignment.comparison import BLOCK_EFFORT, Comparison
from metricdtw._alignment.options import require_finite
from metricdtw._descriptors import Features
from metricdtw._kernels.search import Enveloped, Search, advance_search, envelope_bounds
from metricdtw._kernels.structures import Workspace, vectors
from metricdtw._kernels.vectors import LANES
from metricdtw._neighbours import nearest_in_rows
from metricdtw._parallel import parallel_map, stop_if_abandoned
from metricdtw._progress import stage
from metricdtw._types import Floats, Integers

_MAX_BOUNDS = 1 << 19
_NO_ENVELOPE = np.zeros(0)


def nearest(comparison: Comparison, count: int, scales: Floats) -> tuple[Floats, Integers]:
    """Each query's `count` least scaled distances, and to whom; among equals, the first."""
    # With few candidates or a very narrow band, a bound would cost as much as the distance.
    few = len(comparison.candidates) <= max(LANES, 2 * count)
    if few or comparison.widest_band <= 1 or not comparison.fits_lanes:
        return nearest_in_rows(
            (rows * scales for rows in comparison.rows(comparison.distances)), count
        )
    distances, neighbours = _Searcher(comparison, count, scales).run()
    require_finite(distances)
    return distances, neighbours


class _Searcher:
    def __init__(self, comparison: Comparison, count: int, scales: Floats) -> None:
        self.comparison, self.count, self.scales = comparison, count, scales
        longest, band = max(comparison.longest), comparison.widest_band
        # A wide envelope bounds nothing, but a narrow one still tells whom to try first.
        bounded = not comparison.rule.rooted and band <= longest // 2
        self.guide = _enveloped(comparison.queries, band if bounded else longest // 20)
        self.queries = self.guide if bounded else _bare(comparison.queries)
        # The candidates' own envelopes repay their cost only over many queries.
        both_ways = bounded and len(comparison.queries) >= LANES
        candidates = comparison.candidates
        self.candidates = _enveloped(candidates, band) if both_ways else _bare(candidates)
        self.pairs_per_call = (
            max(1, int(2 * BLOCK_EFFORT / comparison.pair_effort) // LANES) * LANES
        )

    def run(self) -> tuple[Floats, Integers]:
        comparison = self.comparison
        total = len(comparison.queries)
        height = max(1, min(self.pairs_per_call, _MAX_BOUNDS) // len(comparison.candidates))
        parts = (range(first, min(first + height, total)) for first in range(0, total, height))
        distances, neighbours = (
            np.empty((total, self.count)),
            np.empty((total, self.count), np.int64),
        )
        with stage(f"Searching for the neighbours of {total:,} series", total) as advance:
            for part, search in parallel_map(self._search, parts, comparison.n_jobs):
                distances[part], neighbours[part] = search.distances, search.neighbours
                advance(len(part))
        return distances, neighbours

    def _search(self, part: range) -> Search:
        rule, lengths = self.comparison.rule, self.comparison.candidates.lengths
        bounds = np.empty((len(part), len(lengths)))
        envelope_bounds(self.guide, self.candidates.described, part.start, rule, bounds)
        order = np.argsort(bounds, axis=1)
        if lengths.min() < lengths.max():  # After a good start, lanes of like length matter more.
            rest = order[:, LANES:]
            rest[:] = np.take_along_axis(rest, np.argsort(lengths[rest], axis=1), axis=1)
        if self.queries is not self.guide:
            bounds[:] = 0.0

        shape = len(part), self.count
        search = Search(
            part.start,
            order,
            bounds,
            self.scales,
            np.full(shape, np.inf),
            np.zeros(shape, np.int64),
        )
        buffers = (
            Workspace.make(rule, *self.comparison.longest),
            np.zeros(LANES, np.int64),
            vectors(1),
        )
        for start in range(0, len(lengths), self.pairs_per_call):
            stop_if_abandoned()
            step = search._replace(order=order[:, start : start + self.pairs_per_call].copy())
            advance_search(self.queries, self.candidates, step, rule, buffers)
        return search


def _bare(features: Features) -> Enveloped:
    return Enveloped(features.described, _NO_ENVELOPE, _NO_ENVELOPE)


def _enveloped(features: Features, radius: int) -> Enveloped:
    described, stride = features.described, features.layout.stride
    # Series of unequal lengths are filtered as one. That widens their envelopes, which is safe.
    count = len(features) if features.lengths.min() == features.lengths.max() else 1
    margin = described.starts[0]
    values = described.values[margin:-margin].reshape(count, -1, stride)
    lower, upper = (
        np.pad(extreme(values, 2 * radius + 1, axis=1, mode="nearest").ravel(), margin)
        for extreme in (minimum_filter1d, maximum_filter1d)
    )
    return Enveloped(described, lower, upper)
