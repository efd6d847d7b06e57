import itertools

import numpy as np
import pandas as pd
import pytest

import fewfit
from fewfit.prediction.contributions import contributions
from fewfit.prediction.profile import Profile, Range
from fewfit.table.schema import Schema

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(RANDOM.normal(size=(400, 3)), RANDOM.permutation(400), ["a", "base", "idle"])
TABLE["site"] = RANDOM.choice(["east", "west"], 400)
Y = 2 * TABLE["a"] - TABLE["base"] + 3 * (TABLE["site"] == "east") + RANDOM.normal(0, 0.1, 400)


def explained(function, rows):
    profile = Profile(tuple(Range(j, typical=0.5) for j in range(rows.shape[1])))
    return contributions(lambda x: function(x)[:, None], Schema.infer(rows), profile, rows, ["y"])


def test_shares_are_the_mean_gains_over_all_orders():
    def function(x):
        return np.exp(x[:, 0] * x[:, 1]) * x[:, 2] + np.abs(x[:, 3] - x[:, 0])

    rows = RANDOM.normal(size=(5, 4))
    expected = np.zeros_like(rows)
    for order in itertools.permutations(range(4)):
        mixed = np.full_like(rows, 0.5)
        for j in order:
            before = function(mixed)
            mixed[:, j] = rows[:, j]
            expected[:, j] += (function(mixed) - before) / 24
    np.testing.assert_allclose(explained(function, rows).iloc[:, 1:], expected)


def test_many_variables_that_interact_in_pairs_are_shared_exactly():
    rows = RANDOM.normal(size=(5, 30))
    shares = explained(lambda x: (x[:, ::2] * x[:, 1::2]).sum(axis=1), rows)
    np.testing.assert_allclose(shares["x0"], (rows[:, 0] - 0.5) * (rows[:, 1] + 0.5) / 2)


@pytest.mark.parametrize("kind", ["GMDHRegressor", "PWARegressor"])
def test_rows_sum_to_the_prediction(kind):
    model = getattr(fewfit, kind)().fit(TABLE, Y)
    shares = model.contributions(TABLE)
    assert list(shares) == ["base_", *TABLE.columns[model.used_columns()]]
    assert shares.index.equals(TABLE.index)
    np.testing.assert_allclose(shares.sum(axis=1), model.predict(TABLE))
    np.testing.assert_allclose(shares["a"], 2 * (TABLE["a"] - TABLE["a"].median()), atol=0.15)


@pytest.mark.parametrize("kind", ["GMDHClassifier", "HammingClassifier", "AdaptiveBayesClassifier"])
@pytest.mark.parametrize("classes", [2, 3])
def test_rows_sum_to_the_log_odds(kind, classes):
    labels = pd.qcut(Y + np.random.default_rng(1).normal(0, 2, 400), classes, labels=False)
    model = getattr(fewfit, kind)().fit(TABLE, labels)
    chances = model.predict_proba(TABLE)
    usual = chances[:, 1] if classes == 2 else chances.max(axis=1)
    for output, chance in (None, usual), (0, chances[:, 0]):
        total = model.contributions(TABLE, output).sum(axis=1)
        np.testing.assert_allclose(total, np.log(chance / (1 - chance)), atol=1e-6)


def test_several_targets_get_a_level_each():
    model = fewfit.GMDHRegressor(max_nodes=2).fit(TABLE, pd.DataFrame({"y": Y, "z": TABLE["a"]}))
    total = model.contributions(TABLE)["z"].sum(axis=1)
    np.testing.assert_allclose(total, model.predict(TABLE)[:, 1], atol=1e-9)
