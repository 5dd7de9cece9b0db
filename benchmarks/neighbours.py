"""The window search, and prediction by the pruned search."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from aeon.classification.distance_based import KNeighborsTimeSeriesClassifier
from dtaidistance import dtw

import metricdtw as md
from benchmarks.tools import archived, race, seconds, share

WINDOW = 0.05


def figures() -> Iterator[str]:
    for name in ("Adiac", "Fish", "CricketX"):
        train, _ = archived(name)
        model = md.DTWClassifier(window="cv").fit(train.X, train.y)
        search = seconds(partial(model.fit, train.X, train.y))
        matrix = seconds(partial(md.pairwise, train.X))
        yield share(f"{name}, 101 windows against one matrix", search, matrix)

    for name in ("CricketX", "ShapesAll"):
        train, test = archived(name)
        ours = partial(md.DTWClassifier(window=WINDOW).fit(train.X, train.y).predict, test.X)
        aeon = aeon_classifier(train, WINDOW)
        yield race(f"{name}, 5% window", ours, {"aeon": partial(aeon.predict, test.X)})
        loop = partial(_abandoning_loop, train.X.copy(), test.X.copy())
        yield race(f"{name}, 5% window", ours, {"dtaidistance": loop})

    for window in (WINDOW, None):
        noise, queries = np.random.default_rng(0).normal(size=(2, 200, 256))
        model = md.DTWClassifier(window=window).fit(noise, np.arange(len(noise)) % 2)
        pruned, brute = (seconds(partial(f, queries)) for f in (model.predict, model.distances))
        yield share(f"noise, window {window}, search against brute force", pruned, brute)


def aeon_classifier(train: md.Dataset, window: float | None) -> KNeighborsTimeSeriesClassifier:
    """Fitted and compiled."""
    model = KNeighborsTimeSeriesClassifier(distance="dtw", distance_params={"window": window})
    model.fit(train.X, train.y).predict(train.X[:2])
    return model


def _abandoning_loop(training: np.ndarray, queries: np.ndarray) -> None:
    width = int(np.ceil(WINDOW * training.shape[1])) + 1
    for query in queries:
        best = np.inf
        for series in training:
            distance = dtw.distance_fast(query, series, False, window=width, max_dist=best)
            best = min(best, distance)
