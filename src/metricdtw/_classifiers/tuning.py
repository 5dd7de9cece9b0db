"""Choosing DTW's settings by leave-one-out, for several training sets at the price of one."""

import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from metricdtw._alignment.comparison import Comparison
from metricdtw._alignment.narrowing import WINDOWS, narrowing_distances
from metricdtw._alignment.view import View
from metricdtw._errors import MetricDTWWarning
from metricdtw._folds import Membership
from metricdtw._limits import require_memory
from metricdtw._scoring import Judge, first_best
from metricdtw._series import Series
from metricdtw._types import Flags, Floats

# Smoothing and psi are tried at these fractions of the series' length.
_SMOOTHINGS = (0.01, 0.02, 0.05, 0.1)
_PSIS = (0.02, 0.05, 0.1)
_NEIGHBOUR_COUNTS = (3, 5, 7, 9)

_COPIED_SHARE = 0.8
_DROPPED_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Choice:
    view: View
    n_neighbors: int
    window_scores: Floats | None = None


@dataclass(frozen=True, eq=False)
class Tuner:
    series: Series
    membership: Membership
    view: View  # With the least value of each setting that is to be tuned.
    judge: Judge
    tuned: Collection[str]
    resamples: int | Literal["auto"]
    seed: int
    n_jobs: int | None
    _matrices: dict[int, tuple[View, Floats]] = field(default_factory=dict)

    def choose(self, trainings: Sequence[Flags]) -> list[Choice]:
        """The best settings for each set of series, from that set's labels alone."""
        choices = [Choice(self.view, self.judge.n_neighbors)] * len(trainings)
        if not self.tuned:
            return choices
        require_memory(
            48.0 * len(self.series) ** 2, "Leave-one-out", 'Give values in place of "cv"'
        )
        if len(trainings) == 1:
            self._warn_if_blind()
        if "window" in self.tuned:
            choices = [self._with_window(curve) for curve in self._window_curves(trainings)]
        for setting in ("smoothing", "psi", "n_neighbors"):
            if setting in self.tuned:
                choices = self._improved(setting, choices, trainings)
        return choices

    def matrix(self, view: View) -> Floats:
        """The distances between the series; infinite within a group. The last one is kept."""
        if not self._matrices or self._matrices[0][0] != view:
            features = view.features(self.series)
            rule = view.options.rule(features, features)
            matrix = Comparison(features, features, rule, within=True, n_jobs=self.n_jobs).matrix()
            matrix[self.membership.groups[:, None] == self.membership.groups] = np.inf
            self._matrices[0] = view, matrix
        return self._matrices[0][1]

    def _improved(
        self, setting: str, choices: list[Choice], trainings: Sequence[Flags]
    ) -> list[Choice]:
        rivals = [list(self._alternatives(setting, choice)) for choice in choices]
        scores = np.empty((len(choices), len(rivals[0])))
        # Alternative by alternative, since training sets that agree so far share its matrix.
        for column in range(scores.shape[1]):
            for row, training in enumerate(trainings):
                rival = rivals[row][column]
                scores[row, column] = self._score(
                    self.matrix(rival.view), training, rival.n_neighbors
                )
        return [options[first_best(row)] for options, row in zip(rivals, scores, strict=True)]

    def _alternatives(self, setting: str, choice: Choice) -> Iterator[Choice]:
        view, lengths = choice.view, self.series.lengths
        yield choice
        if setting == "smoothing":
            for width in sorted(
                {int(share * np.median(lengths) / 2) * 2 + 3 for share in _SMOOTHINGS}
            ):
                yield replace(choice, view=replace(view, smoothing=width))
        elif setting == "psi":
            for psi in sorted({round(share * int(lengths.min())) for share in _PSIS} - {0}):
                yield replace(choice, view=replace(view, options=replace(view.options, psi=psi)))
        else:
            for count in _NEIGHBOUR_COUNTS:
                if count < len(lengths):
                    yield replace(choice, n_neighbors=count)

    def _with_window(self, curve: Floats) -> Choice:
        options = replace(self.view.options, window=float(WINDOWS[first_best(curve)]))
        return Choice(replace(self.view, options=options), self.judge.n_neighbors, curve)

    def _window_curves(self, trainings: Sequence[Flags]) -> Floats:
        count = min(10, 1000 // len(self.series)) if self.resamples == "auto" else self.resamples
        if count == 0 or (self.resamples == "auto" and count == 1):
            return self._curves(self.series, trainings)
        random = np.random.default_rng(self.seed)
        return np.mean(
            [self._curves(_resampled(self.series, random), trainings) for _ in range(count)], axis=0
        )

    def _curves(self, series: Series, trainings: Sequence[Flags]) -> Floats:
        classes, count = self.membership.classes, self.judge.n_neighbors
        pools = trainings
        if self.judge.needs_every_class:
            pools = [
                among & (classes == code)
                for among in trainings
                for code in np.unique(classes[among])
            ]
        curves = np.empty((len(trainings), len(WINDOWS)))
        features, groups = self.view.features(series), self.membership.groups
        for windows, distances in narrowing_distances(
            features, self.view.options, groups, pools, count, self.n_jobs
        ):
            for curve, training in zip(curves, trainings, strict=True):
                curve[windows] = self._score(distances, training, count)
        return curves

    def _score(self, distances: Floats, training: Flags, n_neighbors: int) -> float:
        classes, groups = self.membership.classes[training], self.membership.groups[training]
        if (groups == groups[0]).all():  # Nobody has a neighbour, so every setting is as good.
            return 0.0
        judge = replace(self.judge, n_neighbors=n_neighbors)
        among = distances if training.all() else distances[training][:, training]
        return judge.score(judge.answers(among, classes), classes)

    def _warn_if_blind(self) -> None:
        pairs = np.unique([self.membership.classes, self.membership.groups], axis=1)
        if np.bincount(pairs[0]).max() < 2:
            warnings.warn(
                f"{', '.join(sorted(self.tuned))} could not be chosen, since no class has two "
                "series (from two groups) to compare. The least values are used.",
                MetricDTWWarning,
                stacklevel=2,
            )


def _resampled(series: Series, random: np.random.Generator) -> Series:
    """The series with most of them replaced by warped copies, so none ever meets its own copy.

    A copy loses some of its inner samples at random and is stretched back to its length (Dau et
    al., "Optimizing dynamic time warping's window width for time series data mining applications").
    """
    values = series.values.copy()
    for member in np.flatnonzero(random.random(len(series)) < _COPIED_SHARE):
        start, length = series.starts[member], series.lengths[member]
        kept = random.random(length) >= _DROPPED_SHARE
        kept[[0, -1]] = True
        times = np.linspace(0, kept.sum() - 1, length)
        for channel in values[start : start + length].T:
            channel[:] = np.interp(times, np.arange(kept.sum()), channel[kept])
    return Series(values, series.lengths)
