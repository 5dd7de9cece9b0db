"""The seam between alignment and learning: each path's cost, split by pair of clusters."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from metricdtw._alignment.descriptors import Features
from metricdtw._alignment.engine import make_aligner
from metricdtw._alignment.pairwise import PairwiseAligner
from metricdtw._alignment.representation import Representation
from metricdtw._alignment.supplied import AlignFunction, SuppliedAligner
from metricdtw._data.series import SeriesCollection
from metricdtw._estimators.explanation import Traced
from metricdtw._estimators.metric.term import Scored, Term
from metricdtw._estimators.views.scaling import evenly_spaced
from metricdtw._kernels.buffers import Block
from metricdtw._kernels.tracing import Entries
from metricdtw._metric_learning.pairs import Pairs
from metricdtw._support.types import FloatArray

_SCALE_SAMPLE = 32


class Prepared(NamedTuple):
    """Series described for aligning, and described and clustered for each term."""

    aligning: Features
    scored: list[Scored]


@dataclass(frozen=True)
class Recipe:
    """How paths are found and scored."""

    aligning: Representation
    scorings: tuple[Representation, ...]
    form: str  # With several scorings, it is scalar.
    function: AlignFunction | None  # Finds the paths in place of DTW.

    def check_size(self, series: SeriesCollection) -> None:
        """Refuse a job that is too large, as an aligner does, before any descriptor is made."""
        make_aligner(Features.whole(series), None, self.aligning.options)


class PathSums:
    """Aligns series with the training series. Every term scores the same path."""

    def __init__(self, series: SeriesCollection, recipe: Recipe, terms: Sequence[Term]) -> None:
        self.recipe, self.terms = recipe, terms
        self.training = self.prepare(series)
        self.path_weights: FloatArray | None = None

    @classmethod
    def with_even_terms(
        cls, series: SeriesCollection, recipe: Recipe, terms: Sequence[Term]
    ) -> Self:
        """With several terms each divided by its median, so that they start out alike."""
        if len(terms) == 1:
            return cls(series, recipe, terms)
        sample = cls(series.select(evenly_spaced(len(series), _SCALE_SAMPLE)), recipe, terms)
        totals = [sums.sum(axis=1) for sums in sample.split(Pairs.join(sample.pairs(None)).sums)]
        scales = [float(np.median(own[own > 0])) if own.any() else 1.0 for own in totals]
        scaled = [replace(term, scale=scale) for term, scale in zip(terms, scales, strict=True)]
        return cls(series, recipe, scaled)

    def realigned(self, weights: FloatArray) -> Self:
        """With the paths that are cheapest under these scalar weights of the first term."""
        other = copy(self)
        other.path_weights = weights
        return other

    def split(self, weights: FloatArray) -> list[FloatArray]:
        """Each term's part of some weights, or of some rows of sums."""
        ends = np.cumsum([term.n_weights for term in self.terms])
        return np.split(weights, ends[:-1], axis=-1)

    def prepare(self, series: SeriesCollection) -> Prepared:
        scored, recipe = [term.scored(series) for term in self.terms], self.recipe
        if recipe.aligning in recipe.scorings:
            return Prepared(scored[recipe.scorings.index(recipe.aligning)].features, scored)
        return Prepared(recipe.aligning.features(series), scored)

    def pairs(self, n_jobs: int | None) -> Iterator[Pairs]:
        """The sums of each pair of training series, aligned once with the lower index as query."""
        aligner = self._aligner(self.training, self.training, n_jobs)
        nobody = np.zeros(0, np.int64)  # One series has no pairs, but joining needs a part.
        yield Pairs(nobody, nobody, np.zeros(0), np.zeros((0, self._n_weights)))
        for block, sums in aligner.run(self._sums(aligner, self.training), self._n_weights):
            rows, columns = np.nonzero(aligner.wanted(block))
            sums = sums[rows, columns]
            unlearned = self.terms[0].form.narrowed(sums).sum(axis=1)
            yield Pairs(block.queries[rows], block.candidates[columns], unlearned, sums)

    def distance_rows(
        self, queries: SeriesCollection, weights: FloatArray, n_jobs: int | None
    ) -> Iterator[tuple[FloatArray, FloatArray]]:
        """The learned and unlearned distances to the training series, a few queries at a time."""
        prepared = self.prepare(queries)
        aligner = self._aligner(prepared, self.training, n_jobs)
        sums = self._sums(aligner, prepared)
        both = np.array([weights, self.unit_weights])

        def weighted(block: Block) -> FloatArray:
            # Not a matrix product, whose last digit would depend on the block's shape.
            return np.einsum("qcs,ws->qcw", sums(block), both).clip(0)

        return ((rows[..., 0], rows[..., 1]) for rows in aligner.rows(weighted, len(weights)))

    def trace(self, pair: SeriesCollection, weights: FloatArray) -> Traced:
        prepared = self.prepare(pair)
        path = self._aligner(prepared, prepared, None).path(0, 1)
        parts = zip(self.terms, prepared.scored, self.split(weights), strict=True)
        costs = [term.step_costs(pair, scored, path, own) for term, scored, own in parts]
        if len({own.shape for own in costs}) > 1:  # A user's descriptor tells no channels apart.
            costs = [own.sum(axis=1, keepdims=True) for own in costs]
        return Traced(self.recipe.aligning.prepared(pair), path, np.sum(costs, axis=0))

    @property
    def unit_weights(self) -> FloatArray:
        """Those of the unlearned distance: the identity, for each pair of clusters."""
        return np.resize(self.terms[0].form.identity, self._n_weights)

    @property
    def _n_weights(self) -> int:
        return sum(term.n_weights for term in self.terms)

    def _aligner(
        self, queries: Prepared, candidates: Prepared, n_jobs: int | None
    ) -> PairwiseAligner:
        x, y, function = queries.aligning, candidates.aligning, self.recipe.function
        if self.path_weights is not None:
            table, function = self.path_weights[self.terms[0].codebook.slots], None
            x = queries.scored[0].gated(np.eye(len(table)))
            y = candidates.scored[0].gated(table)
        options, within = self.recipe.aligning.options, queries is candidates
        aligner = make_aligner(x, y, options, within=within, paths=True, n_jobs=n_jobs)
        return aligner if function is None else SuppliedAligner.instead_of(aligner, function)

    def _sums(self, aligner: PairwiseAligner, queries: Prepared) -> Callable[[Block], FloatArray]:
        sides = zip(self.terms, queries.scored, self.training.scored, strict=True)
        scorings = [term.scoring(x, y) for term, x, y in sides]
        form, offsets = self.terms[0].form, self.training.scored[0].features.offsets
        entries = Entries(offsets, form.name == "full", np.zeros(0)) if form.shape else None
        scales = [term.scale for term in self.terms]
        return partial(aligner.path_sums, scorings, scales, entries, form.width)
