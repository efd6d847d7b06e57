import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

from fewfit import PDDP

da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
pytestmark = pytest.mark.filterwarnings("ignore:.*tiny cluster")


@pytest.fixture(scope="module")
def X():
    return make_blobs(90_000, 5, centers=7, cluster_std=3, random_state=0)[0] + 1e6


def test_blocks_give_the_in_memory_error_and_exact_totals(X):
    X = X.copy()
    X[[5, 70_000]] += 1e4
    model = PDDP(8).fit(da.from_array(X, chunks=(20_000, 2)))
    assert model.inertia_ == pytest.approx(PDDP(8).fit(X).inertia_, rel=0.002)
    squares = cdist(X, model.cluster_centers_, "sqeuclidean")
    assert model.inertia_ == pytest.approx(squares.min(axis=1).sum())
    np.testing.assert_array_equal(model.labels_.compute(), squares.argmin(axis=1))
    np.testing.assert_array_equal(model.cluster_sizes_, np.bincount(squares.argmin(axis=1)))


@pytest.mark.parametrize(
    "settings", [{}, {"component": 2}, {"leaf": "gain"}, {"n_clusters": 1}, {"scale": True}]
)
def test_plain_is_exact(X, settings):
    weights = np.arange(len(X)) % 3
    model = PDDP(9, refine=False).set_params(**settings)
    expected = model.fit(X, sample_weight=weights).labels_, model.inertia_
    model.fit(da.from_array(X, chunks=25_000), sample_weight=weights)
    np.testing.assert_array_equal(model.labels_.compute(), expected[0])
    assert model.inertia_ == pytest.approx(expected[1])


def test_a_sorted_frame_with_text_and_gaps(X):
    frame = pd.DataFrame(X[np.argsort(X[:, 0])], columns=list("abcde"))
    frame["site"] = np.where(frame["b"] > 1e6, "north", "south")
    frame.loc[::50, "c"] = np.nan
    model = PDDP(7, scale=True).fit(dd.from_pandas(frame, npartitions=4))
    in_memory = PDDP(7, scale=True).fit(frame)
    assert model.variables_ == in_memory.variables_
    assert model.inertia_ == pytest.approx(in_memory.inertia_, rel=0.01)


def test_few_rows_give_the_in_memory_model(X):
    model = PDDP(5).fit(da.from_array(X[:900], chunks=200))
    np.testing.assert_array_equal(model.cluster_centers_, PDDP(5).fit(X[:900]).cluster_centers_)
