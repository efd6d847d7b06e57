"""Pictures of a piecewise-affine model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fewfit._core import Execution
from fewfit._core import pwa as core
from fewfit.plot import style
from fewfit.pwa import PWARegressor

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GRID = 300
_MOST_POINTS = 2000


def regions(
    model: PWARegressor,
    X: Any = None,
    y: Any = None,
    columns: Sequence[str] | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The regions over two regressors, or the pieces of the curve over one.

    Other regressors stay at their training means. `columns` defaults to the two that move the
    borders most. Rows of `X` are drawn in the colour of their own mode; a curve also needs `y`.
    """
    modes, names = model.model_.modes, model.regressor_names_
    if columns is None:
        influence = np.ptp(modes.scores[:, :-1], axis=0) * modes.spreads
        shown = sorted(np.argsort(-influence, kind="stable")[:2])
    else:
        shown = [names.index(name) for name in columns if name in names]
    if not 1 <= len(shown) <= 2 or len(shown) != len(shown if columns is None else columns):
        raise ValueError(f"Choose one or two columns to draw, from {names}.")
    ends = modes.means + np.outer([-2, 2], modes.spreads)
    if X is not None:
        rows = model.model_.design.matrix(model._encode(X))
        ends = np.array([rows.min(axis=0), rows.max(axis=0)])
    ticks = np.meshgrid(*(np.linspace(ends[0, j], ends[1, j], _GRID) for j in shown))
    grid = np.tile(modes.means, (ticks[0].size, 1))
    grid[:, shown] = np.column_stack([values.ravel() for values in ticks])
    arguments = modes.equations, modes.scores, grid, Execution(1)
    labels = core.predict_mode(*arguments)

    ax = style.axes(ax)
    colors = np.array([style.color(mode) for mode in range(model.n_modes_)])
    if len(shown) == 2:
        from matplotlib.colors import ListedColormap

        image = np.reshape(labels, (_GRID, _GRID))
        extent = (*ends[:, shown[0]], *ends[:, shown[1]])
        look: Any = {"alpha": 0.2, "origin": "lower", "aspect": "auto", "interpolation": "nearest"}
        ax.imshow(
            image, ListedColormap(colors), vmin=-0.5, vmax=len(colors) - 0.5, extent=extent, **look
        )
    curve = core.predict(*arguments) if len(shown) == 1 else np.full(len(grid), np.nan)
    for mode, color in enumerate(colors):
        ax.plot(grid[labels == mode, shown[0]], curve[labels == mode], color, label=f"mode {mode}")
    if X is not None and (len(shown) == 2 or y is not None):
        some = slice(None, None, -(-len(rows) // _MOST_POINTS))
        heights = rows[:, shown[1]] if len(shown) == 2 else np.ravel(y)
        tints = colors[model.predict_mode(X)[some]]
        ax.scatter(rows[some, shown[0]], heights[some], s=6, c=tints, alpha=0.6, linewidths=0)
    ax.set_xlabel(style.plain(names[shown[0]]))
    ax.set_ylabel(style.plain(names[shown[1]] if len(shown) == 2 else model.model_.target))
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax
