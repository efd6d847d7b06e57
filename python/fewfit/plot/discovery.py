"""How a discovery did on held-out rows."""

from typing import TYPE_CHECKING

import numpy as np

from fewfit.discovery.findings import Check, Findings
from fewfit.plot import style
from fewfit.text import cell

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CLASSES = 10


def held_out(findings: Findings, ax: "Axes | None" = None) -> "Axes":
    """Predicted against actual values, counts of classes, or a simulation beside the record."""
    ax, check = style.axes(ax), findings.outcome.evidence.check
    if check.labels:
        return _confusion(check, ax)
    actual, predicted = check.values.T
    name = style.plain(findings.survey.named("target")[0], 24)
    if findings.outcome.task in ("dynamics", "series"):
        ax.plot(actual, color=style.MEASURED, linewidth=1, label="measured")
        ax.plot(predicted, color=style.MODEL, linewidth=1.4, label="model")
        ax.set(xlabel="step", ylabel=name)
        ax.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1), fontsize=9)
        return ax
    ends = [np.nanmin(check.values), np.nanmax(check.values)]
    ax.plot(ends, ends, color=style.MEASURED, linewidth=1)
    ax.scatter(actual, predicted, s=12, color=style.MODEL, alpha=0.5, linewidths=0)
    ax.set(xlabel=f"actual {name}", ylabel="predicted")
    ax.locator_params(nbins=5)
    return ax


def comparison(findings: Findings, ax: "Axes | None" = None) -> "Axes":
    """The error of the whole chain, of each candidate and of the baselines."""
    ax, evidence = style.axes(ax), findings.outcome.evidence
    scores = evidence.scores
    errors = [100 * (1 - s.accuracy) if s.accuracy is not None else s.rmse or 0 for s in scores]
    colors = [style.ACCENT] + [style.MODEL] * len(evidence.candidates)
    colors += [style.FAINT] * (len(scores) - len(colors))
    bars = ax.barh(range(len(scores)), errors, color=colors)
    ax.bar_label(bars, [cell(float(f"{error:.3g}")) for error in errors], padding=3, fontsize=8)
    ax.set_yticks(range(len(scores)), [style.plain(score.model) for score in scores])
    ax.set(xlabel="RMSE" if evidence.chain.accuracy is None else "wrong, %", xticks=[])
    ax.margins(x=0.3)
    ax.invert_yaxis()
    ax.grid(visible=False)
    return ax


def _confusion(check: Check, ax: "Axes") -> "Axes":
    shown = np.sort(np.argsort(-check.values.sum(axis=1), kind="stable")[:_MOST_CLASSES])
    counts = check.values[np.ix_(shown, shown)]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    edges = np.arange(len(shown) + 1) - 0.5
    ax.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.6 else "black"
        size = 9 if len(shown) <= 5 else 6
        ax.text(column, row, f"{count:.0f}", ha="center", va="center", color=colour, fontsize=size)
    labels = [style.plain(check.labels[i], 15) for i in shown]
    crowded = len(labels) * max(map(len, labels)) > 32
    ax.set_xticks(range(len(shown)), labels, rotation=90 if crowded else 0)
    ax.set_yticks(range(len(shown)), labels)
    ax.set(xlabel="predicted", ylabel="actual")
    ax.invert_yaxis()
    ax.grid(visible=False)
    return ax
