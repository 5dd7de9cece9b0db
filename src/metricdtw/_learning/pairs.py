"""The path sums of pairs of training series: all that learning needs of the alignments."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from metricdtw._types import Flags, Floats, Integers


@dataclass(frozen=True, eq=False)
class Pairs:
    """Unordered pairs, each listed once. A pair's learned distance is `sums @ weights`."""

    first: Integers
    second: Integers
    sums: Floats  # (pairs, pairs of clusters)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(
            *map(np.concatenate, zip(*((p.first, p.second, p.sums) for p in parts), strict=True))
        )

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, chosen: Flags | Integers) -> Self:
        return type(self)(self.first[chosen], self.second[chosen], self.sums[chosen])

    @cached_property
    def unlearned(self) -> Floats:
        return self.sums.sum(axis=1)

    def ranked(self, chosen: Flags) -> tuple[Integers, Integers, Integers]:
        """The chosen pairs as seen from each end, sorted by that end, then by unlearned distance.

        Returns the end, the pair, and the pair's rank for that end; among equals the first
        partner comes first.
        """
        pairs = np.flatnonzero(chosen)
        first, second = self.first[pairs], self.second[pairs]
        ends, partners, pairs = np.r_[first, second], np.r_[second, first], np.r_[pairs, pairs]
        order = np.lexsort((partners, self.unlearned[pairs], ends))
        ends = ends[order]
        return ends, pairs[order], np.arange(len(ends)) - np.searchsorted(ends, ends)

    def distances(self, weights: Floats, rows: Flags, columns: Flags) -> Floats:
        """The learned distances between two sets of series; infinite for a pair not listed."""
        matrix = np.full((rows.sum(), columns.sum()), np.inf)
        row_of, column_of = np.cumsum(rows) - 1, np.cumsum(columns) - 1
        for end, partner in ((self.first, self.second), (self.second, self.first)):
            chosen = np.flatnonzero(rows[end] & columns[partner])
            matrix[row_of[end[chosen]], column_of[partner[chosen]]] = self.sums[chosen] @ weights
        return matrix


def keep_nearest(parts: Iterable[Pairs], classes: Integers, allies: int, impostors: int) -> Pairs:
    """Of a stream of pairs, those in which one series is among the other's nearest.

    Each series keeps `allies` partners of its own class and `impostors` of other classes.
    """
    # For each series, the distance beyond which no impostor, and no ally, can still be kept.
    cutoffs = np.full((2, len(classes)), np.inf)

    def thinned(pairs: Pairs) -> Pairs:
        allied = classes[pairs.first] == classes[pairs.second]
        kept = np.zeros(len(pairs), np.bool_)
        for kind, count in enumerate((impostors, allies)):
            ends, chosen, ranks = pairs.ranked(allied == kind)
            kept[chosen[ranks < count]] = True
            cutoffs[kind, ends[ranks == count - 1]] = pairs.unlearned[chosen[ranks == count - 1]]
        return pairs[kept]

    held: list[Pairs] = []
    fresh = 0
    for part in parts:
        kind = (classes[part.first] == classes[part.second]).astype(int)
        held.append(
            part[
                part.unlearned <= np.maximum(cutoffs[kind, part.first], cutoffs[kind, part.second])
            ]
        )
        fresh += len(held[-1])
        if fresh > len(classes) * (allies + impostors) // 2:
            held, fresh = [Pairs.join(held)], 0  # Two steps, to let go of the parts first.
            held = [thinned(held[0])]
    return thinned(Pairs.join(held))
