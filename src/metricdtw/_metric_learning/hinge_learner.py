"""The paper's large-margin loss, with `mu` and the shrinkage chosen by cross-validation."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Self

import numpy as np

from metricdtw._metric_learning.forms import Form
from metricdtw._metric_learning.lbfgs_solver import LBFGSSolver
from metricdtw._metric_learning.learner import Learned, Learner
from metricdtw._metric_learning.lp_solver import LPSolver
from metricdtw._metric_learning.pairs import Kind, Pairs, keep_nearest
from metricdtw._metric_learning.triplets import Triplets
from metricdtw._model_selection.folds import EncodedLabels
from metricdtw._model_selection.scoring import Scorer
from metricdtw._support.limits import require_memory
from metricdtw._support.progress import stage
from metricdtw._support.types import BoolArray, FloatArray

# In the order in which they win a tie: for mu, the nearest to a half and then the larger.
MU_GRID = (0.5, 0.7, 0.3, 0.9, 0.1)
SHRINKAGE_GRID = (1.0, 0.75, 0.5, 0.25, 0.0)
# The scalar weights of ten clusters. With more, the simplex method takes too long.
_MOST_EXACT_WEIGHTS = 55
# Where only near pairs are kept, a held-out series is classified by this many of its nearest.
# They are picked without labels, or its own class would always be among them.
_CANDIDATES = 50

# From a set of series and a value of a setting to the weights learned, or None to rule it out.
Trainer = Callable[[BoolArray], Callable[[float], FloatArray | None]]


@dataclass(frozen=True)
class HingePlan:
    form: Form
    n_targets: int
    n_impostors: int | None  # None for all of them.
    mu_grid: Sequence[float]
    shrinkage_grid: Sequence[float]
    scorer: Scorer
    seed: int

    def learner(
        self, parts: Iterable[Pairs], encoded: EncodedLabels, cluster_counts: Sequence[int]
    ) -> "HingeLearner":
        return HingeLearner(parts, encoded, self)

    def require_memory(self, n_series: int, n_weights: int) -> None:
        partners = n_series / 2  # Each pair is kept once.
        if self.n_impostors is not None:
            partners = min(partners, self.n_impostors + _CANDIDATES)
        pairs = n_series * partners
        # In bytes: three copies of a pair's sums, and the solver's arrays for each of its hinges.
        per_pair = 24 * n_weights + 90 * min(self.n_targets, n_series)
        remedy = "Lower n_impostors or n_clusters, or use a simpler form or fewer series"
        require_memory(pairs * per_pair + 3.0 * n_series**2, "Learning the metric", remedy)


class HingeLearner(Learner):
    def __init__(self, parts: Iterable[Pairs], encoded: EncodedLabels, plan: HingePlan) -> None:
        self.encoded, self.plan = encoded, plan
        other_group = Kind(encoded.groups, False, _CANDIDATES + plan.scorer.n_neighbors)
        if plan.n_impostors is None:
            self.pairs = self.teaching = Pairs.join(parts)
            self.candidates = self.pairs.links(self.pairs.of(other_group))
        else:
            # More than the targets, since a fold takes some of a series' own class away.
            same_class = Kind(encoded.classes, True, 5 * plan.n_targets)
            kinds = same_class, Kind(encoded.classes, False, plan.n_impostors)
            self.pairs = keep_nearest(parts, [*kinds, other_group])
            self.teaching = self.pairs.holding(self.pairs.nearest(kind)[0] for kind in kinds)
            self.candidates = self.pairs.nearest(other_group)[0]
        self.scalar_pairs, self.scalar_teaching = (
            replace(pairs, sums=plan.form.narrowed(pairs.sums))
            for pairs in (self.pairs, self.teaching)
        )

    def learn(self, members: BoolArray) -> Learned:
        learned, plan = self._learn_scalars(members), self.plan
        if plan.form.name == "scalar":
            return learned
        mu, grid = learned.mu or max(plan.mu_grid), plan.shrinkage_grid
        blends = partial(self._blends, mu)
        scores = self._cross_validate("the shrinkage", grid, blends, self.pairs, members)
        shrinkage = _best_first(grid, scores)[0]
        if (weights := blends(members)(shrinkage)) is None:
            return replace(learned, weights=plan.form.widened(learned.weights))
        return Learned(weights, mu, learned.mu_scores, shrinkage, scores)

    def realigned(self, parts: Iterable[Pairs], learned: Learned) -> Self:
        assert learned.mu is not None
        # The new paths have seen the labels, so they could not choose mu fairly.
        return type(self)(parts, self.encoded, replace(self.plan, mu_grid=[learned.mu]))

    def _learn_scalars(self, members: BoolArray) -> Learned:
        grid, ones = self.plan.mu_grid, np.ones(self.scalar_pairs.sums.shape[1])
        starts: dict[float, FloatArray] = {}

        def trainer(training: BoolArray) -> Callable[[float], FloatArray | None]:
            solver = self._scalar_solver(training)
            # An inexact solver would carry another fold's labels over from its start.
            if isinstance(solver, LBFGSSolver):
                starts.clear()

            def solve(mu: float) -> FloatArray | None:
                latest = next(reversed(starts.values()), None)
                start = starts.get(mu, latest)
                if (weights := solver.solve(mu, start)) is not None:
                    starts[mu] = weights
                return weights if solver.size else ones  # No triplets say nothing against any mu.

            return solve

        scores = self._cross_validate("mu", grid, trainer, self.scalar_pairs, members)
        solver = self._scalar_solver(members) if grid else None
        for mu in _best_first(grid, scores):
            if solver and (weights := solver.solve(mu, starts.get(mu))) is not None:
                return Learned(weights, mu, scores)
        return Learned(ones, None, scores, is_unit=True)

    def _blends(self, mu: float, members: BoolArray) -> Callable[[float], FloatArray | None]:
        """From a shrinkage to that share of the scalar solution, plus the rest of the form's."""
        form, scalars = self.plan.form, self._scalar_solver(members).solve(mu)
        anchor = None if scalars is None else form.widened(scalars)

        @cache
        def own() -> FloatArray | None:
            return LBFGSSolver(self._triplets(members, self.teaching), form).solve(mu, anchor)

        def blend(shrinkage: float) -> FloatArray | None:
            if anchor is None:
                return own()
            weights = None if shrinkage == 1 else own()
            return anchor if weights is None else shrinkage * anchor + (1 - shrinkage) * weights

        return blend

    def _cross_validate(
        self, name: str, grid: Sequence[float], trainer: Trainer, pairs: Pairs, members: BoolArray
    ) -> dict[float, float]:
        """The score of each value that no fold ruled out."""
        classes, scorer = self.encoded.classes, self.plan.scorer
        folds = self.encoded.folds(members, self.plan.seed) if len(grid) > 1 else []
        shape = len(classes), scorer.n_classes
        answers = {value: np.zeros(shape) for value in sorted(grid) if folds}
        with stage(f"Choosing {name}", len(folds)) as advance:
            for held in folds:
                training = members & ~held
                learn = trainer(training)
                distances = pairs.table(self.candidates, held, training)
                for value in list(answers):
                    if (weights := learn(value)) is None:
                        del answers[value]
                    else:
                        answers[value][held] = scorer.answers(distances(weights), classes[training])
                advance(1)
        return {value: scorer.score(a[members], classes[members]) for value, a in answers.items()}

    def _scalar_solver(self, members: BoolArray) -> LPSolver | LBFGSSolver:
        triplets = self._triplets(members, self.scalar_teaching)
        if self.scalar_pairs.sums.shape[1] <= _MOST_EXACT_WEIGHTS:
            return LPSolver(triplets)
        return LBFGSSolver(triplets, replace(self.plan.form, name="scalar"))

    def _triplets(self, members: BoolArray, pairs: Pairs) -> Triplets:
        return Triplets.among(members, pairs, self.encoded.classes, self.plan.n_targets)


def _best_first(grid: Sequence[float], scores: dict[float, float]) -> list[float]:
    return sorted(grid, key=lambda value: -round(scores.get(value, -1), 12))
