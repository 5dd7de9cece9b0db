"""The larger forms of the metric, and the multi-view classifier, against default metricDTW."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import metricdtw as md
from benchmarks.tools import archived, compiled, in_new_process, seconds, share


def figures() -> Iterator[str]:
    scalar, _ = in_new_process(_fitting, "scalar")
    for form in ("diagonal", "full"):
        taken, memory = in_new_process(_fitting, form)
        yield share(f"Fish, fitting the {form} form in {memory:.2f} GB", taken, scalar)

    models = md.MultiViewDTWClassifier(), md.MetricDTWClassifier()
    for name in ("Fish", "CricketX", "MedicalImages", "ItalyPowerDemand"):
        train, test = archived(name)
        times = [
            seconds(partial(_classify, compiled(model, train), train, test)) for model in models
        ]
        yield share(f"{name}, multiview's fit and predict", *times)


def _fitting(form: str) -> float:
    train, _ = archived("Fish")
    model = compiled(md.MetricDTWClassifier(form=form), train)
    return seconds(partial(model.fit, train.X, train.y))


def _classify(model: Any, train: md.Dataset, test: md.Dataset) -> None:
    model.fit(train.X, train.y).predict(test.X)
