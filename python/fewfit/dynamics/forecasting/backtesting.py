"""Fits series anew at rolling origins, and sets their forecasts beside what came."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from fewfit._core import Execution
from fewfit._core import forecast as core
from fewfit.dynamics.forecasting.fitting import Settings, fit_models
from fewfit.dynamics.forecasting.model import MAX_STEPS, ForecastModel
from fewfit.dynamics.forecasting.series import EvenSeries
from fewfit.settings import check_count, check_number
from fewfit.validation.origins import rolling_origins, seasonal_naive

DEFAULT_STEPS = 12


def forecasts_from_origins(
    series: Sequence[EvenSeries],
    settings: Settings,
    steps: int,
    origins: int,
    coverage: float,
    execution: Execution,
) -> list[pd.DataFrame | None]:
    """For each series the rows of `Backtest.forecasts`, or None if no origin can be fitted.

    A short series is forecast a quarter of its length ahead, at most.
    """
    steps, origins = check_count("steps", steps, 1, MAX_STEPS), check_count("origins", origins)
    coverage = check_number("coverage", coverage, 0, 0.999)
    cases = []
    for i, each in enumerate(series):
        rows = len(each.y)
        ahead = max(min(steps, rows // 4), 1)
        for origin in rolling_origins(rows, ahead, origins, rows // 2):
            past, actual = each.head(origin), each.y[origin : origin + ahead]
            if (
                np.count_nonzero(~np.isnan(past.y)) >= core.LEAST_VALUES
                and np.isfinite(actual).any()
            ):
                with suppress(ValueError):
                    cases.append((i, past, settings.options(past), ahead))
    models = fit_models([c[1] for c in cases], [c[2] for c in cases], settings, execution)

    windows: list[list[np.ndarray]] = [[] for _ in series]
    for (i, past, options, ahead), model in zip(cases, models, strict=True):
        origin, model = len(past.y), replace(model, is_local=False)
        actual, u = series[i].y[origin : origin + ahead], series[i].u[origin : origin + ahead]
        naive = seasonal_naive(past.y, _naive_period(model, options.periods, origin), ahead)
        bounds = model.interval(u, coverage, settings.seed)
        columns = [np.full(ahead, origin), np.arange(1, ahead + 1), actual, naive, *bounds]
        windows[i].append(np.column_stack([*columns, model.forecast(u)])[~np.isnan(actual)])
    return [_table(each, own) if own else None for each, own in zip(series, windows, strict=True)]


def _naive_period(model: ForecastModel, calendar: Sequence[int], rows: int) -> int:
    periods = [period for period in calendar if 1 < period <= rows]
    return max(periods or model.smoothing.periods, default=1)


def _table(series: EvenSeries, windows: list[np.ndarray]) -> pd.DataFrame:
    origin, step, *others = np.vstack(windows).T
    columns = dict(zip(["actual", "naive", "lower", "upper", "prediction"], others, strict=True))
    index = None
    if series.stamps is not None and series.places is not None:
        rows = np.zeros(series.places.max() + 1, dtype=np.int64)
        rows[series.places] = np.arange(len(series.places))
        index = series.stamps[rows[(origin + step - 1).astype(np.int64)]]
    return pd.DataFrame({"origin": origin.astype(int), "step": step.astype(int), **columns}, index)
