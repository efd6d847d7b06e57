import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fewfit import _core, mdl_scores
from helpers import public_data


def length(classes, count):
    """Kononenko's code, in whole numbers."""
    rows = len(classes)
    orders = math.factorial(rows)
    for size in np.bincount(classes):
        orders //= math.factorial(size)
    return math.log2(orders) + math.log2(math.comb(rows + count - 1, count - 1))


def oracle(groups, y):
    count = y.max() + 1
    parts = sum(length(y[groups == group], count) for group in np.unique(groups))
    return (length(y, count) - parts) / len(y)


def test_reference_values():
    y = np.array([0, 0, 0, 0, 1, 1, 1, 1])
    X = np.column_stack([y, [0, 1] * 4, range(8)])
    expected = [0.5819189786, -0.0643216466, 0.1624010023]
    np.testing.assert_allclose(mdl_scores(X, y, discrete_features=True), expected, atol=1e-9)
    # Two values leave no choice of cut, so it costs nothing.
    np.testing.assert_allclose(mdl_scores(X[:, :2], y), expected[:2], atol=1e-9)


def test_monk_1_alone_and_in_pairs():
    table = pd.read_csv(public_data("classification/monks1_train.csv"))
    X, y = table.iloc[:, :-1], table["class"]
    expected = [0.041198, -0.026406, -0.012913, -0.006533, 0.218058, -0.016760]
    np.testing.assert_allclose(mdl_scores(X, y, discrete_features=True), expected, atol=1e-6)
    paired = mdl_scores(X, y, discrete_features=True, pairs=True)
    assert np.flatnonzero(paired > 0.1).tolist() == [0, 1, 4]


@given(st.integers(0, 10**6), st.sampled_from([12, 300, 6000]), st.integers(2, 5))
def test_names_match_the_oracle(seed, rows, classes):
    random = np.random.default_rng(seed)
    y = np.r_[np.arange(classes), random.integers(classes, size=rows)]
    groups = np.where(random.random(len(y)) < 0.3, y, random.integers(7, size=len(y)))
    values = np.array([-2.5, 1e9, 1e9 + 1e-6, 0, 3e-300, 7, np.nan])[groups]
    score = mdl_scores(values[:, None], y, discrete_features=True, task="classification")
    assert score[0] == pytest.approx(oracle(groups, y), abs=1e-9)


@given(st.integers(0, 10**6))
def test_cuts_lie_between_the_best_single_cut_and_the_best_of_all(seed):
    random = np.random.default_rng(seed)
    x = np.r_[np.arange(8), random.integers(8, size=150)]
    y = (random.random(len(x)) < random.beta(0.3, 0.3, 8)[x]).astype(int)
    y[:2] = 0, 1
    best = [
        max(oracle(np.searchsorted(cuts, x), y) for cuts in itertools.combinations(range(7), k))
        - (k * math.log2(7) + k - 1) / len(x)
        for k in range(1, 8)
    ]
    score = mdl_scores(x[:, None] * 0.37 - 1, y)[0]
    assert best[0] - 1e-9 <= score <= max(best) + 1e-9


@pytest.mark.parametrize("positives", [12, 15_000])
def test_a_clean_cut_among_many_values_is_exact(positives):
    x = np.random.default_rng(0).standard_cauchy(30_000) + 1e9
    y = (x > np.sort(x)[-positives - 1]).astype(int)
    expected = oracle(y, y) - math.log2(len(np.unique(x)) - 1) / len(x)
    assert mdl_scores(x[:, None], y)[0] == pytest.approx(expected, abs=1e-9)


def test_only_the_order_of_values_matters():
    random = np.random.default_rng(0)
    x = random.normal(size=9000)
    y = np.abs(x) + random.normal(size=len(x)) > 1
    ranks = np.argsort(np.argsort(x))
    scores = mdl_scores(np.column_stack([x, np.exp(20 * x), x * 1e-200, ranks]), y)
    assert scores[0] > 0.1
    np.testing.assert_allclose(scores, scores[0], rtol=1e-12)


@pytest.mark.parametrize("numeric", [False, True])
def test_noise_does_not_pay_but_a_band_and_missingness_do(numeric):
    random = np.random.default_rng(1)
    X = random.normal(size=(1500, 100))
    y = (np.abs(X[:, 0]) < 0.1) + (X[:, 1] > 1.5) + 0.2 * random.normal(size=1500)
    X[X[:, 1] > 1.5, 1] = np.nan
    X[:, 2] = 4.0
    X[:, 3] = np.nan
    scores = mdl_scores(X, y if numeric else y > 0.5, pairs=True)
    assert scores[:2].min() > 0.05
    assert scores[2:4].tolist() == [0, 0]
    assert (scores[4:] > 0).sum() <= 1


def test_pairs_find_a_product_on_any_number_of_threads():
    random = np.random.default_rng(0)
    X = random.normal(size=(600, 60))
    y = X[:, 17] * X[:, 41] > 0
    assert mdl_scores(X, y).max() < 0.01
    scores = mdl_scores(X, y, pairs=True, n_jobs=1)
    assert np.flatnonzero(scores > 0.01).tolist() == [17, 41]
    np.testing.assert_array_equal(scores, mdl_scores(X, y, pairs=True, n_jobs=3))


@pytest.mark.parametrize("numeric", [False, True])
def test_weights_are_repeated_rows(numeric):
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 3))
    y = X[:, 0] * X[:, 1] + X[:, 2]
    y = y if numeric else y > 0
    weights = random.integers(4, size=400)
    repeated = mdl_scores(X.repeat(weights, axis=0), y.repeat(weights), pairs=True)
    np.testing.assert_allclose(mdl_scores(X, y, sample_weight=weights, pairs=True), repeated)
    shares = np.full(400, 1 / 400)
    np.testing.assert_allclose(mdl_scores(X, y, sample_weight=shares), mdl_scores(X, y))


def test_counts_of_blocks_add_up_to_the_same_scores():
    random = np.random.default_rng(0)
    X = np.column_stack([random.normal(size=5000), random.integers(5, size=5000)])
    y = (X.sum(axis=1) + random.normal(size=5000) > 2).astype(np.int64)
    execution = _core.Execution(2)

    def block(rows):
        return _core.mdl.Labelled(X[rows], np.array([0, 1]), y[rows], 2, None)

    scales = pickle.loads(pickle.dumps(_core.mdl.make_scales(block(slice(None)), execution)))
    counts = sum(_core.mdl.count(block(slice(i, None, 3)), scales, execution) for i in range(3))
    scores = _core.mdl.score_counts(counts, 2, scales, False, execution)
    np.testing.assert_allclose(scores, mdl_scores(X, y, discrete_features=[1]))


def test_ways_to_name_discrete_columns():
    code = np.arange(300) % 30
    X = pd.DataFrame(
        {"a": code, "b": code, "text": code.astype(str), "id": [f"p{i}" for i in range(300)]}
    )
    X["text"] = "v" + X["text"]
    for discrete in (["b"], [1], [-3], [False, True, False, False]):
        scores = mdl_scores(X, code % 2, discrete_features=discrete)
        assert scores[0] < scores[1] == pytest.approx(scores[2])
        assert scores[3] == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"discrete_features": [2]}, "discrete_features"),
        ({"discrete_features": [True]}, "discrete_features"),
        ({"discrete_features": "all"}, "discrete_features"),
        ({"task": "ranking"}, "task"),
        ({"task": "classification"}, "2000 classes"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(ValueError, match=message):
        mdl_scores(np.ones((2000, 2)), np.arange(2000), **settings)
