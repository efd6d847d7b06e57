"""Losses, monotone columns and required columns."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import norm
from sklearn import metrics
from sklearn.linear_model import GammaRegressor, PoissonRegressor, QuantileRegressor

import fewfit
from export_checks import check_exports
from fewfit import GMDHClassifier, GMDHRegressor
from fewfit.gmdh.model import Node

pytestmark = pytest.mark.filterwarnings("ignore:In .* (is far outside|holds a category|is missing)")


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


def problem(loss, rows, seed=0):
    """Inputs, targets, and what the loss should predict (of quantiles, the 0.9)."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, 4))
    f = np.sin(2.5 * X[:, 0]) + X[:, 1] * X[:, 2]
    if loss == "poisson":
        return X, rng.poisson(3 * np.exp(f)).astype(float), 3 * np.exp(f)
    if loss == "gamma":
        return X, 1e6 * np.exp(f) * rng.gamma(4, 1 / 4, rows), 1e6 * np.exp(f)
    if loss == "huber":
        return X, f + 0.1 * rng.standard_cauchy(rows), f
    spread = 0.3 + 0.25 * X[:, 3]
    return X, f + spread * rng.normal(size=rows), f + spread * norm.ppf(0.9)


def regressor(loss, **settings):
    return GMDHRegressor(loss=loss, quantile=0.9 if loss == "quantile" else 0.5, **settings)


LOSSES = ["huber", "poisson", "gamma", "quantile"]


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("method", "share"), [("additive", 0.15), ("selectional", 0.35)])
def test_each_loss_finds_its_own_truth(loss, method, share, tmp_path):
    model = regressor(loss, method=method).fit(*problem(loss, 3000)[:2])
    X, _, truth = problem(loss, 2000, seed=1)
    assert rmse(model.predict(X), truth) < share * truth.std()
    assert np.isfinite(model.predict(1000 * X)).all()
    check_exports(model, 1.5 * X[:20], languages=("python",))
    fewfit.save(model, tmp_path / "model.json")
    np.testing.assert_array_equal(fewfit.load(tmp_path / "model.json").predict(X), model.predict(X))


@pytest.mark.parametrize(
    ("loss", "oracle"),
    [
        ("poisson", PoissonRegressor(alpha=0)),
        ("gamma", GammaRegressor(alpha=0)),
        ("quantile", QuantileRegressor(quantile=0.9, alpha=0)),
    ],
)
def test_with_no_nodes_it_is_the_linear_model_of_that_loss(loss, oracle):
    X, y, truth = problem(loss, 1500)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    model = regressor(loss, max_nodes=0, required_columns=range(4)).fit(X, y, weights)
    assert rmse(model.predict(X), oracle.fit(X, y, weights).predict(X)) < 0.04 * truth.std()


@pytest.mark.parametrize(
    ("loss", "score"),
    [
        ("poisson", metrics.mean_poisson_deviance),
        ("gamma", metrics.mean_gamma_deviance),
        ("huber", metrics.mean_absolute_error),
        ("quantile", lambda y, predicted: metrics.mean_pinball_loss(y, predicted, alpha=0.9)),
    ],
)
def test_the_path_scores_that_loss(loss, score):
    X, y, _ = problem("quantile" if loss == "huber" else loss, 2000)
    held = np.arange(len(y)) % 4 == 0
    model = regressor(loss, cv=[(~held, held)]).fit(X, y)
    assert model.path_.score.min() == pytest.approx(score(y[held], model.predict(X[held])), rel=0.1)


@pytest.mark.parametrize("loss", LOSSES)
def test_rows_past_the_sample_keep_the_loss(loss):
    X, y, truth = problem(loss, 60_000)
    assert rmse(regressor(loss, max_nodes=4).fit(X, y).predict(X), truth) < 0.1 * truth.std()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "log_loss"}, "loss must be one of"),
        ({"loss": "poisson"}, "never negative, but 'y' is -1 in row 7"),
        ({"loss": "gamma"}, "positive, but 'y' is 0 in row 3"),
        ({"loss": "quantile", "quantile": 1}, "between 0 and 1"),
        ({"quantile": 0.9}, "needs loss"),
        ({"monotonic_cst": {"z": 1}}, "'z', which is not one of the columns"),
        ({"monotonic_cst": {"a": 2}}, "1, -1 or 0"),
        ({"monotonic_cst": [1]}, "each of the 3 columns"),
        ({"monotonic_cst": {"kind": 1}}, "no order"),
        ({"monotonic_cst": {"a": 1}, "method": "mia"}, "additive"),
        ({"monotonic_cst": {"a": 1}, "bounds": "none"}, "bounded nodes"),
        ({"required_columns": ["flat"]}, "'flat', which has nothing to learn"),
    ],
)
def test_refusals(settings, message):
    table = pd.DataFrame({"a": np.arange(20.0), "flat": 1.0, "kind": ["p", "q"] * 10})
    y = np.ones(20)
    y[3], y[7] = 0, -1
    with pytest.raises(ValueError, match=message):
        GMDHRegressor(**settings).fit(table, y)


def worst_violation(predict, X, signs):
    """Along lines through a box wider than the data's, whose corners hold no rows."""
    rng = np.random.default_rng(0)
    low, high = X.min(axis=0), X.max(axis=0)
    worst = 0
    for j in np.flatnonzero(signs):
        points = low + (high - low) * rng.uniform(-0.3, 1.3, (300, 1, len(low))).repeat(60, axis=1)
        points[:, :, j] = low[j] + (high - low)[j] * np.linspace(-0.3, 1.3, 60)
        along = predict(points.reshape(-1, len(low))).reshape(300, 60)
        worst = max(worst, -(signs[j] * np.diff(along)).min() / (np.ptp(along) or 1))
    return worst


@pytest.mark.parametrize("seed", range(10))
def test_no_violation_even_where_the_data_disagree(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rng.choice([60, 400, 1200]), 4)) @ rng.normal(size=(4, 4))
    X[:, 3] = np.exp(X[:, 3] / X[:, 3].std())
    X[:3, 1] *= 50
    y = np.sin(X @ rng.normal(size=4)) + X[:, 0] + np.tanh(X[:, 1]) * X[:, 2] + np.log(X[:, 3])
    signs = np.r_[1, rng.integers(-1, 2, 3)]
    settings = {"monotonic_cst": signs, "bounds": ["auto", "clamp"][seed % 2], "max_nodes": 12}
    loss = ["squared_error", "quantile", "poisson"][seed % 3]
    model = regressor(loss, **settings).fit(X, y - y.min())
    for size in model.path_["size"]:
        assert worst_violation(model.at_size(size).predict, X, signs) < 1e-12
    classifier = GMDHClassifier(**settings).fit(X, y > np.median(y))
    assert worst_violation(classifier.decision_function, X, signs) < 1e-12


@pytest.mark.parametrize("seed", range(20))
def test_no_violation_where_the_classes_go_against_every_constraint(seed):
    rng = np.random.default_rng(seed)
    X, signs = rng.normal(size=(3000, 3)), np.array([1, 1, 1])
    y = X.min(axis=1) < -0.6
    model = GMDHClassifier(monotonic_cst=signs, max_nodes=2).fit(X, y)
    assert worst_violation(model.decision_function, X, signs) < 1e-12


@pytest.mark.parametrize(
    "law",
    [
        lambda a, b, c: a * (1 - b) + np.sin(6 * c),
        lambda a, b, c: expit(15 * (a - 0.5)) - b**3 + c * a,
        lambda a, b, c: np.sqrt(a) / (0.5 + b) + (c - 0.5) ** 2,
        lambda a, b, c: 4 * np.minimum(a, 1 - b) + c,
        lambda a, b, c: 8 * np.minimum(a + c, 1.5 - b),
        # No sum of nodes that are each monotone comes near these.
        lambda a, b, c: np.logaddexp(5 * a, 5 - 5 * b) + c,
        lambda a, b, c: 8 / (1 / (a + 0.05) + 1 / (1.05 - b)) + c * c,
    ],
)
def test_a_true_constraint_costs_no_accuracy(law):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(size=(6000, 3)), columns=[*"abc"])
    y = law(X.a, X.b, X.c) + 0.1 * rng.normal(size=len(X))
    free, monotone = (
        rmse(GMDHRegressor(monotonic_cst=signs).fit(X[:1500], y[:1500]).predict(X[1500:]), y[1500:])
        for signs in (None, {"a": 1, "b": -1})
    )
    assert monotone < 1.03 * free


@pytest.mark.parametrize(("pick", "name"), [(np.min, "min"), (np.max, "max")])
def test_a_limiting_factor_is_found_as_such(pick, name, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(3000, 4))
    truth = pick([X[:, 0], 1 - X[:, 1], X[:, 2] + 0.2], axis=0)
    y, signs = truth + 0.005 * rng.normal(size=len(X)), np.array([1, -1, 0, 0])
    model = GMDHRegressor(monotonic_cst=signs).fit(X[:1500], y[:1500])
    assert rmse(model.predict(X), truth) < 0.002 and model.n_nodes_ <= 3
    line = model.formula().splitlines()[0]
    assert re.match(rf"y = (max\(0, )?{name}\(", line) and all(f"x{j}" in line for j in range(3))
    assert worst_violation(model.predict, X, signs) < 1e-12
    columns = {f"x{j}": X[:, j] for j in range(4)}
    lesser, greater = (lambda *a, p=p: p(np.broadcast_arrays(*a), axis=0) for p in (np.min, np.max))
    printed = line[4:].replace("·", "*").replace("−", "-")
    assert rmse(eval(printed, {"min": lesser, "max": greater, **columns}), model.predict(X)) < 5e-4
    check_exports(model, 1.5 * X[:20])
    fewfit.save(model, tmp_path / "model.json")
    np.testing.assert_array_equal(fewfit.load(tmp_path / "model.json").predict(X), model.predict(X))


def test_a_long_chain_of_kinks_is_printed_node_by_node():
    X = np.linspace(0, 1, 50)[:, None]
    model = GMDHRegressor(max_nodes=0).fit(X, X[:, 0] - 0.5)
    (path,) = model.model_.paths
    kink = (0.1, 0.9, 1.0, 0.0, 0.0, 0.0)
    nodes = tuple(Node(k, k, kink, False, -np.inf, np.inf, float(k == 39), -1) for k in range(40))
    step = replace(path.step, network=replace(path.step.network, nodes=nodes))
    model.model_ = replace(model.model_, outputs=((replace(path, steps=(step,)),),))
    assert model.formula().count("min(") == 40


@pytest.mark.parametrize("seed", range(8))
def test_enforcing_the_constraint_leaves_the_score_true(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(2000, 4))
    a, b, c, d = X.T
    y = np.min([a / (a + 0.3), np.exp(-b), 0.3 + c * d], axis=0) + 0.01 * rng.normal(size=len(X))
    model = GMDHRegressor(monotonic_cst=[1, -1, 0, 0]).fit(X, y)
    assert rmse(model.predict(X), y) < 1.2 * model.model_.paths[0].step.score


@pytest.mark.parametrize("bounds", ["smooth", "clamp"])
@pytest.mark.parametrize("seed", range(4))
def test_a_proved_network_holds_on_a_fine_grid(seed, bounds):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(1500, 2))
    # Level over much of the box, where the free model's slope is wrong half of the time.
    y = [np.minimum, np.maximum][seed % 2](X[:, 0], 1 - X[:, 1]) + 0.02 * rng.normal(size=len(X))
    axis = np.linspace(-0.02, 1.02, 700)
    grid = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1).reshape(-1, 2)

    def least_step(model):
        surface = model.predict(grid).reshape(700, 700)
        return min(np.diff(surface, axis=0).min(), -np.diff(surface, axis=1).max())

    model = GMDHRegressor(monotonic_cst=[1, -1], bounds=bounds).fit(X, y)
    assert least_step(GMDHRegressor(bounds=bounds).fit(X, y)) < -1e-6
    assert least_step(model) > -1e-13
    assert rmse(model.predict(X), y) < 0.025
    assert model.path_.score.min() == pytest.approx(rmse(model.predict(X), y), rel=0.15)
    alone = GMDHRegressor(monotonic_cst=[1, -1], bounds=bounds, n_jobs=1).fit(X, y)
    assert alone.formula() == model.formula()


def test_monotone_classes_must_be_two():
    with pytest.raises(ValueError, match="two classes"):
        GMDHClassifier(monotonic_cst=[1]).fit(np.arange(30.0)[:, None], np.arange(30) % 3)


def test_required_columns_stay_at_every_size():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(800, 4)), columns=[*"abcd"]).assign(site=[*"pq"] * 400)
    y = X.a**2 + 0.1 * rng.normal(size=800)
    assert GMDHRegressor().fit(X, y).get_support(indices=True).tolist() == [0]
    model = GMDHRegressor(required_columns=["c", "site"]).fit(X, y)
    assert model.get_support(indices=True).tolist() == [0, 2, 4]
    assert model.at_size(0).get_support()[[2, 4]].all()
    assert model.score(X, y) > 0.99
