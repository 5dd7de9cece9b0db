"""From path sums and labels to weights, with `mu` chosen by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from metricdtw._folds import Membership
from metricdtw._learning.pairs import Pairs
from metricdtw._learning.program import Program
from metricdtw._learning.triplets import Triplets
from metricdtw._progress import stage
from metricdtw._scoring import Judge
from metricdtw._types import Flags, Floats

# In the order in which they win a tie: the nearest to a half, then the larger.
MU_GRID = (0.5, 0.7, 0.3, 0.9, 0.1)


@dataclass(frozen=True, eq=False)
class Learned:
    """Weights for the path sums; `mu` is None if they are unit weights, for want of any better."""

    weights: Floats
    mu: float | None
    mu_scores: dict[float, float]


@dataclass(frozen=True, eq=False)
class Learner:
    pairs: Pairs
    membership: Membership
    n_targets: int
    mu_grid: Sequence[float]
    judge: Judge
    seed: int

    def learn(self, members: Flags) -> Learned:
        """Learn from these series, without a look at the labels of any others."""
        scores, start = self._cross_validate(members) if len(self.mu_grid) > 1 else ({}, {})
        program = self._program(members)
        for mu in sorted(self.mu_grid, key=lambda mu: -round(scores.get(mu, -1), 12)):
            if (weights := program.solve(mu, start.get(mu))) is not None:
                return Learned(weights, mu, scores)
        return Learned(self._unit_weights(), None, scores)

    def _cross_validate(self, members: Flags) -> tuple[dict[float, float], dict[float, Floats]]:
        """The score of each mu that never gave all-zero weights, and weights to start it from."""
        classes, folds = self.membership.classes, self.membership.folds(members, self.seed)
        answers = {
            mu: np.zeros((len(classes), self.judge.n_classes))
            for mu in sorted(self.mu_grid)
            if folds
        }
        latest: dict[float, Floats] = {}
        with stage("Choosing mu", len(folds)) as advance:
            for held in folds:
                training = members & ~held
                program, weights = self._program(training), None
                for mu in list(answers):
                    weights = program.solve(mu, latest.get(mu, weights))
                    if weights is not None:
                        latest[mu] = weights
                    elif program.size:
                        del answers[mu]
                        continue
                    # A fold with no triplets says nothing against any mu.
                    used = self._unit_weights() if weights is None else weights
                    distances = self.pairs.distances(used, held, training)
                    answers[mu][held] = self.judge.answers(distances, classes[training])
                advance(1)
        return {
            mu: self.judge.score(a[members], classes[members]) for mu, a in answers.items()
        }, latest

    def _program(self, members: Flags) -> Program:
        return Program(Triplets.among(members, self.pairs, self.membership.classes, self.n_targets))

    def _unit_weights(self) -> Floats:
        return np.ones(self.pairs.sums.shape[1])
