"""From a training set, or any part of it, to a model."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from metricdtw._data.series import SeriesCollection
from metricdtw._estimators.multiview import ridge
from metricdtw._estimators.multiview.channels import channel_summaries, channel_weights
from metricdtw._estimators.multiview.forest import Forest
from metricdtw._estimators.multiview.model import LIKENESS_RATE, Model, vote_shares
from metricdtw._estimators.multiview.table import EvidenceTable, draw_evidence
from metricdtw._estimators.multiview.weights import calibrate, can_be_held_out, view_weights
from metricdtw._kernels.evidence.stretches import BUNDLE
from metricdtw._model_selection.folds import EncodedLabels
from metricdtw._model_selection.scoring import importance_of
from metricdtw._support.types import BoolArray, Float32Array, FloatArray, IntArray

N_TREES = 100
N_TREES_IN_A_FOLD = 30  # An estimate can do with fewer, and errs on the safe side.
# The most series that weigh the channels, weigh the evidence, and grow the trees.
CHANNEL_SAMPLE, TUNING_SAMPLE, FOREST_SAMPLE = 1000, 1500, 8000

_REGRESSION_SHARE, _FOREST_SHARE = 0.8, 0.2  # Until the held-out scores say otherwise.
_ROWS_AT_ONCE = 512


@dataclass(eq=False)
class Learner:
    """Measures the training set once, and learns from any part of it."""

    series: SeriesCollection
    encoded: EncodedLabels
    n_landmarks: int
    normalize: bool
    balanced: bool
    seed: int
    n_jobs: int | None
    _table: EvidenceTable | None = None

    def learn(self, members: BoolArray, n_trees: int = N_TREES) -> Model:
        """Learn from these series, without a look at the labels of any others."""
        weights_of_channels = self._channel_weights(members)
        table = self._table_for(np.flatnonzero(weights_of_channels))
        everyone = self._part(table, np.flatnonzero(members))
        drawn = self._drawn(everyone)
        sample = self._part(table, drawn[:TUNING_SAMPLE])
        labels = self._labels(sample.rows)
        counted = sample.importance * can_be_held_out(labels)

        # The views and the stretches share one regression, and the intervals have the trees.
        weights_of_views = self._view_weights(table, sample, members)
        weights = self._feature_weights(table, weights_of_views, weights_of_channels)
        tuning = ridge.tune(sample, labels.groups, counted, weights)
        forest, forest_supports = self._forest(table, drawn[:FOREST_SAMPLE], n_trees)
        supports, shares = [tuning.supports, forest_supports], [_REGRESSION_SHARE, _FOREST_SHARE]

        # A faint signal at fixed times in many channels, as in EEG, shows only in a weighted sum.
        of_means = self._tune_means(table, sample, labels.groups, counted)
        if of_means and of_means.error < tuning.error:
            supports.append(of_means.supports)
            shares.append(_REGRESSION_SHARE)

        factors, biases = calibrate(
            np.array(supports), shares, labels.classes, counted, balanced=self.balanced
        )
        means = None
        if of_means and len(factors) == 3:
            means = ridge.solve(replace(everyone, features=table.means), of_means).weighted(
                factors[2]
            )
        kinds = factors[0] * tuning.share, factors[0] * (1 - tuning.share), factors[1:].sum()
        return Model(
            table.evidence,
            weights_of_channels,
            weights_of_views,
            ridge.solve(everyone, tuning).weighted(factors[0], biases),
            self.encoded.classes,
            forest,
            forest_weight=float(factors[1]),
            evidence_weights=tuple(float(kind / factors.sum()) for kind in kinds),
            novelty=table.novelty(sample.rows, labels.groups),
            means=means,
        )

    def held_out_odds(self, held: BoolArray) -> FloatArray:
        """The log odds of these series, under a model that has learned from all the others."""
        model = self.learn(~held, N_TREES_IN_A_FOLD)
        table, rows = self._table_for(model.evidence.channels), np.flatnonzero(held)
        parts = np.array_split(rows, 1 + len(rows) // _ROWS_AT_ONCE)
        columns = table.linear, table.intervals, table.means
        return np.concatenate([model.log_odds(*(own[part] for own in columns)) for part in parts])

    def _channel_weights(self, members: BoolArray) -> FloatArray:
        if self.series.channels == 1:
            return np.ones(1)
        rows, summaries = self._channel_summaries
        inside = members[rows]
        if not inside.any():
            return np.full(self.series.channels, 1 / self.series.channels)
        return channel_weights(summaries[inside], self._labels(rows[inside]), self.seed)

    @cached_property
    def _channel_summaries(self) -> tuple[IntArray, Float32Array]:
        rows = np.random.default_rng(self.seed).permutation(len(self.series))[:CHANNEL_SAMPLE]
        return rows, channel_summaries(self.series.select(rows), self.normalize)

    def _table_for(self, channels: IntArray) -> EvidenceTable:
        """Folds nearly always agree on the channels, so the last table is kept."""
        if self._table is None or not np.array_equal(self._table.evidence.channels, channels):
            self._table = None  # Two might not fit in memory.
            evidence = draw_evidence(
                self.series, channels, self.n_landmarks, self.normalize, self.seed
            )
            self._table = EvidenceTable.measure(
                evidence, self.series, self.encoded.groups, self.n_jobs
            )
        return self._table

    def _part(self, table: EvidenceTable, rows: IntArray) -> ridge.Problem:
        classes = self.encoded.classes[rows]
        targets = np.eye(self.encoded.n_classes)[classes]
        return ridge.Problem(
            table.linear, rows, targets, importance_of(classes, balanced=self.balanced)
        )

    def _drawn(self, part: ridge.Problem) -> IntArray:
        """The rows in a random order, in which those that count more tend to come first."""
        waits = np.random.default_rng(self.seed + 1).exponential(1 / part.importance)
        return part.rows[np.argsort(waits)]

    def _labels(self, rows: IntArray) -> EncodedLabels:
        """With only one group there is none to hold out, so then each series is its own."""
        groups = self.encoded.groups[rows]
        if (groups == groups[0]).all():
            groups = rows
        return EncodedLabels(self.encoded.classes[rows], groups)

    def _view_weights(
        self, table: EvidenceTable, sample: ridge.Problem, members: BoolArray
    ) -> FloatArray:
        positions, n_views = table.evidence.landmark_positions, len(table.evidence.views.names)
        likeness = table.linear[sample.rows, : n_views * len(positions)].astype(np.float64)
        likeness = likeness.reshape(len(likeness), n_views, -1)[..., members[positions]]
        distances = -np.log(likeness + 1e-9).transpose(1, 0, 2) / LIKENESS_RATE

        both = self._labels(np.r_[sample.rows, positions[members[positions]]])
        count = len(sample.rows)
        series = EncodedLabels(both.classes[:count], both.groups[:count])
        landmarks = EncodedLabels(both.classes[count:], both.groups[count:])
        return view_weights(distances, series, landmarks, sample.importance)

    def _feature_weights(
        self, table: EvidenceTable, of_views: FloatArray, of_channels: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Those of the landmarks' features, and those of the stretches'."""
        evidence = table.evidence
        assert evidence.stretches is not None
        of_bundles = of_channels[evidence.channels[evidence.stretches.channels]].min(axis=1)
        return np.repeat(of_views, evidence.landmarks.count), np.tile(
            np.repeat(of_bundles, BUNDLE), 2
        )

    def _tune_means(
        self, table: EvidenceTable, sample: ridge.Problem, groups: IntArray, counted: FloatArray
    ) -> ridge.Tuning | None:
        if len(table.evidence.channels) == 1:
            return None
        weights = np.ones(table.means.shape[1])
        return ridge.tune(replace(sample, features=table.means), groups, counted, [weights])

    def _forest(
        self, table: EvidenceTable, rows: IntArray, n_trees: int
    ) -> tuple[Forest, FloatArray]:
        """The forest, and for the tuning sample the votes of the trees that left its groups out."""
        labels = self._labels(rows)
        # A series whose class is in no other group is never left out, or it would lose votes.
        spare = can_be_held_out(labels)
        folds = labels.folds(spare, self.seed) if spare.any() else []
        left_out = [folds[tree % len(folds)] if folds else spare & False for tree in range(n_trees)]
        features = table.intervals[rows].astype(np.float32, copy=False)
        importance = importance_of(labels.classes, balanced=self.balanced)
        forest = Forest.grow(
            features, rows, labels.classes, importance, left_out, self.seed, self.n_jobs
        )

        votes = self.encoded.classes[forest.voters(features[:TUNING_SAMPLE])]
        supports = np.zeros((len(votes), self.encoded.n_classes))
        for number, fold in enumerate(folds):
            held = fold[:TUNING_SAMPLE]
            supports[held] = vote_shares(votes[held, number :: len(folds)], supports.shape[1])
        return forest, supports
