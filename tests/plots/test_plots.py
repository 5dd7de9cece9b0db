"""Each plot shows the numbers of its result."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import metricdtw as md
from metricdtw._estimators.protocol import cluster_shapes
from metricdtw.plots._files import new_axes
from samples import labelled_waves

X, y = labelled_waves()


@pytest.fixture
def ax():
    return new_axes((6, 4))


def test_an_alignment_joins_the_matched_points(ax):
    result = md.align(X[0], X[1, :30])
    links = md.plots.alignment(result, ax).collections[0].get_segments()
    assert_array_equal(np.array(links)[:, :, 0], result.path)


def test_the_path_lies_over_its_costs(ax):
    result = md.align(X[0], X[1, :30], descriptor="raw", cost="euclidean")
    costs = md.plots.cost_matrix(result, ax).images[0].get_array()
    i, j = ax.lines[0].get_data()
    assert costs[j, i].sum() == pytest.approx(result.distance)


def test_an_explanation_has_a_row_for_each_of_three_channels(ax):
    series = np.stack([X, X**2, -X, X[::-1]], axis=1)
    why = md.DTWClassifier().fit(series[1:], y[1:]).explain(series[0])
    panels = md.plots.explanation(why, ax, channels=list("abcd"))
    assert panels.shape == (4, 2)
    assert f"{why.rival.distance:.4g}" in panels[0, 1].get_title()


def test_the_metric_shows_its_weights_and_shapes(ax):
    model = md.MetricDTWClassifier(md.Raw(9), n_clusters=3).fit(X, y)
    _, weights = md.plots.metric(model, ax)
    assert_allclose(weights.images[0].get_array() * model.weights_.max(), model.weights_)
    [clusters] = cluster_shapes(model)
    assert_allclose(clusters.shapes[:, 0], model.cluster_centers_, atol=0.02)


def test_several_descriptors_are_drawn_on_one_scale_above_the_channels(ax):
    model = md.MetricDTWClassifier(("raw", "hog1d"), loss="soft", channel_weights=[1, 3])
    model.fit(np.stack([X, X**2], axis=1), y)
    panels = md.plots.metric(model, ax)[0].figure.axes
    tables = [panel.images[0].get_array() for panel in panels if panel.images]
    assert_allclose(tables, model.weights_ / np.max(model.weights_))
    [channels] = [panel for panel in panels if panel.get_title() == "Channels"]
    assert [bar.get_width() for bar in channels.patches] == [0.75, 0.25]


def test_the_window_curve(ax):
    model = md.DTWClassifier(window="cv").fit(X, y)
    assert_array_equal(md.plots.window_curve(model, ax).lines[0].get_ydata(), model.window_scores_)
    with pytest.raises(md.InputError, match='window="cv"'):
        md.plots.window_curve(md.DTWClassifier().fit(X, y), ax)


def test_curves_are_named_with_their_areas(ax):
    curves = {"_a": md.evaluation.roc([0, 1, 0, 1], [1, 2, 3, 4], 1)}
    [name] = md.plots.roc(curves, ax, hull=True).get_legend().get_texts()
    assert name.get_text().endswith("_a (AUC 0.750)")


def test_a_confusion_table_has_labelled_axes(ax):
    md.plots.confusion(md.evaluation.confusion([0, 0, 1, 1], [0, 1, 1, 1]), ax)
    assert (ax.get_ylabel(), [text.get_text() for text in ax.texts]) == ("True class", list("1102"))
