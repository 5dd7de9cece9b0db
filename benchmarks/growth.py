"""Time and peak memory on large inputs, and at ten times the series or the length."""

import time
from collections.abc import Iterator

import numpy as np

import metricdtw as md
from benchmarks.tools import in_new_process, walks

COUNT, LENGTH = 100, 100


def figures() -> Iterator[str]:
    for classifier in (md.DTWClassifier, md.MetricDTWClassifier):
        base, memory = in_new_process(_classify_walks, classifier, COUNT, LENGTH)
        yield f"{classifier.__name__}, {COUNT} series of {LENGTH}: {base:.3g} s, {memory:.2f} GB"
        for count, length in (10 * COUNT, LENGTH), (COUNT, 10 * LENGTH):
            taken, memory = in_new_process(_classify_walks, classifier, count, length)
            yield f"  {count} series of {length}: {taken / base:.0f} times as long, {memory:.2f} GB"

    taken, memory = in_new_process(_long_path, 50_000)
    yield f"the path between two series of 50,000: {taken:.3g} s, {memory:.2f} GB"


def _classify_walks(classifier: type, count: int, length: int) -> float:
    X, queries = walks(count, length), walks(count, length, seed=1)
    y = np.digitize(X[:, length // 2], [-0.5, 0.5])
    classifier().fit(X[:40, :20], y[:40]).predict(X[:40, :20])
    start = time.perf_counter()
    classifier().fit(X, y).predict(queries)
    return time.perf_counter() - start


def _long_path(length: int) -> float:
    md.align(*walks(2, 10))
    start = time.perf_counter()
    md.align(*walks(2, length))
    return time.perf_counter() - start
