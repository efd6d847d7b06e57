import json

import numpy as np
import pandas as pd
import pytest

import fewfit
from fewfit import GMDHRegressor, PWARegressor
from fewfit.prediction.intervals import Errors, cannot_be_negative
from helpers import FIXTURES

pytestmark = pytest.mark.filterwarnings("ignore:In .* rows?,")


def covered(bounds, y):
    return (bounds[0] <= y) & (y <= bounds[1])


@pytest.mark.parametrize("model", [GMDHRegressor(max_nodes=6), PWARegressor(3)], ids=repr)
def test_width_and_skew_follow_the_prediction(model):
    random = np.random.default_rng(0)
    X = random.normal(size=(13_000, 2))
    y = np.exp(5 + X[:, 0] + random.normal(0, 0.4, len(X)))
    model.fit(X[:3000], y[:3000])
    predicted, (low, high) = model.predict(X[3000:]), model.predict_interval(X[3000:])
    fifths = np.array_split(np.argsort(predicted), 5)
    assert all(0.85 < covered((low, high), y[3000:])[rows].mean() < 0.95 for rows in fifths)
    assert low.min() >= 0
    assert np.median((high - predicted)[fifths[2]] / (predicted - low)[fifths[2]]) > 1.2


def test_few_rows_give_intervals_that_cover_on_average():
    random = np.random.default_rng(0)
    shares = []
    for _ in range(100):
        X = random.normal(size=(112, 2))
        y = X @ [3, 1] + random.normal(size=112)
        model = PWARegressor(1).fit(X[:12], y[:12])
        shares.append(covered(model.predict_interval(X[12:].clip(-3, 3)), y[12:]).mean())
    assert 0.86 < np.mean(shares) < 0.95


def test_relative_errors_stay_relative_over_twenty_decades():
    random = np.random.default_rng(0)
    predicted = 10 ** random.uniform(5, 25, 40)
    errors = Errors.measured(predicted, predicted * random.normal(1, 0.05, 40), constants=1)
    new = np.array([1e7, 1e15, 1e28])
    np.testing.assert_allclose(errors.bounds(new, 0.9)[1] / new, 1.085, atol=0.04)


def test_a_smaller_network_has_wider_intervals():
    X = np.random.default_rng(0).normal(size=(4000, 4))
    y = X[:, 0] * X[:, 1] + X[:, 2] * X[:, 3] + np.random.default_rng(1).normal(0, 0.2, 4000)
    small = GMDHRegressor(max_nodes=4).fit(X[:1000], y[:1000]).at_size(1)
    assert covered(small.predict_interval(X[1000:]), y[1000:]).mean() > 0.83


def test_a_version_1_network_keeps_its_one_width():
    saved = json.loads((FIXTURES / "gmdh_regressor.json").read_text())["model"]
    path = saved["outputs"][0][0]
    errors = path["steps"][path["chosen"]]["error_quantiles"]["values"]
    model = fewfit.load(FIXTURES / "gmdh_regressor.json")
    rows = pd.DataFrame(np.nan, range(2), model.model_.schema.names)
    low, high = model.predict_interval(rows, 0.5)
    np.testing.assert_allclose(np.reshape(high - low, (2, -1))[:, 0], 2 * errors[len(errors) // 2])


def test_what_cannot_be_negative():
    random = np.random.default_rng(0)
    assert cannot_be_negative(random.uniform(10, 30, 300))
    assert cannot_be_negative(np.array([88.0, 225, 365, 687, 4333, 10759]))
    assert not cannot_be_negative(random.uniform(10, 30, 20))
    assert not cannot_be_negative(random.uniform(-1, 30, 300))
