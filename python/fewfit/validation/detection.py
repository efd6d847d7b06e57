"""How well one class, usually a rare one, is told from the rest."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fewfit.arrays import Floats
from fewfit.validation.scores import HeldOut

# A class is rare below this share of the rows, if that is also under a third of an equal share.
_RARE = 0.1
_CURVE_POINTS = 60
# Most rows have almost no chance of a rare class, so the bins narrow toward the likeliest.
_BIN_ENDS = (0.4, 0.65, 0.8, 0.9, 0.95, 0.975, 0.99)
_LEAST_BIN_ROWS = 10


@dataclass(frozen=True)
class Detection:
    """Held-out figures. Rows are flagged where the class's probability reaches `threshold`."""

    label: str
    share: float
    auc: float
    threshold: float
    # Whether the user gave the threshold. Otherwise it has the best F1 on these rows.
    threshold_given: bool
    # The share of flagged rows that are of the class, or None if none is flagged.
    precision: float | None
    # The share of the class that is flagged.
    recall: float
    standard_errors: dict[str, float]
    # Rows of threshold, precision and recall.
    curve: Floats
    # Rows of mean probability, observed share and count.
    calibration: Floats

    def __post_init__(self) -> None:
        if any(table.ndim != 2 or table.shape[1] != 3 for table in (self.curve, self.calibration)):
            raise ValueError("The curves of a detection have the wrong shape.")

    def figures(self) -> dict[str, Any]:
        """All but the curves, with standard errors as `auc_se`."""
        names = ("label", "share", "auc", "threshold", "precision", "recall")
        errors = {f"{name}_se": error for name, error in self.standard_errors.items()}
        return {name: getattr(self, name) for name in names} | errors


def rare_class(actual: Floats) -> int | None:
    """The position of the rarest class, given an indicator for each, if it is rare."""
    shares = np.where(actual.any(axis=0), actual.mean(axis=0), np.inf)
    return int(shares.argmin()) if shares.min() < min(_RARE, 1 / 3 / len(shares)) else None


def detection(
    held: HeldOut, model: str, positive: int, label: str, threshold: float | None
) -> Detection:
    chances, own = held.predicted[model][:, positive], held.actual[:, positive]
    weights = np.ones(len(own)) if held.weights is None else held.weights
    order = np.argsort(-chances, kind="stable")
    flagged, caught = np.cumsum(weights[order]), np.cumsum((weights * own)[order])

    # Thresholds as they print: two digits, rounded down.
    units = 10 ** (np.floor(np.log10(chances[own > 0].clip(1e-12))) - 1)
    tried = np.unique(np.floor(chances[own > 0].clip(1e-12) / units) * units).round(14)
    last = np.maximum(np.searchsorted(-chances[order], -tried, "right") - 1, 0)
    curve = np.column_stack([tried, caught[last] / flagged[last], caught[last] / caught[-1]])
    best = float(tried[(caught[last] / (flagged[last] + caught[-1])).argmax()])
    used = best if threshold is None else threshold

    def share_of(part: Floats, whole: Floats) -> tuple[float, float]:
        share = held.mean(part) / held.mean(whole)
        error = held.standard_error((part - share * whole) / held.mean(whole))
        return share, max(error, 1 / (np.count_nonzero(whole) + 1))

    flags = (chances >= used).astype(float)
    auc, influence = held.auc(model, positive)
    figures = {"auc": (auc, held.standard_error(influence)), "recall": share_of(flags * own, own)}
    if flags.any():
        figures["precision"] = share_of(flags * own, flags)
    return Detection(
        label,
        held.mean(own),
        auc,
        used,
        threshold is not None,
        figures["precision"][0] if flags.any() else None,
        figures["recall"][0],
        {name: error for name, (_, error) in figures.items()},
        curve[:: -(-len(curve) // _CURVE_POINTS)],
        _calibration(chances, own, weights),
    )


def _calibration(chances: Floats, own: Floats, weights: Floats) -> Floats:
    ends = [end for end in _BIN_ENDS if (1 - end) * len(own) >= _LEAST_BIN_ROWS]
    bins = np.searchsorted(np.quantile(chances, ends), chances)
    bins = np.unique(bins, return_inverse=True)[1]
    means = [np.bincount(bins, weights * v) / np.bincount(bins, weights) for v in (chances, own)]
    return np.column_stack([*means, np.bincount(bins)])
