"""Pictures of a GMDH model. `output` counts a model's targets, or its classes' log-odds, from 0."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fewfit.arrays import Floats
from fewfit.gmdh.base import GMDHEstimator
from fewfit.gmdh.model import GMDHModel, Network
from fewfit.plot import style
from fewfit.plot.effects import effect_on_codes, in_panels
from fewfit.settings import check_count

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 5000
_ROWS_MADE_UP = 195


def network(model: GMDHEstimator, output: int = 0, ax: "Axes | None" = None) -> "Axes":
    """What each node reads, with the names of `formula()`. Of averaged networks, the first."""
    fitted = _fitted(model, output)
    shown = fitted.outputs[output][0].step.network
    earlier = [path for members in fitted.outputs[:output] for path in members]
    first_number = 1 + sum(len(path.step.network.nodes) for path in earlier)
    places, tallest = _layout(shown)
    depth = max((x for x, _ in places), default=0)
    ax = style.axes(ax, (min(4 + 0.8 * depth, 14), min(max(2.5, 1 + 0.36 * tallest), 16)))
    end = (depth + 1.3, 0.5)

    parts: list[Any] = [*shown.inputs, *shown.nodes]
    largest = max((abs(part.weight) for part in parts), default=0)
    for part, place in zip(parts, places, strict=True):
        if part.weight:
            width = 0.3 + 2.5 * abs(part.weight) / largest
            _link(ax, place, end, color=style.ACCENT, linewidth=width, alpha=0.3)
    for node, place in zip(shown.nodes, places[len(shown.inputs) :], strict=True):
        for slot in {node.p, node.q}:
            _link(ax, places[slot], place, color=style.MODEL, linewidth=0.8, alpha=0.7)

    names = fitted.design.names
    for input, place in zip(shown.inputs, places, strict=False):
        _box(ax, place, style.plain(names[input.regressor], 28), "right", style.MEASURED)
    for number, place in enumerate(places[len(shown.inputs) :], first_number):
        _box(ax, place, f"z{number}", "center", style.MODEL)
    _box(ax, end, _output_name(fitted, output), "left", style.ACCENT)
    ax.set(xlim=(-0.05, end[0] + 0.05), ylim=(1, 0))
    ax.set_axis_off()
    return ax


def path(model: GMDHEstimator, ax: "Axes | None" = None) -> "Axes":
    """Held-out error against size, with the size that was chosen."""
    fitted = _fitted(model, 0)
    steps, ax = model.path_, style.axes(ax)
    chosen = steps[steps["chosen"]]
    ax.plot(steps["size"], steps["score"], "o-", color=style.MODEL, markersize=4)
    ax.plot(chosen["size"], chosen["score"], "o", color=style.ACCENT, markersize=9, label="chosen")
    if steps["score"].max() > 10 * steps["score"].min() > 0:
        ax.set_yscale("log")
    ax.set_xlabel("terms" if model.method in ("combi", "multi") else "nodes")
    ax.set_ylabel("held-out log loss" if fitted.classes else "held-out RMSE")
    ax.locator_params(axis="x", integer=True)
    ax.legend(frameon=False)
    return ax


def predicted_against_actual(
    model: Any, X: Any, y: Any, output: int = 0, ax: "Axes | None" = None
) -> "Axes":
    """For any regressor. Of many rows, 5,000 evenly spaced ones are drawn."""
    predicted = np.asarray(model.predict(X))
    if hasattr(model, "classes_") or predicted.size != np.size(y):
        raise ValueError("This plot needs a regressor, and a y with one value for each prediction.")
    targets = pd.DataFrame(y)
    check_count("output", output, 0, targets.shape[1] - 1)
    rows = slice(None, None, -(-len(targets) // _MOST_POINTS))
    actual = targets.iloc[rows, output].to_numpy(float)
    predicted = predicted.reshape(targets.shape)[rows, output]
    ax = style.axes(ax, (4.4, 4.2))
    opacity = float(np.clip(20 / np.sqrt(len(actual)), 0.2, 0.8))
    ax.scatter(actual, predicted, s=10, color=style.MODEL, alpha=opacity, linewidths=0)
    ends = [np.nanmin([actual, predicted]), np.nanmax([actual, predicted])]
    ax.plot(ends, ends, color=style.MEASURED, linewidth=1)
    name = targets.columns[output]
    name = style.plain(name) if isinstance(name, str) else "y"
    ax.set(xlabel=f"actual {name}", ylabel=f"predicted {name}")
    return ax


def effects(
    model: GMDHEstimator, X: Any = None, output: int = 0, max_variables: int = 9, y: Any = None
) -> "list[Axes]":
    """The output against each variable, the most important first.

    It is averaged over the rows of `X`, and `y` draws the data too. Without `X`, each of the other
    variables takes its training values, whatever the rest are.
    """
    fitted = _fitted(model, output)
    regressors = {i.regressor for p in fitted.outputs[output] for i in p.step.network.inputs}
    used = set(fitted.design.sources[list(regressors)])
    order = [j for j in np.argsort(-model.feature_importances_, kind="stable") if j in used]
    order = order[: check_count("max_variables", max_variables)]
    return in_panels(model, order, _rows(model, X, y), y, _named(model, output))


def effect(
    model: GMDHEstimator,
    variable: str,
    X: Any = None,
    output: int = 0,
    ax: "Axes | None" = None,
    y: Any = None,
) -> "Axes":
    """One panel of `effects`."""
    name = _named(model, output)
    return effect_on_codes(model, variable, _rows(model, X, y), y, name, ax)


def _named(model: GMDHEstimator, output: int) -> Any:
    count = len(_fitted(model, output).outputs)
    return model._output_names()[output - count]


def _rows(model: GMDHEstimator, X: Any, y: Any) -> Floats:
    if X is None and y is not None:
        raise ValueError("y needs its X.")
    return _made_up_rows(model) if X is None else model._encode(X, notes=False)


def _fitted(model: GMDHEstimator, output: int) -> GMDHModel:
    check_is_fitted(model)
    check_count("output", output, 0, len(model.model_.outputs) - 1)
    return model.model_


def _output_name(fitted: GMDHModel, output: int) -> str:
    if fitted.classes is None:
        return style.plain(fitted.targets[output], 28)
    label = fitted.classes.labels[output - len(fitted.outputs)]
    return f"log-odds of {style.plain(label, 18)}"


def _layout(shown: Network) -> tuple[list[tuple[float, float]], int]:
    """Each slot's layer and height, near what it reads, and the most slots in a layer."""
    count = len(shown.inputs)
    depths, layers = [0] * count, defaultdict(list)
    for slot, node in enumerate(shown.nodes, count):
        depths.append(1 + max(depths[node.p], depths[node.q]))
        layers[depths[-1]].append(slot)
    heights = {slot: (slot + 0.5) / count for slot in range(count)}
    for depth, slots in sorted(layers.items()):
        nodes = {slot: shown.nodes[slot - count] for slot in slots}
        slots.sort(key=lambda slot: heights[nodes[slot].p] + heights[nodes[slot].q])
        # Staggered, so that a line that skips a layer does not run through its nodes.
        shift = 0.35 + 0.15 * (depth % 3)
        heights |= {slot: (i + shift) / len(slots) for i, slot in enumerate(slots)}
    tallest = max([count, *map(len, layers.values())])
    return [(depth, heights[slot]) for slot, depth in enumerate(depths)], tallest


def _link(ax: "Axes", start: tuple[float, float], end: tuple[float, float], **look: Any) -> None:
    share = np.linspace(0, 1, 24)
    eased = share * share * (3 - 2 * share)
    ax.plot(start[0] + share * (end[0] - start[0]), start[1] + eased * (end[1] - start[1]), **look)


def _box(ax: "Axes", place: tuple[float, float], text: str, align: str, colour: str) -> None:
    box = {"boxstyle": "round,pad=0.3", "facecolor": "white", "edgecolor": colour}
    ax.text(*place, text, ha=align, va="center", fontsize=8, bbox=box)


def _made_up_rows(model: GMDHEstimator) -> Floats:
    """Encoded rows in which each number is spread as in training, and each category evenly."""
    fitted, random = model.model_, np.random.default_rng(0)
    codes = np.zeros((_ROWS_MADE_UP, len(fitted.schema.columns)))
    for j, column in enumerate(fitted.schema.columns):
        codes[:, j] = random.permutation(_ROWS_MADE_UP) % max(1, len(column.categories))
    for i in fitted.used_regressors:
        if (regressor := fitted.design.regressors[i]).kind == "value":
            values = np.resize(fitted.quantiles_of([i])[0], _ROWS_MADE_UP)
            codes[:, regressor.column] = random.permutation(values)
    return codes
