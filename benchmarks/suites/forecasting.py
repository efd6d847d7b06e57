"""Forecasts of the public series."""

import itertools
import warnings

import numpy as np
import pandas as pd

from benchmarks.harness import data_sets, geometric_mean, rmse, table
from fewfit import Forecaster

STEPS, ORIGINS = 12, 5


def read(name: str) -> tuple[pd.Series, int]:
    """The series, and the period that the peers are told."""
    y = pd.read_csv(data_sets("series")[name], index_col=0).iloc[:, 0]
    return y, round(1 / (y.index[1] - y.index[0]))


def smoothed(y: np.ndarray, period: int, steps: int) -> np.ndarray:
    from statsmodels.tsa.holtwinters import ExponentialSmoothing

    trends = [(None, False), ("add", False), ("add", True)]
    seasons = [None, "add", "mul"] if period > 1 else [None]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        fits = [
            ExponentialSmoothing(
                y, trend, damped, season, seasonal_periods=period if season else None
            ).fit()
            for (trend, damped), season in itertools.product(trends, seasons)
        ]
    return min(fits, key=lambda fit: fit.aic).forecast(steps)


def errors(y: pd.Series, period: int, origins: list[int], steps: int) -> dict[str, float]:
    methods = {
        "fewfit": lambda past: Forecaster().fit(past).forecast(steps),
        "exponential smoothing": lambda past: smoothed(past.to_numpy(float), period, steps),
        "naive": lambda past: np.resize(past.iloc[-period:], steps),
    }
    actual = [y.iloc[origin : origin + steps] for origin in origins]
    return {
        name: rmse(actual, [method(y.iloc[:origin]) for origin in origins])
        for name, method in methods.items()
    }


@table(peers=["statsmodels"])
def accuracy() -> pd.DataFrame:
    """RMSE 1 to 12 steps ahead, from five origins spread over the last third of each series."""
    rows = {}
    for name in data_sets("series"):
        y, period = read(name)
        origins = np.linspace(2 * len(y) // 3, len(y) - STEPS, ORIGINS).astype(int)
        rows[name] = errors(y, period, list(origins), STEPS)
    frame = pd.DataFrame(rows).T
    frame.loc["geometric mean"] = frame.apply(geometric_mean)
    y, period = read("airline_passengers")
    frame.loc["airline_passengers, last 24 months"] = errors(y, period, [len(y) - 24], 24)
    return frame.reset_index(names="series")
