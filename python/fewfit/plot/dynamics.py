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


def step_response(
    model: NARX, steps: int | None = None, u: Any = None, y: Any = None
) -> "list[Axes]":
    """A panel for each output, with its response to a unit step of each input.

    A nonlinear model is linearised at `u` and `y`, as by `NARX.summary`.
    """
    response = model.step_response(steps, u, y)
    outputs = response.columns.unique("output")
    axes = style.panels(len(outputs), 1, _WIDE, sharex=True)
    for ax, output in zip(axes, outputs, strict=True):
        for name, values in response[output].items():
            ax.plot(values, drawstyle="steps-post", linewidth=1.2, label=style.plain(name))
        ax.set_ylabel(style.plain(output))
    axes[0].legend(frameon=False, ncols=4, loc="lower right", bbox_to_anchor=(1, 1))
    axes[-1].set_xlabel(style.plain(response.index.name))
    return axes


def frequency_response(
    model: NARX, frequencies: Any = None, u: Any = None, y: Any = None
) -> "list[Axes]":
    """Bode's plot: the gain and the phase from each input to each output."""
    response = model.frequency_response(frequencies, u, y)
    gain, phase = style.panels(2, 1, _WIDE, sharex=True)
    for (output, source), values in response.loc[:, response.any()].items():
        label = f"{style.plain(source)} → {style.plain(output)}"
        gain.loglog(values.abs(), linewidth=1.2, label=label)
        degrees = np.unwrap(np.angle(values.to_numpy(), deg=True), period=360)
        phase.semilogx(response.index, degrees, linewidth=1.2)
    gain.set_ylabel("gain")
    if gain.lines:
        gain.legend(frameon=False, ncols=4, loc="lower right", bbox_to_anchor=(1, 1))
    # A dead time's phase falls without end.
    phase.set_ylim(bottom=max(phase.get_ylim()[0], -720))
    phase.set(xlabel=style.plain(response.index.name), ylabel="phase (degrees)")
    return [gain, phase]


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
