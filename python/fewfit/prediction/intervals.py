"""Prediction intervals whose width and skew follow the prediction."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Real

import numpy as np

from fewfit.arrays import Floats, Ints

_TAILS = np.array([0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.35])
# The shares of errors below each saved quantile.
LEVELS = np.concatenate([_TAILS, [0.5], 1 - _TAILS[::-1]])
_SIDES, _BEYOND = np.where(LEVELS < 0.5, -1, 1), np.minimum(LEVELS, 1 - LEVELS)
_COMPARED = np.linspace(0.3, 0.95, 14)
_LEAST_BIN_ROWS, _MOST_BINS = 150, 10
# A quantile is read from the errors only if so many lie beyond it.
_LEAST_BEYOND = 3
# In log likelihood: what errors that grow with the prediction must gain on errors that do not.
_GROWTH_PRICE = 2.0
_ROWS_TO_TRUST_SIGN = 200


def cannot_be_negative(y: Floats) -> bool:
    """Whether y is never negative, over hundreds of rows or by a spread as wide as its level."""
    if y.min() < 0 or not y.any():
        return False
    if len(y) >= _ROWS_TO_TRUST_SIGN:
        return True
    scaled = y / y.max()
    return bool(scaled.std() >= 0.75 * np.median(scaled))


@dataclass(frozen=True)
class Errors:
    """The distribution of target − prediction, in units of (|prediction| + offset) ** power.

    `quantiles` has a row for each of the ascending `predictions`, and a column for each of
    `LEVELS`. Between those predictions it is interpolated, and beyond them it stays as it is.
    """

    predictions: Floats
    quantiles: Floats
    power: float
    offset: float
    non_negative: bool

    def __post_init__(self) -> None:
        if self.quantiles.shape != (max(1, self.predictions.size), len(LEVELS)) or (
            self.predictions.shape != self.quantiles.shape[:1]
        ):
            raise ValueError("The quantiles of the errors have the wrong shape.")
        if not (0 <= self.power <= 1 and self.offset >= 0):
            raise ValueError("The scale of the errors is out of range.")

    @classmethod
    def measured(
        cls,
        predicted: Floats,
        actual: Floats,
        constants: float = 0,
        held_out: Floats | None = None,
        non_negative: bool = False,
    ) -> "Errors":
        """From a model's predictions of its training rows.

        It fits those better than new ones. So the errors are widened for its fitted `constants`,
        and within what those make likely, to the size of the ascending absolute `held_out` errors.
        """
        if not (defined := np.isfinite(predicted)).all():
            predicted, actual = predicted[defined], actual[defined]
        order = predicted.argsort()
        predicted = predicted[order]
        errors, rows = actual[order] - predicted, len(order)
        levels, sizes = np.abs(predicted), np.abs(errors)
        widening = _optimism(rows, constants)
        if held_out is not None and held_out.size:
            # Those are few, and of a model that may since have been refined.
            least = _optimism(rows, min(constants, rows / 2) * 0.75)
            most = _optimism(rows, 2 * constants)
            widening = min(max(size_ratio(held_out, np.sort(sizes)), least), most)
        power, offset = _growth(levels, sizes)
        errors *= widening
        if power:
            errors /= (levels + offset) ** power

        starts, counts = _bins(predicted)
        usual = _student(errors, max(rows - constants, 1))
        pooled = _quantiles(errors.copy(), np.zeros(1, dtype=int), np.array([rows]), usual)
        sums = np.add.reduceat(np.abs(errors), starts)
        relative_sizes = sums / counts / (sums.sum() / rows or 1.0)
        quantiles = _quantiles(errors, starts, counts, pooled * relative_sizes[:, None])
        return cls(predicted[starts + counts // 2], quantiles, power, offset, non_negative)

    def scaled(self, factor: float) -> "Errors":
        return replace(self, quantiles=factor * self.quantiles)

    def bounds(self, predicted: Floats, coverage: float) -> tuple[Floats, Floats]:
        tail = (1 - _checked(coverage, 1 - 2 * LEVELS[0])) / 2
        unit = (np.abs(predicted) + self.offset) ** self.power

        def error_at(level: float) -> Floats:
            by_bin = [np.interp(level, LEVELS, row) for row in self.quantiles]
            return unit * np.interp(predicted, self.predictions, by_bin)

        low = predicted + np.minimum(error_at(tail), 0)
        high = predicted + np.maximum(error_at(1 - tail), 0)
        return (low.clip(0), high.clip(0)) if self.non_negative else (low, high)


def conformal_width(members: Sequence[Floats], coverage: float) -> float:
    """One half-width for all rows, from each member's ascending absolute held-out errors."""
    coverage, widths = _checked(coverage, 1), []
    for quantiles in members:
        count = len(quantiles)
        rank = max(1, math.ceil(coverage * (count + 1) - 1e-9))
        if rank > count:
            raise ValueError(
                f"The {count} held-out errors kept with this model support a coverage of at most "
                f"{math.floor(1000 * count / (count + 1)) / 1000}."
            )
        widths.append(quantiles[rank - 1])
    return float(np.mean(widths))


def size_ratio(errors: Floats, others: Floats) -> float:
    """How many times larger one list of ascending absolute errors is, leaving out the extremes."""
    if not errors.size or not others.size:
        return 1.0
    own, theirs = (e[(_COMPARED * len(e)).astype(int)].sum() for e in (errors, others))
    return float(own / theirs) if theirs > 0 and math.isfinite(own) else 1.0


def _checked(coverage: float, most: float) -> float:
    if not isinstance(coverage, Real) or isinstance(coverage, bool) or not 0 <= coverage <= 1:
        raise ValueError(f"coverage must be a number from 0 to 1; got {coverage!r}.")
    if coverage > most + 1e-12:
        raise ValueError(f"Intervals have a coverage of at most {most:g}; got {coverage!r}.")
    return float(coverage)


def _optimism(rows: int, constants: float) -> float:
    """New rows' error over that of the training rows, in least squares (Akaike 1969)."""
    return math.sqrt((rows + constants) / max(rows - constants, 1))


def _growth(levels: Floats, sizes: Floats) -> tuple[float, float]:
    """The power and offset under which errors of these sizes are likeliest, as Laplace's."""
    ordered = np.sort(levels)
    positive = ordered[ordered.searchsorted(1e-100 * ordered[-1], "right") :]
    if not positive.size or not (total := sizes.sum()):
        return 0.0, 0.0
    offsets = [positive[0] / 100, positive[len(positive) // 10], positive[len(positive) // 2]]
    # Each cost is the logarithm of the mean scaled size, and of the mean unit, but for a constant.
    costs = {(0.0, 0.0): np.log(total) - _GROWTH_PRICE / len(sizes)}
    for offset in offsets:
        unit = levels + offset
        mean_log = np.log(unit).sum() / len(sizes)
        for power, scale in (0.5, np.sqrt(unit)), (1.0, unit):
            costs[power, float(offset)] = np.log((sizes / scale).sum()) + power * mean_log
    return min(costs, key=costs.__getitem__)


def _student(errors: Floats, degrees: float) -> Floats:
    from scipy.special import stdtrit

    size = np.abs(errors).max() or 1.0
    return size * math.sqrt(((errors / size) ** 2).sum() / len(errors)) * stdtrit(degrees, LEVELS)


def _bins(predicted: Floats) -> tuple[Ints, Ints]:
    """The first row of each, and its rows. Rows with one of the ascending values share a bin."""
    rows = len(predicted)
    count = min(max(rows // _LEAST_BIN_ROWS, 1), _MOST_BINS)
    edges = predicted.searchsorted(predicted[np.arange(count) * rows // count]).tolist()
    least = max(min(rows, _LEAST_BIN_ROWS) // 2, 1)
    later = [start for start, end in pairwise([*edges, rows]) if end - start >= least][1:]
    starts = np.array([0, *later])
    return starts, np.array([*later, rows]) - starts


def _quantiles(errors: Floats, starts: Ints, counts: Ints, otherwise: Floats) -> Floats:
    """Each bin's at `LEVELS`, once its errors are sorted in place.

    Where too few errors lie beyond a level, that is at least as wide as `otherwise`.
    """
    for start, count in zip(starts.tolist(), counts.tolist(), strict=True):
        errors[start : start + count].sort()
    counts = counts[:, None]
    places = np.minimum(np.maximum(LEVELS * (counts + 1), 1), counts) + (starts[:, None] - 1)
    seen = np.interp(places, np.arange(len(errors), dtype=float), errors)
    is_wider = _SIDES * otherwise > _SIDES * seen
    return np.sort(np.where(is_wider & (counts * _BEYOND < _LEAST_BEYOND), otherwise, seen))
