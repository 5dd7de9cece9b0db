"""Two threads against one, and two Dask workers against two threads."""

import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from distributed import LocalCluster

import metricdtw as md
from benchmarks.tools import archived, seconds, share, walks

STUDIED = ["Fish", "OSULeaf", "CricketX", "CricketY"]


def figures() -> Iterator[str]:
    X, (train, test) = walks(256, 512), archived("OSULeaf")
    jobs = {
        "pairwise": lambda threads: md.pairwise(X, n_jobs=threads),
        "metricDTW on OSULeaf": lambda threads: (
            md.MetricDTWClassifier(n_jobs=threads).fit(train.X, train.y).predict(test.X)
        ),
    }
    for name, job in jobs.items():
        job(2)
        yield share(f"{name}, one thread against two", *(seconds(partial(job, n)) for n in (1, 2)))

    local = seconds(partial(_study, STUDIED, n_jobs=2))
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
        study = partial(_study, scheduler=cluster.scheduler_address)
        study(["GunPoint", "Coffee", "Beef", "Plane"])  # So that the workers have imported all.
        yield share(
            "a study, two workers against two threads", seconds(partial(study, STUDIED)), local
        )


def _study(datasets: list[str], **where: Any) -> None:
    archive = Path(os.environ["METRICDTW_ARCHIVE"]) / "ucr"
    with tempfile.TemporaryDirectory() as folder:
        md.evaluation.run_study(
            archive, folder, ["metricdtw"], datasets=datasets, expect=False, **where
        )
