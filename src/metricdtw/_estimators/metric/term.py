"""One descriptor's part of the learned distance."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from metricdtw._alignment.descriptors import Features, Raw, features_of, require_same_width
from metricdtw._alignment.representation import Representation
from metricdtw._data.series import SeriesCollection
from metricdtw._estimators.explanation import Traced
from metricdtw._kernels.tracing import Clustered, Scoring
from metricdtw._metric_learning.codebook import Codebook
from metricdtw._metric_learning.forms import Form
from metricdtw._support.types import FloatArray, IntArray


class Scored(NamedTuple):
    """Series under one descriptor, with the cluster of each point."""

    features: Features
    clustered: Clustered

    def gated(self, gates: FloatArray) -> Features:
        """The features, in which each point has its cluster's row of the gates."""
        return self.features.gated(gates[self.clustered.clusters])


class ClusterShapes(NamedTuple):
    descriptor: str
    shapes: FloatArray  # Each cluster's mean window, as (clusters, channels, time).
    shares: FloatArray  # Of the points.


@dataclass(frozen=True, eq=False)
class Term:
    """A step costs the gap between its descriptors, under its clusters' weight, over `scale`."""

    representation: Representation
    codebook: Codebook
    form_name: str
    scale: float = 1.0

    @cached_property
    def form(self) -> Form:
        return Form(self.form_name, self.codebook.centres.shape[1])

    @property
    def n_weights(self) -> int:
        return int(self.codebook.slots.max() + 1) * self.form.width

    def table(self, weights: FloatArray) -> FloatArray:
        """The weights as users see them, by the two clusters."""
        return self.form.matrices(weights)[self.codebook.slots]

    def flat(self, table: FloatArray) -> FloatArray:
        return self.form.flat(table[np.triu_indices(len(table))])

    def scored(self, series: SeriesCollection) -> Scored:
        features = self.representation.features(series)
        require_same_width(len(features.offsets), self.form.n_features)
        clusters = self.codebook.assign(features)
        return Scored(features, Clustered(features.described, clusters, series.starts))

    def scoring(self, queries: Scored, candidates: Scored) -> Scoring:
        layout, rooted = candidates.features.layout, self.representation.options.rooted
        return Scoring(queries.clustered, candidates.clustered, layout, rooted, self.codebook.slots)

    def step_costs(
        self, pair: SeriesCollection, scored: Scored, path: IntArray, weights: FloatArray
    ) -> FloatArray:
        """What each step of a pair's path adds, as (steps, channels)."""
        clusters = scored.clustered.clusters[path + pair.starts]  # The two of each step.
        slots = self.codebook.slots[clusters[:, 0], clusters[:, 1]]
        weigh = partial(self.form.times, self.form.matrices(weights), slots)
        return Traced.along(pair, path, self.representation, weigh).costs / self.scale

    def typical_shapes(self, series: SeriesCollection, scored: Scored) -> ClusterShapes:
        descriptor = self.representation.descriptor
        length = max(getattr(descriptor, "length", Raw.length), 2)
        windows = features_of(self.representation.prepared(series), Raw(length))
        clusters, addresses = scored.clustered.clusters, windows.addresses()
        sizes = np.bincount(clusters, minlength=len(self.codebook))
        values = windows.described.values
        totals = [
            np.bincount(clusters, values[addresses + at], len(sizes)) for at in windows.offsets
        ]
        means = np.transpose(totals / sizes.clip(1)).reshape(len(sizes), series.channels, length)
        return ClusterShapes(type(descriptor).__name__.lower(), means, sizes / sizes.sum())
