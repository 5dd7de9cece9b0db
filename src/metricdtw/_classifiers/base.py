"""What all the classifiers share: checking input, and answering from distances."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from metricdtw._alignment.options import require_finite
from metricdtw._checks import positive, whole_number
from metricdtw._errors import InputError
from metricdtw._folds import Membership
from metricdtw._limits import require_memory
from metricdtw._neighbours import class_scores, favouring, nearest_in_rows, vote
from metricdtw._parallel import thread_count
from metricdtw._progress import showing_progress
from metricdtw._series import Series, as_collection, is_listed, require_channels
from metricdtw._types import Flags, Floats, Integers, Labels


class NeighbourClassifier(ClassifierMixin, BaseEstimator, ABC):
    """Classifies a series by the vote of its nearest training series."""

    normalize: bool
    class_scale: Mapping[Any, float] | None
    random_state: Any
    n_jobs: int | None
    verbose: bool

    classes_: Labels
    n_neighbors_: int

    @abstractmethod
    def _fit(self, series: Series, membership: Membership) -> None:
        """Learn the distance, and set `n_neighbors_`."""

    @abstractmethod
    def _distance_rows(self, queries: Series) -> Iterator[Floats]:
        """The distances to the training series, a few queries at a time."""

    @abstractmethod
    def _held_out_scores(
        self, series: Series, membership: Membership, folds: Sequence[Flags]
    ) -> Iterator[Floats]:
        """Each fold's class scores, after learning from the labels of the other folds alone."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn from labelled series.

        Parameters
        ----------
        X : array of shape (series, time) or (series, channels, time), or list of series
        y : array of shape (series,)
        groups : array of shape (series,), optional
            Series of one group, such as one subject's, stay on one side of every fold.
        """
        # Work on a copy, so that a failure or Ctrl-C leaves an earlier fit whole.
        fitted = type(self)(**self.get_params(deep=False))
        fitted._series, fitted._membership = fitted._labelled(X, y, groups)
        with showing_progress(self.verbose):
            fitted._fit(fitted._series, fitted._membership)
        self.__dict__ = {k: v for k, v in vars(self).items() if not k.endswith("_")} | vars(fitted)
        return self

    def predict(self, X: Any) -> Labels:
        """The class of each series. A tied vote goes to the class with the nearest member."""
        distances, neighbours = self.kneighbors(X)
        return self.classes_[vote(distances, self._membership.classes[neighbours])]

    def predict_proba(self, X: Any) -> Floats:
        """The class scores scaled to add up to 1. They rank well, but are not calibrated."""
        return probabilities(self._scores(X))

    def decision_function(self, X: Any) -> Floats:
        """Each class's score: with one neighbour, `d_rest / (d_class + d_rest)`.

        With two classes, the second's probability less the first's, of shape (series,).
        """
        scores = self._scores(X)
        return np.diff(probabilities(scores))[:, 0] if len(self.classes_) == 2 else scores

    def kneighbors(
        self, X: Any, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """The distances to each series' nearest training series, and their positions.

        Both have shape (series, n_neighbors). Among equals, the first training series comes first.
        """
        queries = self._queries(X)
        count = self.n_neighbors_ if n_neighbors is None else n_neighbors
        with showing_progress(self.verbose):
            distances, neighbours = self._nearest(
                queries, neighbour_count(count, len(self._series))
            )
        return (distances, neighbours) if return_distance else neighbours

    def distances(self, X: Any) -> Floats:
        """The distance from each series to each training series, after `class_scale`."""
        queries = self._queries(X)
        require_memory(
            16.0 * len(queries) * len(self._series), "This matrix", "Pass fewer series at a time"
        )
        with showing_progress(self.verbose):
            return np.concatenate(list(self._scaled_rows(queries)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        # The checks score rows of two numbers, of which normalising leaves only the order.
        tags.classifier_tags.poor_score = self.normalize
        return tags

    def _nearest(self, queries: Series, count: int) -> tuple[Floats, Integers]:
        return nearest_in_rows(self._scaled_rows(queries), count)

    def _scores(self, X: Any) -> Floats:
        queries, n_classes = self._queries(X), len(self.classes_)
        classes, count = self._membership.classes, self.n_neighbors_
        with showing_progress(self.verbose):
            rows = self._scaled_rows(queries)
            return np.concatenate(
                [class_scores(chunk, classes, n_classes, count) for chunk in rows]
            )

    def _class_scores(self, distances: Floats, classes: Integers, count: int) -> Floats:
        """The scores from unscaled distances to series of the given classes."""
        scaled = distances * self._class_scales()[classes]
        return class_scores(scaled, classes, len(self.classes_), count)

    def _scaled_rows(self, queries: Series) -> Iterator[Floats]:
        scales = self._class_scales()[self._membership.classes]
        for rows in self._distance_rows(queries):
            with np.errstate(over="ignore"):
                rows *= scales
            require_finite(rows)
            yield rows

    def _class_scales(self) -> Floats:
        if not isinstance(self.class_scale, Mapping | None):
            raise InputError(
                f"class_scale must map labels to factors, not be {self.class_scale!r}."
            )
        labels, scales = self.classes_.tolist(), np.ones(len(self.classes_))
        for label, factor in (self.class_scale or {}).items():
            if label not in labels:
                raise InputError(f"class_scale names {label!r}, but the classes are {labels}.")
            scales[labels.index(label)] = positive(f"The class_scale of {label!r}", factor)
        return scales

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return whole_number("random_state", self.random_state, 0, 2**32 - 1)
        return int(check_random_state(self.random_state).randint(2**31))

    def _labelled(self, X: Any, y: Any, groups: Any) -> tuple[Series, Membership]:
        """Check the training data and the shared settings, and set `classes_`."""
        series = self._checked(X, fitting=True)
        if y is None:
            raise InputError("Fitting requires y to be passed, but the target y is None.")
        y = column_or_1d(y, warn=True)
        if len(y) != len(series):
            raise InputError(f"X has {len(series)} series, but y has {len(y)} labels.")
        self.classes_, classes = encode_labels(y)
        self._class_scales()
        thread_count(self.n_jobs)
        return series, Membership.of(classes, groups)

    def _queries(self, X: Any) -> Series:
        check_is_fitted(self)
        queries = self._checked(X, fitting=False)
        require_channels(queries.channels, "X", self._series.channels, "the training data")
        return queries

    def _checked(self, X: Any, *, fitting: bool) -> Series:
        """Like any scikit-learn estimator's, tables keep one width. Other collections need not."""
        if is_listed(X) or (not issparse(X) and np.asarray(X).ndim > 2):
            return as_collection(X)
        try:
            table = validate_data(self, X, reset=fitting, ensure_all_finite=False, dtype=np.float64)
        except ValueError as error:
            if "is expecting" not in str(error):
                raise
            raise InputError(f"{error} For series of other lengths, pass list(X).") from None
        return as_collection(np.ma.array(table, mask=np.ma.getmask(X)))


def encode_labels(y: Labels) -> tuple[Labels, Integers]:
    """The distinct labels in order, and each series' position among them."""
    if y.dtype.kind == "f" and not np.isfinite(y).all():
        raise InputError(f"y holds NaN or infinity at position {np.isfinite(y).argmin()}.")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # Many small classes suit neighbours.
            check_classification_targets(y)
        return np.unique(y, return_inverse=True)
    except TypeError:
        raise InputError(
            "The labels must be all text or all whole numbers, with none missing."
        ) from None


def neighbour_count(count: Any, available: int) -> int:
    if whole_number("n_neighbors", count, 1) > available:
        raise InputError(
            f"n_neighbors is {count}, but there are only n_samples = {available} training series."
        )
    return int(count)


def probabilities(scores: Floats) -> Floats:
    return favouring(scores / scores.sum(axis=1, keepdims=True), scores.argmax(axis=1))
