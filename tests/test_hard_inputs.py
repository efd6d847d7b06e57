"""Arrays and frames as users bring them, for every estimator of tables."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier, is_regressor
from sklearn.metrics import adjusted_rand_score

import fewfit

REGRESSORS = {
    "additive": fewfit.GMDHRegressor,
    "selectional": partial(fewfit.GMDHRegressor, "selectional"),
    "pwa": fewfit.PWARegressor,
    "equation": partial(fewfit.EquationRegressor, effort=0.1),
}
CLASSIFIERS = {
    "gmdh classes": fewfit.GMDHClassifier,
    "equation classes": partial(fewfit.EquationClassifier, effort=0.1),
    "hamming": fewfit.HammingClassifier,
    "bayes": fewfit.AdaptiveBayesClassifier,
}
CLUSTERERS = {"pddp": partial(fewfit.PDDP, 2), "pddp selector": fewfit.PDDPSelector}
PREDICTORS = REGRESSORS | CLASSIFIERS
SUPERVISED = PREDICTORS | {"mdl": fewfit.MDLSelector}
ALL = SUPERVISED | CLUSTERERS
# The others fit a single row.
FEWEST_ROWS = {"mdl": 2, "pddp": 2, "pddp selector": 2}


def each(makers):
    return pytest.mark.parametrize("make", makers.values(), ids=makers)


def problem(make, rows=600, seed=0):
    """Columns 0 and 1 decide the target, and the rows fall in two clusters along column 0."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, 4))
    X[:, 0] += np.sign(X[:, 0])
    if is_regressor(make()):
        bend = np.abs(X[:, 1]) if make is fewfit.PWARegressor else X[:, 1] ** 2
        return X, X[:, 0] + 2 * bend + 0.1 * rng.normal(size=rows)
    return X, ((X[:, 0] > 0) & (X[:, 1] > -0.4)).astype(int)


def answers(model, X):
    return model.predict(X) if hasattr(model, "predict") else model.get_support()


def assert_good(model, X, y):
    """Near the best that the problem allows."""
    if is_regressor(model):
        assert np.sqrt(np.mean((model.predict(X) - y) ** 2)) < 0.13 * np.std(y)
    elif is_classifier(model):
        assert model.score(X, y) > 0.97
    else:
        assert model.get_support(indices=True).tolist()[:2] == [0, 1]


def fit_and_answer(make):
    X, y = problem(make)
    return answers(make().fit(X, y), X)


@each(SUPERVISED)
@pytest.mark.parametrize(
    ("scale", "shift"), [(1, 0), (1, 1e9), (1e-9, 0), (1e9, 0), (1e-150, 0), (1e150, 0)]
)
def test_shifts_and_scales(make, scale, shift):
    def moved(X, y):
        return X * scale + shift, y * scale + shift if is_regressor(make()) else y

    assert_good(make().fit(*moved(*problem(make))), *moved(*problem(make, seed=1)))


@each(CLUSTERERS)
@pytest.mark.parametrize(("scale", "shift"), [(1, 1e9), (1e-9, 0), (1e9, 0)])
def test_clusters_ignore_shifts_and_scales(make, scale, shift):
    X, _ = problem(make)
    assert adjusted_rand_score(make().fit(X * scale + shift).labels_, X[:, 0] > 0) == 1


@each(PREDICTORS)
def test_duplicate_constant_collinear_and_binary_columns(make):
    def widened(X, y):
        extra = [X[:, 0], np.full(len(X), 0.1), X[:, 0] - 2 * X[:, 1], X[:, 2] > 0]
        return np.column_stack([X, *extra]), y

    assert_good(make().fit(*widened(*problem(make))), *widened(*problem(make, seed=1)))


@each(ALL)
@pytest.mark.parametrize("shape", [(200, 1), (200, 2), (60, 1500)])
def test_few_and_many_columns(make, shape):
    X = np.random.default_rng(0).uniform(-1, 1, shape)
    X[:, 0] += 20 * np.sign(X[:, 0])
    y = X[:, 0] if is_regressor(make()) else (X[:, 0] > 0).astype(int)
    model = make().fit(X, y)
    if hasattr(model, "predict"):
        assert abs(np.corrcoef(model.predict(X), y)[0, 1]) > 0.99
    else:
        assert model.get_support()[0]


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("rows", [1, 2, 3, 5])
def test_a_handful_of_rows(name, rows):
    X, y = problem(ALL[name], rows)
    fewest = FEWEST_ROWS.get(name, 1)
    if rows < fewest:
        with pytest.raises(ValueError, match=f"at least {fewest} rows"):
            ALL[name]().fit(X, y)
        return
    model = ALL[name]().fit(X, y)
    if name in REGRESSORS:
        assert np.sqrt(np.mean((model.predict(X) - y) ** 2)) <= 1.001 * np.std(y) + 1e-9
    elif name in CLASSIFIERS:
        assert model.score(X, y) >= np.bincount(y).max() / rows
    elif name in CLUSTERERS:
        means = np.array([X[model.labels_ == cluster].mean(axis=0) for cluster in (0, 1)])
        nearest = np.linalg.norm(X[:, None] - means, axis=2).argmin(axis=1)
        assert nearest.tolist() == model.labels_.tolist()
    else:
        assert set(model.get_support(indices=True)) <= {0, 1}


@each(PREDICTORS)
def test_a_constant_target(make):
    X, _ = problem(make)
    np.testing.assert_allclose(make().fit(X, np.full(len(X), 7)).predict(5 * X), 7, rtol=1e-12)


@each(PREDICTORS)
def test_nothing_but_constant_columns(make):
    X, y = problem(make)
    predicted = make().fit(np.ones_like(X), y).predict(X)
    np.testing.assert_allclose(predicted, y.mean() if is_regressor(make()) else 0, atol=0.05)


@each(SUPERVISED)
def test_rows_sorted_by_the_target(make):
    X, y = problem(make)
    order = np.argsort(y)
    assert_good(make().fit(X[order], y[order]), *problem(make, seed=1))


@each(SUPERVISED)
@pytest.mark.parametrize("size", [100, 1e6])
@pytest.mark.parametrize("column", [0, 1])
def test_gross_outliers_in_one_column(make, size, column):
    X, y = problem(make)
    X[:4, column] = size * np.array([1, -2, 3, 1])
    assert_good(make().fit(X, y), *problem(make, seed=1))


@each(REGRESSORS)
@pytest.mark.parametrize("factor", [5, 1000])
def test_far_outside_the_range(make, factor):
    X, y = problem(make)
    far = make().fit(X, y).predict(factor * X)
    if isinstance(make(), fewfit.EquationRegressor):
        np.testing.assert_allclose(far, factor * X[:, 0] + 2 * (factor * X[:, 1]) ** 2, 0.1, factor)
    else:
        assert np.abs(far).max() < 3 * factor * np.abs(y).max()
    slopes = np.array([3, -2, 0, 0])
    noise = 0.01 * np.random.default_rng(1).normal(size=len(X))
    far = make().fit(X, X @ slopes + noise).predict(factor * X)
    np.testing.assert_allclose(far, factor * X @ slopes, atol=0.5 + 0.05 * factor)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


FORMS = {
    "integer": lambda X: X.astype(np.int16),
    "float32": lambda X: X.astype(np.float32),
    "nullable": lambda X: pd.DataFrame(X).astype("Int64"),
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X[::-1], 2, axis=1)[::-1, ::2],
    "read-only": read_only,
    "lists": np.ndarray.tolist,
}


@each(ALL)
def test_every_form_of_array_gives_the_same_answer(make):
    X, y = problem(make)
    X = np.round(100 * X)
    expected = answers(make().fit(X, y), X)
    for name, form in FORMS.items():
        given = form(X)
        np.testing.assert_array_equal(answers(make().fit(given, y), given), expected, name)
        np.testing.assert_array_equal(np.asarray(given, dtype=float), X)
    flags = X > 0
    np.testing.assert_array_equal(
        answers(make().fit(flags, y), flags), answers(make().fit(1.0 * flags, y), 1.0 * flags)
    )


@each(PREDICTORS)
def test_missing_values_and_categories(make):
    X, y = problem(make)
    table = pd.DataFrame({"valve": np.where(X[:, 0] > 0, "open", "shut"), "flow": X[:, 1]})
    table.loc[::25, "flow"] = np.nan
    model = make().fit(table, y)
    assert model.score(table, y) > 0.85
    assert "valve" in model.describe()
    assert "missing" in model.describe()
    new = pd.DataFrame({"valve": ["stuck", None, "open"], "flow": [0.5, 0.5, np.nan]})
    assert np.isfinite(model.predict(new)).all()


@each(ALL)
def test_infinity_is_named(make):
    X, y = problem(make)
    table = pd.DataFrame(X, columns=[*"abcd"])
    table.iloc[[17, 30], 2] = -np.inf
    with pytest.raises(ValueError, match=r"'c'.*row 17"):
        make().fit(table, y)


@each(SUPERVISED)
def test_a_missing_target_is_named(make):
    X, y = problem(make)
    with pytest.raises(ValueError, match=r"'load'.*row 3"):
        make().fit(X, pd.Series(y, name="load").mask(np.arange(len(y)) >= 3))


@each(PREDICTORS | CLUSTERERS)
def test_rows_of_zero_weight_are_as_if_absent(make):
    X, y = problem(make, 2000)
    kept = np.arange(2000) % 5 == 0
    X[~kept] *= -50
    weighted = make().fit(X, y, sample_weight=1.0 * kept)
    np.testing.assert_array_equal(answers(weighted, X), answers(make().fit(X[kept], y[kept]), X))


@each(ALL)
def test_columns_in_another_order_are_refused(make):
    X, y = problem(make)
    table = pd.DataFrame(X, columns=[*"abcd"])
    model = make().fit(table, y)
    with pytest.raises(ValueError, match="same order"):
        getattr(model, "predict", getattr(model, "transform", None))(table[[*"bacd"]])


@each(ALL)
def test_refits_threads_and_round_trips_give_one_answer(make, tmp_path):
    X, y = problem(make, 3000)
    model = make(n_jobs=1)
    assert type(model).__name__ in repr(model)
    expected = answers(model.fit(X[:100, :2], y[:100]).fit(X, y), X)
    fewfit.save(model, tmp_path / "model.json")
    others = [
        make(n_jobs=3).fit(X, y),
        fewfit.load(tmp_path / "model.json"),
        pickle.loads(pickle.dumps(model)),
    ]
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(partial(answers, X=X), [*others, *[model] * 4]):
            np.testing.assert_array_equal(found, expected)


@each(ALL)
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fit_after_fork(make):
    expected = fit_and_answer(make)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(fit_and_answer, [make]).get(120), expected)


@each(ALL)
def test_a_nonsense_setting_is_refused(make):
    X, y = problem(make, 100)
    for name in make().get_params(deep=False):
        with pytest.raises((ValueError, TypeError)):
            make().set_params(**{name: "nonsense"}).fit(X, y)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(
    "fit",
    [
        "fewfit.GMDHRegressor('mia', cv=100).fit(X := rng.random((300, 20000)), X[:, 0])",
        "fewfit.EquationRegressor(50, effort=1e4).fit(X := rng.random((1500, 9)), np.ptp(X, 1))",
    ],
)
def test_ctrl_c_stops_a_fit_inside_the_core(fit):
    """Neither search ends by itself within this test. The core's progress reports print a line."""
    script = f"""
import numpy as np, fewfit, signal
from fewfit import _core, execution
# A background job inherits an order to ignore the signal.
signal.signal(signal.SIGINT, signal.default_int_handler)
execution.on_threads = lambda _: _core.Execution(2, lambda _: print(flush=True))
rng = np.random.default_rng(0)
{fit}
"""
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.readline()
        child.send_signal(signal.SIGINT)
        try:
            assert b"KeyboardInterrupt" in child.communicate(timeout=30)[1]
        finally:
            child.kill()


def faults(seed, rows=300_000, count=15):
    """A few rows, far out in column 0, that a plain sample would hardly hold."""
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(rows, 3)), np.zeros(rows, dtype=int)
    y[rng.choice(rows, count, replace=False)] = 1
    X[y == 1, 0] += 7
    return X, y


@each(CLASSIFIERS | {"mdl": fewfit.MDLSelector})
def test_a_very_rare_class_in_a_long_table(make):
    model = make().fit(*faults(0))
    assert model.used_columns()[0]
    X, y = faults(1)
    if is_classifier(model):
        assert np.sum(model.predict(X) != y) <= 4
    else:
        assert model.score_ > 0.9999


@each(REGRESSORS)
def test_a_linear_trend_continues_in_a_skewed_column(make):
    rng = np.random.default_rng(0)
    x, z = rng.lognormal(size=3000), rng.uniform(-2, 2, 3000)
    model = make().fit(np.c_[x, z], 2 * x + 3 * np.tanh(3 * z) + rng.normal(0, 0.1, 3000))
    far = x.max() * np.array([5, 1000])
    np.testing.assert_allclose(model.predict(np.c_[far, [0, 0]]), 2 * far, rtol=0.1)


@pytest.mark.parametrize("law", [np.log, np.tanh])
def test_an_effect_that_levels_off_is_not_carried_far(law):
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=(3000, 1))
    y = law(x[:, 0]) + rng.normal(0, 0.05, 3000)
    far = 3 * x.max()
    assert abs(fewfit.GMDHRegressor().fit(x, y).predict([[far]])[0] - law(far)) < 1.5 * y.std()
