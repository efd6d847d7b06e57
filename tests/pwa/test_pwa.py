import re

import numpy as np
import pandas as pd
import pytest
from benchmarks import plants
from sklearn.utils.estimator_checks import parametrize_with_checks

import fewfit
from export_checks import check_exports
from fewfit import PWARegressor
from fewfit.plot import pwa as plots
from helpers import FIXTURES, INSTRUCTION_SETS, ROOT, run_python


@parametrize_with_checks([PWARegressor()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("plant", "truth"),
    [(plants.switching, plants.SWITCHING), (plants.shared_slope, plants.SHARED_SLOPE)],
)
def test_finds_three_regions_unaided(plant, truth):
    found = 0
    for seed in range(20):
        model = PWARegressor().fit(*plant(1000, seed))
        found += (
            model.n_modes_ == 3
            and np.abs(model.coef_ - truth[:, :-1]).max() <= 0.05
            and np.abs(model.intercept_ - truth[:, -1]).max() <= 0.15
            and model.score(*plant(1000, 100 + seed)) >= 0.97
        )
    assert found >= 18


@pytest.mark.parametrize("columns", [1, 2, 5])
def test_regions_fill_the_space_and_give_the_predictions(columns):
    X, y = plants.cells(1500, columns, 4)
    model = PWARegressor(4).fit(X, y)
    new = (
        np.random.default_rng(1).normal(size=(3000, columns)) * np.geomspace(0.1, 50, 3000)[:, None]
    )
    inside = np.array([(new @ H.T <= k).all(axis=1) for H, k in model.regions_])
    assert (inside.sum(axis=0) == 1).all()
    modes = inside.argmax(axis=0)
    np.testing.assert_array_equal(model.predict_mode(new), modes)
    expected = (new * model.coef_[modes]).sum(axis=1) + model.intercept_[modes]
    np.testing.assert_allclose(model.predict(new), expected, atol=1e-10)


def test_implied_inequalities_are_left_out():
    model = PWARegressor().fit(*plants.shared_slope(1000, 0))
    assert [len(k) for _, k in model.regions_] == [1, 2, 1]


def test_each_equation_is_weighted_least_squares_on_its_region():
    X, y = plants.cells(3000, 3, 3)
    weights = np.random.default_rng(0).uniform(0.2, 5, len(y))
    model = PWARegressor().fit(X, y, weights)
    for mode in range(model.n_modes_):
        rows = model.predict_mode(X) == mode
        root = np.sqrt(weights[rows])
        design = np.column_stack([X[rows], np.ones(rows.sum())]) * root[:, None]
        expected = np.linalg.lstsq(design, y[rows] * root)[0]
        found = [*model.coef_[mode], model.intercept_[mode]]
        np.testing.assert_allclose(found, expected, atol=5e-3)


def test_exact_data_gives_exact_equations():
    X = np.random.default_rng(0).uniform(-2, 2, (500, 2))
    model = PWARegressor().fit(X, np.maximum(X[:, 0] + 2 * X[:, 1], 1 - X[:, 0]))
    assert model.n_modes_ == 2
    np.testing.assert_allclose(model.coef_, [[-1, 0], [1, 2]], atol=1e-7)


@pytest.mark.parametrize("noise", [0, 1])
def test_a_linear_law_gets_one_mode_unless_more_are_asked_for(noise):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3))
    y = X @ [1, -2, 0.5] + noise * rng.normal(size=400)
    assert PWARegressor().fit(X, y).n_modes_ == 1
    for modes in (1, 2, 7):
        assert len(set(PWARegressor(modes).fit(X, y).predict_mode(X))) == modes


def test_max_modes_is_a_limit():
    assert PWARegressor(max_modes=2).fit(*plants.switching(500, 0)).n_modes_ == 2


@pytest.mark.parametrize(
    ("settings", "X", "message"),
    [
        ({"n_modes": 3}, np.arange(5.0)[:, None], "at least 6 rows"),
        ({"n_modes": 3}, np.tile([[0.0], [1.0]], (20, 1)), "fill only 2 of the 3"),
        ({"n_modes": 0}, np.eye(5), "n_modes"),
        ({"n_modes": "many"}, np.eye(5), "n_modes"),
        ({"max_modes": 65}, np.eye(5), "at most 64"),
    ],
)
def test_refusals(settings, X, message):
    with pytest.raises(ValueError, match=message):
        PWARegressor(**settings).fit(X, np.arange(len(X)) % 2)


def test_threads_do_not_change_the_model():
    X, y = plants.cells(7000, 4, 3)
    one, two = (PWARegressor(n_jobs=jobs).fit(X, y).model_.modes for jobs in (1, 2))
    np.testing.assert_array_equal(one.equations, two.equations)
    np.testing.assert_array_equal(one.scores, two.scores)


@pytest.mark.parametrize("isa", INSTRUCTION_SETS)
def test_every_kernel_path_finds_the_true_equations(isa):
    script = (
        f"import sys; sys.path.append({str(ROOT)!r}); import fewfit; from benchmarks import plants;"
        "print(*fewfit.PWARegressor().fit(*plants.switching(1500, 0)).coef_.ravel())"
    )
    found = np.array(run_python("-c", script, FEWFIT_ISA=isa).split(), dtype=float)
    np.testing.assert_allclose(found, plants.SWITCHING[:, :2].ravel(), atol=0.03)


@pytest.mark.parametrize("shift", [0, 1e9])
def test_the_printout_is_the_model(shift):
    X, y = plants.switching(1000, 0)
    X = pd.DataFrame(X + shift, columns=["level", "flow"])
    model = PWARegressor().fit(X, y)
    text = model.describe().translate(str.maketrans({"·": "*", "−": "-", "≤": "<=", "≥": ">="}))
    predicted = np.full(len(y), np.nan)
    for block in text.split("\n\n")[1:4]:
        inside = np.all([X.eval(c) for c in re.findall(r"(?:where|and) (.*)", block)], axis=0)
        predicted[inside] = X.eval(block.rpartition("y = ")[2])[inside]
    np.testing.assert_allclose(predicted, model.predict(X), atol=0.005)


def mixed_table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"flow (m³/h)": rng.uniform(0, 4, 400), "valve": rng.choice(["a", "b"], 400)})
    y = np.where(X["valve"] == "a", 2 * X.iloc[:, 0], 3 - X.iloc[:, 0]) + rng.normal(0, 0.05, 400)
    X.iloc[::50, 0] = np.nan
    return X, y


def test_categories_and_missing_values_are_shown_and_exported():
    X, y = mixed_table()
    model = PWARegressor().fit(X, y)
    assert model.score(X.dropna(), y[X.notna().all(axis=1)]) > 0.99
    assert "valve = " in model.describe()
    assert "Where missing" in model.describe()
    check_exports(model, X)


def test_a_saved_file_still_predicts():
    model = fewfit.load(FIXTURES / "pwa_regressor.json")
    np.testing.assert_allclose(model.predict([[-3], [0], [3]]), [-1, 0, 5], atol=0.02)


def test_a_file_whose_parts_disagree_is_refused(tmp_path):
    text = (FIXTURES / "pwa_regressor.json").read_text()
    (tmp_path / "bad.json").write_text(text.replace('"shape": [3, 2]', '"shape": [2, 3]', 1))
    with pytest.raises(ValueError, match="differ in size"):
        fewfit.load(tmp_path / "bad.json")


def test_plots_show_regions_or_pieces():
    X, y = plants.switching(500, 0)
    ax = plots.regions(PWARegressor().fit(X, y), X)
    assert set(np.unique(ax.images[0].get_array())) == {0, 1, 2}
    X, y = plants.shared_slope(500, 0)
    model = PWARegressor().fit(X, y)
    middle = plots.regions(model, X, y).lines[1]
    np.testing.assert_allclose(middle.get_ydata(), -middle.get_xdata(), atol=0.1)
    with pytest.raises(ValueError, match="one or two columns"):
        plots.regions(model, columns=["absent"])


def test_one_mode_is_least_squares_on_correlated_columns():
    random = np.random.default_rng(0)
    start = random.uniform(0, 3e6, 200)
    X = np.column_stack([start, start + random.uniform(60, 3600, 200)])
    y = 0.01 * (X[:, 1] - X[:, 0]) + random.normal(0, 0.5, 200)
    exact = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=None)[0]
    np.testing.assert_allclose(PWARegressor(1).fit(X, y).coef_[0], exact, rtol=1e-4)


def test_spikes_that_go_with_the_target_are_learnt():
    random = np.random.default_rng(0)
    spike = np.arange(1000) < 10
    X = (random.normal(10, 1, 1000) + 20 * spike)[:, None]
    model = PWARegressor().fit(X, 100.0 * spike + random.normal(size=1000))
    np.testing.assert_allclose(model.predict([[10], [30]]), [0, 100], atol=3)


def test_a_target_that_is_never_negative_is_not_predicted_so():
    X = np.linspace(0, 3, 300)[:, None]
    model = PWARegressor(1).fit(X, np.exp(2 * X[:, 0]))
    assert model.intercept_[0] < 0 == model.predict(X).min()
    assert "below 0 is taken as 0" in model.describe()


def test_a_wide_table_stays_within_the_limit_on_coefficients():
    X = np.random.default_rng(0).normal(size=(40, 3000))
    y = 3 * X[:, 2999] + 1
    model = PWARegressor().fit(X, y)
    assert np.count_nonzero(model.coef_) == 1999
    assert np.abs(model.coef_).argmax() == 2999
    np.testing.assert_allclose(model.predict(X), y, atol=1e-9)
