"""Running the studies, and keeping what they found as small CSV files."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import metricdtw as md
from experiments import plan
from metricdtw.evaluation import alignment_error, run_study, warped_pair
from metricdtw.evaluation._studies.archive import Split

PAIRS_A_DATASET = 10


def accuracies(archive: Path, folder: Path) -> pd.DataFrame:
    """A row for each dataset and method. Runs that `folder` already has are not done again."""
    ucr, datasets = archive / "ucr", plan.DATASETS
    for source, names, methods in (
        (ucr, datasets["study"], plan.ON_EVERY_DATASET),
        (ucr, _cheapest(ucr), plan.ON_THE_CHEAPEST),
        (ucr, datasets["level"], plan.ON_SENSOR_DATA),
        (archive / "uea", datasets["multichannel"], plan.ON_SENSOR_DATA),
    ):
        expected = [method for method in methods if method in plan.EXPECTED]
        study = run_study(
            source, folder, methods, datasets=names, expect=expected, n_jobs=-1, verbose=True
        )
        if study.failures:
            sys.exit("\n".join(study.failures))
    return study.results.drop(columns=["resample", "seconds"])


def alignment_errors(archive: Path) -> pd.DataFrame:
    """Each descriptor's mean error on warped copies of each dataset's first training series."""
    rows = {}
    for name in plan.DATASETS["study"]:
        originals = Split.read(archive / "ucr" / name, name).X[:PAIRS_A_DATASET]
        pairs = [warped_pair(x, random_state=seed) for seed, x in enumerate(originals)]
        rows[name] = {
            descriptor: np.mean(
                [
                    alignment_error(md.align(p.x, p.y, descriptor=descriptor).path, p.path)
                    for p in pairs
                ]
            )
            for descriptor in ("point", *plan.DESCRIPTORS)
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("dataset").round(4)


def weights_in_use(archive: Path) -> pd.DataFrame:
    """How many of the 15 learned weights are above a hundredth of the greatest."""
    counts = pd.DataFrame(0, pd.Index(_cheapest(archive / "ucr"), name="dataset"), plan.DESCRIPTORS)
    for name in counts.index:
        split = Split.read(archive / "ucr" / name, name)
        X, y = split.X[: split.n_train], split.y[: split.n_train]
        for descriptor in plan.DESCRIPTORS:
            weights = np.triu(md.MetricDTWClassifier(descriptor).fit(X, y).weights_)
            counts.loc[name, descriptor] = (weights > 0.01 * weights.max()).sum()
    return counts.sort_index()


def _cheapest(ucr: Path) -> list[str]:
    efforts = {name: Split.read(ucr / name, name).effort for name in plan.DATASETS["study"]}
    return sorted(efforts, key=efforts.__getitem__)[: plan.EXTENDED_DATASETS]
