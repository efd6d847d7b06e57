"""Which variables to model with, and how much each matters to the model."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from fewfit.arrays import Floats
from fewfit.discovery.findings import Variable
from fewfit.validation import baselines, measures
from fewfit.validation.problem import Supervised

_MOST_BY_ONE_TEST = 40
# The chance that any idle column passes for correlated.
_RISK = 0.01
# In residual variances for each log of the columns: 2 for one slope, and a node has several.
_LUCK = 6
_ROWS_FOR_IMPORTANCE = 2000
# Just enough to solve with columns that are copies of each other.
_RIDGE = 1e-12
NEAR_CORRELATION, _MOST_EQUIVALENTS = 0.8, 3


def worth_naming(bits: pd.Series) -> pd.Index:
    """Of columns by descending bits saved, those that pay for being named with a partner."""
    return bits.index[bits > 2 * np.log2(len(bits)) + 2][:_MOST_BY_ONE_TEST]


def correlated(problem: Supervised, among: int) -> pd.Index:
    """MDL works on ranges, which cost too much in a short table to show even a straight line."""
    numbers = _numbers(problem.inputs)
    if len(problem) < 3:
        return numbers.columns[:0]
    products = _standardised(numbers.to_numpy()).T @ _standardised(problem.actual())
    r2 = np.minimum((products / len(problem)) ** 2, 1).max(axis=1)
    tests = among * (1 if products.shape[1] <= 2 else products.shape[1])
    best = np.argsort(-r2, kind="stable")[:_MOST_BY_ONE_TEST]
    chances = special.betainc(len(problem) / 2 - 1, 0.5, 1 - r2[best])
    return numbers.columns[best[chances < _RISK / tests]]


def earning(network: Any, problem: Supervised) -> list[str]:
    """The network's columns that explain more than the luckiest of so many idle ones would."""
    actual, both = (
        problem.actual(),
        (problem.predicted(network), baselines.constant(problem, problem)),
    )
    if problem.classes is None:
        left, whole = (measures.of_loss(problem.loss, actual, each).mean() for each in both)
    else:
        # On the scale of a squared error with a variance of 1.
        own, constant = (2 * measures.log_loss(actual, each).mean() for each in both)
        left, whole = 1, 1 + constant - own
    explained = network.feature_importances_ * (whole - left) * len(problem)
    luck = _LUCK * np.log(problem.inputs.shape[1]) * left
    return list(problem.inputs.columns[network.used_columns() & (explained >= luck)])


def used_names(model: Any) -> list[str]:
    return list(model.feature_names_in_[model.used_columns()])


def importances(
    inputs: pd.DataFrame, names: Sequence[str], predict: Callable[[pd.DataFrame], Floats]
) -> tuple[Variable, ...]:
    """Each variable's share of the change in the predictions when it is shuffled; largest first."""
    random = np.random.default_rng(0)
    rows = np.resize(random.permutation(len(inputs)), _ROWS_FOR_IMPORTANCE)
    sample = inputs.take(rows).reset_index(drop=True)
    usual, changes = predict(sample), []
    for name in names:
        shuffled = sample.copy(deep=False)
        shuffled[name] = sample[name].array.take(random.permutation(len(sample)))
        changes.append(float(np.mean((predict(shuffled) - usual) ** 2)))
    return ranked(names, changes)


def ranked(names: Sequence[str], amounts: Sequence[float]) -> tuple[Variable, ...]:
    total = sum(amounts) or 1
    variables = [Variable(n, amount / total) for n, amount in zip(names, amounts, strict=True)]
    return tuple(sorted(variables, key=lambda variable: -variable.importance))


def with_rivals(
    variables: Sequence[Variable], inputs: pd.DataFrame, choices: Sequence[Collection[str]]
) -> tuple[Variable, ...]:
    """Adds how many of the folds' `choices` hold each, and the unused columns that are like it."""
    numbers = _numbers(inputs.iloc[:: 1 + len(inputs) // _ROWS_FOR_IMPORTANCE])
    x = _standardised(numbers.to_numpy())
    unused = ~numbers.columns.isin([variable.name for variable in variables])

    def equivalents(name: str) -> tuple[str, ...]:
        if name not in numbers:
            return ()
        sizes = unused * np.abs(x.T @ x[:, numbers.columns.get_loc(name)]) / len(x)
        best = np.argsort(-sizes, kind="stable")[:_MOST_EQUIVALENTS]
        return tuple(numbers.columns[best[sizes[best] >= NEAR_CORRELATION]])

    return tuple(
        replace(
            variable,
            chosen=float(np.mean([variable.name in names for names in choices])),
            equivalents=equivalents(variable.name),
        )
        for variable in variables
    )


def linear_terms(problem: Supervised, among: int, required: Collection[str] = ()) -> list[str]:
    """The columns that a linear equation needs, by backward elimination.

    Each coefficient costs as in the BIC, and each column also pays for being picked `among` many.
    """
    design, regressors = problem.regressors()
    names, rows = design.schema.names, len(regressors)
    x = _standardised(np.column_stack([regressors, problem.actual()]))
    gram = x.T @ x / rows
    inverse = np.linalg.inv(gram[:-1, :-1] + _RIDGE * np.eye(len(gram) - 1))
    slopes = inverse @ gram[:-1, -1]
    left = max(np.mean((x[:, -1] - x[:, :-1] @ slopes) ** 2), 100 * _RIDGE)
    members = {j: np.flatnonzero(design.sources == j) for j in np.unique(design.sources).tolist()}

    def penalty(count: Any) -> Any:
        return np.log(rows) * count * rows / np.maximum(rows - count - 1, 1e-9)

    def loss_without(own: Any) -> float:
        if len(own) == 1:
            return float(slopes[own[0]] ** 2 / inverse[own[0], own[0]])
        return float(slopes[own] @ np.linalg.solve(inverse[np.ix_(own, own)], slopes[own]))

    while optional := [j for j in members if names[j] not in required]:
        count = sum(map(len, members.values()))
        losses = np.array([loss_without(members[j]) for j in optional]).clip(0)
        saved = penalty(count) - penalty(count - np.array([len(members[j]) for j in optional]))
        costs = rows * np.log1p(losses / left) - saved - np.log(among)
        if costs.min() > 0:
            break
        own = members.pop(optional[costs.argmin()])
        moves = np.linalg.solve(inverse[np.ix_(own, own)], inverse[own]).T
        slopes, inverse = slopes - moves @ slopes[own], inverse - moves @ inverse[own]
        left += losses[costs.argmin()]
    return [names[j] for j in members]


def _numbers(inputs: pd.DataFrame) -> pd.DataFrame:
    return inputs.select_dtypes("number", exclude="timedelta").astype(float)


def _standardised(x: Floats) -> Floats:
    """With 0 for what is missing or constant."""
    counts = np.maximum(np.count_nonzero(~np.isnan(x), axis=0), 1)
    x = x - np.fmin.reduce(x)
    x = np.nan_to_num(x - np.nansum(x, axis=0) / counts)
    spreads = np.sqrt((x**2).mean(axis=0))
    return x / np.where(spreads > 0, spreads, 1)
