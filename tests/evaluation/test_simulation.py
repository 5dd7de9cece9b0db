"""Warped pairs with a known path."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import metricdtw as md
from metricdtw.evaluation import alignment_error, warped_pair


@pytest.mark.parametrize("seed", range(5))
def test_a_warped_pair(seed):
    pair = warped_pair(np.sin(np.arange(200) / 7), random_state=seed)
    counts = np.bincount(pair.path[:, 0])
    assert (len(counts), set(counts)) == (200, {1, 2, 3})
    assert (counts > 1).sum() <= 30
    assert_array_equal(pair.path[:, 1], np.arange(pair.y.shape[1]))
    assert_allclose(
        [pair.x.mean(), pair.x.std(), pair.y.mean(), pair.y.std()], [0, 1, 0, 1], atol=1e-12
    )
    assert np.corrcoef(pair.x[0, pair.path[:, 0]], pair.y[0])[0, 1] > 0.95
    assert alignment_error(md.align(pair.x, pair.y, descriptor="raw").path, pair.path) < 2


def test_the_error_is_between_first_matches():
    true = [[0, 0], [0, 1], [1, 2], [2, 3]]
    assert alignment_error(true, true) == 0
    assert alignment_error([[0, 0], [1, 0], [2, 1], [2, 2], [2, 3]], true) == pytest.approx(4 / 3)
    with pytest.raises(md.InputError, match="same points"):
        alignment_error(true[:3], true)
