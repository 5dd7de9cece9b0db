"""Many pairs, cut into blocks that threads can share and Ctrl-C can come between."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property, partial

import joblib
import numpy as np

from metricdtw._alignment.aligner import BlockAligner
from metricdtw._alignment.pair import path_of
from metricdtw._alignment.settings import require_finite
from metricdtw._alignment.sharing import Memory, current_memory
from metricdtw._kernels.buffers import Block, Paths
from metricdtw._kernels.tracing import Entries, Scoring, add_path_sums
from metricdtw._support.limits import require_memory
from metricdtw._support.parallel import parallel_map
from metricdtw._support.progress import stage
from metricdtw._support.types import FloatArray, IntArray

BLOCK_EFFORT = 3e8
_MAX_BLOCK_PAIRS = 1 << 14
_MAX_BLOCK_RESULTS = 1 << 23


@dataclass(frozen=True, eq=False)
class PairwiseAligner(BlockAligner):
    n_jobs: int | None = None
    memory: Memory | None = field(default_factory=current_memory.get)

    def matrix(self) -> FloatArray:
        rows, columns = len(self.queries), len(self.candidates)
        size = np.dtype(self.dtype).itemsize * rows * columns
        require_memory(size, "This matrix", "Pass fewer series at a time")
        matrix = np.zeros((rows, columns), self.dtype)
        for block, distances in self.run(self.distances):
            first = block.queries[0]  # A block's queries are consecutive.
            matrix[first : first + len(distances), block.candidates] = distances
        if self.within:
            for row in range(rows):
                matrix[row, :row] = matrix[:row, row]
            np.fill_diagonal(matrix, 0.0)
        return matrix

    def rows(self, compute: Callable[[Block], FloatArray], width: int = 1) -> Iterator[FloatArray]:
        """Yield the matrix of `compute`'s results a few whole rows at a time."""
        filled = 0
        for block, results in self.run(compute, width):
            if filled == 0:
                rows = np.empty((len(results), len(self.candidates), *results.shape[2:]))
            rows[:, block.candidates] = results
            filled = (filled + len(block.candidates)) % len(self.candidates)
            if filled == 0:
                yield rows

    def run(
        self, compute: Callable[[Block], FloatArray], width: int = 1
    ) -> Iterator[tuple[Block, FloatArray]]:
        """Yield each block with its results, of which `compute` may hold `width` for a pair."""
        with stage(f"Aligning {self.pair_count:,} pairs", self.pair_count) as advance:
            for block, results in parallel_map(compute, self._blocks(width), self.n_jobs):
                advance(self.wanted(block).sum())
                yield block, results

    def distances(self, block: Block) -> FloatArray:
        return self._aligned(block, with_moves=False).distances

    def path_sums(
        self,
        scorings: Sequence[Scoring],
        scales: Sequence[float],
        entries: Entries | None,
        width: int,
        block: Block,
    ) -> FloatArray:
        """Of shape (queries, candidates, sums), with `width` sums for each pair of clusters.

        Each scoring's sums are divided by its scale, and follow those of the one before.
        """
        shape = len(block.queries), len(block.candidates)
        paths, parts = self._aligned(block, with_moves=True), []
        own = entries and entries._replace(gaps=np.empty(len(entries.offsets)))  # For this thread.
        for scoring, scale in zip(scorings, scales, strict=True):
            sums = np.zeros((*shape, scoring.slots.max() + 1, width))
            add_path_sums(scoring, own, block, paths, sums)
            with np.errstate(over="ignore"):
                sums /= scale
            require_finite(sums)
            parts.append(sums.reshape(*shape, -1))
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)

    def path(self, query: int, candidate: int) -> IntArray:
        paths = self.align(Block(np.array([query]), np.array([candidate])), with_moves=True)
        return path_of(paths.ends[0, 0], np.trim_zeros(paths.moves[0, 0]))

    def between(self, first: IntArray, second: IntArray) -> FloatArray:
        """The distances between the listed pairs of one collection."""
        order = np.lexsort((self.queries.lengths[first], self.queries.lengths[second]))
        size, distances = self._pairs_per_block(1), np.empty(len(order))
        parts = [order[start : start + size] for start in range(0, len(order), size)]
        results = parallel_map(self.listed, [(first[p], second[p]) for p in parts], self.n_jobs)
        for part, (_, result) in zip(parts, results, strict=True):
            distances[part] = result
        return distances

    def _aligned(self, block: Block, *, with_moves: bool) -> Paths:
        align = partial(self.align, block, with_moves=with_moves)
        if self.memory is None:
            return align()
        key = self._fingerprint, block.queries.tobytes(), block.candidates.tobytes()
        return self.memory.recall(key, align, with_moves=with_moves)

    @cached_property
    def _fingerprint(self) -> str:
        names = [part.name for part in fields(self) if part.name not in ("n_jobs", "memory")]
        return joblib.hash([getattr(self, name) for name in names])

    def _pairs_per_block(self, width: int) -> int:
        pairs = min(BLOCK_EFFORT / self.pair_effort, _MAX_BLOCK_PAIRS, _MAX_BLOCK_RESULTS / width)
        return max(int(pairs) // self.lanes, 1) * self.lanes

    def _blocks(self, width: int) -> Iterator[Block]:
        pairs = self._pairs_per_block(width)
        # Within a collection, a block also computes the unwanted pairs among its own queries.
        height = min(pairs // self.lanes, 8 if self.within else 64, len(self.queries))
        breadth = pairs // height // self.lanes * self.lanes
        by_length = np.argsort(self.candidates.lengths, kind="stable")
        for first in range(0, len(self.queries), height):
            queries = np.arange(first, min(first + height, len(self.queries)))
            candidates = by_length[by_length > first] if self.within else by_length
            for start in range(0, len(candidates), breadth):
                yield Block(queries, candidates[start : start + breadth])
