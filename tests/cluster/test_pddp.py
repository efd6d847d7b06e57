import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from fewfit import PDDP, PDDPSelector
from helpers import INSTRUCTION_SETS, public_data, run_python

pytestmark = pytest.mark.filterwarnings("ignore:.*tiny cluster", "ignore:The data has only")


def blobs(rows=600, columns=5, centers=4, spread=1.0, seed=0):
    return make_blobs(rows, columns, centers=centers, cluster_std=spread, random_state=seed)


def same_partition(a, b):
    return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))


def scatter(X):
    return ((X - X.mean(axis=0)) ** 2).sum()


def svd_pddp(X, clusters, component=1, leaf="scatter"):
    def halves(rows):
        centred = X[rows] - X[rows].mean(axis=0)
        right = centred @ np.linalg.svd(centred, full_matrices=False)[2][component - 1] > 0
        return [rows[right], rows[~right]]

    priority = {
        "scatter": lambda rows: scatter(X[rows]),
        "size": len,
        "gain": lambda rows: scatter(X[rows]) - sum(scatter(X[half]) for half in halves(rows)),
    }[leaf]
    leaves = [np.arange(len(X))]
    while len(leaves) < clusters:
        leaves += halves(leaves.pop(int(np.argmax([priority(rows) for rows in leaves]))))
    labels = np.empty(len(X), int)
    for label, rows in enumerate(leaves):
        labels[rows] = label
    return labels


@parametrize_with_checks([PDDP(), PDDP(3, refine=False), PDDPSelector(n_resamples=2)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("shape", [(5000, 3), (900, 37), (60, 700), (700, 600)])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array])
def test_plain_is_the_svd_partition(shape, form):
    X, _ = blobs(*shape, centers=5, spread=6)
    model = PDDP(7, refine=False).fit(form(X))
    assert same_partition(model.labels_, svd_pddp(X, 7))
    np.testing.assert_array_equal(model.predict(form(X)), model.labels_)


@pytest.mark.parametrize("settings", [{"component": 2}, {"leaf": "size"}, {"leaf": "gain"}])
def test_plain_follows_its_settings(settings):
    X = np.random.default_rng(0).exponential(size=(1001, 6)) ** 2
    labels = PDDP(6, refine=False, **settings).fit_predict(X)
    assert same_partition(labels, svd_pddp(X, 6, **settings))
    assert not same_partition(labels, svd_pddp(X, 6))


@pytest.mark.parametrize("refine", [False, True])
def test_tree_accounts_for_the_variance(refine):
    X, _ = blobs()
    model = PDDP(6, refine=refine).fit(X)
    for at, split in enumerate(model.tree_):
        whole, left, right = (
            X[np.isin(model.labels_, model.model_.members[child])]
            for child in (at, split.left, split.right)
        )
        removed = scatter(whole) - scatter(left) - scatter(right)
        assert split.explained_variance == pytest.approx(removed / scatter(X))
        assert np.linalg.norm(split.direction) == pytest.approx(1)
        assert split.direction.max() > -split.direction.min()
        assert (right.mean(axis=0) - split.origin) @ split.direction > 0


@given(
    arrays(float, st.tuples(st.integers(6, 70), st.integers(1, 9)), elements=st.integers(-3, 3)),
    st.integers(1, 6),
)
def test_result_is_a_fixed_point_of_k_means(X, clusters):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = PDDP(clusters).fit(X)
    assert model.n_clusters_ == min(clusters, len(np.unique(X, axis=0)))
    squares = cdist(X, model.cluster_centers_, "sqeuclidean")
    np.testing.assert_allclose(squares[np.arange(len(X)), model.labels_], squares.min(axis=1))
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    means = [X[model.labels_ == c].mean(axis=0) for c in range(model.n_clusters_)]
    np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-9)
    assert model.inertia_ == pytest.approx(squares.min(axis=1).sum(), abs=1e-9)
    assert model.score(X) == pytest.approx(-model.inertia_, abs=1e-9)


@pytest.mark.parametrize("name", ["regression/elevators.csv.gz", "classification/spambase.csv.gz"])
@pytest.mark.parametrize("clusters", [8, 32])
def test_sum_of_squares_is_no_worse_than_k_means(name, clusters):
    X = pd.read_csv(public_data(name)).to_numpy()[:, :-1].astype(float)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    assert PDDP(clusters).fit(X).inertia_ <= KMeans(clusters, random_state=0).fit(X).inertia_


def test_a_sampled_search_finds_small_far_clusters_whatever_the_threads():
    X, _ = blobs(60_000, 6, centers=5, spread=2)
    X[:4] += 5000
    one, three = (PDDP(6, n_jobs=jobs).fit(X) for jobs in (1, 3))
    assert (one.labels_ == one.labels_[0]).sum() == 4
    np.testing.assert_array_equal(one.cluster_centers_, three.cluster_centers_)
    np.testing.assert_array_equal(one.labels_, cdist(X, one.cluster_centers_).argmin(axis=1))
    assert one.inertia_ == pytest.approx(-one.score(X))


def test_rare_distinct_rows_that_a_sample_misses_are_found():
    X = np.repeat([0.0, 10.0], 40_000)[:, None]
    X[:3, 0] = [0.1, 0.2, 0.3]
    assert PDDP(5).fit(X).inertia_ == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize(
    "change", [lambda X: X + 1e9, lambda X: X * 1e-9, lambda X: X * 1e100, np.float32]
)
def test_shift_and_scale_change_nothing(change, refine):
    X, _ = blobs(spread=2)
    expected = PDDP(4, refine=refine).fit_predict(X)
    np.testing.assert_array_equal(PDDP(4, refine=refine).fit_predict(change(X)), expected)


def test_gross_outliers_are_pointed_out_and_blur_nothing():
    X, y = blobs()
    X[:2, 0] = [1e12, -1e9]
    with pytest.warns(UserWarning, match="2 tiny clusters"):
        model = PDDP(6).fit(X)
    assert same_partition(model.labels_[2:], y[2:])
    assert model.inertia_ == pytest.approx(sum(scatter(X[2:][y[2:] == c]) for c in range(4)))
    assert "outliers" in model.describe()


@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_weights_are_repeated_rows(refine, form):
    X, _ = blobs(300, spread=3)
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    weighted = PDDP(5, refine=refine, scale=True).fit(form(X), sample_weight=weights)
    repeated = PDDP(5, refine=refine, scale=True).fit(X.repeat(weights, axis=0))
    np.testing.assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)
    np.testing.assert_array_equal(weighted.labels_, repeated.predict(X))


def test_sparse_rows_with_repeated_entries_match_dense_and_are_not_changed():
    X = sparse.csr_array(sparse.random(400, 300, density=0.05, random_state=0))
    doubled = sparse.csr_array((X.data.repeat(2) / 2, X.indices.repeat(2), X.indptr * 2), X.shape)
    np.testing.assert_array_equal(PDDP(5).fit_predict(doubled), PDDP(5).fit_predict(X.toarray()))
    assert doubled.nnz == 2 * X.nnz


@pytest.mark.parametrize(("columns", "centers"), [(2, 3), (8, 7), (100, 12), (10, 1), (1, 1)])
def test_auto_counts_separate_clouds(columns, centers):
    X, y = blobs(1200, columns, centers, spread=0.5, seed=1)
    assert adjusted_rand_score(y, PDDP("auto").fit_predict(X)) == 1
    assert PDDP("auto", max_clusters=2).fit(X).n_clusters_ == min(centers, 2)


def test_auto_finds_nothing_in_flat_or_wide_noise():
    random = np.random.default_rng(0)
    for X in random.uniform(size=(20_000, 2)), random.normal(size=(70, 3000)):
        assert PDDP("auto").fit(X).n_clusters_ == 1


def test_scaling_keeps_units_from_deciding():
    X, y = blobs(columns=2, centers=2, seed=1)
    X = np.column_stack([X, np.random.default_rng(0).normal(size=len(X)) * 1e4])
    model = PDDP(2, scale=True).fit(X)
    assert same_partition(model.labels_, y)
    assert not same_partition(PDDP(2).fit_predict(X), y)
    np.testing.assert_allclose(model.cluster_centers_[0], X[model.labels_ == 0].mean(axis=0))


def test_too_few_rows():
    with pytest.raises(ValueError, match="at least 3 rows"):
        PDDP(3).fit([[1.0], [2.0]])
    for refine in False, True:
        with pytest.warns(ConvergenceWarning, match="only 2 distinct rows"):
            model = PDDP(3, refine=refine).fit([[0.1], [0.7], [0.1], [0.1], [0.7]])
        assert model.labels_.tolist() == [0, 1, 0, 0, 1]


@pytest.mark.parametrize(
    "settings",
    [
        {"n_clusters": 0},
        {"n_clusters": "many"},
        {"n_clusters": 5000},
        {"component": 5},
        {"leaf": "x"},
        {"refine": 2},
    ],
)
def test_bad_settings_are_refused_by_name(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        PDDP(**settings).fit(load_iris().data)


@pytest.mark.parametrize("refine", [False, True])
def test_a_mean_that_rounds_onto_a_row_does_not_hide_a_split(refine):
    X = 1e9 + np.array([[0.0], [0.1]])
    assert PDDP(2, refine=refine).fit(X, sample_weight=[1, 1e12]).labels_.tolist() == [0, 1]


def test_values_too_large_to_square_are_refused():
    with pytest.raises(ValueError, match="too large"):
        PDDP(2).fit(blobs()[0] * 1e200)


_ON_ONE_PATH = """
import pickle, sys, fewfit
with open(sys.argv[1], "rb") as file:
    for model, X, expected in pickle.load(file):
        assert (model.fit_predict(X) == expected).all(), model
"""


@pytest.mark.parametrize("isa", INSTRUCTION_SETS)
def test_every_instruction_set_gives_the_same_labels(isa, tmp_path):
    X, _ = blobs(1003, 13, centers=9, spread=4)
    forms = [X, X.astype(np.float32), sparse.csr_array(X)]
    cases = [(PDDP(11, refine=refine), form) for refine in (False, True) for form in forms]
    (tmp_path / "cases").write_bytes(pickle.dumps([(m, x, m.fit_predict(x)) for m, x in cases]))
    run_python("-c", _ON_ONE_PATH, tmp_path / "cases", FEWFIT_ISA=isa)
