"""The MDL ranking, and the validation that cut it off."""

from typing import TYPE_CHECKING

import numpy as np

from fewfit.plot import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fewfit.selection import MDLSelector


def ranking(selector: "MDLSelector", ax: "Axes | None" = None, most: int = 25) -> "Axes":
    """The best columns' scores, with a line under the last one kept."""
    kept = len(selector.model_.kept)
    shown = selector.ranking_.head(min(most, max(kept + 5, 10)))
    ax = style.axes(ax, size=(6.4, 1.2 + 0.25 * len(shown)))
    places = np.arange(len(shown))
    colors = np.where(shown["kept"], style.MODEL, style.FAINT).tolist()
    if shown["pair_score"].notna().any():
        added = shown["pair_score"].fillna(0)
        ax.barh(
            places,
            added,
            fill=False,
            edgecolor=style.MODEL,
            hatch="///",
            linewidth=0,
            label="beside its best partner",
        )
    ax.barh(places, shown["score"], color=colors)
    if kept <= len(shown):
        ax.axhline(kept - 0.5, color=style.ACCENT, linestyle="--", label=f"cut-off: {kept} kept")
    else:
        ax.set_title(f"The first {len(shown)} of {kept} kept", fontsize=10)
    ax.set_yticks(places, [style.plain(name, 30) for name in shown["variable"]])
    ax.set_ylim(len(shown) - 0.4, -0.8)
    ax.set_xlabel("bits saved per row")
    ax.grid(axis="y", visible=False)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="lower right", frameon=False, fontsize=9)
    return ax


def cutoff(selector: "MDLSelector", ax: "Axes | None" = None) -> "Axes":
    """The validated score against the number of columns, with one standard error."""
    ax = style.axes(ax)
    size, score, error = (selector.path_[name] for name in ("size", "score", "std_error"))
    kept = len(selector.model_.kept)
    ax.fill_between(size, score - error, score + error, color=style.MODEL, alpha=0.15, linewidth=0)
    ax.plot(size, score, marker="o", markersize=3, color=style.MODEL)
    ax.axvline(kept, color=style.ACCENT, linestyle="--", label=f"cut-off: {kept} kept")
    ax.locator_params(axis="x", integer=True)
    ax.set_xlabel("variables, best first")
    ax.set_ylabel(f"validated {selector.model_.metric}")
    ax.legend(loc="lower right", frameon=False, fontsize=9)
    return ax
