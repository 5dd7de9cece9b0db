"""What cross-validation maximises.

These are scikit-learn's scores. Its own functions take 20 to 50 times as long to check their
input, and tuning calls them thousands of times.
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from metricdtw._model_selection.voting import class_scores, winners
from metricdtw._support.checks import one_of
from metricdtw._support.types import BoolArray, FloatArray, IntArray

# Each score, and what it is called in a sentence.
SCORINGS = {"accuracy": "accuracy", "balanced_accuracy": "balanced accuracy", "roc_auc": "AUC"}


@dataclass(frozen=True)
class Scorer:
    """Scores a vote of neighbours, from distances."""

    scoring: str
    n_classes: int
    n_neighbors: int

    def __post_init__(self) -> None:
        one_of("scoring", self.scoring, SCORINGS)

    @property
    def needs_every_class(self) -> bool:
        """Whether the nearest series of each class matter, and not just the nearest of all."""
        return self.scoring == "roc_auc"

    def answers(self, distances: FloatArray, classes: IntArray) -> FloatArray:
        """For each row of distances, a number for each class; the winner's is the greatest."""
        if self.needs_every_class:
            return class_scores(distances, classes, self.n_classes, self.n_neighbors)
        chosen = winners(distances, classes, self.n_neighbors)
        return (chosen[:, None] == np.arange(self.n_classes)).astype(np.float64)

    def score(self, answers: FloatArray, truth: IntArray) -> float:
        return score_answers(self.scoring, answers, truth)


def score_answers(scoring: str, answers: FloatArray, truth: IntArray) -> float:
    """Accuracy, or the mean over the classes present of their sensitivity or of their AUC."""
    right, present = answers.argmax(axis=1) == truth, np.unique(truth)
    if scoring == "balanced_accuracy":
        return float(np.mean([right[truth == code].mean() for code in present]))
    if scoring == "roc_auc" and len(present) > 1:
        return float(np.mean([area_under_roc(answers[:, code], truth == code) for code in present]))
    return float(right.mean())


def area_under_roc(scores: FloatArray, positive: BoolArray) -> float:
    """The Mann-Whitney statistic: how often a positive outscores a negative, a tie being half."""
    count = positive.sum()
    return (rankdata(scores)[positive].mean() - (count + 1) / 2) / (len(scores) - count)


def importance_of(classes: IntArray, *, balanced: bool) -> FloatArray:
    """How much each series counts: on average 1, and if `balanced`, all classes alike."""
    shares = 1 / np.bincount(classes)[classes] if balanced else np.ones(len(classes))
    return shares / shares.mean()


def first_best(scores: FloatArray) -> int:
    """The position of the first greatest score, where rounding noise breaks no tie."""
    return int(np.round(scores, 12).argmax())
