"""Predictions of held-out rows, and what they add up to."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from fewfit.arrays import Floats, Ints
from fewfit.validation.folds import Split
from fewfit.validation.problem import Supervised

# Keeps one sure and wrong prediction from making the log loss infinite.
_LEAST_PROBABILITY = 1e-6
_HEADINGS = {"rmse": "RMSE", "r2": "R²", "log_loss": "log loss"}


@dataclass(frozen=True)
class Score:
    """A quantity has `rmse` and `r2`; a class has `accuracy` and `log_loss`."""

    model: str
    rmse: float | None = None
    r2: float | None = None
    accuracy: float | None = None
    log_loss: float | None = None
    # How many numbers and conditions it takes to write the model down.
    size: int | None = None

    def figures(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass(frozen=True)
class HeldOut:
    """Several models' predictions of the same rows, each shaped as `actual`."""

    actual: Floats
    predicted: dict[str, Floats]
    classes: bool = False
    weights: Floats | None = None
    # The caller's rows that these are.
    rows: Ints | None = None

    def losses(self, model: str) -> Floats:
        """Each row's squared error, which for classes is Brier's score."""
        return ((self.predicted[model] - self.actual) ** 2).sum(axis=1)

    def score(self, model: str, target: int = 0) -> Score:
        predicted = self.predicted[model]
        if self.classes:
            chance = np.maximum((predicted * self.actual).sum(axis=1), _LEAST_PROBABILITY)
            hits = predicted.argmax(axis=1) == self.actual.argmax(axis=1)
            return Score(model, accuracy=self._mean(hits), log_loss=self._mean(-np.log(chance)))
        actual = self.actual[:, target]
        error = self._mean((predicted[:, target] - actual) ** 2)
        variance = self._mean((actual - self._mean(actual)) ** 2)
        return Score(model, error**0.5, 1 - error / variance if variance > 0 else None)

    def _mean(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.weights))


def hold_out(
    problem: Supervised,
    splits: list[Split],
    predict: Callable[[Supervised, Supervised], Mapping[str, Floats]],
) -> HeldOut:
    """`predict` fits models to its first argument, and gives their predictions of its second."""
    folds = [predict(problem.take(train), problem.take(test)) for train, test in splits]
    rows = np.concatenate([test for _, test in splits])
    return HeldOut(
        problem.actual()[rows],
        {name: np.concatenate([fold[name] for fold in folds]) for name in folds[0]},
        problem.classes is not None,
        None if problem.weights is None else problem.weights[rows],
        rows,
    )


def score_table(scores: Iterable[Score]) -> pd.DataFrame:
    """For reading: the figures that apply, under their usual names."""
    frame = pd.DataFrame(map(asdict, scores)).dropna(axis=1, how="all")
    return frame.infer_objects().round({"r2": 4, "accuracy": 4}).rename(columns=_HEADINGS)
