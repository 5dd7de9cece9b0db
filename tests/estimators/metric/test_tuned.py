"""The additions to the paper's method, which "metricdtw-tuned" puts together."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import metricdtw as md
from metricdtw._estimators.protocol import SharedFolds
from metricdtw._methods import make_classifier
from samples import awkward_collection, labelled_waves, write_ucr

TUNED = make_classifier("metricdtw-tuned")
tiny = pytest.mark.filterwarnings("ignore::metricdtw.MetricDTWWarning")


def tuned(**settings):
    return clone(TUNED).set_params(**settings)


def waves_among_noise(count=40, seed=0):
    """Three channels in different units, of which only the second tells the class."""
    waves, y = labelled_waves(count, seed=seed)
    noise = np.random.default_rng(seed + 1).normal(size=(2, *waves.shape)).cumsum(axis=2)
    return np.stack([1000 * noise[0], waves, noise[1] / 1000], axis=1), y


@tiny
@parametrize_with_checks([tuned(n_clusters=2, descriptor=("point", "derivative"))])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_the_soft_loss_finds_the_shapes_that_matter_and_keeps_every_weight_above_a_half():
    random, y = np.random.default_rng(0), np.arange(80) % 2
    distraction = 20 + random.normal(0, 1, (80, 10))
    X = np.hstack([distraction, 0.3 * y[:, None] + random.normal(0, 0.1, (80, 10))])
    settings = {"n_clusters": 2, "normalize": False, "window": 0, "loss": "soft"}
    learned = md.MetricDTWClassifier("point", **settings).fit(X[:40], y[:40])
    unlearned = md.MetricDTWClassifier("point", form="identity", **settings).fit(X[:40], y[:40])
    assert learned.score(X[40:], y[40:]) > 0.95 > unlearned.score(X[40:], y[40:]) + 0.1
    low, high = learned.cluster_centers_[:, 0].argsort()
    assert learned.weights_[low, low] > 5 * learned.weights_[high, high] >= 2.5
    assert learned.mu_ is None


def test_several_descriptors_add_their_scaled_distances_along_the_firsts_path():
    X, y = labelled_waves(12)
    names = "raw", "derivative"

    def distances(descriptor):
        model = md.MetricDTWClassifier(descriptor, "raw", form="identity").fit(X[:8], y[:8])
        among = model.distances(X[:8])[np.triu_indices(8, 1)]
        return model.distances(X[8:]), np.median(among)

    expected = sum(found / median for found, median in map(distances, names))
    both = md.MetricDTWClassifier(names, form="identity").fit(X[:8], y[:8])
    assert_allclose(both.distances(X[8:]), expected)


def test_local_scaling_divides_by_the_root_of_the_mean_distance_to_three_neighbours():
    X, y = labelled_waves(15)
    plain = md.MetricDTWClassifier(window=0).fit(X[:12], y[:12])
    scaled = clone(plain).set_params(local_scaling=True).fit(X[:12], y[:12])
    radii = np.sort(plain.distances(X[:12]))[:, 1:4].mean(axis=1)
    expected = plain.distances(X[12:]) / np.sqrt(radii / np.median(radii))
    assert_allclose(scaled.distances(X[12:]), expected)


@pytest.mark.parametrize("normalize", [True, False])
def test_channels_that_say_nothing_get_little_weight_whatever_their_units(normalize):
    X, y = waves_among_noise(60)
    model = tuned(normalize=normalize).fit(X[:40], y[:40])
    assert model.channel_weights_.sum() == pytest.approx(1)
    assert model.channel_weights_[1] > 0.6
    assert model.score(X[40:], y[40:]) >= 0.95


def test_a_channel_of_weight_zero_is_ignored():
    X, y = waves_among_noise(16)
    weighted = md.MetricDTWClassifier("raw", form="identity", channel_weights=[0, 2, 0])
    alone = md.MetricDTWClassifier("raw", form="identity").fit(X[:12, 1], y[:12])
    assert_allclose(weighted.fit(X[:12], y[:12]).distances(X[12:]), alone.distances(X[12:, 1]))


def test_series_are_normalised_unless_their_level_tells_the_class():
    X, y = labelled_waves(30)
    offsets = np.random.default_rng(0).normal(0, 5, (30, 1))
    assert tuned().fit(X + offsets, y).normalize_ is True
    assert tuned().fit(X, np.arange(30) // 15).normalize_ is True
    assert tuned().fit(X + offsets, offsets[:, 0] > 0).normalize_ is False


def test_the_window_narrows_where_the_time_of_an_event_tells_the_class():
    y = np.arange(30) % 2
    X = np.random.default_rng(0).normal(0, 0.05, (30, 100))
    X += np.exp(-(((np.arange(100) - 45 - 10 * y[:, None]) / 3) ** 2))
    assert tuned(descriptor="point").fit(X, y).window_ < 0.1


def test_more_neighbours_vote_where_labels_are_noisy():
    X, y = labelled_waves(80, noise=0.1)
    assert tuned().fit(X, y).n_neighbors_ == 1
    y[::7] = 1 - y[::7]
    assert tuned(form="identity").fit(X, y).n_neighbors_ > 1


@pytest.mark.parametrize("realign", [0, 1])
def test_a_folds_own_labels_change_none_of_its_scores(realign):
    X, y = waves_among_noise(24)
    held = np.arange(24) < 8
    scores = []
    for labels in y, np.where(held, 1 - y, y):
        scores += SharedFolds(tuned(realign=realign), X, labels).held_out_scores([held])
    assert_array_equal(*scores)


@tiny
@pytest.mark.parametrize("seed", range(6))
def test_explanations_add_up_and_copies_agree(seed, tmp_path):
    random = np.random.default_rng(seed)
    x, *X = awkward_collection(random, 13, 40, channels=1 + seed % 3, shortest=8)
    model = tuned(realign=seed % 2, class_scale={1: 0.7}).fit(X, np.arange(12) % 3)
    why, [distances] = model.explain(x), model.distances([x])
    for match in why.neighbour, why.rival:
        assert match.distance == distances[match.index]
        assert_allclose(match.contributions.sum(), match.distance, rtol=1e-9)

    md.save_model(model, tmp_path / "model")
    for copy in md.load_model(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(copy.distances([x])[0], distances)
        assert (copy.window_, copy.normalize_) == (model.window_, model.normalize_)


@pytest.mark.parametrize("loss", ["hinge", "soft"])
def test_the_additions_work_under_either_loss(loss):
    X, y = waves_among_noise(45)
    assert tuned(loss=loss, n_clusters=3).fit(X[:30], y[:30]).score(X[30:], y[30:]) > 0.85


def test_with_nothing_to_learn_it_warns_and_works():
    X, y = labelled_waves(4, classes=4)
    with pytest.warns(md.MetricDTWWarning, match="no class has two series") as caught:
        assert_array_equal(tuned().fit(X, y).predict(X), y)
    assert caught[-1].filename == __file__


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "square"}, "loss"),
        ({"descriptor": ()}, "number of descriptors"),
        ({"form": "full"}, 'needs form="scalar"'),
        ({"channel_weights": [1, 2]}, "a list of 3"),
        ({"channel_weights": [0, 0, 0]}, "not all be 0"),
        ({"channel_weights": [1, -1, 1]}, "channel's weight"),
        ({"channel_weights": [1, [2, 3], 1]}, "channel's weight"),
        ({"normalize": "yes"}, "normalize"),
        ({"window": "auto"}, "window"),
        ({"radius": 3}, "window"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(md.InputError, match=message):
        tuned(**settings).fit(*waves_among_noise(8))


def test_on_the_command_line(run):
    X, y = labelled_waves(20)
    write_ucr("data.tsv", X, y)
    run("fit data.tsv -o m --method metricdtw-tuned --plot weights.png")
    assert "20 of 20 agree" in run("predict m data.tsv").err
    assert "metricdtw-tuned" in run("advise data.tsv --method metricdtw-tuned").out
