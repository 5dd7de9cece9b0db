"""Data, clocks and wording that the benchmarks share."""

import os
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

import metricdtw as md

Job = Callable[[], Any]


def walks(count: int, length: int, seed: int = 0) -> np.ndarray:
    """Z-normalised random walks."""
    X = np.random.default_rng(seed).normal(size=(count, length)).cumsum(axis=1)
    return (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)


def archive() -> Path:
    if "METRICDTW_ARCHIVE" not in os.environ:
        sys.exit("Set METRICDTW_ARCHIVE to a folder that holds ucr/, uea/ and recordings/.")
    return Path(os.environ["METRICDTW_ARCHIVE"])


def archived(name: str) -> tuple[md.Dataset, md.Dataset]:
    """A public dataset's training and test parts."""
    train, test = (min(archive().glob(f"*/{name}/{name}_{part}.ts*")) for part in ("TRAIN", "TEST"))
    return md.read_dataset(train), md.read_dataset(test)


def compiled(model: Any, train: md.Dataset) -> Any:
    """The model, after a small run that compiles its kernels."""
    model.fit(train.X[::10], train.y[::10]).predict(train.X[:2])
    return model


def fit_and_predict(model: Any, train: md.Dataset, test: md.Dataset) -> None:
    model.fit(train.X, train.y).predict(test.X)


def seconds(job: Job) -> float:
    """The best of up to five runs. Slow jobs get fewer, and must have been compiled before."""
    times: list[float] = []
    while len(times) < 5 and (sum(times) < 2 or (len(times) == 1 and times[0] < 4)):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def race(title: str, ours: Job, peers: dict[str, Job]) -> str:
    """How many times as fast we are as the fastest peer."""
    ours()
    own, theirs = seconds(ours), {name: seconds(job) for name, job in peers.items()}
    times = ", ".join(f"{name} {taken:.3g} s" for name, taken in theirs.items())
    return f"{title}: {min(theirs.values()) / own:.1f} times as fast (ours {own:.3g} s, {times})"


def share(title: str, part: float, whole: float) -> str:
    return f"{title}: {part / whole:.2f} times ({part:.3g} s against {whole:.3g} s)"


def in_new_process(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The function's result, and the peak gigabytes of a process that did nothing else."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def _with_peak(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    result, unit = function(*arguments), 1 if sys.platform == "darwin" else 1024
    return result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
