"""Regressors for a known target, where a column of many categories is one table of their effects.

An effect is the category's mean partial residual, shrunk toward 0 as far as its few rows call for
(empirical Bayes, for a one-way random-effects model).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewfit.arrays import Floats, Ints
from fewfit.table.design import Design, Regressor
from fewfit.table.schema import Schema

MOST_INDICATORS = 32
# One row cannot tell a category's effect from an error.
_LEAST_ROWS = 2
_FOLDS = 8
_SWEEPS = 4
_ROWS_FOR_SLOPES, _MOST_SLOPES = 20_000, 200


def supervised_design(
    schema: Schema,
    codes: Floats,
    ys: Sequence[Floats],
    weights: Floats | None = None,
    groups: Ints | None = None,
    outputs: Sequence[str] = (),
) -> tuple[Design, Floats]:
    """The design for targets `ys`, named `outputs`, and the matrix to train on.

    In that matrix a row's effects come from other rows, and other `groups`, so that a fit trusts
    them no more than new rows deserve.
    """
    design = Design.infer(schema, codes)
    counts = {
        j: np.bincount(_positions(codes[:, j]))[1:]
        for j, column in enumerate(schema.columns)
        if column.kind == "category"
    }
    wide = [j for j in counts if np.count_nonzero(counts[j] >= _LEAST_ROWS) > MOST_INDICATORS]
    if counts:
        design = design.subset(
            i
            for i, r in enumerate(design.regressors)
            if r.kind != "equals"
            or (r.column not in wide and counts[r.column][r.category] >= _LEAST_ROWS)
        )
    matrix = design.matrix(codes, complete=True)
    if not wide:
        return design, matrix

    weights = np.ones(len(codes)) if weights is None else weights / weights.mean()
    groups = np.arange(len(codes)) if groups is None else groups
    folds = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % _FOLDS
    positions = [_positions(codes[:, j]) for j in wide]
    regressors, columns = list(design.regressors), [matrix]
    names = outputs if len(ys) > 1 and outputs else [""] * len(ys)
    for y, name in zip(ys, names, strict=True):
        # On −1 … 1 no square overflows.
        centred = np.asarray(y, dtype=np.float64) - np.average(y, weights=weights)
        size = np.abs(centred).max() or 1.0
        residuals = _without_slopes(centred / size, matrix, positions, weights)
        factors = [_Factor(each) for each in positions]
        tables = _backfit(factors, residuals, weights, learn=True)
        crossed = np.empty((len(codes), len(wide)))
        for fold in range(_FOLDS):
            held = folds == fold
            others = _backfit(factors, residuals, np.where(held, 0, weights), learn=False)
            for i, (factor, table) in enumerate(zip(factors, others, strict=True)):
                crossed[held, i] = table[factor.positions[held]]
        columns.append(size * crossed)
        for j, factor, table in zip(wide, factors, tables, strict=True):
            effects = np.where(counts[j] >= _LEAST_ROWS, table[1:], 0)
            short = _short(size * effects, size * factor.deviation)
            regressors.append(Regressor(j, "effect", effects=short, output=name))
    return Design(schema, tuple(regressors)), np.hstack(columns)


@dataclass
class _Factor:
    # For each row, 1 + its category's position, or 0 if it is missing.
    positions: Ints
    # The rows' worth of weight that draws each effect to 0, and the scatter within a category.
    prior: float = 1.0
    deviation: float = 0.0

    def means(self, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """By category, with its weight."""
        totals = np.asarray(np.bincount(self.positions, weights), dtype=np.float64)
        return np.bincount(self.positions, weights * values) / np.maximum(totals, 1e-300), totals

    def learn(self, values: Floats, weights: Floats) -> None:
        """Sets the prior from the variances within and between categories, by their moments."""
        means, totals = self.means(values, weights)
        rows, count = totals.sum(), np.count_nonzero(totals)
        within = weights @ (values - means[self.positions]) ** 2 / max(rows - count, 1)
        excess = totals @ means**2 - (count - 1) * within
        between = excess / max(rows - totals @ totals / rows, 1)
        self.prior = float(within / max(between, 1e-3 * within, 1e-300))
        self.deviation = float(np.sqrt(within))


def _backfit(factors: list[_Factor], values: Floats, weights: Floats, learn: bool) -> list[Floats]:
    tables = [np.zeros(factor.positions.max() + 1) for factor in factors]
    if not weights.any():
        return tables
    left = values - np.average(values, weights=weights)
    for _ in range(_SWEEPS if len(factors) > 1 else 1):
        for i, factor in enumerate(factors):
            left = left + tables[i][factor.positions]
            if learn:
                factor.learn(left, weights)
            means, totals = factor.means(left, weights)
            tables[i] = means * totals / np.maximum(totals + factor.prior, 1e-300)
            tables[i][0] = 0
            left = left - tables[i][factor.positions]
    return tables


def _without_slopes(y: Floats, matrix: Floats, positions: list[Ints], weights: Floats) -> Floats:
    """Less the other regressors' linear part, fitted within categories so that it takes none of
    their effects."""
    some = slice(None, None, 1 + len(y) // _ROWS_FOR_SLOPES)
    slopes = matrix.shape[1]
    spare = len(y[some]) - sum(len(np.unique(each[some])) for each in positions)
    if not 0 < slopes <= min(_MOST_SLOPES, spare / 5):
        return y
    centres = matrix[some].mean(axis=0, dtype=np.float64)
    spreads = np.abs(matrix[some] - centres).max(axis=0)
    spreads[spreads == 0] = 1
    within = np.vstack([((matrix[some] - centres) / spreads).T, y[some]])
    for each in positions * (_SWEEPS if len(positions) > 1 else 1):
        factor = _Factor(each[some])
        for values in within:
            values -= factor.means(values, weights[some])[0][factor.positions]
    products = (within * weights[some]) @ within.T
    # The ridge holds a regressor that is constant within categories at 0.
    found = np.linalg.solve(products[:-1, :-1] + 1e-6 * np.eye(slopes), products[:-1, -1])
    return y - (matrix - centres) @ (found / spreads)


def _positions(codes: Floats) -> Ints:
    return np.where(codes >= 0, codes + 1, 0).astype(np.int64)


def _short(effects: Floats, deviation: float) -> tuple[float, ...]:
    """They are printed in formulas, so they keep only the digits that matter."""
    largest = np.abs(effects).max()
    if not largest > 1e-290:
        return (0.0,) * len(effects)
    step = np.clip(deviation / 30, 1e-12 * largest, largest / 100)
    return tuple((effects.round(-int(np.floor(np.log10(step)))) + 0.0).tolist())
