import numpy as np
from numpy.testing import assert_allclose
from scipy.special import softmax

from metricdtw._estimators.timeline.calibration import Calibration


def drawn(log_odds, random):
    return (log_odds + random.gumbel(size=log_odds.shape)).argmax(axis=1)


def test_odds_that_are_too_sharp_and_biased_become_the_true_ones():
    random = np.random.default_rng(0)
    truth = random.normal(0, 1.5, (6000, 3))
    given = 3 * truth + [2, 0, -2]
    halves = [np.arange(6000) % 2 == half for half in (0, 1)]
    found = Calibration.learn(given, drawn(truth, random), halves).probabilities(given)
    assert np.abs(found - softmax(truth, axis=1)).mean() < 0.02


def test_two_classes_that_look_alike_do_not_blur_a_clear_rare_one():
    random = np.random.default_rng(0)
    codes = random.choice(3, 2000, p=[0.48, 0.48, 0.04])
    guesses = random.normal(0, 3, 2000)
    given = np.column_stack([guesses, -guesses, np.where(codes == 2, 3.0, -3.0)])
    halves = [np.arange(2000) % 2 == half for half in (0, 1)]
    found = Calibration.learn(given, codes, halves).probabilities(given)
    assert found[codes == 2, 2].mean() > 0.8
    assert np.abs(found[codes < 2, 0] - 0.5).mean() < 0.1


def test_a_class_within_one_fold_gets_no_bias():
    random = np.random.default_rng(0)
    codes = np.r_[np.full(30, 2), np.arange(170) % 2]
    given = 2 * np.eye(3)[codes] * [1, 1, 0] + random.normal(size=(200, 3))
    first = np.arange(200) < 100
    assert_allclose(Calibration.learn(given, codes, [first, ~first]).biases[2], 0)
