"""The work of `fewfit forecast`. Imports the numerical stack."""

import warnings
from contextlib import suppress
from typing import Any

import pandas as pd

from fewfit.dynamics import Forecaster, GroupForecaster
from fewfit.dynamics.forecasting.backtesting import DEFAULT_STEPS
from fewfit.dynamics.forecasting.tables import timed_rows
from fewfit.prediction.tables import beside
from fewfit.table.roles import match_columns
from fewfit.text import counted
from fewfit.validation.origins import Backtest


def future_inputs(model: Forecaster, table: pd.DataFrame, time: str | None) -> pd.DataFrame:
    inputs = model.model_.inputs
    if inputs is None:
        raise ValueError("--future gives outside inputs, but the model has none; see --inputs.")
    return match_columns(timed_rows(model.model_, table, time), inputs.design.schema)


def horizon(
    model: Forecaster, steps: int | None, ahead: pd.DataFrame | None
) -> tuple[int, pd.DataFrame | None]:
    if ahead is not None and len(ahead) >= (steps or 1):
        return steps or len(ahead), ahead.iloc[:steps]
    if model.model_.used_signals:
        raise ValueError(
            f"The forecast needs the inputs for {counted(steps, 'step') if steps else 'the steps'} "
            "ahead. Add those rows with the target left empty, or give them with --future."
        )
    return steps or DEFAULT_STEPS, None


def results(model: Forecaster, steps: int, u: pd.DataFrame | None, coverage: float) -> pd.DataFrame:
    lower, upper = model.forecast_interval(steps, u, coverage)
    frame = pd.DataFrame({"lower": lower, "upper": upper, "prediction": model.forecast(steps, u)})
    named = frame.index.name is not None
    time = (
        frame.index.to_frame(index=False) if named else pd.DataFrame({"step": range(1, steps + 1)})
    )
    return beside(time, frame.reset_index(drop=True))


def with_short_times(results: pd.DataFrame) -> pd.DataFrame:
    """Times such as 0.30000000000000004 lose their last digits."""
    time = results.columns[-4]
    if results[time].dtype.kind != "f":
        return results
    return results.assign(**{time: results[time].map(lambda stamp: float(f"{stamp:.13g}"))})


def back_test(model: Forecaster | GroupForecaster, *data: Any, **options: Any) -> Backtest | None:
    """None if the series is too short. The fit has already said what is odd about it."""
    with warnings.catch_warnings(), suppress(ValueError):
        warnings.simplefilter("ignore")
        return model.backtest(*data, **options)
    return None


def scores(backtest: Backtest | None) -> Any:
    if backtest is None:
        return None
    if backtest.groups:
        return backtest.scores.reset_index()
    return {"steps": backtest.forecasts["step"].max(), **backtest.scores.iloc[0]}
