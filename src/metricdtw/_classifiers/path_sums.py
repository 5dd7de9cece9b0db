"""The seam between alignment and learning: each path's cost, split by pair of clusters."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from metricdtw._alignment.aligner import Aligner
from metricdtw._alignment.comparison import Comparison
from metricdtw._alignment.view import View
from metricdtw._classifiers.explanation import Traced
from metricdtw._descriptors import Features, Raw, features_of, require_same_width
from metricdtw._kernels.paths import Clustered, Scoring
from metricdtw._kernels.structures import Block
from metricdtw._learning.codebook import Codebook
from metricdtw._learning.pairs import Pairs
from metricdtw._series import Series
from metricdtw._types import Floats


@dataclass(frozen=True, eq=False)
class Prepared:
    """Series described for aligning, and described and clustered for scoring."""

    aligning: Features
    scoring: Features
    clustered: Clustered


class PathSums:
    """Aligns series with the training series."""

    def __init__(self, series: Series, aligning: View, scoring: View, codebook: Codebook) -> None:
        self.aligning, self.scoring, self.codebook = aligning, scoring, codebook
        self.training = self.prepare(series)

    @classmethod
    def fit(cls, series: Series, aligning: View, scoring: View, n_clusters: int, seed: int) -> Self:
        features = aligning.features(series)
        # Refuses a job that is too large before k-means starts.
        Aligner(features, features, aligning.options.rule(features, features), within=True)
        if scoring != aligning:
            features = scoring.features(series)
        return cls(series, aligning, scoring, Codebook.fit(features, n_clusters, seed))

    def prepare(self, series: Series) -> Prepared:
        scoring = self.scoring.features(series)
        aligning = scoring if self.aligning == self.scoring else self.aligning.features(series)
        require_same_width(len(scoring.offsets), self.codebook.centres.shape[1])
        clustered = Clustered(scoring.described, self.codebook.assign(scoring), series.starts)
        return Prepared(aligning, scoring, clustered)

    def training_pairs(self, n_jobs: int | None) -> Iterator[Pairs]:
        """The sums of each pair of training series, aligned once with the lower index as query."""
        comparison, scoring = self._compare(self.training, n_jobs)
        width = scoring.slots.max() + 1
        yield Pairs(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros((0, width)))
        for block, sums in comparison.run(partial(comparison.path_sums, scoring), width):
            rows, columns = np.nonzero(comparison.wanted(block))
            yield Pairs(block.queries[rows], block.candidates[columns], sums[rows, columns])

    def distance_rows(
        self, queries: Series, weights: Floats, n_jobs: int | None
    ) -> Iterator[tuple[Floats, Floats]]:
        """The learned and unlearned distances to the training series, a few queries at a time."""
        comparison, scoring = self._compare(self.prepare(queries), n_jobs)
        flat = weights[np.triu_indices(len(weights))]
        both = np.array([flat, np.ones_like(flat)])

        def weighted(block: Block) -> Floats:
            # Not a matrix product, whose last digit would depend on the block's shape.
            return np.einsum("qcs,ws->qcw", comparison.path_sums(scoring, block), both)

        return ((rows[..., 0], rows[..., 1]) for rows in comparison.rows(weighted, len(flat)))

    def trace(self, pair: Series, weights: Floats) -> Traced:
        traced = Traced.along(pair, self.aligning, self.scoring)
        clusters = self.codebook.assign(self.scoring.features(pair))
        ends = clusters[traced.path + pair.starts]
        return traced._replace(costs=traced.costs * weights[ends[:, :1], ends[:, 1:]])

    def typical_shapes(self, series: Series) -> tuple[Floats, Floats]:
        """Each cluster's mean window, as (clusters, channels, time), and share of the points."""
        length = max(getattr(self.scoring.descriptor, "length", Raw.length), 2)
        windows = features_of(self.scoring.prepared(series), Raw(length))
        clusters, addresses = self.training.clustered.clusters, windows.addresses()
        sizes = np.bincount(clusters, minlength=len(self.codebook))
        values = windows.described.values
        totals = [
            np.bincount(clusters, values[addresses + at], len(sizes)) for at in windows.offsets
        ]
        means = np.transpose(totals / sizes.clip(1))
        return means.reshape(len(sizes), series.channels, length), sizes / sizes.sum()

    def _compare(self, queries: Prepared, n_jobs: int | None) -> tuple[Comparison, Scoring]:
        training, options = self.training, self.aligning.options
        rule = options.rule(queries.aligning, training.aligning, sliding=False)
        within = queries is training
        scoring = Scoring(
            queries.clustered,
            training.clustered,
            training.scoring.layout,
            options.rooted,
            self.codebook.slots,
        )
        return Comparison(queries.aligning, training.aligning, rule, within, n_jobs), scoring
