"""What the two losses share: a training set's pairs, and the distances that weights give them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from metricdtw._metric_learning.pairs import Links, Pairs
from metricdtw._model_selection.folds import EncodedLabels
from metricdtw._support.types import BoolArray, FloatArray

_LOCAL_NEIGHBOURS = 3
# No series is scaled by more than this, either way. Among copies the factor would be infinite.
MOST_LOCAL_FACTOR = 100.0


@dataclass(frozen=True, eq=False)
class Learned:
    """Weights for the path sums, and what cross-validation chose on the way to them."""

    weights: FloatArray
    mu: float | None = None
    mu_scores: dict[float, float] = field(default_factory=dict)
    shrinkage: float | None = None
    shrinkage_scores: dict[float, float] = field(default_factory=dict)
    is_unit: bool = False  # For want of any better weights.


class Learner(ABC):
    """Holds the path sums of one training set, and learns from any part of it."""

    encoded: EncodedLabels
    pairs: Pairs
    candidates: Links  # From each series to those of other groups that may be its nearest.

    @abstractmethod
    def learn(self, members: BoolArray) -> Learned:
        """Learn from these series, without a look at the labels of any others."""

    @abstractmethod
    def realigned(self, parts: Iterable[Pairs], learned: Learned) -> Self:
        """A learner for the paths that were found under these weights."""

    def distances(self, held: BoolArray, training: BoolArray) -> Callable[[FloatArray], FloatArray]:
        return self.pairs.table(self.candidates, held, training)

    def neighbour_distances(self) -> FloatArray:
        """The unlearned distance from each series to its nearest of another group."""
        least = np.full(len(self.encoded), np.inf)
        np.minimum.at(least, self.candidates.ends, self.pairs.unlearned[self.candidates.pairs])
        return least

    def local_factors(self, members: BoolArray, weights: FloatArray) -> FloatArray:
        """A factor on the distances to each series, by how crowded its surroundings are.

        It is one over the root of the mean distance to its nearest few members. That keeps a
        series in a dense spot from being the nearest to much that lies around it.
        """
        links = self.candidates.among(members)
        distances = self.pairs.distances(weights)[links.pairs]
        order, ranks = links.ranked(distances)
        nearest = order[ranks < _LOCAL_NEIGHBOURS]
        counts = np.bincount(links.ends[nearest], minlength=len(members))
        radii = np.bincount(links.ends[nearest], distances[nearest], len(members)) / counts.clip(1)
        if not radii.any():
            return np.ones(len(members))
        relative = np.where(counts > 0, radii / np.median(radii[radii > 0]), 1.0)
        return relative.clip(MOST_LOCAL_FACTOR**-2, MOST_LOCAL_FACTOR**2) ** -0.5
