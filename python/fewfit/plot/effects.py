"""What one variable does to any model's prediction, averaged over rows."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fewfit.arrays import Floats
from fewfit.plot import style
from fewfit.predictors import Predictor
from fewfit.settings import check_choice, check_count
from fewfit.table.schema import Column, category_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ROWS_TO_AVERAGE, _MOST_POINTS = 200, 400
_GRID, _MOST_CATEGORIES, _MOST_BINS = 41, 12, 15
# Positive values that span this factor get a logarithmic axis.
_DECADES = 300


def effects(
    model: Predictor, X: Any, y: Any = None, output: Any = None, max_variables: int = 9
) -> "list[Axes]":
    """An `effect` for each variable, those that move the prediction most first."""
    codes = model._encode(X, notes=False)
    rows = codes[:: -(-len(codes) // _ROWS_TO_AVERAGE)]

    def influence(column: int) -> float:
        moved = rows.copy()
        moved[:, column] = np.roll(rows[:, column], len(rows) // 3 + 1)
        return float(np.nansum(np.abs(model._evaluate(moved) - model._evaluate(rows))))

    order = sorted(np.flatnonzero(model.used_columns()).tolist(), key=influence, reverse=True)
    order = order[: check_count("max_variables", max_variables)]
    return in_panels(model, order, codes, y, output)


def in_panels(
    model: Predictor, columns: list[int], codes: Floats, y: Any, output: Any
) -> "list[Axes]":
    """The effects of these columns, on one scale."""
    panels = style.panels(max(1, len(columns)), sharey=True)
    if not columns:
        panels[0].set_title("The model is a constant.")
    for i, (ax, j) in enumerate(zip(panels, columns, strict=False)):
        effect_on_codes(model, model.model_.schema.names[j], codes, y, output, ax)
        if i % 3:
            ax.set_ylabel("")
    return panels


def effect(
    model: Predictor,
    variable: str,
    X: Any,
    y: Any = None,
    output: Any = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The mean prediction when every row of `X` has one value of `variable` (Friedman 2001).

    With `y` the data is drawn too. `output` names a target or a class; by default it is the first
    target, the second of two classes, or the first of more. A class is shown by its log-odds, or
    with `y` by its probability beside its share of the rows.
    """
    return effect_on_codes(model, variable, model._encode(X, notes=False), y, output, ax)


def effect_on_codes(
    model: Predictor, variable: str, codes: Floats, y: Any, output: Any, ax: "Axes | None"
) -> "Axes":
    """As `effect`, for rows that are encoded already."""
    schema, names = model.model_.schema, list(model._output_names())
    ranges = {schema.names[each.column]: each for each in model.profile_.ranges}
    own = ranges[check_choice("variable", variable, ranges)]
    classes, column, ax = hasattr(model, "classes_"), schema.columns[own.column], style.axes(ax)
    default = names[-1 if classes and len(names) == 2 else 0]
    shown = names.index(default if output is None else check_choice("output", output, names))
    values = codes[:, own.column]
    is_logarithmic = column.kind == "number" and _spans_decades(values)
    grid = _grid(column, values, is_logarithmic)

    rows = np.tile(codes[:: -(-len(codes) // _ROWS_TO_AVERAGE)], (len(grid), 1, 1))
    rows[:, :, own.column] = grid[:, None]
    results = model._evaluate(rows.reshape(-1, codes.shape[1]))[:, shown].reshape(len(grid), -1)
    label, actual = style.plain(names[shown], 18 if classes else 28), None
    if y is not None and classes:
        results, label = 0.5 + np.tanh(results / 2) / 2, f"probability of {label}"
        actual = (pd.Series(y).map(category_text) == category_text(names[shown])).to_numpy(float)
    elif y is not None:
        actual = pd.DataFrame(y).iloc[:, shown].to_numpy(float)
    elif classes:
        label = f"log-odds of {label}"
    if actual is not None and _spans_decades(actual) and (results > 0).all():
        ax.set_yscale("log")
        means = np.exp(np.log(results).mean(axis=1))
    else:
        means = pd.DataFrame(results).mean(axis=1).to_numpy()

    if column.kind == "category":
        ax.plot(means, "o", color=style.MODEL, zorder=3)
        levels = ["missing" if np.isnan(c) else column.categories[int(c)] for c in grid]
        ax.set_xticks(range(len(grid)), [style.plain(level, 14) for level in levels])
        ax.margins(x=0.15)
        places = pd.Index(grid).get_indexer(values).astype(float)
        values = np.where(places < 0, np.nan, places)
    else:
        ax.plot(_on_axis(column, grid), means, color=style.MODEL, linewidth=2, zorder=3)
        if is_logarithmic:
            ax.set_xscale("log")
    if actual is not None:
        _draw_data(ax, column, values, actual, classes)
    if column.kind == "date" or (column.kind == "category" and len(grid) > 3):
        for tick in ax.get_xticklabels():
            tick.set(rotation=35, horizontalalignment="right")
    ax.set(xlabel=style.plain(column.name, 32), ylabel=label)
    return ax


def _spans_decades(values: Floats) -> bool:
    """And is skewed by them, as values spread evenly from 0 are not."""
    present = values[~np.isnan(values)]
    if not present.size or present.min() <= 0:
        return False
    return bool(
        present.max() > _DECADES * present.min() and present.mean() > 2 * np.median(present)
    )


def _grid(column: Column, values: Floats, is_logarithmic: bool) -> Floats:
    if column.kind == "category":
        counts = pd.Series(values[~(values < 0)]).value_counts(dropna=False)
        return np.sort(counts.index[:_MOST_CATEGORIES].to_numpy(float))
    present = values[~np.isnan(values)]
    if not present.size:
        return np.zeros(1)
    even = (np.geomspace if is_logarithmic else np.linspace)(present.min(), present.max(), _GRID)
    return np.union1d(even, np.quantile(present, np.linspace(0, 1, _GRID)))


def _on_axis(column: Column, values: Floats) -> Any:
    return pd.to_datetime(values, unit="D") if column.kind == "date" else values


def _draw_data(ax: "Axes", column: Column, values: Floats, actual: Floats, classes: bool) -> None:
    data = pd.DataFrame({"x": values, "y": actual}).dropna()
    if classes:
        bins = int(np.clip(len(data) // 20, 2, _MOST_BINS))
        few = column.kind == "category" or data["x"].nunique() <= _MOST_BINS
        keys = data["x"] if few else bins * data["x"].rank() // (len(data) + 1)
        data = data.groupby(keys.to_numpy()).mean()
    data = data.iloc[:: max(1, -(-len(data) // _MOST_POINTS))]
    if column.kind == "category":
        spread = 0.15 if classes else np.random.default_rng(0).uniform(-0.25, 0.25, len(data))
        data = data.assign(x=data["x"] + spread)
    look: Any = {"s": 22, "alpha": 0.8} if len(data) <= 60 else {"s": 8, "alpha": 0.35}
    x = _on_axis(column, data["x"].to_numpy())
    ax.scatter(x, data["y"], color=style.MEASURED, linewidths=0, **look)
