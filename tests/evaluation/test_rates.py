"""Confusion tables and ROC curves."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import metrics

import metricdtw as md
from metricdtw.evaluation import confusion, roc
from samples import labelled_waves


def scored(seed, count=60):
    random = np.random.default_rng(seed)
    truth = np.arange(count) % 3 == 0
    return truth, *np.round(truth + random.normal(size=(2, count)), 1)


def test_a_high_accuracy_can_hide_a_useless_classifier():
    truth = np.repeat(["healthy", "ill"], [99_997, 3])
    predicted = np.repeat(["ill", "healthy"], [1, 99_999])
    with pytest.warns(md.MetricDTWWarning, match="always answering 'healthy'"):
        result = confusion(truth, predicted)
    assert result.counts.tolist() == [[99_996, 1], [3, 0]]
    assert (result.table.index.name, result.table.columns.name) == ("true", "predicted")
    assert (result.accuracy, result.sensitivity["ill"]) == (0.99996, 0)
    assert result.specificity["ill"] == 99_996 / 99_997
    assert result.balanced_accuracy == pytest.approx(0.5, abs=1e-5)


def test_a_rate_with_nothing_to_divide_by_is_none():
    result = confusion([1, 1, 2, 2, "new"], [1, 1, 2, 3, 2])
    assert result.sensitivity == {1: 1, 2: 0.5, 3: None, "new": 0}
    assert result.balanced_accuracy == 0.5


@pytest.mark.parametrize("seed", range(5))
def test_auc_is_the_mann_whitney_statistic_and_scikit_learns(seed):
    truth, scores, _ = scored(seed)
    curve = roc(truth, scores, positive=True)
    assert curve.auc == pytest.approx(stats.mannwhitneyu(scores[truth], scores[~truth])[0] / 800)
    assert curve.auc == pytest.approx(metrics.roc_auc_score(truth, scores))
    precision = metrics.precision_recall_curve(truth, scores)[0]
    assert_allclose(curve.precision[1:], precision[-2::-1])


@pytest.mark.parametrize("seed", range(5))
def test_delong_against_its_definition(seed):
    truth, *scores = scored(seed)
    wins = np.array([np.sign(s[truth][:, None] - s[~truth]) / 2 + 0.5 for s in scores])
    covariance = np.cov(wins.mean(axis=2)) / 20 + np.cov(wins.mean(axis=1)) / 40
    first, second = (roc(truth, s, True) for s in scores)
    assert_allclose(
        first.auc_interval, stats.norm.interval(0.95, first.auc, covariance[0, 0] ** 0.5)
    )
    z = (first.auc - second.auc) / np.sqrt([1, -1] @ covariance @ [1, -1])
    assert first.p_value(second) == pytest.approx(2 * stats.norm.sf(abs(z)))
    assert first.p_value(first) == 1


@pytest.mark.parametrize(
    ("scores", "hull"),
    [
        ([4, 2, 3, 1], [[0, 0], [0, 0.5], [0.5, 1], [1, 1]]),
        ([1, 2, 3, 4], [[0, 0], [1, 1]]),
        ([1, 1, 1, 1], [[0, 0], [1, 1]]),
    ],
)
def test_the_hull(scores, hull):
    assert roc([1, 1, 0, 0], scores, 1).hull.tolist() == hull


def test_a_curve_needs_both_sides_and_an_interval_two_of_each():
    assert roc([1, 0, 0], [3, 1, 2], 1).auc_interval is None
    with pytest.raises(md.InputError, match="class 2 and of some other"):
        roc([1, 0], [1, 2], 2)


@pytest.mark.parametrize("kind", [md.DTWClassifier, md.MetricDTWClassifier])
def test_sweeping_class_scale_traces_the_curve(kind):
    X, y = labelled_waves(45, classes=3, noise=0.9)
    model = kind().fit(X[:24], y[:24])
    curve = roc(y[24:], model.decision_function(X[24:])[:, 1], 1)
    levels = np.r_[1, curve.thresholds[1:], 0]
    cuts = (levels[1:] + levels[:-1]) / 2
    for cut, *rates in zip(cuts, curve.false_positive_rate, curve.true_positive_rate, strict=True):
        found = model.set_params(class_scale={1: cut / (1 - cut)}).predict(X[24:]) == 1
        assert_allclose([found[y[24:] != 1].mean(), found[y[24:] == 1].mean()], rates)
