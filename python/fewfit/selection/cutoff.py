"""Where a ranking should stop: validation of its prefixes, ranked anew inside each fold."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from fewfit.arrays import Floats, Ints
from fewfit.selection.additive import prefix_predictions
from fewfit.selection.problem import Problem, Ranking
from fewfit.table.sampling import thinned
from fewfit.table.schema import Table
from fewfit.validation import folds as planning

# More rows than this in a fold would cost time and change no decision.
_MOST_FOLD_ROWS = 20_000
# Rows × classes × sizes held at one time.
_MOST_PREDICTIONS = 20_000_000
# A smaller share of the loss is no reason to keep a column.
_LEAST_GAIN = 1e-3
# In standard errors: what the best prefix must gain on no column at all.
_LEAST_EVIDENCE = 1.5


@dataclass(frozen=True)
class Path:
    """The sizes tried, their accuracy or R² with its standard error, and their squared loss."""

    sizes: Ints
    scores: Floats
    errors: Floats
    losses: Floats

    def __post_init__(self) -> None:
        shapes = {array.shape for array in (self.sizes, self.scores, self.errors, self.losses)}
        if shapes != {(self.sizes.size,)}:
            raise ValueError("The columns of the validation path differ in length.")


@dataclass(frozen=True)
class Fold:
    train: Ints
    test: Ints
    # How many of the table's rows each test row stands for.
    stands_for: Floats
    ranking: Ranking
    # The columns that may be kept, best first.
    order: Ints


def split_rows(
    problem: Problem, cv: Any, groups: Any, seed: int
) -> list[tuple[Ints, Ints, Floats]]:
    """The first fields of each `Fold`. Folds or a held-out share are stratified by the target."""
    rows = len(problem.target)
    random = np.random.default_rng(seed)
    codes, target = problem.codes, problem.target
    if groups is None and isinstance(cv, Real):
        groups = planning.copy_groups(problem.schema, codes, target)
    splits = list(
        planning.split_rows(cv, rows, random, strata=target, groups=groups, X=codes, y=target)
    )
    if not splits or not all(len(train) and len(test) for train, test in splits):
        raise ValueError("cv must give at least one split, each with training and test rows.")
    classes = np.zeros(rows, int) if problem.class_count is None else problem.target

    def thin(part: Ints) -> tuple[Ints, Floats]:
        return thinned(np.asarray(part), classes[part], _MOST_FOLD_ROWS, random)

    return [(thin(train)[0], *thin(test)) for train, test in splits]


class Judge:
    """Predicts each fold's test rows from prefixes of its ranking."""

    def __init__(self, problem: Problem, table: Table, estimator: Any, labels: np.ndarray) -> None:
        self.problem = problem
        self.table = table
        self.estimator = estimator
        self.labels = labels

    def targets(self, rows: Ints) -> Floats:
        """The target as a column, or the classes as indicators."""
        values, count = self.problem.target[rows], self.problem.class_count
        return values[:, None] if count is None else np.eye(count)[values]

    def predict(self, fold: Fold, sizes: Sequence[int]) -> list[Floats]:
        if self.estimator is not None:
            return [self._fit_estimator(fold, fold.order[:size]) for size in sizes]
        columns = fold.order[: max(sizes)]
        position = np.full(len(fold.ranking.scores) + 1, -1)
        position[columns] = np.arange(len(columns))
        predictions = prefix_predictions(
            self.problem.codes[np.ix_(np.concatenate([fold.train, fold.test]), columns)],
            self.problem.nominal[columns].tolist(),
            position[fold.ranking.partners[columns]],
            self.targets(fold.train),
            sizes,
        )
        if self.problem.class_count is None:
            return predictions
        return [np.clip(prediction, 0, 1) for prediction in predictions]

    def _fit_estimator(self, fold: Fold, columns: Ints) -> Floats:
        table = self.table.take(np.sort(columns), axis=1)
        train, test = table.take(fold.train, axis=0), table.take(fold.test, axis=0)
        model = clone(self.estimator).fit(train, self.labels[fold.train])
        if self.problem.class_count is None:
            return np.reshape(model.predict(test), (-1, 1))
        first_rows = np.unique(self.problem.target, return_index=True)[1]
        classes = pd.Index(self.labels[first_rows])
        if not hasattr(model, "predict_proba"):
            return np.eye(len(classes))[classes.get_indexer(model.predict(test))]
        shares = np.zeros((len(fold.test), len(classes)))
        shares[:, classes.get_indexer(model.classes_)] = model.predict_proba(test)
        return shares


def validate_prefixes(
    judge: Judge,
    folds: Sequence[Fold],
    least: int,
    most: int,
    patience: int,
    report: Callable[[float], None],
) -> tuple[Path, int]:
    """The path, and the smallest size whose loss is within a standard error of the best's.

    Sizes up to `least` are tried even where they bring no improvement.
    """
    actual = np.concatenate([judge.targets(fold.test) for fold in folds])
    sizes, losses, hits = [], [], []

    def record(size: int, parts: Sequence[Floats]) -> None:
        predicted = np.concatenate(parts)
        sizes.append(size)
        losses.append(((predicted - actual) ** 2).sum(axis=1))
        hits.append(predicted.argmax(axis=1) == actual.argmax(axis=1))

    record(0, [np.tile(judge.targets(f.train).mean(axis=0), (len(f.test), 1)) for f in folds])
    best = 0

    def least_gain() -> float:
        # A number can always be estimated more closely, but a class is only right or wrong.
        yardstick = losses[best if judge.problem.class_count is None else 0].mean()
        return float(max(yardstick * max(_LEAST_GAIN, 1 / len(actual)), 1e-6 * losses[0].mean()))

    upcoming = list(_growing_sizes(most))
    at_once = max(1, _MOST_PREDICTIONS // actual.size)
    surely_tried = sum(size <= least for size in upcoming)
    while batch := upcoming[len(sizes) - 1 : max(best + patience, surely_tried)][:at_once]:
        by_fold = [judge.predict(fold, batch) for fold in folds]
        for size, parts in zip(batch, zip(*by_fold, strict=True), strict=True):
            record(size, parts)
            if losses[-1].mean() < losses[best].mean() - least_gain():
                best = len(sizes) - 1
        report(1 - patience / (len(sizes) + patience))

    def is_as_good(i: int) -> bool:
        excess = losses[i] - losses[best]
        doubt = _standard_error(excess) * (1 if i else _LEAST_EVIDENCE)
        return bool(excess.mean() <= max(doubt, least_gain()))

    if judge.problem.class_count is None:
        variance = actual.var()
        scores = [1 - loss / variance if variance > 0 else 0 * loss for loss in losses]
    else:
        scores = hits
    weights = np.concatenate([fold.stands_for for fold in folds])
    means = np.average(scores, axis=1, weights=weights)
    deviations = (scores - means[:, None]) * weights / weights.mean()
    path = Path(
        np.array(sizes),
        means,
        np.array([_standard_error(deviation) for deviation in deviations]),
        np.mean(losses, axis=1),
    )
    return path, sizes[next(i for i in range(best + 1) if is_as_good(i))]


def _growing_sizes(most: int) -> Iterator[int]:
    """Every size up to 20, and then steps of about a tenth."""
    size = 0
    while size < most:
        size = min(size + max(1, size // 10), most)
        yield size


def _standard_error(values: np.ndarray) -> float:
    return float(np.std(values) / np.sqrt(len(values)))
