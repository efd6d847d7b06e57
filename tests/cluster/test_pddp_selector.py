import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

from fewfit import PDDP, PDDPSelector
from helpers import public_data

GOLUB_GENES = "M27891_at M11147_at M96326_rna1_at M19507_at Y00787_s_at Z19554_s_at Y00433_at"


def overlapping(centers=2):
    return make_blobs(800, 30, centers=centers, cluster_std=14, random_state=0)[0]


def test_golub_without_labels():
    genes = pd.read_csv(public_data("genes/golub.csv.gz")).drop(columns="split")
    diagnosis = genes.pop("class")
    for component in 2, "auto":
        selector = PDDPSelector(component=component, n_resamples=0).fit(genes)
        assert pd.crosstab(selector.labels_, diagnosis).min(axis=1).sum() <= 2
        assert selector.variables_ == GOLUB_GENES.split()
        alone = genes[selector.get_feature_names_out()]
        np.testing.assert_array_equal(selector.predict(alone), selector.labels_)


@pytest.mark.parametrize("tolerance", [0, 0.05])
def test_two_clusters_keep_the_shortest_prefix_of_the_hyperplane(tolerance):
    X = overlapping()
    a, b = PDDP(2).fit(X).cluster_centers_
    order = np.argsort(-abs(b - a))
    sides = np.cumsum(((X - (a + b) / 2) * (b - a))[:, order], axis=1) > 0
    agreement = (sides == sides[:, -1:]).mean(axis=0)
    size = np.argmax(agreement >= 1 - tolerance) + 1

    selector = PDDPSelector(tolerance=tolerance, n_resamples=0).fit(X)
    assert selector.get_support(indices=True).tolist() == sorted(order[:size])
    np.testing.assert_allclose(selector.path_["score"], agreement[: len(selector.path_)])
    np.testing.assert_array_equal(selector.predict(X), sides[:, size - 1])


def test_many_clusters_are_reproduced_from_the_kept_variables_alone():
    X = np.random.default_rng(0).normal(size=(400, 200))
    groups = np.arange(400) % 4
    X[:, [5, 50, 150]] += 15 * np.eye(4)[groups, :3]
    selector = PDDPSelector(4).fit(X)
    assert selector.get_support(indices=True).tolist() == [5, 50, 150]
    assert np.flatnonzero(selector.frequency_ > 0.5).tolist() == [5, 50, 150]
    np.testing.assert_array_equal(selector.transform(X), X[:, [5, 50, 150]])
    X[:, ~selector.get_support()] = np.nan
    np.testing.assert_array_equal(selector.predict(X), selector.labels_)


def test_agreement_is_that_of_the_nearest_centre_in_the_variables_so_far():
    X = overlapping(centers=5)
    centers, selector = PDDP(5).fit(X).cluster_centers_, PDDPSelector(5, n_resamples=0).fit(X)
    order = [int(name[1:]) for name in selector.path_["variable"]]
    for size, score in zip(selector.path_["size"], selector.path_["score"], strict=True):
        nearest = cdist(X[:, order[:size]], centers[:, order[:size]]).argmin(axis=1)
        assert score == pytest.approx((nearest == selector.labels_).mean())


def test_rival_variables_share_the_resamples():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 5))
    X[:100, :2] += 20
    X[:100, 1] += X[:100, 0].mean() - X[:100, 1].mean() - X[100:, 0].mean() + X[100:, 1].mean()
    frequency = PDDPSelector(n_resamples=40).fit(X).frequency_
    assert frequency[:2].sum() == pytest.approx(1)
    assert 0.2 < frequency[0] < 0.8


@pytest.mark.parametrize("shift", [0, 1e9])
def test_the_printed_hyperplane_is_the_model(shift):
    X = overlapping() * np.geomspace(1e-2, 1e3, 30) + shift
    selector = PDDPSelector(scale=True, tolerance=0.03, n_resamples=0).fit(X)
    printed = eval(selector.hyperplane(), {f"x{j}": column for j, column in enumerate(X.T)})
    np.testing.assert_array_equal(printed, selector.predict(X))


def test_one_cluster_needs_no_variable():
    X = np.random.default_rng(0).normal(size=(100, 3))
    selector = PDDPSelector("auto").fit(X)
    assert not selector.get_support().any()
    assert not selector.predict(X).any()
    assert "one cluster" in selector.describe()
