import numpy as np
import pytest
from benchmarks.suites import forms
from scipy.optimize import curve_fit
from sklearn.linear_model import LogisticRegression

from fewfit.execution import on_threads
from fewfit.formula.columns import value
from fewfit.formula.evaluation import Evaluator
from fewfit.formula.fitting import fit_form
from fewfit.formula.parsing import constants_of, parse
from fewfit.table.knowledge import Loss
from fewfit.table.schema import Column, Schema

X = value(Schema((Column("x"),), named=True), 0)


def fit(text, x, y, weights=None, **settings):
    return fit_form(parse(text, {"x": X}), x[:, None], y, weights, **settings)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("path", sorted(forms.NIST.glob("*.dat")), ids=lambda path: path.stem)
def test_nists_certified_values(path):
    problem = forms.read_problem(path)
    assert forms.from_start(problem, "first")
    assert forms.with_no_start(problem, 0)


def test_weighted_constants_and_covariance_are_scipys(rng):
    x, sigma = rng.uniform(0, 9, 60), rng.uniform(0.05, 0.5, 60)
    y = 4 * x / (2 + x) + sigma * rng.normal(size=60)
    values, covariance = curve_fit(lambda x, a, b: a * x / (b + x), x, y, sigma=sigma)
    found = fit("a*x/(b + x)", np.append(x, 1), np.append(y, 99), np.append(sigma**-2, 0))
    assert found.values == pytest.approx(values, rel=1e-5)
    assert found.covariance == pytest.approx(covariance, rel=1e-4)
    assert not found.cautions


def test_relative_errors_are_least_squares_on_logarithms(rng):
    x = 10 ** rng.uniform(-3, 3, 50)
    y = -3e-7 * x**1.7 * np.exp(0.5 * rng.normal(size=50))
    slope, intercept = np.polyfit(np.log(x), np.log(-y), 1)
    found = fit("a*x^b", x, y, relative=True)
    assert found.values == pytest.approx([-np.exp(intercept), slope], rel=1e-5)


@pytest.mark.parametrize(
    ("text", "truth", "low", "high"),
    [
        ("a/(1 + exp(-k*(x - m)))", [3e8, 0.2, 1985], 1950, 2020),
        ("a*exp(-x/tau)*sin(w*x + phase) + c", [2, 4e-6, 9e6, 1, 5], 0, 1e-5),
        ("a*x^n/(K^n + x^n)", [80, 2.5, 3e-9], 0, 1e-8),
        ("a + b*max(0, x - c)", [1, -2e-3, 700], 0, 1000),
        ("a*exp(-E/x)", [1e9, 7000], 290, 400),
    ],
)
def test_no_start_is_needed_in_any_units(text, truth, low, high, rng):
    x = rng.uniform(low, high, 300)
    form = parse(text, {"x": X})
    clean = Evaluator([form], 1, parameters=constants_of([form])).values(x[:, None], truth)[:, 0]
    found = fit(text, x, clean + 0.01 * clean.std() * rng.normal(size=300))
    assert found.converged
    assert found.values == pytest.approx(truth, rel=0.1)


def test_a_partly_given_start_picks_the_peak():
    x = np.linspace(0, 10, 200)
    y = 2 * np.exp(-4 * (x - 2) ** 2) + np.exp(-4 * (x - 8) ** 2)
    text = "a*exp(-4*(x - m)^2)"
    assert fit(text, x, y).values == pytest.approx([2, 2], rel=1e-3)
    assert fit(text, x, y, start={"m": 7.8}).values == pytest.approx([1, 8], rel=1e-3)


def test_log_loss_is_logistic_regression(rng):
    x = rng.normal(size=400)
    y = (rng.logistic(size=400) < 2 * (x - 0.5)).astype(float)
    peer = LogisticRegression(C=1e12, tol=1e-10).fit(x[:, None], y)
    k, m = fit("k*(x - m)", x, y, loss=Loss("log_loss")).values
    assert [k, -k * m] == pytest.approx([peer.coef_[0, 0], peer.intercept_[0]], rel=1e-4)


@pytest.mark.parametrize("name", ["huber", "quantile", "poisson", "gamma"])
def test_standard_errors_match_the_scatter_under_each_loss(name, rng):
    x = np.linspace(0, 2, 200)
    mean = 5 * np.exp(0.7 * x)
    draws = {"poisson": lambda: 1.0 * rng.poisson(mean), "gamma": lambda: rng.gamma(9, mean / 9)}
    draw = draws.get(name, lambda: mean + rng.standard_t(2, 200))
    fits = [fit("a*exp(b*x)", x, draw(), loss=Loss(name), start=[1, 1]) for _ in range(60)]
    scores = np.array([(found.values - [5, 0.7]) / found.standard_errors for found in fits])
    assert np.sqrt(np.mean(scores**2)) == pytest.approx(1, abs=0.25)
    assert all(found.converged for found in fits)


def test_constants_that_cannot_be_told_apart_are_named(rng):
    x = rng.uniform(size=30)
    found = fit("a*b*x + c", x, 2 * x + rng.normal(size=30))
    assert found.confounded == ("a", "b")
    assert np.isnan(found.standard_errors).tolist() == [True, True, False]
    assert "a and b apart" in found.cautions[0]


def test_a_minimum_at_infinity_is_not_passed_off_as_a_fit():
    x = np.linspace(1, 2, 30)
    assert fit("a*(1 - exp(-(b*x)^2))", x, x**3).cautions


def test_threads_do_not_change_a_large_fit(rng):
    x = rng.uniform(size=5000)
    y = np.exp(x) + rng.normal(size=5000)
    one, two = (fit("a*exp(b*x)", x, y, execution=on_threads(n)) for n in (1, 2))
    assert one.values.tolist() == two.values.tolist()


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("a*log(-x)", {}, "defined on every row"),
        ("a*x", {"start": {"b": 1}}, "names 'b'"),
        ("a*x", {"start": [1, 2]}, "each constant"),
        ("a*x", {"start": {"a": "big"}}, "finite number"),
        ("a*x", {"relative": True}, "one sign"),
        ("a + b*x + c*x^2 + d*x^3", {}, "as many rows"),
    ],
)
def test_refusals(text, settings, message):
    with pytest.raises(ValueError, match=message):
        fit(text, np.array([1.0, 2, 3]), np.array([1.0, -1, 2]), **settings)
