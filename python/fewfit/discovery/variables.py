"""Which variables to model with, and how much each matters to the model."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from sklearn.preprocessing import StandardScaler

from fewfit.arrays import Floats
from fewfit.discovery.findings import Variable
from fewfit.discovery.ranking import bits_saved
from fewfit.selection.problem import pairs_are_quick
from fewfit.table.design import Design
from fewfit.validation.problem import Supervised

# The models search pairs, so they are shown only so many columns.
_MOST_SCREENED = 300
_MOST_BY_MDL = 40
# The chance that any idle column passes for correlated.
_RISK = 0.01
# In residual variances for each log of the columns: 2 for one slope, and a node has several.
_LUCK = 6
_ROWS_FOR_IMPORTANCE = 2000
# Just enough to solve with columns that are copies of each other.
_RIDGE = 1e-12


def select(problem: Supervised, finders: Sequence[Any], n_jobs: int | None) -> list[str]:
    """The columns that MDL vouches for, and those that any of the `finders` uses; best first.

    MDL sees a column alone or beside one other. The models find what matters only in company.
    """
    rows, width = problem.inputs.shape
    bits = bits_saved(problem, pairs_are_quick(rows, width), n_jobs)
    order = np.argsort(-bits, kind="stable")[:_MOST_SCREENED]
    names = problem.inputs.columns
    # A column must also pay for being named among so many, with its partner.
    chosen = set(names[order[bits[order] > 2 * np.log2(width) + 2][:_MOST_BY_MDL]])
    screened = problem.only(names[np.sort(order)])
    if problem.classes is None:
        chosen.update(_correlated(screened, _RISK / width))
    for finder in finders:
        model = screened.fit(finder)
        chosen.update(
            used_names(model) if problem.classes is not None else _earning(model, screened)
        )
    return [name for name in names[order] if name in chosen]


def _correlated(problem: Supervised, risk: float) -> pd.Index:
    """MDL works on ranges, which cost too much in a short table to show even a straight line."""
    numbers = problem.inputs.select_dtypes("number", exclude="timedelta").astype(float)
    x = StandardScaler().fit_transform(np.column_stack([numbers, problem.actual()]))
    r2 = np.minimum((np.nan_to_num(x[:, :-1]).T @ x[:, -1] / len(x)) ** 2, 1)
    best = np.argsort(-r2, kind="stable")[:_MOST_BY_MDL]
    return numbers.columns[best[special.betainc(len(x) / 2 - 1, 0.5, 1 - r2[best]) < risk]]


def _earning(network: Any, problem: Supervised) -> list[str]:
    """The network's columns that explain more than the luckiest of so many idle ones would."""
    unexplained = 1 - network.score(problem.inputs, problem.target)
    explained = network.feature_importances_ * (1 - unexplained) * len(problem)
    luck = _LUCK * np.log(problem.inputs.shape[1]) * unexplained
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


def linear_terms(problem: Supervised) -> list[str]:
    """The columns that a linear equation needs: backward elimination by the BIC."""
    design, regressors = Design.of_table(problem.inputs)
    schema = design.schema
    x = StandardScaler().fit_transform(np.column_stack([regressors, problem.actual()]))
    gram, rows = x.T @ x, len(x)

    def cost(columns: list[int]) -> float:
        kept = np.flatnonzero(np.isin(design.sources, columns))
        inner = gram[np.ix_(kept, kept)] + _RIDGE * rows * np.eye(len(kept))
        left = gram[-1, -1] - gram[-1, kept] @ np.linalg.solve(inner, gram[kept, -1])
        penalty = np.log(rows) * len(kept) * rows / max(rows - len(kept) - 1, 1e-9)
        return float(rows * np.log(max(left, 100 * _RIDGE * rows)) + penalty)

    columns = list(range(len(schema.columns)))
    while len(columns) > 1:
        fewer = min(([c for c in columns if c != out] for out in columns), key=cost)
        if cost(fewer) > cost(columns):
            break
        columns = fewer
    return [schema.names[column] for column in columns]
