"""Predictions of held-out rows, and what they add up to."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from fewfit.arrays import Floats, Ints
from fewfit.table.knowledge import Loss
from fewfit.text import with_error
from fewfit.validation import measures
from fewfit.validation.folds import Split
from fewfit.validation.problem import Supervised

_HEADINGS = {"rmse": "RMSE", "r2": "R²", "log_loss": "log loss", "auc": "AUC"}
_HEADINGS |= {"relative_error": "relative error"}
FIGURES = ("rmse", "r2", "relative_error", "loss", "accuracy", "auc", "log_loss")
# A prediction counts as at most this many times the largest value, so that scores stay finite.
_WILDEST = 1e6

# A figure, and each row's influence on it.
Estimate = tuple[float, Floats]


@dataclass(frozen=True)
class Score:
    """A quantity has `rmse` and `r2`; a class has `accuracy` and `log_loss`, and two have `auc`."""

    model: str
    rmse: float | None = None
    r2: float | None = None
    accuracy: float | None = None
    log_loss: float | None = None
    # How many numbers and conditions it takes to write the model down.
    size: int | None = None
    auc: float | None = None
    # The root mean square of log(prediction / target), where the target spans decades.
    relative_error: float | None = None
    # The mean of the loss that was asked for, if that is not the squared error.
    loss: float | None = None
    # By figure: its standard error, and that of its difference from the recommended model's.
    standard_errors: dict[str, float] = field(default_factory=dict)
    difference_errors: dict[str, float] = field(default_factory=dict)

    def figures(self) -> dict[str, Any]:
        """Those that apply, then the standard error of each, as `rmse_se`."""
        known = {name: getattr(self, name) for name in ("model", *FIGURES, "size")}
        errors = {f"{name}_se": error for name, error in self.standard_errors.items()}
        return {name: value for name, value in known.items() if value is not None} | errors

    def text(self, figure: str, percent: bool = False) -> str:
        """Such as "0.51 ± 0.02"."""
        value = getattr(self, figure)
        return "" if value is None else with_error(value, self.standard_errors.get(figure), percent)


@dataclass(frozen=True)
class HeldOut:
    """Several models' predictions of the same rows, each shaped as `actual`."""

    actual: Floats
    predicted: dict[str, Floats]
    classes: bool = False
    weights: Floats | None = None
    # The caller's rows that these are.
    rows: Ints | None = None
    # Rows of one group are not separate evidence.
    groups: Ints | None = None
    loss: Loss = field(default_factory=Loss)
    # Whether errors count as a share of the target.
    relative: bool = False
    # The models that gave one answer throughout each fold.
    constants: frozenset[str] = frozenset()

    def beside(self, other: "HeldOut") -> "HeldOut":
        """With the predictions that other models made of the same rows."""
        predicted = self.predicted | other.predicted
        return replace(self, predicted=predicted, constants=self.constants | other.constants)

    def losses(self, model: str) -> Floats:
        """Each row's loss, by the measure that models are compared on."""
        actual, predicted = self.actual, self.predicted[model]
        if self.relative:
            return measures.squared(np.log(actual), measures.logarithms(actual, predicted))
        return measures.of_loss(self.loss, actual, predicted)

    def mean(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.weights))

    def standard_error(self, values: np.ndarray) -> float:
        """Of their mean."""
        parts = self._shares() * (values - self.mean(values))
        if self.groups is not None:
            parts = np.bincount(self.groups, parts)[np.unique(self.groups)]
        return float(np.linalg.norm(parts) * np.sqrt(len(parts) / max(len(parts) - 1, 1)))

    def score(self, model: str, target: int = 0, against: str | None = None) -> Score:
        """With `against`, also the standard errors of the differences from that model."""
        own = self._estimates(model, target)
        theirs = {} if against is None else self._estimates(against, target)
        errors = {name: self.standard_error(influence) for name, (_, influence) in own.items()}
        if self.classes:
            # No mistake in some rows does not show that there will be none.
            errors["accuracy"] = max(errors["accuracy"], 1 / (len(self.actual) + 1))
        differences = {name: self.standard_error(own[name][1] - theirs[name][1]) for name in theirs}
        figures: dict[str, Any] = {name: value for name, (value, _) in own.items()}
        return Score(model, **figures, standard_errors=errors, difference_errors=differences)

    def auc(self, model: str, positive: int) -> Estimate:
        """The chance that a row of this class gets a higher probability than one of another."""
        chances, own = self.predicted[model][:, positive], self.actual[:, positive]
        if model in self.constants:
            # It ranks no rows; its answers differ only by which fold a row fell in.
            return 0.5, np.zeros(len(own))
        weights = self._shares()
        ranks = np.unique(chances, return_inverse=True)[1]

        def share_below(members: Floats) -> Floats:
            tied = np.bincount(ranks, weights * members)
            return ((np.cumsum(tied) - tied / 2) / tied.sum())[ranks]

        # Each row's share of the pairs that it wins (DeLong, DeLong and Clarke-Pearson 1988).
        wins = np.where(own, share_below(1 - own), 1 - share_below(own))
        auc, share = float(np.average(wins, weights=weights * own)), self.mean(own)
        return auc, (wins - auc) / np.where(own, share, 1 - share)

    def _estimates(self, model: str, target: int) -> dict[str, Estimate]:
        actual, predicted = self.actual, self.predicted[model]
        if self.classes:
            hits = (predicted.argmax(axis=1) == actual.argmax(axis=1)).astype(float)
            losses = measures.log_loss(actual, predicted)
            found = {"accuracy": (self.mean(hits), hits), "log_loss": (self.mean(losses), losses)}
            two = actual.shape[1] == 2 and actual.any(axis=0).all()
            return found | ({"auc": self.auc(model, 1)} if two else {})
        actual, predicted = actual[:, [target]], predicted[:, [target]]
        squares = measures.squared(actual, predicted)
        spreads = (actual[:, 0] - self.mean(actual[:, 0])) ** 2
        found = {"rmse": self._root_mean(squares)}
        if (variance := self.mean(spreads)) > 0:
            left = self.mean(squares) / variance
            # By the jackknife, as one row may hold most of the variance.
            rest = np.maximum(variance - self._shares() * spreads, variance / len(spreads))
            found["r2"] = 1 - left, (left * spreads - squares) / rest
        if self.relative:
            found["relative_error"] = self._root_mean(self.losses(model))
        if self.loss.name in measures.NAMES:
            losses = measures.of_loss(self.loss, actual, predicted)
            found["loss"] = self.mean(losses), losses
        return found

    def _shares(self) -> Floats:
        weights = np.ones(len(self.actual)) if self.weights is None else self.weights
        return weights / weights.sum()

    def _root_mean(self, squares: Floats) -> Estimate:
        root = self.mean(squares) ** 0.5
        return root, squares / (2 * root or 1)


def hold_out(
    problem: Supervised,
    splits: list[Split],
    predict: Callable[[Supervised, Supervised], Mapping[str, Floats]],
) -> HeldOut:
    """`predict` fits models to its first argument, and gives their predictions of its second.

    Where a model has no prediction for a row, it is charged as if it had given the mean.
    """
    actual = problem.actual()
    limit = _WILDEST * np.abs(actual).max()
    folds = []
    for train, test in splits:
        predicted, mean = predict(problem.take(train), problem.take(test)), actual[train].mean(0)
        folds.append(
            {k: np.where(np.isnan(p), mean, p).clip(-limit, limit) for k, p in predicted.items()}
        )
    rows = np.concatenate([test for _, test in splits])
    groups = problem.copies if problem.groups is None else problem.groups
    return HeldOut(
        actual[rows],
        {name: np.concatenate([fold[name] for fold in folds]) for name in folds[0]},
        problem.classes is not None,
        None if problem.weights is None else problem.weights[rows],
        rows,
        None if groups is None else groups[rows],
        problem.loss,
        constants=frozenset(
            name
            for name in folds[0]
            if len(rows) > len(folds) and all((f[name] == f[name][0]).all() for f in folds)
        ),
    )


def score_table(scores: Iterable[Score], loss: str = "") -> pd.DataFrame:
    """For reading: the figures that apply, each ± its standard error, under their usual names."""
    scores = list(scores)
    columns: dict[str, Any] = {"model": [score.model for score in scores]}
    for figure in FIGURES:
        if any(texts := [score.text(figure) for score in scores]):
            columns[(_HEADINGS | {"loss": measures.NAMES.get(loss, "")}).get(figure, figure)] = (
                texts
            )
    if any(score.size is not None for score in scores):
        columns["size"] = pd.Series([score.size for score in scores], dtype=float)
    return pd.DataFrame(columns)
