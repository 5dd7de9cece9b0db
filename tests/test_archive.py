"""Published results on the UCR archive (Dau and others, 2018; Zhao and Itti, 2018)."""

import pytest

import metricdtw as md
from metricdtw.evaluation import evaluate

METHODS = ["euclidean", "dtw", "dtw-window", "descriptor-dtw:descriptor=raw,cost=euclidean"]


def evaluated(archive, name, methods):
    files = (archive / "ucr" / name / f"{name}_{part}.tsv" for part in ("TRAIN", "TEST"))
    train, test = map(md.read_dataset, files)
    return evaluate(train.X, train.y, test.X, test.y, methods, baseline=None).results


@pytest.mark.parametrize(
    ("name", "window", "errors"),
    [
        ("GunPoint", 0.0, [0.087, 0.093, 0.087, 0.013]),
        ("CBF", 0.11, [0.148, 0.003, 0.004, 0.016]),
        ("FaceFour", 0.02, [0.216, 0.170, 0.114, 0.102]),
        ("SyntheticControl", 0.06, [0.12, 0.007, 0.017, 0.073]),
    ],
)
def test_errors_and_learned_window(archive, name, window, errors):
    results = evaluated(archive, name, METHODS)
    assert [round(1 - outcome.accuracy, 3) for outcome in results.values()] == errors
    assert results["dtw-window"].settings == {"window": window}


def test_the_continuous_score_ranks_better_than_hard_labels(archive):
    outcome = evaluated(archive, "GunPoint", ["dtw"])["dtw"]
    assert (round(outcome.roc_auc, 3), round(outcome.balanced_accuracy, 3)) == (0.974, 0.907)
