"""The laws that the search finds, and those that it must not."""

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from scipy.optimize import curve_fit

from equation_tables import noisy, shape_of, table
from fewfit import EquationClassifier, EquationRegressor
from helpers import INSTRUCTION_SETS, public_data, run_python

LAWS = {
    "2.5*a*b/c**2": {"a": (1, 5), "b": (1, 5), "c": (1, 5)},
    "2.5*a**(3/2)/sqrt(b)": {"a": (1, 9), "b": (1, 9)},
    "2.5*a**2 - 2.5*b*c": {"a": (-3, 3), "b": (-2, 4), "c": (0, 4)},
    "2.5*a/(a + 2.5)": {"a": (0.1, 20)},
    "2.5*sqrt(a**2 + 2.5*b**2)": {"a": (1, 5), "b": (1, 5)},
    "2.5*b*exp(-2.5/a) - 2.5": {"a": (0.5, 4), "b": (1, 5)},
    "2.5*a*(1 - exp(-2.5*b))": {"a": (1, 5), "b": (0.05, 2)},
    "2.5*a*sin(2.5*b*c)": {"a": (1, 5), "b": (1, 2), "c": (0.2, 3)},
    "2.5*log(a) - 2.5": {"a": (0.1, 30)},
    "2.5*a*log(2.5*b/c)": {"a": (1, 5), "b": (1, 5), "c": (1, 9)},
    "2.5*a/log(2.5*b/c)": {"a": (1, 5), "b": (1, 9), "c": (0.5, 1.5)},
    "2.5*a*log(2.5*b + 1)": {"a": (1, 5), "b": (0, 20)},
    "2.5*exp(-2.5*log(2.5*a)**2)": {"a": (0.05, 1.5)},
    "2.5*a/cos(2.5*b)": {"a": (1, 5), "b": (0, 0.59)},
    "2.5*(1 - exp(-2.5*a))**3": {"a": (0.05, 2.5)},
    "2.5*exp(-2.5*(a - 2.5)**2) - 2.5": {"a": (0, 5)},
    "2.5*a*cos(2.5*b - 2.5*c)": {"a": (1, 3), "b": (0, 3), "c": (0, 3)},
}


@pytest.mark.parametrize("law", LAWS)
def test_finds_a_law_in_any_units_among_useless_columns(law):
    X, truth = table(**LAWS[law], useless=(1, 5)), sp.sympify(law)
    y = noisy(sp.lambdify(list(X), truth)(*(X[name] for name in X)))
    model = EquationRegressor().fit(X, y)
    found = model.sympy()
    assert shape_of(found) == truth, model.formula()
    np.testing.assert_allclose([abs(float(n)) for n in found.atoms(sp.Float)], 2.5, rtol=0.05)
    units = 10.0 ** np.arange(-3, 2 * X.shape[1] - 3, 2)
    scaled = EquationRegressor().fit(X * units, y * 1e-7)
    assert scaled.n_constants_ == model.n_constants_
    np.testing.assert_allclose(
        scaled.predict(X * units) * 1e7, model.predict(X), atol=0.003 * y.abs().max()
    )


def test_an_exact_law_prints_its_own_constant():
    X = table(m1=(1, 9), m2=(1, 9), r=(1, 9))
    model = EquationRegressor().fit(X, (6.674 * X.m1 * X.m2 / X.r**2).rename("F"))
    assert model.formula() == "F = 6.674·m1·m2 / r²"
    with pytest.warns(UserWarning):
        far = model.predict(pd.DataFrame({"m1": [3e6], "m2": [3], "r": [100]}))
    assert far[0] == pytest.approx(6.674 * 900)


def test_an_exponent_that_is_not_simple_stays_fitted():
    X = np.exp(table(Re=(9, 14), Pr=(0, 4)))
    model = EquationRegressor().fit(X, noisy(0.023 * X.Re**0.83 * X.Pr**0.41, relative=True))
    np.testing.assert_allclose(model.constants_["value"], [0.023, 0.83, 0.41], rtol=0.02)


def test_a_law_of_fatigue_has_its_steep_exponent():
    X = table(40, stress=(200, 500))
    model = EquationRegressor().fit(X, noisy((X.stress / 900) ** -11.3, 0.05, relative=True))
    assert model.n_constants_ == 2
    assert model.constants_["value"].iloc[1] == pytest.approx(-11.3, abs=0.1)


@pytest.mark.parametrize(
    "law", ["1 / (a − b)", "2·b / (1 + 0.5·b + 0.3·b²)", "a / (1 + 0.3·a·b)", "4·a²·b³ / (b − 6)²"]
)
def test_a_fraction_prints_with_one_line(law):
    X = table(a=(6, 10), b=(0.1, 5))
    y = X.eval(law.translate(str.maketrans({"−": "-", "·": "*", "²": "**2", "³": "**3"})))
    assert EquationRegressor().fit(X, y.rename("y")).formula() == f"y = {law}"


def test_a_power_law_whose_exponents_are_in_proportion_gets_no_bracket():
    X = np.exp(table(a=(2, 7), b=(0, 4)))
    model = EquationRegressor().fit(X, noisy(3 * X.a**0.9 * X.b**0.45, relative=True))
    np.testing.assert_allclose(model.constants_["value"], [3, 0.9, 0.45], rtol=0.02)


@pytest.mark.parametrize("centre", [650, 9000])
def test_a_narrow_peak_far_from_zero(centre):
    X = table(w=(centre - 30, centre + 40))
    model = EquationRegressor().fit(X, noisy(1 + 4 * np.exp(-(((X.w - centre) / 9) ** 2))))
    assert "exp(" in model.formula()
    np.testing.assert_allclose(sorted(abs(model.constants_["value"])), [1 / 81, 1, 4, centre], 0.03)


def test_growth_is_counted_from_a_year_near_the_data():
    X = pd.DataFrame({"year": np.arange(1970.0, 2017)})
    model = EquationRegressor().fit(X, noisy(7 * np.exp(0.05 * (X.year - 1970))))
    assert "·(year − 1970))" in model.formula()
    np.testing.assert_allclose(model.constants_["value"], [7, 0.05], rtol=0.02)
    assert "year from 1970 to 2016" in model.describe()


def test_a_fitted_origin_prints_as_one_number():
    X = table(80, T=(950, 1040))
    model = EquationRegressor().fit(X, noisy(3 * np.sqrt(1043 - X["T"]), 0.003))
    assert shape_of(model.sympy()) == sp.sympify("2.5*sqrt(2.5 - T)")
    np.testing.assert_allclose(model.constants_["value"], [3, 1043], rtol=0.003)


@pytest.mark.parametrize("law", ["2.5*n*T/V", "2.5*exp(-2.5/T)"])
def test_a_law_in_kelvins_keeps_their_zero(law):
    X = table(80, T=(290, 340), n=(1, 3), V=(10, 30))
    y = 8.3 * X.n * X["T"] / X.V if "V" in law else 1e14 * np.exp(-11_000 / X["T"])
    model = EquationRegressor().fit(X, noisy(y, relative=True))
    assert shape_of(model.sympy()) == sp.sympify(law)


@pytest.mark.parametrize("seed", range(4))
def test_a_plain_wave_is_not_written_as_a_square(seed):
    X = table(120, seed, t=(0, 36))
    model = EquationRegressor().fit(X, noisy(10 + 4 * np.sin(0.52 * X.t + 1), 0.02))
    assert not model.sympy().atoms(sp.Pow), model.formula()
    assert abs(model.constants_["value"]).sub(0.52).abs().min() < 0.005


@pytest.mark.parametrize("seed", [3, 4])
def test_a_faint_season_is_found_in_calendar_years(seed):
    X = pd.DataFrame({"year": 1973 + np.arange(72) / 12})
    season = 9000 + 1000 * np.sin(2 * np.pi * X.year + 4)
    model = EquationRegressor().fit(X, season + np.random.default_rng(seed).normal(0, 600, 72))
    assert np.std(model.predict(X) - season) < 250


def test_gaps_in_useless_columns_cost_no_rows_and_hide_no_law():
    X = table(100, a=(1, 5), b=(1, 5), **{f"useless{j}": (1, 5) for j in range(20)})
    y = noisy(2.5 * X.a**2 / X.b, 0.001)
    X = X.mask(np.random.default_rng(2).uniform(size=X.shape) < [0.15] * 2 + [0.06] * 20)
    model = EquationRegressor().fit(X, y)
    assert shape_of(model.sympy()) == sp.sympify("2.5*a**2/b")
    assert f"Fitted to {len(X[['a', 'b']].dropna())} rows" in model.describe()


def test_heavy_tailed_errors_buy_no_terms():
    plain = 0
    for seed in range(10):
        X, rng = table(150, seed, a=(0.5, 5), b=(0.5, 5), c=(0.5, 5)), np.random.default_rng(seed)
        errors = rng.normal(size=150) * np.where(np.arange(150) < 6, 2.4, 0.2)
        model = EquationRegressor().fit(X, 2 + X.a + errors)
        plain += model.n_constants_ == 2 and model.get_support().tolist() == [True, False, False]
    assert plain >= 9


def test_a_contrived_fit_does_not_end_the_search():
    X = np.exp(table(s=(-1.5, 5.3)))
    model = EquationRegressor().fit(X, noisy(X.s / (2 + X.s + X.s**2 / 40)))
    assert model.sympy().is_rational_function() and model.n_constants_ == 3


@pytest.mark.parametrize("relative", [False, True])
def test_constants_and_errors_are_those_of_scipy(relative):
    X = table(S=(0.1, 20), E=(1, 30))
    y = noisy(7 * X.E * X.S / (X.S + 3), 0.02, relative)
    model = EquationRegressor().fit(X, y)
    assert model.model_.equations[0].relative == relative
    link = np.log if relative else np.asarray
    values, covariance = curve_fit(
        lambda _, a, b: link(a * X.E * X.S / (X.S + b)), X, link(y), [7, 3]
    )
    np.testing.assert_allclose(model.constants_["value"], values, rtol=5e-4)
    np.testing.assert_allclose(model.constants_["standard_error"], np.diag(covariance) ** 0.5, 0.01)


def test_relative_errors_give_the_mean():
    X = np.exp(table(5000, x=(0, 6)))
    y = X.x**2 * np.random.default_rng(0).lognormal(-0.125, 0.5, len(X))
    assert EquationRegressor().fit(X, y).constants_["value"].item() == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(
    ("name", "law"),
    [
        ("kepler", "2.5*a**(3/2)"),
        ("newton", "2.5*m1*m2/r**2"),
        ("hubble", "2.5*D"),
        ("ideal_gas", "2.5*n*T/V"),
        ("rydberg", "Max(0, 2.5/(1/n_1**2 - 2.5/n_2**2))"),
    ],
)
def test_measured_laws(name, law):
    frame = pd.read_csv(public_data("..") / "laws" / "measured" / f"{name}.csv")
    model = EquationRegressor().fit(frame.iloc[:, :-1], frame.iloc[:, -1])
    assert shape_of(model.sympy()) == sp.sympify(law, {n: sp.Symbol(n) for n in frame})


@pytest.mark.parametrize("rows", [10, 30, 300])
def test_noise_gives_a_constant(rows):
    tables = [table(rows, seed, a=(1, 5), b=(-1, 1), c=(0, 100)) for seed in range(20)]
    targets = np.random.default_rng(99).normal(5, 1, (20, rows))
    fits = [EquationRegressor().fit(X, y) for X, y in zip(tables, targets, strict=True)]
    assert sum(model.get_support().any() for model in fits) <= 1


def test_long_and_wide_tables():
    for shape in [(60_000, 5), (200, 600)]:
        X = np.random.default_rng(0).uniform(1, 5, shape)
        y = noisy(pd.Series(3 * X[:, 1] * X[:, -1] / X[:, 2]), relative=True)
        model = EquationRegressor().fit(X, y)
        assert shape_of(model.sympy()) == sp.sympify(f"2.5*x1*x{shape[1] - 1}/x2")
        value, error, _ = model.constants_.iloc[0]
        assert abs(value - 3) < 4 * error
        assert error == pytest.approx(0.03 / shape[0] ** 0.5, 0.2)


def test_every_equation_on_the_path_is_finite_in_the_corners_of_the_data():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 9, 400)
    X = np.column_stack([x, x + rng.uniform(0.5, 3, 400)])
    model = EquationRegressor(effort=0.3).fit(X, 1 / (X[:, 1] - x) + 0.2 * rng.normal(size=400))
    box = rng.uniform(X.min(axis=0), X.max(axis=0), (20_000, 2))
    for size in model.path_["size"]:
        assert np.isfinite(model.at_size(size).predict(box)).all()
    assert model.score(X, 1 / (X[:, 1] - x)) > 0.9


def test_a_category_is_a_multiplier_or_an_offset():
    X = table(x=(1, 5)).assign(steel=[*"abcde"] * 60)
    k = X.steel.map({"a": 1, "b": 2.5, "c": 3, "d": 7, "e": 4})
    multiplied = EquationRegressor().fit(X, noisy(k * X.x**2))
    assert multiplied.formula().endswith("y = k(steel)·x²")
    assert multiplied.constants_.loc["k(steel = b)", "value"] == pytest.approx(2.5, 0.02)
    assert multiplied.n_constants_ == 1
    added = EquationRegressor().fit(X, noisy(k + 2 * X.x))
    assert "y = k(steel) + " in added.formula() and added.n_constants_ == 2
    with pytest.warns(UserWarning, match="steel"):
        unseen = added.predict(pd.DataFrame({"x": [2.0], "steel": ["new"]}))
    assert unseen[0] == pytest.approx(3.5 + 4, abs=0.05)


def test_many_categories_are_used_and_a_lone_one_is_pulled_to_the_mean():
    rng = np.random.default_rng(0)
    effects, codes = rng.normal(size=150), np.append(np.arange(3000) % 149, 149)
    X = pd.DataFrame({"shop": [f"s{code}" for code in codes], "x": rng.normal(size=3001)})
    y = effects[codes] + X.x + rng.normal(size=3001)
    y.iloc[-1] = X.x.iloc[-1] + 4
    model = EquationRegressor().fit(X, y)
    assert np.std(model.predict(X)[:-1] - (effects[codes] + X.x)[:-1]) < 0.3
    assert 1 < model.constants_.loc["k(shop = s149)", "value"] < 3


def test_gaps_hide_no_law_and_a_telling_gap_is_used():
    X = table(a=(1, 5), b=(1, 5))
    y = noisy(2.5 * X.a / X.b)
    gappy = X.assign(a=X.a.mask(X.index % 10 == 0))
    model = EquationRegressor().fit(gappy, y)
    assert shape_of(model.sympy()) == sp.sympify("2.5*a/b")
    assert "Where missing: a = " in model.formula() and "Fitted to 270 rows" in model.describe()
    telling = X.assign(note=X.a.mask(X.index % 4 == 0) * 0 + X.b**2)
    model = EquationRegressor().fit(telling, y + 9 * telling.note.isna())
    assert "[note is missing]" in model.formula()


@pytest.mark.parametrize("column", ["a", "y"])
def test_slips_are_left_out_and_named(column):
    frame = table(a=(1, 5), b=(1, 5))
    frame["y"] = noisy(2.5 * frame.a**2 / frame.b)
    frame.loc[[7, 40, 41], column] = -9999
    model = EquationRegressor().fit(frame[["a", "b"]], frame.y)
    assert shape_of(model.sympy()) == sp.sympify("2.5*a**2/b")
    assert model.outliers_.tolist() == [7, 40, 41]
    assert "row 7, 40 and 41" in model.describe()


@pytest.mark.parametrize("column", ["a", "y"])
def test_a_slip_among_eight_rows_is_left_out(column):
    frame = table(8, a=(1, 5))
    frame["y"] = noisy(2.5 * frame.a**2)
    frame.loc[3, column] = -9999
    model = EquationRegressor().fit(frame[["a"]], frame.y)
    assert shape_of(model.sympy()) == sp.sympify("2.5*a**2")
    assert model.outliers_.tolist() == [3]


def test_extreme_rows_that_follow_the_law_or_are_the_events_stay():
    X = table(1000, a=(1, 5), b=(1, 5))
    X.loc[:9, "a"] = np.linspace(400, 500, 10)
    assert EquationRegressor().fit(X, noisy(X.a * X.b, relative=True)).outliers_.size == 0
    faults = EquationClassifier().fit(X, X.a > 100)
    assert faults.outliers_.size == 0 and faults.score(X, X.a > 100) == 1


def test_groups_are_not_independent_evidence():
    rng = np.random.default_rng(0)
    groups = np.arange(600) // 50
    X = pd.DataFrame(rng.uniform(1, 5, (12, 3))[groups], columns=[*"abc"]).assign(
        x=rng.normal(size=600)
    )
    y = rng.normal(size=12)[groups] + 3 * X.x + 0.3 * rng.normal(size=600)
    assert EquationRegressor(effort=0.2).fit(X, y).get_support()[:3].any()
    grouped = EquationRegressor(effort=0.2).fit(X, y, groups=groups)
    assert grouped.get_support().tolist() == [False, False, False, True]


def test_copies_of_noise_give_a_constant():
    X = table(25, a=(1, 5), b=(1, 5), c=(1, 5)).loc[np.arange(500) % 25]
    y = np.random.default_rng(3).normal(size=25)[X.index]
    assert not EquationRegressor(effort=0.2).fit(X, y).get_support().any()


def test_the_classifier_finds_the_log_odds():
    X = table(4000, a=(1, 5), b=(1, 5), useless=(0, 1))
    y = np.random.default_rng(1).uniform(size=4000) < 1 / (1 + np.exp(4 - 3 * X.a / X.b))
    model = EquationClassifier().fit(X, y)
    assert shape_of(model.sympy()) == sp.sympify("2.5*a/b - 2.5")
    np.testing.assert_allclose(model.constants_["value"], [3, -4], rtol=0.1)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.01)


def test_an_equation_that_parts_the_classes_has_no_standard_errors():
    X = table(200, a=(1, 5), b=(1, 5))
    X = X[(X.a - X.b).abs() > 0.3]
    model = EquationClassifier().fit(X, X.a > X.b)
    assert "parts the classes without an error" in model.describe()
    assert model.constants_["standard_error"].isna().all()


def test_a_rare_class_keeps_its_share():
    X = table(30_000, a=(-3, 3), b=(0, 1))
    y = np.random.default_rng(1).uniform(size=len(X)) < 1 / (1 + np.exp(8 - 2 * X.a))
    model = EquationClassifier().fit(X, y)
    assert model.get_support().tolist() == [True, False]
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), 0.03)


@pytest.mark.parametrize("isa", INSTRUCTION_SETS)
def test_every_instruction_set_finds_the_same_law(isa):
    script = """
import numpy as np, fewfit
a, b, c = X = np.random.default_rng(0).uniform(1, 3, (3, 203))
y = 1.5 * np.sin(2.1 * a) * np.exp(-0.7 * b) / c**0.5
print(fewfit.EquationRegressor().fit(X.T, y).formula())
"""
    printed = run_python("-c", script, FEWFIT_ISA=isa, PYTHONIOENCODING="utf-8")
    assert all(part in printed for part in ["1.5·", "sin(2.1·x0)", "exp(−0.7·x1)", "√x2"])
