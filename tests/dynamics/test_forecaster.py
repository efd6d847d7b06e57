import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

import fewfit
from dynamic_plants import rmse
from export_checks import check_program
from fewfit import Forecaster, GMDHRegressor, PWARegressor
from fewfit.plot import dynamics as plots
from helpers import FIXTURES, public_data


def sales(rows=132, noise=0.02, seed=1):
    """A season that grows with a rising level."""
    t = np.arange(rows)
    wobble = lfilter([1], [1, -0.5], np.random.default_rng(seed).normal(0, noise, rows))
    y = 100 * np.exp(0.01 * t + 0.2 * np.sin(2 * np.pi * t / 12) + 0.1 * (t % 12 == 3) + wobble)
    return pd.Series(y, pd.date_range("2010", periods=rows, freq="MS"), name="sales")


def driven(rows=160):
    rng = np.random.default_rng(0)
    u = pd.DataFrame({"price": rng.normal(50, 5, rows), "offer": rng.choice(["y", "n"], rows)})
    push = -0.4 * u.price.shift(1, fill_value=50) + 20 + 3 * (u.offer == "y")
    return pd.Series(lfilter([1], [1, -0.6], push + rng.normal(0, 0.1, rows))), u


@pytest.mark.parametrize("dated", [True, False])
def test_trend_and_season_are_continued(dated):
    y = sales()
    model = Forecaster().fit(y[:120] if dated else y.to_numpy()[:120])
    forecast = model.forecast(12)
    assert (model.season_, model.power_ < 0.2) == (12, True)
    assert rmse(y[120:], forecast) < 0.03 * y[120:].mean()
    assert forecast.index.equals(y.index[120:]) if dated else type(forecast) is np.ndarray


@pytest.mark.parametrize(
    "y",
    [
        np.full(60, 5.0),
        np.zeros(60),
        3.0 * np.arange(60) - 20,
        np.resize([1.0, 5, 2, -3, 0], 60),
        1e9 + np.sin(np.arange(160) / 3),
        1e-9 * np.sin(np.arange(160) / 3),
    ],
)
def test_an_exact_pattern_is_continued(y):
    forecast = Forecaster().fit(y[:-10]).forecast(10)
    np.testing.assert_allclose(forecast, y[-10:], rtol=1e-14, atol=0.03 * np.ptp(y))


def test_a_long_season():
    t = np.arange(1200)
    y = 10 * np.cos(2 * np.pi * t / 365) + np.random.default_rng(0).normal(size=1200)
    model = Forecaster().fit(pd.Series(y[:1000], pd.date_range("2020", periods=1000)))
    assert rmse(y[1000:], model.forecast(200)) < 1.3


def test_noise_gets_no_season():
    seeds = range(10)
    assert not any(
        Forecaster().fit(np.random.default_rng(s).normal(size=80)).season_ for s in seeds
    )


def test_a_nonlinear_law_gets_a_network():
    y = [0.3]
    for _ in range(403):
        y.append(3.9 * y[-1] * (1 - y[-1]))
    model = Forecaster().fit(y[:400])
    assert isinstance(model.estimator_, GMDHRegressor)
    np.testing.assert_allclose(model.forecast(4), y[400:], atol=0.02)


@pytest.mark.parametrize(
    "estimator", [Ridge(), PWARegressor(), GMDHRegressor(), KNeighborsRegressor()]
)
def test_any_regressor_models_the_remainder(estimator):
    y = sales()
    model = Forecaster(estimator, lags=2).fit(y[:120])
    lower, upper = model.forecast_interval(12)
    assert rmse(y[120:], model.forecast(12)) < 0.04 * y[120:].mean()
    assert ((lower < y[120:]) & (y[120:] < upper)).mean() > 0.7


def test_outside_inputs_are_used():
    y, u = driven()
    model = Forecaster().fit(y[:150], u[:150])
    forecast = model.forecast(10, u[150:])
    assert rmse(y[150:], forecast) < 0.3 < 2 < y.std()
    check_program(model.to_program(), u[150:], {"prediction": forecast}, ["python", "c"])
    with pytest.raises(ValueError, match="needs its inputs"):
        model.forecast(10)
    with pytest.raises(ValueError, match="each of the 5 steps"):
        model.forecast(5, u[150:])


def test_a_forecast_reads_nothing_after_its_start():
    y, u = driven()
    model = Forecaster().fit(y[:150], u[:150])
    usual = model.forecast(10, u[150:].assign(y=y[150:]))
    later = u[150:].assign(y=0, price=u.price[150:].where(u.index[150:] < 155, 70))
    y[:] = 0
    np.testing.assert_array_equal(model.forecast(10, later)[:5], usual[:5])
    np.testing.assert_array_equal(model.forecast(3, u[150:153]), usual[:3])


def test_intervals_hold_their_share():
    inside = []
    for seed in range(40):
        steps = np.random.default_rng(seed).normal(size=92)
        y = lfilter([1], [1, -1 if seed % 2 else -0.6], steps)
        lower, upper = Forecaster().fit(y[:80]).forecast_interval(12, coverage=0.8)
        inside.append((lower < y[80:]) & (y[80:] < upper))
    assert np.mean(inside) == pytest.approx(0.8, abs=0.08)


def test_gaps_keep_the_season_in_step():
    y = sales()
    holed = y[:120].copy()
    holed.iloc[[0, 30, 31, 32, 77, 119]] = np.nan
    forecast = Forecaster().fit(holed).forecast(13)
    assert rmse(y[119:], forecast) < 0.03 * y[119:].mean()
    with pytest.warns(UserWarning, match="2 gaps"):
        pd.testing.assert_series_equal(Forecaster().fit(holed.dropna()).forecast(13), forecast)


def test_settings_take_effect():
    y = sales()
    plain = Forecaster(lags=0, season=None, trend=False, power=1).fit(y)
    assert np.ptp(plain.forecast(20)) < 1e-9
    assert np.ptp(plain.forecast_interval(1)) > 1
    model = Forecaster(lags=[2, 5], season=6, trend=True, power=0.5).fit(y)
    assert (model.lags_, model.season_, model.power_) == ([2, 5], 6, 0.5)


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({}, [1, 2, 3], "at least 6 values"),
        ({}, np.ones((30, 2)), "one series"),
        ({"season": 20}, np.ones(30), "at least 40 values"),
        ({"lags": 20}, np.ones(30), "at least 42 values"),
        ({"power": 0}, np.arange(30), "positive values"),
        ({"trend": "linear"}, np.ones(30), "trend"),
        ({"u_lags": 1}, np.ones(30), "no inputs"),
        ({}, sales()[::-1], "must increase"),
    ],
)
def test_refusals(settings, y, message):
    with pytest.raises(ValueError, match=message):
        Forecaster(**settings).fit(y)


@pytest.mark.parametrize("power", [0, 0.5, 1])
def test_files_pickles_and_exports_forecast_alike(power, tmp_path):
    model = Forecaster(power=power).fit(sales())
    forecast = model.forecast(15)
    fewfit.save(model, tmp_path / "model.json")
    copies = fewfit.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))
    for copy in (*copies, clone(model).fit(sales())):
        pd.testing.assert_series_equal(copy.forecast(15), forecast, check_exact=True)
    check_program(model.to_program(), np.zeros(15), {"prediction": forecast}, ["python", "c"])


def test_a_saved_file_still_forecasts():
    forecast = fewfit.load(FIXTURES / "forecaster.json").forecast(12)
    pd.testing.assert_series_equal(
        forecast, sales(noise=0)[120:], rtol=0.05, check_freq=False, check_index_type=False
    )


@pytest.mark.parametrize("dated", [True, False])
def test_airline_passengers(dated):
    y = pd.read_csv(public_data("series/airline_passengers.csv"), index_col=0)["passengers"]
    model = Forecaster().fit(y.iloc[:-24] if dated else y.to_numpy()[:-24])
    assert rmse(y.iloc[-24:], model.forecast(24)) <= 42


def test_the_plot_shows_the_forecast_after_the_series():
    y = sales()
    model = Forecaster().fit(y)
    past, future = plots.forecast(model, 6).lines
    assert (past.get_xdata()[-1], past.get_ydata()[-1]) == (y.index[-1], y.iloc[-1])
    np.testing.assert_array_equal(future.get_ydata(), model.forecast(6))


def test_a_count_stays_at_or_above_zero():
    lower, _ = Forecaster().fit(np.random.default_rng(0).poisson(0.3, 80)).forecast_interval(5)
    assert lower.min() == 0


def test_a_glitch_is_a_gap_but_a_regular_peak_is_a_season():
    y = 10 + np.random.default_rng(0).normal(0, 0.1, 200)
    with pytest.warns(UserWarning, match="glitch"):
        assert Forecaster().fit(y + 1e3 * np.isin(range(200), [30, 77])).forecast(40).max() < 11
    peaks = 1e3 * (np.arange(200) % 40 == 7)
    np.testing.assert_allclose(Forecaster().fit(y + peaks).forecast(40), 10 + peaks[:40], atol=0.5)


def test_a_long_season_keeps_its_edges():
    shifts = 20 + 5 * (np.arange(96 * 9) % 96 // 32 == 1)
    y = shifts + np.random.default_rng(0).normal(0, 0.2, len(shifts))
    np.testing.assert_allclose(Forecaster().fit(y).forecast(96), shifts[:96], atol=0.4)
