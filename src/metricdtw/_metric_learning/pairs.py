"""The path sums of pairs of training series: all that learning needs of the alignments."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from metricdtw._support.types import BoolArray, FloatArray, IntArray


class Kind(NamedTuple):
    """The `size` nearest partners of a series that share, or do not share, its class or group."""

    codes: IntArray
    alike: bool
    size: int


class Links(NamedTuple):
    """Pairs as seen from one of their ends."""

    ends: IntArray
    partners: IntArray
    pairs: IntArray

    def among(self, members: BoolArray) -> "Links":
        inside = members[self.ends] & members[self.partners]
        return Links(self.ends[inside], self.partners[inside], self.pairs[inside])

    def ranked(self, distances: FloatArray) -> tuple[IntArray, IntArray]:
        """Their order by end, distance and partner, and in that order their ranks at each end."""
        order = np.lexsort((self.partners, distances, self.ends))
        # Each series' links now lie together, so a link's rank is its distance from the first.
        first_links = np.searchsorted(self.ends[order], self.ends[order])
        return order, np.arange(len(order)) - first_links


@dataclass(frozen=True, eq=False)
class Pairs:
    """Unordered pairs, each listed once. A pair's learned distance is `sums @ weights`."""

    first: IntArray
    second: IntArray
    unlearned: FloatArray
    sums: FloatArray  # (pairs, weights)

    @classmethod
    def join(cls, parts: Iterable[Self]) -> Self:
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, chosen: BoolArray | IntArray) -> Self:
        return type(self)(*(column[chosen] for column in vars(self).values()))

    def of(self, kind: Kind) -> BoolArray:
        return (kind.codes[self.first] == kind.codes[self.second]) == kind.alike

    def links(self, chosen: BoolArray) -> Links:
        """The chosen pairs from both ends."""
        pairs = np.flatnonzero(chosen)
        first, second = self.first[pairs], self.second[pairs]
        return Links(np.r_[first, second], np.r_[second, first], np.r_[pairs, pairs])

    def nearest(self, kind: Kind, among: BoolArray | bool = True) -> tuple[Links, IntArray]:
        """Each series' links of this kind, and their ranks by unlearned distance, then partner."""
        links = self.links(self.of(kind) & among)
        order, ranks = links.ranked(self.unlearned[links.pairs])
        kept = ranks < kind.size
        return Links(*(column[order[kept]] for column in links)), ranks[kept]

    def distances(self, weights: FloatArray) -> FloatArray:
        # Not a matrix product, which may round equal rows differently.
        return np.einsum("ps,s->p", self.sums, weights).clip(0)

    def holding(self, links: Iterable[Links]) -> Self:
        kept = np.zeros(len(self), np.bool_)
        for some in links:
            kept[some.pairs] = True
        return self[kept]

    def table(
        self, links: Links, rows: BoolArray, columns: BoolArray
    ) -> Callable[[FloatArray], FloatArray]:
        """From weights to the distances between two sets of series, infinite where not linked."""
        chosen = rows[links.ends] & columns[links.partners]
        row_of, column_of = rows.cumsum() - 1, columns.cumsum() - 1
        cells = row_of[links.ends[chosen]], column_of[links.partners[chosen]]
        linked = self[links.pairs[chosen]]

        def distances(weights: FloatArray) -> FloatArray:
            matrix = np.full((rows.sum(), columns.sum()), np.inf)
            matrix[cells] = linked.distances(weights)
            return matrix

        return distances


def keep_nearest(parts: Iterable[Pairs], kinds: Sequence[Kind]) -> Pairs:
    """Of a stream of pairs, those in which one series is among the other's nearest of some kind."""
    # For each kind and series, the distance beyond which no partner can still be kept.
    cutoffs = np.full((len(kinds), len(kinds[0].codes)), np.inf)

    def may_be_kept(part: Pairs) -> BoolArray:
        limits = np.maximum(cutoffs[:, part.first], cutoffs[:, part.second])
        return ((part.unlearned <= limits) & [part.of(kind) for kind in kinds]).any(axis=0)

    def thinned(pairs: Pairs) -> Pairs:
        found = [pairs.nearest(kind) for kind in kinds]
        for kind, cutoff, (links, ranks) in zip(kinds, cutoffs, found, strict=True):
            last = ranks == kind.size - 1
            cutoff[links.ends[last]] = pairs.unlearned[links.pairs[last]]
        return pairs.holding(links for links, _ in found)

    held: list[Pairs] = []
    fresh = 0
    for part in parts:
        held.append(part[may_be_kept(part)])
        fresh += len(held[-1])
        if fresh > cutoffs.shape[1] * sum(kind.size for kind in kinds) // 2:
            held, fresh = [Pairs.join(held)], 0  # Two steps, to let go of the parts first.
            held = [thinned(held[0])]
    return thinned(Pairs.join(held))
