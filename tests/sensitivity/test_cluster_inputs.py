import itertools
from inspect import signature

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.cluster import KMeans

from fewfit import cluster_inputs
from fewfit.sensitivity import MissingRuns, read_runs
from fewfit.sensitivity.examples import toy
from helpers import public_data

REFERENCES = {
    ("toy", "main"): [0.4286, 0.5079, 0.5357, 0.5486, 0.5555],
    ("toy", "total"): [0.5549, 0.2405, 0.0625, 0.0290, 0.0173],
    ("crop", "main"): [0.299584, 0.391207, 0.416910, 0.428371, 0.435564],
    ("crop", "total"): [0.278455, 0.149564, 0.109264, 0.093194, 0.081795],
}


def by_definition(Y, labels, weights=None):
    """s_l, s_z, s_lz, s_c, s_cz and s_u_total, none of them from the others."""
    Y = Y.reshape(*Y.shape[:2], -1)
    p = np.ones(len(Y)) if weights is None else weights
    by_z = np.average(Y, axis=0, weights=p)
    grand = by_z.mean(axis=0)
    by_l = Y.mean(axis=1, keepdims=True)
    by_cz = np.array([np.average(Y[labels == c], 0, p[labels == c]) for c in labels])
    by_c = by_cz.mean(axis=1, keepdims=True)
    terms = [by_l - grand, by_z - grand, Y - by_l - by_z + grand]
    terms += [by_c - grand, by_cz - by_c - by_z + grand, Y - by_cz, Y - grand]
    *parts, total = (np.average((term + 0 * Y) ** 2, axis=0, weights=p).sum() for term in terms)
    return np.array(parts) / total


def least_scatter_of_intervals(values, weights, groups):
    order = np.argsort(values)
    x, w = values[order] - np.median(values), weights[order]
    W, S, Q = (np.concatenate([[0], np.cumsum(w * x**power)]) for power in range(3))
    with np.errstate(divide="ignore", invalid="ignore"):
        cost = Q - Q[:, None] - (S - S[:, None]) ** 2 / (W - W[:, None])
    cost[np.tril_indices(len(W))] = np.inf
    best = cost[0]
    for _ in range(groups - 1):
        best = (best[:, None] + cost).min(axis=0)
    return best[-1]


@pytest.mark.parametrize(("data", "criterion"), REFERENCES)
def test_reference_values_on_twenty_seeds(data, criterion):
    Y = toy() if data == "toy" else read_runs(public_data("crop/crop_yield.csv"))
    for seed in range(20):
        path = cluster_inputs(Y, range(2, 7), criterion, random_state=seed).path_
        found = path["s_c" if criterion == "main" else "s_u_total"]
        np.testing.assert_allclose(found, REFERENCES[data, criterion], atol=1e-4)


def test_the_toy_is_cut_where_its_samples_react():
    result = cluster_inputs(toy())
    assert result.n_groups == 4
    assert {75, 87} < set(np.flatnonzero(np.diff(result.labels)) + 1)
    assert np.bincount(cluster_inputs(toy(), 4, "main").labels).tolist() == [25] * 4
    np.testing.assert_array_equal(result.labels_for(3), cluster_inputs(toy(), 3).labels)


def test_small_cases_reach_the_best_of_all_partitions():
    random = np.random.default_rng(0)
    for case in range(150):
        samples, groups = random.integers(4, 9), random.integers(2, 4)
        Y = random.normal(size=(samples, random.integers(1, 6), 1 + case % 2))
        weights = random.uniform(0.1, 2, samples) if case % 3 else np.ones(samples)
        member = np.eye(groups)[list(itertools.product(range(groups), repeat=samples))]
        member *= weights[:, None]
        for criterion, rows in ("main", Y.mean(axis=1)), ("total", Y.reshape(samples, -1)):
            rows = rows - np.average(rows, axis=0, weights=weights)
            sums = (member.swapaxes(1, 2) @ rows) ** 2
            between = (sums.sum(axis=2) / member.sum(axis=1).clip(1e-9)).sum(axis=1)
            result = cluster_inputs(Y, groups, criterion, sample_weight=weights)
            best = by_definition(Y, member[between.argmax()].argmax(axis=1), weights)
            at = 3 if criterion == "main" else 5
            assert result.indices["value"].iloc[at] == pytest.approx(best[at], abs=1e-12)


@pytest.mark.parametrize("shape", ["normal", "lognormal", "standard_cauchy", "poisson", "lumps"])
def test_main_equals_the_plain_dynamic_programme(shape):
    random = np.random.default_rng(0)
    for size, groups in (30, 7), (400, 2), (400, 5), (1200, 9):
        lumps = random.normal(size=size) + 9 * random.integers(6, size=size)
        x = lumps if shape == "lumps" else getattr(random, shape)(size=size) * 1.0
        groups = min(groups, len(set(x)))
        weights = random.lognormal(0, 2, size)
        labels = cluster_inputs(x, groups, "main", sample_weight=weights).labels
        means = np.bincount(labels, weights * x) / np.bincount(labels, weights)
        least = least_scatter_of_intervals(x, weights, groups)
        assert weights @ (x - means[labels]) ** 2 == pytest.approx(least, rel=1e-7, abs=1e-7)


def test_main_on_many_samples_equals_main_on_their_counts():
    random = np.random.default_rng(0)
    values = np.sort(random.normal(size=500) + 7 * random.integers(6, size=500))
    spread = (values[:, None] + 1e-9 * np.arange(100)).ravel()
    least = least_scatter_of_intervals(values, np.ones(500), 8) / 500 / values.var()
    assert cluster_inputs(spread, 8, "main").s_u_total == pytest.approx(least)


def test_total_on_many_wide_rows_is_no_worse_than_ten_starts_of_k_means():
    random = np.random.default_rng(0)
    Y = random.normal(size=(2500, 5)) @ random.normal(size=(5, 40))
    inertia = KMeans(6, n_init=10, random_state=0).fit(Y).inertia_
    one, three = (cluster_inputs(Y, 6, n_jobs=jobs) for jobs in (1, 3))
    assert one.s_u_total <= inertia / Y.size / Y.var()
    np.testing.assert_array_equal(one.labels, three.labels)


@pytest.mark.parametrize("criterion", ["main", "total"])
@pytest.mark.parametrize("shape", [(40, 9), (40, 6, 3)])
def test_indices_follow_their_definitions_and_sum_to_one(criterion, shape):
    random = np.random.default_rng(0)
    Y, weights = random.lognormal(size=shape), random.integers(0, 4, 40)
    result = cluster_inputs(Y, 4, criterion, sample_weight=weights)
    expected = by_definition(Y, result.labels, weights)
    np.testing.assert_allclose(result.indices["value"], expected)
    assert result.s_c + result.s_z + result.s_cz + result.s_u_total == pytest.approx(1)
    repeated = cluster_inputs(Y.repeat(weights, axis=0), 4, criterion)
    np.testing.assert_array_equal(result.labels.repeat(weights), repeated.labels)
    np.testing.assert_array_equal(result.assign(Y), result.labels)


def test_scipy_finds_the_same_indices_in_h():
    random = np.random.default_rng(0)
    a, b, z = random.normal(size=(30, 1)), random.normal(size=(30, 1)), random.normal(size=12)
    result = cluster_inputs(a + z + b * z, 3, sample_weight=random.uniform(0.2, 1, 30))

    def h(x):
        return result.h(np.searchsorted(np.cumsum(result.shares), x[0]), np.floor(12 * x[1]), x[2])

    seed = {"rng" if "rng" in signature(stats.sobol_indices).parameters else "random_state": 0}
    found = stats.sobol_indices(func=h, n=2**15, dists=[stats.uniform()] * 3, **seed)
    (s_c, s_z, _), s_u_total = found.first_order, found.total_order[2]
    expected = [result.s_c, result.s_z, result.s_u_total, result.s_cz]
    np.testing.assert_allclose(
        [s_c, s_z, s_u_total, 1 - s_c - s_z - s_u_total], expected, atol=0.01
    )


@pytest.mark.parametrize("criterion", ["main", "total"])
@pytest.mark.parametrize("change", [lambda Y: Y + 1e9, lambda Y: Y * 1e-9, np.asfortranarray])
def test_shift_scale_and_layout_change_nothing(criterion, change):
    Y = np.random.default_rng(0).normal(size=(50, 4))
    plain, changed = (cluster_inputs(runs, 4, criterion) for runs in (Y, change(Y)))
    np.testing.assert_array_equal(changed.labels, plain.labels)
    np.testing.assert_allclose(changed.indices["value"], plain.indices["value"], atol=1e-6)


def test_outputs_in_other_units_can_be_scaled():
    Y = np.random.default_rng(0).normal(size=(30, 5, 2))
    plain, stretched = (cluster_inputs(y, 3, scale_outputs=True) for y in (Y, Y * [1, 1e6]))
    np.testing.assert_array_equal(plain.labels, stretched.labels)
    np.testing.assert_array_equal(stretched.assign(Y * [1, 1e6]), plain.labels)


def test_samples_that_do_not_differ_make_fewer_groups():
    Y = np.array([[1, -1], [-1, 1], [1, -1], [2, -2]])
    with pytest.warns(UserWarning, match="only 1 group"):
        assert cluster_inputs(Y, 2, "main").s_c == 0
    with pytest.warns(UserWarning, match="only 3 groups"):
        assert cluster_inputs(Y, 4, "total").s_u_total == pytest.approx(0)


def test_bad_input_is_named():
    frame = pd.DataFrame([[1, 2], [3, np.inf], [4, 7]], [1990, 1991, 1992], ["dry", "wet"])
    with pytest.raises(MissingRuns, match="sample 1991 at point wet: infinite"):
        cluster_inputs(frame, 2)
    for arguments, message in [
        ((np.full((5, 3), 0.1), 2), "same in every run"),
        ((toy(), 101), "from 1 to 100"),
        ((toy(), 2, "both"), "criterion"),
        ((toy(), "3"), "n_clusters"),
        ((np.ones((2, 2, 2, 2)), 2), "a row for each sample"),
    ]:
        with pytest.raises(ValueError, match=message):
            cluster_inputs(*arguments)
    with pytest.raises(ValueError, match="at least 4 points"):
        cluster_inputs(toy(), 2, n_bootstrap=100)
