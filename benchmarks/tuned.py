"""What `metricdtw-tuned` costs, beside the paper's method."""

from collections.abc import Iterator
from functools import partial

from benchmarks.tools import archived, compiled, fit_and_predict, seconds, share
from metricdtw._methods import make_classifier

# Long and short series, few and many of them, and several channels.
DATASETS = "Fish", "OSULeaf", "CricketX", "GunPoint", "MedicalImages", "UWaveGestureLibrary"


def figures() -> Iterator[str]:
    for name in DATASETS:
        train, test = archived(name)
        models = (compiled(make_classifier(m), train) for m in ("metricdtw-tuned", "metricdtw"))
        tuned, plain = (seconds(partial(fit_and_predict, m, train, test)) for m in models)
        yield share(f"{name}, fit and predict, against metricDTW", tuned, plain)
