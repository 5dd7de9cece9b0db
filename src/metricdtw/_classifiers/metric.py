"""Nearest neighbours under a learned DTW distance."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from metricdtw._alignment.options import Options
from metricdtw._alignment.view import View
from metricdtw._checks import number, one_of, whole_number
from metricdtw._classifiers.base import NeighbourClassifier, neighbour_count, unusual_limit
from metricdtw._classifiers.explanation import Traced
from metricdtw._classifiers.path_sums import PathSums
from metricdtw._descriptors import DescriptorLike, as_descriptor
from metricdtw._errors import InputError, MetricDTWWarning
from metricdtw._folds import Membership
from metricdtw._learning.learner import MU_GRID, Learned, Learner, Plan
from metricdtw._scoring import Judge
from metricdtw._series import Series
from metricdtw._types import Flags, Floats

ALL_IMPOSTORS_UP_TO = 2000
NEAR_IMPOSTORS = 100


class MetricDTWClassifier(NeighbourClassifier[tuple[PathSums, Learner]]):
    """Nearest neighbours under a DTW distance whose local costs are learned from the labels.

    This is metricDTW (Zhao, Xi and Itti, 2016). Descriptors are clustered, and each step of a path
    is weighted by the pair of clusters that it matches. The weights pull each series toward its
    nearest few of the same class, and push the other classes a margin beyond those.

    Parameters
    ----------
    descriptor : str, descriptor or callable, default "hog1d"
        The descriptor that is clustered and scores the paths. See `dtw`.
    align_descriptor : str, descriptor or callable, optional
        The descriptor that finds the paths, if it is another.
    n_clusters : int, default 5
    n_targets : int, default 3
        How many series of its own class each series is pulled toward.
    mu : float in (0, 1] or "cv", default "cv"
        The weight of the push against the pull; "cv" tries 0.1 to 0.9 over five folds.
    form : {"scalar", "identity"}, default "scalar"
        One weight for each pair of clusters, or nothing learned.
    n_neighbors : int, default 1
    normalize : bool, default True
        Whether to z-normalise each channel of each series.
    random_state : int, RandomState or None, default 0
        Seeds k-means and the folds.
    n_jobs : int, optional
        The number of threads: one by default, and every core for -1.
    window, radius, psi, penalty, cost
        As in `dtw`. The penalty shapes the path but is no part of the learned distance.
    n_impostors : int, "all" or "auto", default "auto"
        How many of its nearest series of other classes each series is pushed from. "auto" is all
        of them up to 2,000 training series, and 100 above that.
    class_scale : dict, optional
        Factors by which the distances to some classes are multiplied, as {label: factor}.
    scoring : {"accuracy", "balanced_accuracy", "roc_auc"}, default "accuracy"
        What "cv" maximises.
    verbose : bool, default False
        Whether to show progress on standard error.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    cluster_centers_ : ndarray of shape (clusters, features)
    weights_ : ndarray of shape (clusters, clusters)
    mu_ : float or None
        None if nothing was learned, so that the weights are all 1.
    mu_scores_ : dict
        The cross-validated score of each mu that never gave all-zero weights.

    Examples
    --------
    >>> t = np.linspace(0, 1, 60)
    >>> X = [np.sin(2 * np.pi * cycles * t**speed) for cycles in (2, 3) for speed in (0.8, 1, 1.2)]
    >>> model = MetricDTWClassifier().fit(X, [2, 2, 2, 3, 3, 3])
    >>> model.predict([np.sin(6 * np.pi * t**0.9)]).tolist(), model.weights_.shape
    ([3], (5, 5))
    """

    def __init__(
        self,
        descriptor: DescriptorLike = "hog1d",
        align_descriptor: DescriptorLike | None = None,
        n_clusters: int = 5,
        n_targets: int = 3,
        mu: float | Literal["cv"] = "cv",
        form: str = "scalar",
        n_neighbors: int = 1,
        normalize: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
        *,
        window: float | None = None,
        radius: int | None = None,
        psi: int = 0,
        penalty: float = 0.0,
        cost: str = "squared",
        n_impostors: int | Literal["all", "auto"] = "auto",
        class_scale: Mapping[Any, float] | None = None,
        scoring: str = "accuracy",
        verbose: bool = False,
    ) -> None:
        self.descriptor = descriptor
        self.align_descriptor = align_descriptor
        self.n_clusters = n_clusters
        self.n_targets = n_targets
        self.mu = mu
        self.form = form
        self.n_neighbors = n_neighbors
        self.normalize = normalize
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.window = window
        self.radius = radius
        self.psi = psi
        self.penalty = penalty
        self.cost = cost
        self.n_impostors = n_impostors
        self.class_scale = class_scale
        self.scoring = scoring
        self.verbose = verbose

    def _prepare(self) -> tuple[PathSums, Learner]:
        aligning, scoring = self._views()
        aligning.options.check_lengths(self._series.lengths)
        n_clusters, plan = whole_number("n_clusters", self.n_clusters, 1, 100), self._plan()
        plan.require_memory(len(self._series), n_clusters)
        path_sums = PathSums.fit(self._series, aligning, scoring, n_clusters, plan.seed)
        return path_sums, Learner(path_sums.training_pairs(self.n_jobs), self._membership, plan)

    def _learn(self, prepared: tuple[PathSums, Learner]) -> None:
        path_sums, learner = prepared
        learned = learner.learn(self._membership.everyone)
        if learned.mu is None and self.form != "identity":
            _warn_of_unit_weights(self._membership)
        self._adopt(path_sums, learned)
        self._unusual_limit = unusual_limit(learner.neighbour_distances() / self._series.lengths)

    def _adopt(self, path_sums: PathSums, learned: Learned) -> None:
        self._path_sums, self.n_neighbors_ = path_sums, int(self.n_neighbors)
        self.cluster_centers_ = path_sums.codebook.centres
        self.weights_ = learned.weights[path_sums.codebook.slots]
        self.mu_, self.mu_scores_ = learned.mu, learned.mu_scores

    def _held_out_distances(
        self, prepared: tuple[PathSums, Learner], folds: Sequence[Flags]
    ) -> Iterator[tuple[Floats, int]]:
        _, learner = prepared
        for held in folds:
            yield learner.distances(held, ~held)(learner.learn(~held).weights), self.n_neighbors

    def _measure(self, queries: Series) -> Iterator[tuple[Floats, Floats]]:
        return self._path_sums.distance_rows(queries, self.weights_, self.n_jobs)

    def _trace(self, pair: Series) -> Traced:
        return self._path_sums.trace(pair, self.weights_)

    def _views(self) -> tuple[View, View]:
        options = Options(self.window, self.radius, self.psi, self.penalty, self.cost)
        scoring = View(as_descriptor(self.descriptor), options, self.normalize)
        if self.align_descriptor is None:
            return scoring, scoring
        return replace(scoring, descriptor=as_descriptor(self.align_descriptor)), scoring

    def _plan(self) -> Plan:
        n_neighbors = neighbour_count(self.n_neighbors, len(self._series))
        judge = Judge(self.scoring, len(self.classes_), n_neighbors)
        n_targets = whole_number("n_targets", self.n_targets, 1, 100)
        return Plan(n_targets, self._impostor_count(), self._mu_grid(), judge, self._seed())

    def _impostor_count(self) -> int | None:
        if self.n_impostors == "auto":
            return None if len(self._series) <= ALL_IMPOSTORS_UP_TO else NEAR_IMPOSTORS
        if self.n_impostors == "all":
            return None
        return whole_number('n_impostors, unless "all" or "auto",', self.n_impostors, 1)

    def _mu_grid(self) -> Sequence[float]:
        if self.mu != "cv" and number('mu, unless "cv",', self.mu, 0, 1) == 0:
            raise InputError("mu must be above 0, or all-zero weights would be best.")
        if one_of("form", self.form, ("scalar", "identity")) == "identity":
            return ()
        return MU_GRID if self.mu == "cv" else (float(self.mu),)


def _warn_of_unit_weights(membership: Membership) -> None:
    if membership.n_classes == 1:
        reason = "there is only one class"
    elif np.bincount(membership.classes).max() == 1:
        reason = "no class has two series"
    else:
        reason = "all-zero weights were best (a larger mu may help)"
    message = f"No weights could be learned, since {reason}. The unlearned distance is used."
    warnings.warn(message, MetricDTWWarning, stacklevel=4)
