"""Fits on two worker processes."""

import os
import pickle

import dask
import dask.array as da
import numpy as np
import pytest
from scipy.special import expit

from clusters import local_cluster
from fewfit import PDDP, GMDHClassifier, GMDHRegressor, mdl_scores
from fewfit.blocks import table as blocks

COLUMNS = 6


@pytest.fixture(scope="module")
def client():
    with local_cluster() as client:
        yield client


def table(count, rows, on_read=None):
    """y = x0·x1 + noise of 0.029; x2 separates two groups. A block is made whenever it is read."""

    def block(block_id):
        if on_read:
            on_read(block_id[0])
        values = np.random.default_rng(block_id[0]).random((COLUMNS + 1, rows)).T
        values[:, -1] = values[:, 0] * values[:, 1] + 0.1 * values[:, -1]
        values[::2, 2] += 10
        return values

    whole = da.map_blocks(block, chunks=((rows,) * count, (COLUMNS + 1,)), meta=np.empty((0, 0)))
    return whole[:, :-1], whole[:, -1]


def gmdh(X, y):
    return (
        GMDHRegressor(max_nodes=2)
        .fit(X, y)
        .predict(np.linspace(0.2, 0.8, 3)[:, None].repeat(COLUMNS, 1))
    )


def pddp(X, y):
    return np.sort(PDDP(2).fit(X).cluster_centers_[:, 2])


def informative(X, y):
    return mdl_scores(X, y)[:4]


each_method = pytest.mark.parametrize("method", [gmdh, pddp, informative])


@each_method
def test_the_result_is_close_to_that_in_memory(client, method):
    X, y = table(6, 50_000)
    np.testing.assert_allclose(method(X, y), method(X.compute(), y.compute()), rtol=0.01, atol=1e-3)


@each_method
def test_a_worker_that_dies_changes_nothing(client, method, tmp_path):
    # Nested, so that it is pickled whole: workers cannot import a test module.
    def die_at_second_read(index):
        """The first read of a block is for the sample, the second for a pass over all rows."""
        if index == 3:
            reads = len(list(tmp_path.iterdir()))
            (tmp_path / str(reads)).touch()
            if reads == 1:
                os._exit(1)

    client.wait_for_workers(2)
    workers = set(client.nthreads())
    survived = method(*table(6, 50_000, die_at_second_read))
    assert not workers <= set(client.nthreads())
    np.testing.assert_array_equal(survived, method(*table(6, 50_000)))


@each_method
def test_a_pass_returns_sums_whose_size_does_not_grow_with_the_block(monkeypatch, method):
    def largest_result(rows):
        sizes = []

        def fold(combine, *results, fold=blocks._fold):
            sizes.extend(len(pickle.dumps(result)) for result in results)
            return fold(combine, *results)

        with monkeypatch.context() as patch, dask.config.set(scheduler="synchronous"):
            patch.setattr(blocks, "_fold", fold)
            method(*table(400_000 // rows, rows))
        return max(sizes)

    assert largest_result(200_000) <= 1.01 * largest_result(20_000)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_a_very_rare_class_is_found_with_its_true_odds(class_weight):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400_000, 3)), np.full(400_000, "good")
    y[1000:1030], X[1000:1030, 1] = "worn", rng.normal(4, 1, 30)
    lazy = da.from_array(X, chunks=(50_000, 3))
    np.testing.assert_allclose(mdl_scores(lazy, y)[1], mdl_scores(X, y)[1], rtol=0.05)
    model = GMDHClassifier(max_nodes=0, class_weight=class_weight).fit(lazy[:, 1:2], y)
    terms, worn = np.c_[np.ones(len(X)), X[:, 1]], y == "worn"
    weights, exact = np.where(worn & (class_weight is not None), len(X) / 30 - 1, 1), np.zeros(2)
    for _ in range(30):
        chance = expit(terms @ exact)
        curvature = terms.T * (weights * chance * (1 - chance)) @ terms
        exact += np.linalg.solve(curvature, terms.T @ (weights * (worn - chance)))
    expected = exact[0] + exact[1] * np.array([2, 4])
    np.testing.assert_allclose(model.decision_function([[2], [4]]), expected, rtol=0.05, atol=0.1)
