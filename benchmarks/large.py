"""Time and peak memory on training sets of thousands of series."""

import time
from collections.abc import Iterator

import metricdtw as md
from benchmarks.tools import archived, in_new_process

RUNS = (
    ("Crop", md.MetricDTWClassifier),
    ("Crop", md.MultiViewDTWClassifier),
    ("ElectricDevices", md.MetricDTWClassifier),
)


def figures() -> Iterator[str]:
    for name, classifier in RUNS:
        (taken, accuracy), memory = in_new_process(_classify, classifier, name)
        title = f"{name}, {classifier.__name__}"
        yield f"{title}: {taken:.3g} s, {memory:.2f} GB, accuracy {accuracy:.4f}"


def _classify(classifier: type, name: str) -> tuple[float, float]:
    train, test = archived(name)
    start = time.perf_counter()
    accuracy = classifier().fit(train.X, train.y).score(test.X, test.y)
    return time.perf_counter() - start, accuracy
