"""The work of `fewfit forecast`. Imports the numerical stack."""

import warnings

import numpy as np
import pandas as pd
from sklearn.base import clone

from fewfit.cli import predicting, records, tables
from fewfit.cli.output import note
from fewfit.dynamics import Forecaster
from fewfit.table.clock import read_stamps
from fewfit.table.timeline import Timeline
from fewfit.text import cell, counted, listed

_DEFAULT_STEPS = 12


def series(
    table: pd.DataFrame, target: str | None, time: str | None, inputs: list[str] | None
) -> tuple[pd.Series, pd.DataFrame | None, pd.DataFrame | None]:
    """The series up to its last value, its inputs, and the inputs in the rows after that."""
    targets, driving = tables.signal_targets(table, target), tables.find_all(table, inputs)
    if len(targets) > 1 or targets[0] in driving:
        raise ValueError("A forecast has one target, which cannot also be an input.")
    timeline = Timeline.of(table, time, None, [*targets, *driving])
    if unused := [name for name in table if name not in (*targets, *driving, timeline.time)]:
        note(
            f"Not using {listed(map(repr, unused))}; --inputs names columns that drive the series."
        )
    (table,) = timeline.parts
    y = table[targets[0]]
    if y.dtype.kind == "m":
        y = y.dt.total_seconds()
    end = len(y) - int(y.notna().to_numpy()[::-1].argmax())
    if not driving:
        return y.iloc[:end], None, None
    return y.iloc[:end], table[driving].iloc[:end], table[driving].iloc[end:]


def future_inputs(model: Forecaster, table: pd.DataFrame, time: str | None) -> pd.DataFrame:
    inputs = model.model_.inputs
    if inputs is None:
        raise ValueError("--future gives outside inputs, but the model has none; see --inputs.")
    (table,) = Timeline.of(table, time, None, inputs.design.schema.names).parts
    return records.signals_for(inputs, table)


def horizon(
    model: Forecaster, steps: int | None, ahead: pd.DataFrame | None
) -> tuple[int, pd.DataFrame | None]:
    if model.model_.inputs is None:
        return steps or _DEFAULT_STEPS, None
    if ahead is None or len(ahead) < (steps or 1):
        raise ValueError(
            f"The forecast needs the inputs for {counted(steps, 'step') if steps else 'the steps'} "
            "ahead. Add those rows with the target left empty, or give them with --future."
        )
    return steps or len(ahead), ahead.iloc[:steps]


def results(model: Forecaster, steps: int, u: pd.DataFrame | None, coverage: float) -> pd.DataFrame:
    lower, upper = model.forecast_interval(steps, u, coverage)
    frame = pd.DataFrame({"lower": lower, "upper": upper, "prediction": model.forecast(steps, u)})
    named = frame.index.name is not None
    time = (
        frame.index.to_frame(index=False) if named else pd.DataFrame({"step": range(1, steps + 1)})
    )
    if time.dtypes.iloc[0].kind == "f":
        time = time.map(lambda stamp: float(f"{stamp:.13g}"))
    return predicting.beside(time, frame.reset_index(drop=True))


def back_test(
    model: Forecaster, y: pd.Series, u: pd.DataFrame | None, steps: int
) -> dict[str, float] | None:
    """The last values forecast from those before. None if the series is too short or has gaps."""
    steps = min(steps, len(y) // 4)
    period = model.season_ or 1
    if not steps or y.iloc[-steps - period :].hasnans:
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if np.ptp(read_stamps(y.index)[1][-steps - period :]) >= steps + period:
            return None
        try:
            earlier = clone(model).fit(y.iloc[:-steps], None if u is None else u.iloc[:-steps])
            forecast = earlier.forecast(steps, None if u is None else u.iloc[-steps:])
        except ValueError:
            return None
    actual, naive = y.to_numpy(float)[-steps:], np.resize(y.iloc[-steps - period : -steps], steps)
    errors = [float(np.sqrt(np.mean((np.asarray(f) - actual) ** 2))) for f in (forecast, naive)]
    return {"steps": steps, "rmse": errors[0], "naive_rmse": errors[1]}


def back_test_text(scores: dict[str, float] | None) -> str:
    if scores is None:
        return ""
    return (
        f"\nForecasting the last {counted(int(scores['steps']), 'value')} from those before gives "
        f"an RMSE of {cell(scores['rmse'])}; repeating the past, {cell(scores['naive_rmse'])}.\n"
    )
