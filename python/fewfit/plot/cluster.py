"""Pictures of a `PDDP` or a `PDDPSelector`."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fewfit.execution import on_threads
from fewfit.plot import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fewfit.cluster import PDDP, PDDPSelector

_BINS = 40
_MOST_POINTS = 1500
_MOST_IN_LEGEND = 8
_MOST_LABELLED_LEAVES = 40


def tree(model: "PDDP", ax: "Axes | None" = None) -> "Axes":
    """The tree, with each split as high as the variance that it and those below it explain."""
    check_is_fitted(model)
    ax = style.axes(ax)
    order = model.model_.members.get(0, [0])
    places = {-cluster - 1: (float(x), 0.0) for x, cluster in enumerate(order)}
    for at, split in reversed(list(enumerate(model.tree_))):
        (x0, y0), (x1, y1) = places[split.left], places[split.right]
        places[at] = (x0 + x1) / 2, y0 + y1 + 100 * split.explained_variance
        height = places[at][1]
        ax.plot([x0, x0, x1, x1], [y0, height, height, y1], color=style.MEASURED, linewidth=1.2)
    ax.scatter(range(len(order)), [0] * len(order), c=[style.color(c) for c in order], zorder=3)
    labelled = order if len(order) <= _MOST_LABELLED_LEAVES else []
    sizes = model.cluster_sizes_
    labels = [f"{cluster} ({sizes[cluster]:,.0f})" for cluster in labelled]
    ax.set_xticks(range(len(labels)), labels, rotation=90 if len(labels) > 8 else 0)
    ax.set(xlabel="cluster (size)", ylabel="variance explained, %")
    ax.grid(axis="x", visible=False)
    return ax


def scatter(model: "PDDP | PDDPSelector", X: Any, ax: "Axes | None" = None) -> "Axes":
    """The rows of `X` in their clusters' colours.

    More than two variables are shown along their first principal components. One is shown against
    the other column that parts the clusters best, or if there is none as a histogram.
    """
    ax, space = style.axes(ax), model.model_.space
    points = model._points_of(X)
    some = slice(None, None, -(-points.shape[0] // _MOST_POINTS))
    points = points[some]
    labels = model.model_.assign(points, on_threads(1))
    points = points.toarray() if hasattr(points, "toarray") else np.asarray(points, dtype=float)
    if points.shape[1] <= 2:
        points, names = points * space.scales, [style.plain(n, 32) for n in space.design.names]
    else:
        left, sizes, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
        points, names = left[:, :2] * sizes[:2], ["first component", "second component"]
    if not points.shape[1]:
        raise ValueError("There is one cluster, and no variable to draw.")
    if points.shape[1] == 1 and space.table is not None:
        schema = space.table.schema
        others = pd.DataFrame(model._encode(X, notes=False)[some], columns=schema.names)
        others = others.loc[:, [c.kind == "number" for c in schema.columns] & ~model.used_columns()]
        parted = (others.groupby(labels).transform("mean").var() / others.var()).dropna()
        if len(parted):
            points = np.column_stack([points, others[parted.idxmax()]])
            names.append(style.plain(parted.idxmax(), 32))
    edges = np.histogram_bin_edges(points[:, 0], _BINS).tolist()
    for cluster in np.unique(labels):
        own = points[labels == cluster].T
        look: Any = {"color": style.color(cluster), "label": f"{cluster}", "alpha": 0.6}
        if len(own) == 1:
            ax.hist(own[0], edges, **look)
        else:
            ax.scatter(own[0], own[1], s=10, linewidths=0, **look)
    ax.set(xlabel=names[0], ylabel=names[1] if len(names) > 1 else "rows")
    if model.n_clusters_ <= _MOST_IN_LEGEND:
        ax.legend(title="cluster", frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def projection(model: "PDDP", X: Any, split: int = 0, ax: "Axes | None" = None) -> "Axes":
    """The rows of `X` that reach one split, along its direction, coloured by their cluster."""
    return _projection(model, model._points_of(X), model.predict(X), split, style.axes(ax))


def projections(model: "PDDP", X: Any, most: int = 9) -> "list[Axes]":
    """The tree, and a `projection` for each of the first splits."""
    points, labels = model._points_of(X), model.predict(X)
    first, *rest = style.panels(min(len(model.tree_) + 1, most), size=(3.6, 2.8))
    drawn = [_projection(model, points, labels, split, ax) for split, ax in enumerate(rest)]
    return [tree(model, first), *drawn]


def agreement(selector: "PDDPSelector", ax: "Axes | None" = None) -> "Axes":
    """The share of the rows that stay in their cluster, against the number of variables kept."""
    check_is_fitted(selector)
    ax = style.axes(ax)
    path, kept = selector.path_, len(selector.variables_)
    ax.plot(path["size"], 100 * path["score"], color=style.MODEL, marker=".")
    if kept:
        ax.plot(kept, 100 * path["score"][kept - 1], "o", color=style.ACCENT, label=f"{kept} kept")
        ax.legend(frameon=False, loc="lower right")
    if len(path) > 50:
        ax.set_xscale("log")
    else:
        ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    ax.set(xlabel="variables kept", ylabel="rows in the same cluster, %")
    return ax


def _projection(model: "PDDP", points: Any, labels: np.ndarray, at: int, ax: "Axes") -> "Axes":
    if not 0 <= at < len(model.tree_):
        raise ValueError(f"There is no split {at}; the tree has {len(model.tree_)}.")
    split, clusters = model.tree_[at], model.model_.members[at]
    positions = points @ split.direction - split.origin @ split.direction
    parts = [positions[labels == cluster] for cluster in clusters]
    ax.hist(parts, _BINS, stacked=True, color=[style.color(cluster) for cluster in clusters])
    ax.axvline(0, color=style.MEASURED, linewidth=1, linestyle="--")
    ax.set_title(f"split {at}: {split.explained_variance:.1%} of the variance", fontsize=10)
    ax.set(xlabel="position along the direction", ylabel="rows")
    return ax
