import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

from metricdtw._metric_learning.pairs import Kind, Pairs
from metricdtw._metric_learning.soft_loss import SoftLoss
from metricdtw._metric_learning.soft_prior import weight_effects


def plain_loss(parameters, sums, classes, importance, n_partners, effects, factors):
    """The definition, on sums of shape (series, series, weights)."""
    sharpness = 10 * np.exp(parameters[0])
    distances = sums @ np.exp(effects @ parameters[1:]) * factors
    loss = (parameters**2).sum() / 2
    for one, own in enumerate(classes):
        nearest = [other for other in sums[one].sum(axis=1).argsort() if other != one][:n_partners]
        odds = distances[one, nearest] ** -sharpness
        loss -= importance[one] * np.log(0.3 + odds[classes[nearest] == own].sum() / odds.sum())
    return loss


@pytest.mark.parametrize("seed", range(5))
def test_the_loss_and_its_slopes_are_those_of_the_definition(seed):
    random, count, n_partners = np.random.default_rng(seed), 12, 3 + 2 * seed
    sums = random.random((count, count, 4))
    sums += sums.transpose(1, 0, 2)
    classes, importance = random.integers(3, size=count), random.uniform(0.5, 2, count)
    first, second = np.triu_indices(count, 1)
    pairs = Pairs(first, second, sums[first, second].sum(axis=1), sums[first, second])
    links, _ = pairs.nearest(Kind(np.arange(count), False, n_partners))
    effects, factors = weight_effects([2, 1]), random.uniform(0.8, 1.2, count)
    loss = SoftLoss(pairs, links, classes, importance, effects, 0.3, factors)

    parameters = random.normal(0, 0.2, 1 + effects.shape[1])
    given = sums, classes, importance, n_partners, effects, factors
    value, slopes = loss(parameters)
    assert value == pytest.approx(plain_loss(parameters, *given))
    assert_allclose(slopes, approx_fprime(parameters, plain_loss, 1e-7, *given), atol=1e-4)
    assert loss.minimised().loss < plain_loss(0 * parameters, *given)


def test_weights_move_together_as_far_as_they_share_a_descriptor_and_clusters():
    effects = weight_effects([3, 2])
    names = "00", "01", "02", "11", "12", "22", "another descriptor's"
    shared = dict(zip(names, (effects @ effects.T).toarray()[1], strict=False))
    assert shared["01"] > shared["02"] > shared["22"] > shared["another descriptor's"] == 0
