"""Pictures of an equation. `output` counts a model's targets, or its classes' log-odds, from 0."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fewfit.arrays import Floats
from fewfit.equation import EquationRegressor
from fewfit.equation.base import EquationEstimator
from fewfit.equation.model import Equation
from fewfit.plot import style
from fewfit.settings import check_choice, check_count

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GRID, _MOST_POINTS = 300, 2000
# Positive values that span this factor, and crowd at its low end, get a logarithmic axis.
_WIDE_SPAN = 20


def curve(
    model: EquationRegressor,
    X: Any,
    y: Any,
    variable: str | None = None,
    coverage: float = 0.9,
    output: int = 0,
    ax: "Axes | None" = None,
) -> "Axes":
    """The data with the equation's curve, and the band that holds `coverage` of new rows.

    Other variables stay at their typical values, and each point is moved there with its own error.
    By default `variable` is the one that moves the equation most.
    """
    equation, codes, actual, predicted = _rows(model, X, y, output)
    schema, typical = model.model_.schema, model.profile_.typical_row()
    numbers = {schema.names[j]: j for j in equation.columns if schema.columns[j].kind != "category"}
    if not numbers:
        raise ValueError("The equation reads no column of numbers, so it has no curve.")

    def along(column: int, values: Floats) -> Floats:
        rows = np.zeros((len(values), codes.shape[1]))
        rows[:, list(typical)] = list(typical.values())
        rows[:, column] = values
        return model._evaluate(rows)[:, output]

    if variable is None:
        variable = max(numbers, key=lambda n: np.nanstd(along(numbers[n], codes[:, numbers[n]])))
    column, ax = numbers[check_choice("variable", variable, numbers)], style.axes(ax)
    values = codes[:, column]
    space = np.geomspace if _suits_logarithm(values) else np.linspace
    grid = space(np.nanmin(values), np.nanmax(values), _GRID)
    line, moved = along(column, grid), along(column, values)
    points = moved * actual / predicted if equation.relative else moved + actual - predicted
    low, high = model.profile_.errors[output].bounds(line, coverage)

    ax.fill_between(
        grid, low, high, color=style.MODEL, alpha=0.15, lw=0, label=f"{coverage:.0%} band"
    )
    _scatter(ax, values, points)
    ax.plot(grid, line, color=style.MODEL, linewidth=2, label="equation")
    if space is np.geomspace:
        ax.set_xscale("log")
    if _suits_logarithm(np.concatenate([points, low])) and (
        space is np.geomspace or equation.relative
    ):
        ax.set_yscale("log")
    held = ", others at typical values" if len(equation.columns) > 1 else ""
    ax.set(xlabel=style.plain(variable), ylabel=style.plain(model.model_.targets[output]) + held)
    ax.legend(frameon=False)
    return ax


def residuals(
    model: EquationRegressor, X: Any, y: Any, output: int = 0, ax: "Axes | None" = None
) -> "Axes":
    """Each row's error against its prediction, in percent if the errors are relative."""
    equation, _, actual, predicted = _rows(model, X, y, output)
    ax, target = style.axes(ax), style.plain(model.model_.targets[output])
    errors = actual - predicted
    _scatter(ax, predicted, 100 * errors / predicted if equation.relative else errors)
    ax.axhline(0, color=style.MODEL)
    if _suits_logarithm(predicted):
        ax.set_xscale("log")
    unit = " (%)" if equation.relative else ""
    ax.set(xlabel=f"predicted {target}", ylabel=f"measured − predicted{unit}")
    return ax


def path(model: EquationEstimator, output: int = 0, ax: "Axes | None" = None) -> "Axes":
    """The error on the training rows against size, with the equation that is in use."""
    used = _equation(model, output)
    own, ax = model.model_.paths[output], style.axes(ax)
    scores = [equation.score for equation in own.equations]
    ax.plot([equation.size for equation in own.equations], scores, "o-", color=style.MODEL, ms=4)
    if used.relative == own.equations[0].relative:
        label = "your form" if used is own.given else "chosen"
        ax.plot(used.size, used.score, "o", color=style.ACCENT, markersize=9, label=label)
        ax.legend(frameon=False)
    if max(scores) > 10 * min(scores) > 0:
        ax.set_yscale("log")
    error = "RMSE of logarithms" if own.equations[0].relative else "RMSE"
    ax.set(xlabel="constants", ylabel=error if model.model_.classes is None else "log loss")
    ax.locator_params(axis="x", integer=True)
    return ax


def _equation(model: EquationEstimator, output: int) -> Equation:
    check_is_fitted(model)
    equations = model.model_.equations
    return equations[check_count("output", output, 0, len(equations) - 1)]


def _rows(
    model: EquationRegressor, X: Any, y: Any, output: int
) -> tuple[Equation, Floats, Floats, Floats]:
    """The equation, and the codes, targets and predictions of the rows to draw."""
    equation = _equation(model, output)
    if model.model_.classes is not None:
        raise ValueError("This picture is of a quantity; for classes see fewfit.plot.effects.")
    codes = model._encode(X, notes=False)
    actual = pd.DataFrame(y).iloc[:, output].to_numpy(float)
    if len(actual) != len(codes):
        raise ValueError(f"X has {len(codes)} rows, but y has {len(actual)}.")
    step = -(-len(codes) // _MOST_POINTS)
    return equation, codes[::step], actual[::step], model._evaluate(codes[::step])[:, output]


def _scatter(ax: "Axes", x: Floats, y: Floats) -> None:
    few = len(x) <= 200
    ax.scatter(x, y, s=18 if few else 6, color=style.MEASURED, alpha=0.9 if few else 0.4, lw=0)


def _suits_logarithm(values: Floats) -> bool:
    low, median, high = np.nanpercentile(values, [0, 50, 100])
    return bool(low > 0 and high > _WIDE_SPAN * low and median < (low + high) / 4)
