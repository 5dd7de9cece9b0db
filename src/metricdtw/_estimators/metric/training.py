"""From a training set, or any part of it, to a learned distance."""

from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from metricdtw._estimators.metric.path_sums import PathSums
from metricdtw._estimators.metric.settings import Settings, Setup
from metricdtw._estimators.metric.term import Term
from metricdtw._estimators.metric.tuning import Tuner
from metricdtw._estimators.views.scaling import evenly_spaced
from metricdtw._metric_learning.codebook import Codebook
from metricdtw._metric_learning.hinge_learner import HingePlan
from metricdtw._metric_learning.learner import Learned, Learner
from metricdtw._metric_learning.soft_learner import SoftPlan
from metricdtw._model_selection.folds import EncodedLabels
from metricdtw._model_selection.scoring import Scorer, first_best
from metricdtw._support.types import BoolArray, FloatArray

# The most descriptors that k-means sees under the soft loss. More would only take longer.
_CLUSTERED_SAMPLE = 20_000
_JUDGED_SAMPLE = 1000  # The most series on which the numbers of neighbours are tried.
_CLEAR_GAIN = 2  # In series that are classified rightly.


@dataclass(frozen=True, eq=False)
class Metric:
    """All that measures the distances to the training series."""

    setup: Setup
    path_sums: PathSums
    learned: Learned
    local_factors: FloatArray
    n_neighbors: int


class Trainer:
    """Parts of the training set that agree on the setup share one alignment of it."""

    def __init__(self, settings: Settings, encoded: EncodedLabels, seed: int) -> None:
        settings.recipe(settings.start).check_size(settings.series)
        self._settings, self._encoded = settings, encoded
        plan = settings.plan(encoded.n_classes, seed)
        self._tuner = Tuner(settings, encoded, seed)
        # Caching a method would make a cycle, which keeps all the pairs in memory after the fit.
        self._aligned = lru_cache(maxsize=2)(partial(_align, settings, plan, encoded, seed))

    def learn(self, members: BoolArray) -> tuple[Metric, Learner]:
        """Learn from these series, without a look at the labels of any others."""
        given, setup = self._settings.given, self._tuner.choose(members)
        path_sums, learner = self._aligned(setup)
        n_neighbors = self._neighbour_count(learner, members, path_sums.unit_weights)
        learned = learner.learn(members)
        for _ in range(given.realign):
            if learned.is_unit:
                break
            path_sums = path_sums.realigned(path_sums.split(learned.weights)[0])
            learner = learner.realigned(path_sums.pairs(given.n_jobs), learned)
            learned = replace(learner.learn(members), mu_scores=learned.mu_scores)
        factors = self._local_factors(learner, members, learned.weights)
        return Metric(setup, path_sums, learned, factors, n_neighbors), learner

    def _local_factors(
        self, learner: Learner, members: BoolArray, weights: FloatArray
    ) -> FloatArray:
        if not self._settings.scales_locally:
            return np.ones(len(members))
        return learner.local_factors(members, weights)

    def _neighbour_count(self, learner: Learner, members: BoolArray, unit: FloatArray) -> int:
        """The least, unless another is clearly better when each member's group is left out.

        It is judged under unit weights, since learned ones flatter the nearest neighbour.
        """
        counts, classes = self._settings.neighbour_counts, self._encoded.classes
        if len(counts) == 1:
            return counts[0]
        judged = np.zeros_like(members)
        judged[np.flatnonzero(members)[evenly_spaced(members.sum(), _JUDGED_SAMPLE)]] = True
        distances = learner.distances(judged, members)(unit)
        distances *= self._local_factors(learner, members, unit)[members]
        scores = np.zeros(len(counts))
        for place, count in enumerate(counts):
            scorer = Scorer(self._settings.given.scoring, self._encoded.n_classes, count)
            answers = scorer.answers(distances, classes[members])
            scores[place] = scorer.score(answers, classes[judged])
        scores[0] += _CLEAR_GAIN / judged.sum()
        return counts[first_best(scores)]


def _align(
    settings: Settings, plan: HingePlan | SoftPlan, encoded: EncodedLabels, seed: int, setup: Setup
) -> tuple[PathSums, Learner]:
    series, recipe, terms = settings.series, settings.recipe(setup), []
    most = _CLUSTERED_SAMPLE if settings.is_soft else None
    for scoring in recipe.scorings:
        codebook = Codebook.fit(scoring.features(series), settings.n_clusters, seed, most)
        terms.append(Term(scoring, codebook, recipe.form))
    path_sums = PathSums.with_even_terms(series, recipe, terms)
    cluster_counts = [len(term.codebook) for term in terms]
    return path_sums, plan.learner(path_sums.pairs(settings.given.n_jobs), encoded, cluster_counts)
