"""Labelled series as cross-validation sees them, and their folds."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import StratifiedKFold
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from metricdtw._support.errors import InputError
from metricdtw._support.types import BoolArray, IntArray, LabelArray

N_FOLDS = 5


@dataclass(frozen=True, eq=False)
class EncodedLabels:
    """Each series' class and group, coded from 0. Without groups, each series is its own."""

    classes: IntArray
    groups: IntArray

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def n_classes(self) -> int:
        return int(self.classes.max()) + 1

    @property
    def everyone(self) -> BoolArray:
        return np.ones(len(self), np.bool_)

    @property
    def n_groups(self) -> int:
        return len(np.unique(self.groups))

    def with_copies(self, originals: IntArray) -> "EncodedLabels":
        """With each series in the group of its original, as `find_copies` gives them.

        Groups that hold copies of one series become one, unless that would leave no other.
        """
        if np.array_equal(originals, np.arange(len(self))):
            return self
        size = self.groups.max() + 1
        links = coo_array((np.ones(len(self)), (self.groups, self.groups[originals])), (size, size))
        _, merged = connected_components(links, directed=False)
        joined = EncodedLabels(self.classes, merged[self.groups].astype(np.int64))
        return joined if joined.n_groups > 1 else self

    def with_several_groups(self) -> "EncodedLabels":
        """With only one group there is none to hold out, so then each series is its own."""
        return self if self.n_groups > 1 else EncodedLabels(self.classes, np.arange(len(self)))

    def folds(self, among: BoolArray, seed: int, count: int = N_FOLDS) -> list[BoolArray]:
        """The held-out series of each stratified fold; fewer, or none, if the data is too small."""
        members = np.flatnonzero(among)
        classes, groups = self.classes[members], self.groups[members]
        n_groups = len(np.unique(groups))
        count = min(count, n_groups, np.bincount(classes).max())
        if count < 2:
            return []
        numbers = np.full(len(self), -1)
        if n_groups == len(members):
            numbers[members] = _deal_series(classes, count, seed)
        else:
            numbers[members] = _deal_groups(classes, groups, count, seed)
        return [numbers == number for number in np.unique(numbers[members])]


def _deal_series(classes: IntArray, count: int, seed: int) -> IntArray:
    """The fold of each series."""
    numbers = np.empty(len(classes), np.int64)
    splitter = StratifiedKFold(count, shuffle=True, random_state=seed)
    with warnings.catch_warnings():
        # It warns of a class with fewer members than folds, which does no harm here.
        warnings.simplefilter("ignore", UserWarning)
        for number, (_, held) in enumerate(splitter.split(classes, classes)):
            numbers[held] = number
    return numbers


def _deal_groups(classes: IntArray, groups: IntArray, count: int, seed: int) -> IntArray:
    """The fold of each series, with whole groups dealt so as to spread each class evenly.

    scikit-learn's StratifiedGroupKFold does not stratify when it shuffles, in version 1.6, and is
    too slow where nearly every series is a group of its own.
    """
    _, groups = np.unique(groups, return_inverse=True)
    shares = np.zeros((groups.max() + 1, classes.max() + 1))  # Of each class, in each group.
    np.add.at(shares, (groups, classes), 1 / np.bincount(classes)[classes])
    sizes = np.bincount(groups)
    # The weightiest go first, while the others can still even them out.
    shuffled = np.random.default_rng(seed).permutation(len(shares))
    weights = np.linalg.norm(shares[shuffled], axis=1).round(12)
    order = shuffled[np.argsort(-weights, kind="stable")]

    numbers = np.empty(len(shares), np.int64)
    fold_shares, fold_sizes = np.zeros((count, shares.shape[1])), np.zeros(count, np.int64)
    for group in order:
        # The fold that has least of this group's classes; of equals, the smallest.
        crowding = (fold_shares @ shares[group]).round(15)
        numbers[group] = fold = np.lexsort([fold_sizes, crowding])[0]
        fold_shares[fold] += shares[group]
        fold_sizes[fold] += sizes[group]
    return numbers[groups]


def labelled(count: int, y: Any, groups: Any) -> tuple[LabelArray, EncodedLabels]:
    """Check the labels and groups of `count` series. The distinct labels come in order."""
    if y is None:
        raise InputError("Fitting requires y to be passed, but the target y is None.")
    y = column_or_1d(y, warn=True)
    if len(y) != count:
        raise InputError(f"X has {count} series, but y has {len(y)} labels.")
    labels, classes = _coded(y)
    if groups is None:
        return labels, EncodedLabels(classes, np.arange(count))
    if np.shape(groups) != (count,):
        raise InputError(f"groups has shape {np.shape(groups)} for {count} series.")
    codes: dict[str, int] = {}  # In order of appearance, so that their names change no fold.
    numbered = [codes.setdefault(str(group), len(codes)) for group in np.asarray(groups)]
    return labels, EncodedLabels(classes, np.array(numbered))


def _coded(y: LabelArray) -> tuple[LabelArray, IntArray]:
    if y.dtype.kind == "f" and not np.isfinite(y).all():
        raise InputError(f"y holds NaN or infinity at position {np.isfinite(y).argmin()}.")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # Many small classes suit neighbours.
            # It does not know NumPy's StringDType.
            check_classification_targets(y.astype(object) if y.dtype.kind == "T" else y)
        return np.unique(y, return_inverse=True)
    except TypeError:
        message = "The labels must be all text or all whole numbers, with none missing."
        raise InputError(message) from None
