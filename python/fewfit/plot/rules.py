"""Each rule's coverage and error, and each variable's relevance."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np

from fewfit.plot import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fewfit.rules import AdaptiveBayesClassifier, HammingClassifier


def coverage(
    model: "HammingClassifier | AdaptiveBayesClassifier", ax: "Axes | None" = None, most: int = 15
) -> "Axes":
    """The rows that each rule decides, rightly and wrongly. Of many rules, the widest are shown."""
    table = model.to_frame()
    shown = table.sort_values("coverage", ascending=False, kind="stable").head(most).sort_index()
    ax = style.axes(ax, size=(7.2, 1.3 + 0.42 * len(shown)))
    places = np.arange(len(shown))
    share, error = 100 * shown["coverage"].to_numpy(float), shown["error"].to_numpy(float)
    right = share * (1 - error)
    ax.barh(places, right, 0.6, color=style.MODEL, label="right")
    bars = ax.barh(places, share * error, 0.6, left=right, color=style.ACCENT, label="wrong")
    ax.bar_label(bars, [f"{rate:.1%} wrong" for rate in error], padding=3, fontsize=8)
    texts = map(_label, shown["rule"], shown["conditions"], shown["class"])
    ax.set_yticks(places, list(texts), fontsize=8)
    ax.set_ylim(len(shown) - 0.4, -0.6)
    ax.set_xlim(0, 1.35 * share.max(initial=1))
    some = f" ({len(shown)} of {len(table)} rules)" if len(shown) < len(table) else ""
    ax.set_xlabel(f"% of training rows{some}")
    ax.grid(axis="y", visible=False)
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, fontsize=9)
    return ax


def relevance(model: "HammingClassifier", ax: "Axes | None" = None, most: int = 20) -> "Axes":
    """The errors that appear when a variable's conditions are removed."""
    used = np.flatnonzero(model.used_columns())
    shown = used[np.argsort(-model.relevance_[used], kind="stable")][:most]
    ax = style.axes(ax, size=(6.4, 1.2 + 0.25 * len(shown)))
    names = model.model_.schema.names
    ax.barh(range(len(shown)), 100 * model.relevance_[shown], color=style.MODEL)
    ax.set_yticks(range(len(shown)), [style.plain(names[j], 30) for j in shown])
    ax.invert_yaxis()
    ax.set_xlabel("% of training rows that become errors without it")
    ax.grid(axis="y", visible=False)
    return ax


def _label(number: int, premise: str, label: object) -> str:
    lines = textwrap.wrap(f"{number}. {label}: {premise}", 52, max_lines=2, placeholder=" …")
    return "\n".join(style.plain(line, 60) for line in lines)
