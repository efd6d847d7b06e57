"""Pictures of differential equations."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fewfit.dynamics.ode.comparison import Comparison
from fewfit.dynamics.ode.estimator import ODEModel
from fewfit.dynamics.ode.runs import by_name
from fewfit.plot import style
from fewfit.table.names import Names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_RUNS = 12
_GRID = 40


def runs(comparison: Comparison) -> "list[Axes]":
    """Each state's measurements and free simulation, from `ODEModel.evaluate`, coloured by run."""
    system = comparison.system
    names, shown = system.layout.measured, comparison.runs[:_MOST_RUNS]
    axes = style.panels(len(names), columns=1, size=(7.0, 2.3), sharex=True)
    for k, run in enumerate(shown):
        times, line = comparison.curve(k)
        for j, ax in enumerate(axes):
            ax.plot(run.times, run.states[:, j], ".", color=style.color(k), markersize=4, alpha=0.6)
            ax.plot(times, line[:, j], color=style.color(k), linewidth=1.2, label=f"run {k}")
    measured = np.vstack([run.states for run in shown])
    for ax, name, values in zip(axes, names, measured.T, strict=True):
        ax.set_ylabel(style.plain(name))
        # A run that diverges must not flatten the rest.
        low, high = np.nanmin(values), np.nanmax(values)
        ax.set_ylim(
            *np.clip(ax.get_ylim(), 2 * low - high - (low == high), 2 * high - low + (low == high))
        )
    unit = system.layout.time_unit
    axes[-1].set_xlabel(unit or style.plain(system.layout.time_column or "t"))
    if len(shown) > 1:
        axes[0].legend(frameon=False, fontsize=8, ncols=min(len(shown), 6))
    return axes


def phase_plane(
    model: ODEModel,
    comparison: Comparison | None = None,
    states: Sequence[str] | None = None,
    u: Any = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The flow of two states under constant inputs `u`, with the equilibria: filled if stable.

    With one state it is the rate against the state. With more than two, the flow depends on the
    others too, so only the runs of `comparison` and the equilibria are drawn.
    """
    system, ax = model.model_, style.axes(ax)
    names = Names(model.states_).find_all(states) or model.states_[:2]
    if len(names) != min(2, len(model.states_)):
        raise ValueError(f"states must name two of the states; got {states!r}.")
    pair = [model.states_.index(name) for name in names]
    inputs = by_name(u, system.layout.read, "u")
    margins = 0.15 * np.where(system.high > system.low, system.high - system.low, system.sizes)
    low, high = system.low - margins, system.high + margins
    axes = [np.linspace(low[j], high[j], _GRID if len(pair) == 2 else 200) for j in pair]
    if len(model.states_) <= 2:
        points = np.empty((len(axes[0]) ** len(pair), len(pair)))
        points[:, pair] = np.column_stack([grid.ravel() for grid in np.meshgrid(*axes)])
        rates = system.compiled.values(np.column_stack([points, np.tile(inputs, (len(points), 1))]))
        if len(pair) == 1:
            ax.axhline(0, color=style.FAINT, linewidth=1)
            ax.plot(axes[0], rates[:, 0], color=style.MODEL)
        else:
            flow = [np.ma.masked_invalid(rates[:, j].reshape(_GRID, _GRID)) for j in pair]
            ax.streamplot(
                axes[0], axes[1], flow[0], flow[1], color=style.FAINT, linewidth=0.7, arrowsize=0.7
            )
    if comparison is not None and len(pair) == 2:
        for k, run in enumerate(comparison.runs[:_MOST_RUNS]):
            _, line = comparison.curve(k)
            ax.plot(*line[:, pair].T, color=style.color(k), linewidth=1.2)
            if max(pair) < run.states.shape[1]:
                ax.plot(*run.states[:, pair].T, ".", color=style.color(k), markersize=5, alpha=0.6)
    for *point, stability, _ in model.equilibria(u).itertuples(index=False):
        face = style.MEASURED if stability.startswith("stable") else "white"
        place = [*(point[j] for j in pair), 0][:2]
        ax.plot(*place, "o", color=style.MEASURED, markerfacecolor=face, zorder=3)
    ax.set(xlim=axes[0][[0, -1]], xlabel=style.plain(names[0]))
    ax.set_ylabel(style.plain(names[1] if len(pair) == 2 else f"d {names[0]}/dt"))
    if len(pair) == 2:
        ax.set_ylim(axes[1][0], axes[1][-1])
    return ax
