"""Labelled series as cross-validation sees them, and their folds."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from metricdtw._errors import InputError
from metricdtw._types import Flags, Integers

N_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Membership:
    """Each series' class and group, coded from 0. Without groups, each series is its own."""

    classes: Integers
    groups: Integers

    @classmethod
    def of(cls, classes: Integers, groups: Any) -> Self:
        if groups is None:
            return cls(classes, np.arange(len(classes)))
        if np.shape(groups) != classes.shape:
            raise InputError(f"groups has shape {np.shape(groups)} for {len(classes)} series.")
        return cls(classes, np.unique(np.asarray(groups, dtype=str), return_inverse=True)[1])

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def n_classes(self) -> int:
        return int(self.classes.max()) + 1

    @property
    def everyone(self) -> Flags:
        return np.ones(len(self), np.bool_)

    def folds(self, among: Flags, seed: int, count: int = N_FOLDS) -> list[Flags]:
        """The held-out series of each stratified fold; fewer, or none, if the data is too small."""
        members = np.flatnonzero(among)
        classes, groups = self.classes[members], self.groups[members]
        n_groups = len(np.unique(groups))
        count = min(count, n_groups, np.bincount(classes).max())
        if count < 2:
            return []
        splitter = StratifiedKFold if n_groups == len(members) else StratifiedGroupKFold
        with warnings.catch_warnings():
            # They warn of a class with fewer members than folds, which does no harm here.
            warnings.simplefilter("ignore", UserWarning)
            splits = list(
                splitter(count, shuffle=True, random_state=seed).split(members, classes, groups)
            )
        return [
            np.isin(np.arange(len(self)), members[held])
            for _, held in splits
            if 0 < len(held) < len(members)
        ]
