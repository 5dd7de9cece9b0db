"""What learning the metric costs, and what advice on it costs."""

import time
from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

import metricdtw as md
from benchmarks.neighbours import aeon_classifier
from benchmarks.tools import archived, compiled, fit_and_predict, race, seconds, share
from metricdtw._metric_learning.lp_solver import LPSolver


def figures() -> Iterator[str]:
    for name in ("Fish", "OSULeaf", "CricketX"):
        train, test = archived(name)
        peers = {"aeon predicting": partial(aeon_classifier(train, None).predict, test.X)}
        ours = partial(fit_and_predict, md.MetricDTWClassifier(), train, test)
        yield race(f"{name}, fit and predict", ours, peers)

    for name in ("DistalPhalanxTW", "MedicalImages", "PhalangesOutlinesCorrect"):
        train, _ = archived(name)
        yield share(f"{name}, all solves against the alignment", _solving(train), _aligning(train))

    for name in ("Fish", "CricketX"):
        train, _ = archived(name)
        models = (
            md.MetricDTWClassifier(),
            md.MultiViewDTWClassifier(),
            md.DTWClassifier(window="cv"),
        )
        fitting = sum(
            seconds(partial(compiled(model, train).fit, train.X, train.y)) for model in models
        )
        advising = seconds(partial(md.evaluation.advise, train.X, train.y))
        yield share(f"{name}, advice against fitting", advising, fitting)


def _aligning(train: md.Dataset) -> float:
    """The time for the path sums of all training pairs."""
    path_sums = md.MetricDTWClassifier(form="identity").fit(train.X, train.y)._metric.path_sums
    return seconds(lambda: list(path_sums.pairs(None)))


def _solving(train: md.Dataset) -> float:
    times, solve = [], LPSolver.solve

    def timed(*arguments):
        start = time.perf_counter()
        weights = solve(*arguments)
        times.append(time.perf_counter() - start)
        return weights

    with patch.object(LPSolver, "solve", timed):
        md.MetricDTWClassifier().fit(train.X, train.y)
    return sum(times)
