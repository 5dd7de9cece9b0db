"""Many pairs, cut into blocks that threads can share and Ctrl-C can come between."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from metricdtw._alignment.options import cell_count, cell_effort, radius_at, require_finite
from metricdtw._alignment.pair import pair_distance, pair_path
from metricdtw._descriptors import Features
from metricdtw._kernels.blocks import Block, block_distances, block_path_sums, listed_distances
from metricdtw._kernels.paths import Scoring, add_path_sums
from metricdtw._kernels.structures import Rule, Workspace
from metricdtw._kernels.vectors import LANES
from metricdtw._limits import require_cells, require_memory
from metricdtw._parallel import parallel_map
from metricdtw._progress import stage
from metricdtw._types import Flags, Floats, Integers

# Efforts are in cells of plain DTW, of which a thread fills several billion a second.
BLOCK_EFFORT = 3e8
_MAX_LANES_EFFORT = 1.5e9
_MAX_LANES_LENGTH = 16_384  # Lanes take 128 bytes for each value of a series.
_MAX_BLOCK_RESULTS = 1 << 19
_ROW_EFFORT = 8


@dataclass(frozen=True, eq=False)
class Comparison:
    """Every query against every candidate or, `within` one collection, against each later one."""

    queries: Features
    candidates: Features
    rule: Rule
    within: bool = False
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        lengths = self.queries.lengths.mean(), self.candidates.lengths.mean()
        require_cells(self.pair_count * cell_count(self.rule, *lengths))

    @property
    def pair_count(self) -> int:
        count = len(self.candidates)
        return count * (count - 1) // 2 if self.within else len(self.queries) * count

    @cached_property
    def longest(self) -> tuple[int, int]:
        return int(self.queries.lengths.max()), int(self.candidates.lengths.max())

    @cached_property
    def widest_band(self) -> int:
        """The most by which i and j can differ on any path."""
        shortest = min(self.queries.lengths.min(), self.candidates.lengths.min())
        longest = max(self.longest)
        return int(min(longest, radius_at(self.rule, longest) + longest - shortest))

    @cached_property
    def pair_effort(self) -> float:
        """The most that a pair can take."""
        columns, rows = self.longest
        return (
            rows * (min(columns, 2 * self.widest_band + 1) + _ROW_EFFORT) * cell_effort(self.rule)
        )

    @property
    def fits_lanes(self) -> bool:
        return self._fits_lanes(*self.longest, len(self.candidates))

    def matrix(self) -> Floats:
        shape = len(self.queries), len(self.candidates)
        require_memory(
            8.0 * shape[0] * shape[1], "This matrix", "Compute it for fewer series at a time"
        )
        matrix = np.zeros(shape)
        for block, distances in self.run(self.distances):
            matrix[np.ix_(block.queries, block.candidates)] = distances
        if self.within:
            for row in range(len(matrix)):
                matrix[row, : row + 1] = np.r_[matrix[:row, row], 0.0]
        return matrix

    def rows(self, compute: Callable[[Block], Floats], width: int = 1) -> Iterator[Floats]:
        """Yield the matrix of `compute`'s results a few whole rows at a time."""
        filled = 0
        for block, results in self.run(compute, width):
            if filled == 0:
                rows = np.empty((len(block.queries), len(self.candidates)))
            rows[:, block.candidates] = results
            filled = (filled + len(block.candidates)) % len(self.candidates)
            if filled == 0:
                yield rows

    def run(
        self, compute: Callable[[Block], Floats], width: int = 1
    ) -> Iterator[tuple[Block, Floats]]:
        """Yield each block with its results, of which `compute` may hold `width` for a pair."""
        with stage(f"Aligning {self.pair_count:,} pairs", self.pair_count) as advance:
            for block, results in parallel_map(compute, self._blocks(width), self.n_jobs):
                advance(self.wanted(block).sum())
                yield block, results

    def wanted(self, block: Block) -> Flags:
        """Which of a block's pairs belong to the comparison."""
        later = block.queries[:, None] < block.candidates
        return later if self.within else np.ones_like(later)

    def distances(self, block: Block) -> Floats:
        out = np.zeros((len(block.queries), len(block.candidates)))
        if work := self._workspace(*block):
            described = self.queries.described, self.candidates.described
            block_distances(*described, block, self.rule, work, out)
        else:
            for row, column in np.argwhere(self.wanted(block)):
                out[row, column] = self._distance(block.queries[row], block.candidates[column])
        require_finite(out)
        return out

    def path_sums(self, scoring: Scoring, block: Block) -> Floats:
        out = np.zeros((len(block.queries), len(block.candidates), scoring.slots.max() + 1))
        if work := self._workspace(*block):
            columns, rows = self._longest(*block)
            trace = np.empty((rows * min(columns, 2 * self.widest_band + 1), 2), np.uint16)
            buffers = work, trace, np.empty((columns + rows, 2), np.int64)
            described = self.queries.described, self.candidates.described
            block_path_sums(*described, block, self.rule, scoring, buffers, out)
        else:
            for row, column in np.argwhere(self.wanted(block)):
                query, candidate = block.queries[row], block.candidates[column]
                add_path_sums(
                    scoring, query, candidate, self.path(query, candidate), out[row, column]
                )
        require_finite(out)
        return out

    def path(self, query: int, candidate: int) -> Integers:
        x, y = self.queries.values_of(query), self.candidates.values_of(candidate)
        return pair_path(x, y, self.rule)[1]

    def listed(self, first: Integers, second: Integers) -> Floats:
        """The distances between the listed pairs of one collection."""

        def compute(part: Integers) -> Floats:
            out = np.empty(len(part))
            if work := self._workspace(first[part], second[part]):
                listed_distances(
                    self.queries.described, first[part], second[part], self.rule, work, out
                )
            else:
                out[:] = list(map(self._distance, first[part], second[part]))
            return out

        order = np.lexsort((self.queries.lengths[first], self.queries.lengths[second]))
        size = self._pairs_per_block(1)
        parts = (order[start : start + size] for start in range(0, len(order), size))
        distances = np.empty(len(order))
        for part, results in parallel_map(compute, parts, self.n_jobs):
            distances[part] = results
        require_finite(distances)
        return distances

    def _distance(self, query: int, candidate: int) -> float:
        x, y = self.queries.values_of(query), self.candidates.values_of(candidate)
        return pair_distance(x, y, self.rule)

    def _pairs_per_block(self, width: int) -> int:
        pairs = int(min(BLOCK_EFFORT / self.pair_effort, _MAX_BLOCK_RESULTS / width))
        return max(pairs // LANES, 1) * LANES

    def _blocks(self, width: int) -> Iterator[Block]:
        pairs = self._pairs_per_block(width)
        # Within a collection, a block also computes the unwanted pairs among its own queries.
        height = min(pairs // LANES, 8 if self.within else 64, len(self.queries))
        breadth = pairs // height // LANES * LANES
        by_length = np.argsort(self.candidates.lengths, kind="stable")
        for first in range(0, len(self.queries), height):
            queries = np.arange(first, min(first + height, len(self.queries)))
            candidates = by_length[by_length > first] if self.within else by_length
            for start in range(0, len(candidates), breadth):
                yield Block(queries, candidates[start : start + breadth])

    def _longest(self, queries: Integers, candidates: Integers) -> tuple[int, int]:
        return self.queries.lengths[queries].max(), self.candidates.lengths[candidates].max()

    def _workspace(self, queries: Integers, candidates: Integers) -> Workspace | None:
        """Room to align these series in lanes, or None if they are better taken pair by pair."""
        longest = self._longest(queries, candidates)
        return (
            Workspace.make(self.rule, *longest)
            if self._fits_lanes(*longest, len(candidates))
            else None
        )

    def _fits_lanes(self, columns: int, rows: int, candidates: int) -> bool:
        width = min(columns, 2 * self.widest_band + 1)
        if candidates <= LANES // 4 and min(width, rows) >= 1024:
            return False
        effort = LANES * rows * width * cell_effort(self.rule)
        return effort <= _MAX_LANES_EFFORT and max(columns, rows) <= _MAX_LANES_LENGTH
