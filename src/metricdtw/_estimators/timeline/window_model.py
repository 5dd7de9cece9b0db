"""Any classifier, as a judge of windows: its odds for each class, also on held-out windows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from metricdtw._estimators.protocol import (
    SharedFolds,
    can_assess,
    can_share_folds,
    scores_for,
)
from metricdtw._estimators.sound.transformers import SoundTransformer
from metricdtw._model_selection.any_classifier import fit_with_groups, probabilities_of
from metricdtw._model_selection.folds import EncodedLabels
from metricdtw._support.errors import InputError
from metricdtw._support.progress import stage
from metricdtw._support.types import BoolArray, FloatArray, LabelArray

_LEAST_ODDS = 1e-6
_N_FOLDS = 3


@dataclass(frozen=True, eq=False)
class WindowModel:
    """A fitted classifier. If `is_flat`, it takes a window's channels end to end in one row."""

    estimator: Any
    classes: LabelArray
    is_flat: bool = False

    def log_odds(self, windows: FloatArray) -> FloatArray:
        """The log of each class's odds against the likeliest, as (windows, classes)."""
        X = _shaped(windows, self.is_flat)
        if can_assess(self.estimator):
            own = _odds_from_scores(scores_for(self.estimator, X if X.ndim == 3 else list(X)))
        else:
            probabilities = probabilities_of(self.estimator, X)
            if not np.isfinite(probabilities).all():
                raise InputError(f"{type(self.estimator).__name__} gave NaN for a probability.")
            own = probabilities / probabilities.max(axis=1, keepdims=True)
        odds = np.zeros((len(windows), len(self.classes)))
        odds[:, np.searchsorted(self.classes, self.estimator.classes_)] = own
        return np.log(odds.clip(_LEAST_ODDS))


class WindowTrainer:
    """A classifier on one set of training windows, and on folds of them that keep groups whole."""

    def __init__(
        self, estimator: Any, windows: FloatArray, encoded: EncodedLabels, classes: LabelArray
    ) -> None:
        self._estimator, self._windows = estimator, windows
        self._encoded, self._classes = encoded, classes
        self._shared = None
        # Features of sound learn nothing, so the folds can share them too.
        self._sound, classifier = _split_off_sound(estimator)
        if can_share_folds(classifier):
            X = _shaped(windows, is_flat=False)
            X = self._sound[1].fit_transform(X) if self._sound else X
            self._shared = SharedFolds(classifier, X, classes[encoded.classes], encoded.groups)

    def folds(self, seed: int) -> list[BoolArray]:
        """No folds, unless each leaves two classes to learn from."""
        folds = self._encoded.folds(self._encoded.everyone, seed, _N_FOLDS)
        is_usable = all(len(np.unique(self._encoded.classes[~held])) > 1 for held in folds)
        return folds if is_usable else []

    def held_out_log_odds(self, folds: list[BoolArray]) -> FloatArray:
        if self._shared:
            odds = map(_odds_from_scores, self._shared.held_out_scores(folds))
            parts = (np.log(part.clip(_LEAST_ODDS)) for part in odds)
        else:
            parts = (self._fitted(~held).log_odds(self._windows[held]) for held in folds)
        log_odds = np.empty((len(self._windows), len(self._classes)))
        with stage("Cross-validating", len(folds)) as advance:
            for held, part in zip(folds, parts, strict=True):
                log_odds[held] = part
                advance(1)
        return log_odds

    def fit(self) -> WindowModel:
        if not self._shared:
            return self._fitted(self._encoded.everyone)
        fitted = self._shared.fit()
        if self._sound:
            fitted = Pipeline([self._sound, (self._estimator.steps[-1][0], fitted)])
        return WindowModel(fitted, self._classes)

    def _fitted(self, members: BoolArray) -> WindowModel:
        windows, y = self._windows[members], self._classes[self._encoded.classes[members]]
        groups = self._encoded.groups[members]

        def fitted(is_flat: bool) -> WindowModel:
            estimator = fit_with_groups(
                clone(self._estimator), _shaped(windows, is_flat), y, groups
            )
            return WindowModel(estimator, self._classes, is_flat)

        try:
            return fitted(is_flat=False)
        except ValueError as error:
            # A classifier for tables says so only by refusing a third axis.
            if "dim 3" not in str(error):
                raise
        return fitted(is_flat=True)


def _split_off_sound(estimator: Any) -> tuple[tuple[str, Any] | None, Any]:
    """The first step of a pipeline if it only makes features of sound, and what follows it."""
    if isinstance(estimator, Pipeline) and len(estimator) == 2:
        name, first = estimator.steps[0]
        if isinstance(first, SoundTransformer):
            return (name, clone(first)), estimator[-1]
    return None, estimator


def _shaped(windows: FloatArray, is_flat: bool) -> FloatArray:
    is_table = is_flat or windows.shape[1] == 1
    return windows.reshape(len(windows), -1) if is_table else np.ascontiguousarray(windows)


def _odds_from_scores(scores: FloatArray) -> FloatArray:
    """A losing class scores f / (1 + f), where f is its odds against the winner."""
    scores = scores.clip(max=0.5)
    return scores / (1 - scores)
