"""From path sums and labels to weights, under the soft-neighbour loss."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from metricdtw._metric_learning.learner import Learned, Learner
from metricdtw._metric_learning.pairs import Kind, Pairs, keep_nearest
from metricdtw._metric_learning.soft_loss import SoftLoss
from metricdtw._metric_learning.soft_prior import weight_effects
from metricdtw._model_selection.folds import EncodedLabels
from metricdtw._model_selection.scoring import importance_of
from metricdtw._support.limits import require_memory
from metricdtw._support.progress import stage
from metricdtw._support.types import BoolArray

_DOUBT = 0.5
# So much of the distance stays unlearned. The best weights for the training set overshoot.
_UNLEARNED_SHARE = 0.5


@dataclass(frozen=True)
class SoftPlan:
    n_partners: int  # The nearest series, among which each one picks.
    is_balanced: bool
    scales_locally: bool
    learns: bool

    def learner(
        self, parts: Iterable[Pairs], encoded: EncodedLabels, cluster_counts: Sequence[int]
    ) -> "SoftLearner":
        return SoftLearner(parts, encoded, self, weight_effects(cluster_counts))

    def require_memory(self, n_series: int, n_weights: int) -> None:
        pairs = n_series * min(self.n_partners, n_series / 2)
        # In bytes: three copies of a pair's sums while they are gathered, and its two links.
        remedy = "Lower n_impostors or n_clusters, or use fewer descriptors or series"
        require_memory(pairs * (24 * n_weights + 200), "Learning the metric", remedy)


class SoftLearner(Learner):
    def __init__(
        self,
        parts: Iterable[Pairs],
        encoded: EncodedLabels,
        plan: SoftPlan,
        effects: sparse.csr_array,
    ) -> None:
        self.encoded, self.plan, self.effects = encoded.with_several_groups(), plan, effects
        other_group = Kind(self.encoded.groups, False, plan.n_partners)
        self.pairs = keep_nearest(parts, [other_group])
        self.candidates = self.pairs.nearest(other_group)[0]

    def learn(self, members: BoolArray) -> Learned:
        classes, importance = self.encoded.classes, np.zeros(len(members))
        importance[members] = importance_of(classes[members], balanced=self.plan.is_balanced)
        links, unit = self.candidates.among(members), np.ones(self.pairs.sums.shape[1])
        factors = self.local_factors(members, unit) if self.plan.scales_locally else None
        loss = SoftLoss(self.pairs, links, classes, importance, self.effects, _DOUBT, factors)
        if not (self.plan.learns and loss.can_teach and len(np.unique(classes[members])) > 1):
            return Learned(unit, is_unit=True)
        with stage("Learning the weights", None):
            best = loss.minimised().weights
        totals = np.bincount(links.pairs, minlength=len(self.pairs)) @ self.pairs.sums
        if not totals.any():  # These members are all copies of their partners.
            return Learned(unit, is_unit=True)
        best *= totals.sum() / (totals @ best)
        return Learned(_UNLEARNED_SHARE + (1 - _UNLEARNED_SHARE) * best)

    def realigned(self, parts: Iterable[Pairs], learned: Learned) -> Self:
        return type(self)(parts, self.encoded, self.plan, self.effects)
