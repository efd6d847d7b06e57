"""Pictures of dynamic models and forecasts."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fewfit.dynamics import NARX, Forecaster
from fewfit.dynamics.diagnostics import Evaluation
from fewfit.plot import style
from fewfit.text import cell

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WIDE = (8.0, 2.8)


def simulation(
    model: NARX, u: Any, y: Any, initial: int = 0, ax: "Axes | None" = None
) -> "list[Axes]":
    """Each output's free run against its measurement. `ax` serves a model with one output."""
    return evaluated(model.evaluate(u, y, initial), ax)


def evaluated(evaluation: Evaluation, ax: "Axes | None" = None) -> "list[Axes]":
    """The same, from the result of `NARX.evaluate`."""
    count = len(evaluation.outputs)
    if ax is not None and count > 1:
        raise ValueError(f"One axes cannot hold the model's {count} outputs; leave out ax.")
    axes = style.panels(count, 1, _WIDE, sharex=True) if ax is None else [ax]
    for j, (panel, error) in enumerate(zip(axes, evaluation.table["free_run_rmse"], strict=True)):
        measured = evaluation.measured[:, j]
        low, high = np.nanmin(measured), np.nanmax(measured)
        # A run that diverges leaves the picture, and does not flatten the measurement.
        run = np.clip(evaluation.free_run[:, j], 2 * low - high, 2 * high - low)
        panel.plot(measured, color=style.MEASURED, linewidth=1, label="measured")
        panel.plot(run, color=style.MODEL, linewidth=1, label=f"free run, RMSE {cell(error)}")
        panel.set_ylabel(style.plain(evaluation.outputs[j]))
        panel.legend(frameon=False, ncols=2, loc="lower right", bbox_to_anchor=(1, 1))
    axes[-1].set_xlabel("step")
    return axes


def correlations(model: NARX, u: Any, y: Any, output: int = 0) -> "list[Axes]":
    """One-step errors against their own past and each input's. Chance stays mostly in the band."""
    evaluation = model.evaluate(u, y)
    table = evaluation.correlations(output)
    errors = evaluation.measured[:, output] - evaluation.one_step[:, output]
    band = 1.96 / np.sqrt(np.isfinite(errors).sum())
    axes = style.panels(table.shape[1], sharey=True)
    for j, (ax, (name, values)) in enumerate(zip(axes, table.items(), strict=True)):
        shown = values if j else values.iloc[1:]
        ax.axhspan(-band, band, color=style.FAINT, alpha=0.5, linewidth=0)
        ax.bar(shown.index, shown, width=0.5, color=style.MODEL)
        ax.set(xlabel="lag", title=style.plain(name) if j else "earlier errors")
    axes[0].set_ylabel("correlation")
    return axes


def forecast(
    model: Forecaster, steps: int, u: Any = None, coverage: float = 0.9, ax: "Axes | None" = None
) -> "Axes":
    """The end of the series, its forecast, and the band that should hold `coverage` of values."""
    middle = model.forecast(steps, u)
    lower, upper = model.forecast_interval(steps, u, coverage)
    recent, clock = model.model_.recent[-max(60, 6 * steps) :], model.model_.clock
    ahead = np.arange(1 - len(recent), steps + 1)
    time = pd.Index(ahead, name="steps ahead") if clock is None else clock.at(ahead)
    if isinstance(time, pd.PeriodIndex):
        time = time.to_timestamp()
    elif isinstance(time, pd.TimedeltaIndex):
        time = time.total_seconds().rename("seconds")
    ax = style.axes(ax, (8.0, 3.6))
    ax.plot(time[:-steps], recent, color=style.MEASURED, linewidth=1, label="measured")
    ax.plot(time[-steps:], middle, ".-", markersize=3, color=style.MODEL, label="forecast")
    look: Any = {"color": style.MODEL, "alpha": 0.2, "linewidth": 0}
    ax.fill_between(time[-steps:], lower, upper, label=f"{coverage:.0%} interval", **look)
    ax.set(xlabel=style.plain(time.name or ""), ylabel=style.plain(model.model_.name))
    ax.legend(frameon=False, ncols=3, loc="lower right", bbox_to_anchor=(1, 1))
    return ax
