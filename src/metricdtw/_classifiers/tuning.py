"""Choosing DTW's settings by leave-one-out, for several training sets at the price of one."""

import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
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


@dataclass(frozen=True)
class Search:
    view: View  # With the least value of each setting that is to be tuned.
    judge: Judge
    tuned: Collection[str]
    resamples: int | Literal["auto"]
    seed: int


class Tuner:
    def __init__(
        self, series: Series, membership: Membership, search: Search, n_jobs: int | None
    ) -> None:
        self.series, self.membership, self.search, self.n_jobs = series, membership, search, n_jobs
        if search.tuned:
            require_memory(48.0 * len(series) ** 2, "Leave-one-out", 'Give values in place of "cv"')
        self._latest: tuple[View, Floats] | None = None

    def choose(self, trainings: Sequence[Flags]) -> list[Choice]:
        """The best settings for each set of series, from that set's labels alone."""
        choices = [Choice(self.search.view, self.search.judge.n_neighbors)] * len(trainings)
        if "window" in self.search.tuned:
            choices = [self._with_window(curve) for curve in self._window_curves(trainings)]
        for setting in ("smoothing", "psi", "n_neighbors"):
            if setting in self.search.tuned:
                choices = self._improved(setting, choices, trainings)
        return choices

    def across(self, view: View, held: Flags) -> Floats:
        """The distances from the held-out series to the others."""
        return self._matrix(view)[np.ix_(held, ~held)]

    def leave_one_out_accuracy(self, choice: Choice) -> float:
        judge = Judge("accuracy", self.membership.n_classes, choice.n_neighbors)
        return self._judged(judge, self._matrix(choice.view), self.membership.everyone)

    def warn_if_blind(self) -> None:
        classes, _ = np.unique([self.membership.classes, self.membership.groups], axis=1)
        if self.search.tuned and np.bincount(classes).max() < 2:
            warnings.warn(
                f"{', '.join(sorted(self.search.tuned))} could not be chosen, since no class has "
                "two series (from two groups) to compare. The least values are used.",
                MetricDTWWarning,
                stacklevel=4,
            )

    def _matrix(self, view: View) -> Floats:
        """The distances between the series; infinite within a group. The last one is kept."""
        if self._latest is None or self._latest[0] != view:
            features = view.features(self.series)
            rule = view.options.rule(features, features)
            matrix = Comparison(features, features, rule, within=True, n_jobs=self.n_jobs).matrix()
            matrix[self.membership.groups[:, None] == self.membership.groups] = np.inf
            self._latest = view, matrix
        return self._latest[1]

    def _improved(
        self, setting: str, choices: list[Choice], trainings: Sequence[Flags]
    ) -> list[Choice]:
        rivals = [list(self._alternatives(setting, choice)) for choice in choices]
        # Alternative by alternative, since training sets that agree so far share its matrix.
        scores = [list(map(self._score, alike, trainings)) for alike in zip(*rivals, strict=True)]
        return [own[first_best(row)] for own, row in zip(rivals, np.transpose(scores), strict=True)]

    def _alternatives(self, setting: str, choice: Choice) -> Iterator[Choice]:
        view, lengths = choice.view, self.series.lengths
        yield choice
        if setting == "smoothing":
            widths = {int(share * np.median(lengths) / 2) * 2 + 3 for share in _SMOOTHINGS}
            for width in sorted(widths):
                yield replace(choice, view=replace(view, smoothing=width))
        elif setting == "psi":
            for psi in sorted({round(share * int(lengths.min())) for share in _PSIS} - {0}):
                yield replace(choice, view=replace(view, options=replace(view.options, psi=psi)))
        else:
            for count in _NEIGHBOUR_COUNTS:
                if count < len(lengths):
                    yield replace(choice, n_neighbors=count)

    def _with_window(self, curve: Floats) -> Choice:
        view = self.search.view
        options = replace(view.options, window=float(WINDOWS[first_best(curve)]))
        return Choice(replace(view, options=options), self.search.judge.n_neighbors, curve)

    def _window_curves(self, trainings: Sequence[Flags]) -> Floats:
        count = self.search.resamples
        if count == "auto":
            count = min(10, 1000 // len(self.series)) if len(self.series) <= 500 else 0
        random = np.random.default_rng(self.search.seed)
        sets = (_resampled(self.series, random) for _ in range(count)) if count else [self.series]
        return np.mean([self._curves(series, trainings) for series in sets], axis=0)

    def _curves(self, series: Series, trainings: Sequence[Flags]) -> Floats:
        view, judge, classes = self.search.view, self.search.judge, self.membership.classes
        pools = trainings
        if judge.needs_every_class:
            pools = [among & (classes == c) for among in trainings for c in set(classes[among])]
        curves = np.empty((len(trainings), len(WINDOWS)))
        features, groups = view.features(series), self.membership.groups
        for windows, distances in narrowing_distances(
            features, view.options, groups, pools, judge.n_neighbors, self.n_jobs
        ):
            for curve, training in zip(curves, trainings, strict=True):
                curve[windows] = self._judged(judge, distances, training)
        return curves

    def _score(self, choice: Choice, training: Flags) -> float:
        judge = replace(self.search.judge, n_neighbors=choice.n_neighbors)
        return self._judged(judge, self._matrix(choice.view), training)

    def _judged(self, judge: Judge, distances: Floats, training: Flags) -> float:
        classes, groups = self.membership.classes[training], self.membership.groups[training]
        if (groups == groups[0]).all():  # Nobody has a neighbour, so every setting is as good.
            return 0.0
        among = distances if training.all() else distances[training][:, training]
        return judge.score(judge.answers(among, classes), classes)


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
