import numpy as np
import pandas as pd
import pytest

from fewfit import cluster_inputs
from fewfit._core import Execution
from fewfit.sensitivity import Runs, trust
from fewfit.sensitivity.study import Responses

# Three groups so far apart that every draw of the points finds them.
GROUPS = np.arange(30) // 10
LEVEL = 2.0 * GROUPS + np.sin(np.arange(30)) / 4
SLOPE = 0.6 * GROUPS + np.cos(np.arange(30)) / 2


def draw(random, points):
    z = random.normal(size=(2, points))
    return LEVEL[:, None] + z[0] + SLOPE[:, None] * z[1]


def true_indices():
    level, slope = (np.bincount(GROUPS, values) / 10 for values in (LEVEL, SLOPE))
    v_l, v_z, v_lz = LEVEL.var(), 1 + SLOPE.mean() ** 2, SLOPE.var()
    parts = [v_l, v_z, v_lz, level.var(), slope.var(), v_l + v_lz - level.var() - slope.var()]
    return np.array(parts) / (v_l + v_z + v_lz)


def test_ninety_percent_intervals_cover_the_truth():
    random, truth, covered = np.random.default_rng(0), true_indices(), []
    for _ in range(500):
        responses = Responses(Runs.of(draw(random, 32)), None, np.ones(1))
        grouping = responses.grouping(GROUPS, Execution(1))
        centre = trust.corrected(grouping.indices, 32)
        low, high = centre + trust.intervals(responses, grouping, 0.9, 300, random)
        covered.append((low <= truth) & (truth <= high))
    np.testing.assert_allclose(np.mean(covered, axis=0), 0.9, atol=0.05)


def test_the_correction_removes_the_leak_of_interaction():
    random = np.random.default_rng(0)
    # No main effect at all, with an interaction of its own in each sample.
    results = [cluster_inputs(random.normal(size=(200, 8)), 1, random_z=True) for _ in range(50)]
    assert np.mean([result.s_l for result in results]) == pytest.approx(0, abs=0.01)
    assert results[0].indices["plug_in"]["s_l"] == pytest.approx(1 / 8, abs=0.03)


@pytest.mark.parametrize("criterion", ["main", "total"])
def test_only_a_sample_between_groups_is_unstable(criterion):
    random = np.random.default_rng(0)
    Y = np.repeat([0.0, 10.0], 10)[:, None] + random.normal(size=(20, 16))
    Y[0] = Y[1:].mean() - 0.25 + 3 * (-1) ** np.arange(16)
    result = cluster_inputs(Y, 2, criterion, n_bootstrap=200, random_z=True)
    assert 0.2 < result.stability[0] < 0.8
    assert (result.stability[1:] == 1).all()
    table = result.indices
    assert ((table["low"] <= table["corrected"]) & (table["corrected"] <= table["high"])).all()


def test_rules_in_the_descriptors_explain_and_place_samples():
    random = np.random.default_rng(0)
    names = [f"year {i}" for i in range(30)]
    described = pd.DataFrame({"wind": random.normal(size=30), "rain": 100 * LEVEL}, names)
    Y = pd.DataFrame(draw(random, 16), names)
    result = cluster_inputs(Y, 3, descriptors=described.sample(frac=1, random_state=0))
    np.testing.assert_array_equal(result.labels, GROUPS)
    assert result.ranking["descriptor"].tolist() == ["rain", "wind"]
    assert result.rules_accuracy == 1
    assert result.rules_indices["s_c"] == pytest.approx(result.s_c)
    assert result.predict(pd.DataFrame({"wind": 0, "rain": [390, 10]})).tolist() == [2, 0]
    in_a_column = described[::-1].reset_index(names="year")
    assert cluster_inputs(Y, 3, descriptors=in_a_column).ranking.equals(result.ranking)
    with pytest.raises(ValueError, match="no row for the sample year 0"):
        cluster_inputs(Y, 3, descriptors=described[1:])


def test_descriptors_of_noise_get_no_credit():
    random = np.random.default_rng(0)
    result = cluster_inputs(draw(random, 16), 3, descriptors=random.normal(size=(30, 20)))
    assert result.rules_accuracy < 0.55


def test_representatives_are_nearest_to_their_groups():
    Y = draw(np.random.default_rng(0), 16)
    squares = [((Y - Y[c == GROUPS].mean(axis=0)) ** 2).sum(axis=1) for c in range(3)]
    np.testing.assert_array_equal(cluster_inputs(Y, 3).representatives, np.argmin(squares, axis=1))


@pytest.mark.parametrize("criterion", ["main", "total"])
def test_two_runs_place_a_new_sample_even_where_the_response_is_flat(criterion):
    Y = LEVEL[:, None] * np.linspace(0.1, 2, 16) + np.arange(16)
    result = cluster_inputs(Y[::2], 3, criterion)
    np.testing.assert_array_equal(result.assign(Y[1::2, :2], points=[0, 1]), GROUPS[1::2])
    with pytest.raises(ValueError, match="16 runs"):
        result.assign(Y[:, :2])
