"""Pictures of the result of `cluster_inputs`."""

from typing import TYPE_CHECKING

import numpy as np
from sklearn.utils.validation import check_is_fitted

from fewfit.plot import style
from fewfit.table.names import Names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fewfit.sensitivity import InputClusters

_MOST_LINES = 300
_MOST_DOTS = 3000


def indices(result: "InputClusters", ax: "Axes | None" = None) -> "Axes":
    """The grouping's indices against the number of groups."""
    check_is_fitted(result)
    ax, path = style.axes(ax), result.path_
    for i, (name, label) in enumerate(
        [("s_c", "$S_c$"), ("s_cz", "$S_{cz}$"), ("s_u_total", "$S_u^T$")]
    ):
        ax.plot(path["size"], path[name], marker="o", color=style.color(i), label=label)
    ax.axhline(result.s_l, color=style.color(0), linestyle=":", label="$S_l$")
    ax.axvline(result.n_groups, color=style.FAINT, zorder=0)
    ax.set(xlabel="groups", ylabel="share of the variance")
    ax.set_xticks(path["size"][:: -(-len(path) // 12)])
    ax.legend(frameon=False, fontsize=9, ncols=2)
    return ax


def responses(result: "InputClusters", ax: "Axes | None" = None) -> "Axes":
    """Each sample's response, coloured by group, with the representatives in bold.

    One output is drawn against the points; several are averaged over the points.
    """
    check_is_fitted(result)
    ax, runs = style.axes(ax), result.runs
    if runs.values.shape[2] > 1:
        curves = runs.values.mean(axis=1)
        ax.set(xlabel="output", ylabel="mean over the points")
    else:
        curves = runs.values[:, np.argsort(runs.values.mean(axis=(0, 2))), 0]
        ax.set(
            xlabel="point, by mean response",
            ylabel=style.plain("".join(runs.outputs) or "response"),
        )
    marker = "o" if curves.shape[1] == 1 else None
    for sample in _thinned(len(curves), _MOST_LINES).tolist():
        ax.plot(
            curves[sample],
            color=style.color(result.labels[sample]),
            linewidth=0.6,
            alpha=0.4,
            marker=marker,
        )
    for group, sample in enumerate(result.representatives):
        label = f"{group}: {style.plain(runs.sample_name(sample))}"
        ax.plot(curves[sample], color=style.color(group), linewidth=2, label=label, marker=marker)
    ax.legend(frameon=False, fontsize=8)
    return ax


def descriptor(
    result: "InputClusters", name: str | None = None, ax: "Axes | None" = None
) -> "Axes":
    """One descriptor by group; by default the best ranked."""
    check_is_fitted(result)
    meaning = result.model_.meaning
    if meaning is None:
        raise ValueError("No descriptors of the samples were given.")
    schema = meaning.rules.model_.schema
    at = (
        int(meaning.scores.argmax())
        if name is None
        else schema.names.index(Names(schema.names).find(name))
    )
    ax, shown = style.axes(ax), _thinned(len(result.labels), _MOST_DOTS)
    labels = result.labels[shown]
    jitter = np.random.default_rng(0).uniform(-0.15, 0.15, len(shown))
    ax.scatter(
        labels + jitter, meaning.descriptors[shown, at], s=18, c=[style.color(g) for g in labels]
    )
    if categories := schema.columns[at].categories:
        ax.set_yticks(range(len(categories)), [style.plain(category) for category in categories])
    ax.set(xlabel="group", ylabel=style.plain(schema.names[at]), xticks=range(result.n_groups))
    return ax


def overview(result: "InputClusters", descriptors: int = 4) -> "list[Axes]":
    """The indices, the responses and the best descriptors, on one figure."""
    check_is_fitted(result)
    names = [] if result.ranking is None else list(result.ranking["descriptor"][:descriptors])
    first, second, *rest = style.panels(2 + len(names), columns=2, size=(4.6, 3.0))
    drawn = [descriptor(result, name, ax) for name, ax in zip(names, rest, strict=True)]
    return [indices(result, first), responses(result, second), *drawn]


def _thinned(count: int, most: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(count)[:most]
