"""How a discovery did on held-out rows."""

from typing import TYPE_CHECKING

import numpy as np

from fewfit.discovery.findings import Check, Findings
from fewfit.plot import style
from fewfit.text import cell
from fewfit.validation import measures
from fewfit.validation.detection import Detection

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CLASSES = 10
_ERRORS = {"rmse": "RMSE", "relative_error": "relative error", "accuracy": "wrong, %"}
_ERRORS |= {"auc": "1 − AUC"}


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
    if findings.outcome.evidence.figure == "relative_error" and ends[0] > 0:
        ax.set(xscale="log", yscale="log")
    else:
        ax.locator_params(nbins=5)
    return ax


def comparison(findings: Findings, ax: "Axes | None" = None) -> "Axes":
    """The error of each candidate and of the baselines, with its standard error."""
    ax, outcome = style.axes(ax), findings.outcome
    evidence, figure = outcome.evidence, outcome.evidence.quoted_figure
    scores = outcome.scores_shown
    errors = np.array([getattr(score, figure) for score in scores])
    doubts = np.array([score.standard_errors.get(figure, 0) for score in scores])
    errors = 1 - errors if figure in ("accuracy", "auc") else errors
    errors, doubts = (100 * errors, 100 * doubts) if figure == "accuracy" else (errors, doubts)
    colors = [
        {"recommended": style.ACCENT, "baseline": style.FAINT}.get(outcome.role(s), style.MODEL)
        for s in scores
    ]
    look = {"ecolor": style.MEASURED, "elinewidth": 0.8}
    bars = ax.barh(range(len(scores)), errors, xerr=doubts, color=colors, error_kw=look)
    ax.bar_label(bars, [cell(float(f"{error:.3g}")) for error in errors], padding=3, fontsize=8)
    ax.set_yticks(range(len(scores)), [style.plain(score.model) for score in scores])
    ax.set(xlabel=_ERRORS.get(figure) or measures.NAMES.get(evidence.loss), xticks=[])
    ax.set_xlim(0, 1.45 * (errors + doubts).max() or 1)
    ax.invert_yaxis()
    ax.grid(visible=False)
    return ax


def precision_and_recall(findings: Findings, ax: "Axes | None" = None) -> "Axes":
    """For a rare class, against the probability from which rows are flagged."""
    ax, found = style.axes(ax), _detection(findings)
    thresholds, precision, recall = found.curve.T
    ax.plot(thresholds, 100 * precision, ".-", color=style.MODEL, markersize=3, label="precision")
    ax.plot(thresholds, 100 * recall, ".-", color=style.ACCENT, markersize=3, label="recall")
    ax.axvline(found.threshold, color=style.MEASURED, linewidth=1, linestyle="--")
    ax.set(xlabel=f"threshold for {style.plain(found.label, 18)}", ylabel="%", ylim=(0, 103))
    ax.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1), fontsize=9)
    return ax


def calibration(findings: Findings, ax: "Axes | None" = None) -> "Axes":
    """For a rare class, its share of the rows that were given each probability."""
    ax, found = style.axes(ax), _detection(findings)
    claimed, seen, counts = found.calibration.T
    doubts = np.sqrt(np.clip(seen * (1 - seen), 0, None) / counts)
    end = min(1.1 * max(claimed.max(), (seen + doubts).max()), 1.02)
    ax.plot([0, end], [0, end], color=style.MEASURED, linewidth=1)
    ax.errorbar(claimed, seen, doubts, fmt="o", color=style.MODEL, markersize=4)
    ax.set(xlabel=f"probability of {style.plain(found.label, 18)}", ylabel="share of the rows")
    ax.locator_params(nbins=5)
    return ax


def _detection(findings: Findings) -> Detection:
    if (found := findings.outcome.evidence.detection) is None:
        raise ValueError("This plot needs a discovery of a rare class, or one with `threshold=`.")
    return found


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
