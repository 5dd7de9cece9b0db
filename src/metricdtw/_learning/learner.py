"""From path sums and labels to weights, with `mu` chosen by cross-validation."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from metricdtw._folds import Membership
from metricdtw._learning.pairs import Kind, Pairs, keep_nearest
from metricdtw._learning.program import Program
from metricdtw._learning.triplets import Triplets
from metricdtw._limits import require_memory
from metricdtw._progress import stage
from metricdtw._scoring import Judge
from metricdtw._types import Flags, Floats

# In the order in which they win a tie: the nearest to a half, then the larger.
MU_GRID = (0.5, 0.7, 0.3, 0.9, 0.1)
# Where only near pairs are kept, a held-out series is classified by this many of its nearest.
# They are picked without labels, or its own class would always be among them.
_CANDIDATES = 50


@dataclass(frozen=True)
class Plan:
    n_targets: int
    n_impostors: int | None  # None for all of them.
    mu_grid: Sequence[float]
    judge: Judge
    seed: int

    def require_memory(self, n_series: int, n_clusters: int) -> None:
        pairs = n_series * min(n_series / 2, (self.n_impostors or np.inf) + _CANDIDATES)
        per_pair = 10 * n_clusters * (n_clusters + 1) + 90 * min(self.n_targets, n_series)
        remedy = "Lower n_impostors or n_clusters, or use fewer series"
        require_memory(pairs * per_pair + 3.0 * n_series**2, "Learning the metric", remedy)


@dataclass(frozen=True, eq=False)
class Learned:
    """Weights for the path sums; `mu` is None if they are unit weights, for want of any better."""

    weights: Floats
    mu: float | None
    mu_scores: dict[float, float]


class Learner:
    """Holds the path sums of one training set, and learns from any part of it."""

    def __init__(self, parts: Iterable[Pairs], membership: Membership, plan: Plan) -> None:
        self.membership, self.plan = membership, plan
        strangers = Kind(membership.groups, False, _CANDIDATES + plan.judge.n_neighbors)
        if plan.n_impostors is None:
            self.pairs = self.teaching = Pairs.join(parts)
            self.candidates = self.pairs.links(self.pairs.of(strangers))
        else:
            # Spare allies, since a fold takes some of a series' targets away.
            allies = Kind(membership.classes, True, 5 * plan.n_targets)
            kinds = allies, Kind(membership.classes, False, plan.n_impostors)
            self.pairs = keep_nearest(parts, [*kinds, strangers])
            self.teaching = self.pairs.holding(self.pairs.nearest(kind)[0] for kind in kinds)
            self.candidates = self.pairs.nearest(strangers)[0]

    def learn(self, members: Flags) -> Learned:
        """Learn from these series, without a look at the labels of any others."""
        grid = self.plan.mu_grid
        scores, start = self._cross_validate(members) if len(grid) > 1 else ({}, {})
        program = self._program(members)
        for mu in sorted(grid, key=lambda mu: -round(scores.get(mu, -1), 12)):
            if (weights := program.solve(mu, start.get(mu))) is not None:
                return Learned(weights, mu, scores)
        return Learned(self._unit_weights(), None, scores)

    def distances(self, held: Flags, training: Flags) -> Callable[[Floats], Floats]:
        return self.pairs.table(self.candidates, held, training)

    def neighbour_distances(self) -> Floats:
        """The unlearned distance from each series to its nearest of another group."""
        least = np.full(len(self.membership), np.inf)
        np.minimum.at(least, self.candidates.ends, self.pairs.unlearned[self.candidates.pairs])
        return least

    def _cross_validate(self, members: Flags) -> tuple[dict[float, float], dict[float, Floats]]:
        """The score of each mu that never gave all-zero weights, and weights to start it from."""
        classes, judge = self.membership.classes, self.plan.judge
        folds = self.membership.folds(members, self.plan.seed)
        shape = len(classes), judge.n_classes
        answers = {mu: np.zeros(shape) for mu in sorted(self.plan.mu_grid) if folds}
        latest: dict[float, Floats] = {}
        with stage("Choosing mu", len(folds)) as advance:
            for held in folds:
                training = members & ~held
                program, distances = self._program(training), self.distances(held, training)
                weights = None
                for mu in list(answers):
                    weights = program.solve(mu, latest.get(mu, weights))
                    if weights is not None:
                        latest[mu] = weights
                    elif program.size:
                        del answers[mu]
                        continue
                    # A fold with no triplets says nothing against any mu.
                    used = self._unit_weights() if weights is None else weights
                    answers[mu][held] = judge.answers(distances(used), classes[training])
                advance(1)
        return {mu: judge.score(a[members], classes[members]) for mu, a in answers.items()}, latest

    def _program(self, members: Flags) -> Program:
        classes = self.membership.classes
        return Program(Triplets.among(members, self.teaching, classes, self.plan.n_targets))

    def _unit_weights(self) -> Floats:
        return np.ones(self.pairs.sums.shape[1])
