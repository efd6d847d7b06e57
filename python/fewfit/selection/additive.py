"""The quick model that judges a ranking when the user names no estimator.

It is a ridge fit of the target, or of class indicators, with one curve for each column and one
surface for each pair that the ranking found. One Cholesky factor gives the fits of all prefixes.
"""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from fewfit.arrays import Floats, Ints

_MOST_NAMES = 32
_MOST_NAMES_IN_PAIR = 8
_RIDGE = 1.0


def prefix_predictions(
    codes: Floats,
    nominal: Sequence[bool],
    partners: Ints,
    targets: Floats,
    sizes: Sequence[int],
) -> list[Floats]:
    """For each size, the predictions from that many leading columns of `codes`.

    The first rows of `codes` go with `targets`, and the rest are predicted. `partners` holds
    positions in `codes`, or −1.
    """
    rows = len(targets)
    knots = int(np.clip(rows**0.25, 2, 8))
    pairs = {(max(j, k), min(j, k)) for j, k in enumerate(partners) if k >= 0}
    blocks = [[_basis(v, rows, nominal[j], knots, _MOST_NAMES)] for j, v in enumerate(codes.T)]
    for pair in sorted(pairs):
        a, b = (_basis(codes[:, j], rows, nominal[j], 4, _MOST_NAMES_IN_PAIR) for j in pair)
        blocks[pair[0]].append((a[:, None] * b).reshape(-1, len(codes)))
    ends = np.cumsum([0, *(sum(map(len, block)) for block in blocks)])
    basis = np.concatenate([part for block in blocks for part in block])
    basis -= basis[:, :rows].mean(axis=1, keepdims=True)
    train, test = basis[:, :rows], basis[:, rows:]

    factor = linalg.cholesky(train @ train.T + _RIDGE * np.eye(len(basis)), lower=True)
    mean = targets.mean(axis=0)
    projections = linalg.solve_triangular(factor, train @ (targets - mean), lower=True)
    predictions = []
    for end in ends[list(sizes)]:
        coefficients = linalg.solve_triangular(factor[:end, :end].T, projections[:end])
        predictions.append(mean + test[:end].T @ coefficients)
    return predictions


def _basis(values: Floats, rows: int, nominal: bool, knots: int, most_names: int) -> Floats:
    """Functions × rows: indicators of names, or hats at quantiles, and one for missing values."""
    missing = np.isnan(values)
    known = np.sort(values[:rows][~missing[:rows]])
    functions = [missing] if len(known) < rows else []
    if nominal:
        names, counts = np.unique(known, return_counts=True)
        functions += [values == name for name in names[np.argsort(-counts)[:most_names]]]
    elif len(known):
        at = _knots(known, knots)
        place = np.where(missing, -1, np.interp(values, at, np.arange(len(at))))
        functions += [np.maximum(1 - np.abs(place - k), 0) for k in range(len(at))]
    return np.array(functions, dtype=np.float64).reshape(-1, len(values))


def _knots(ascending: Floats, count: int) -> Floats:
    distinct = np.unique(ascending)
    if len(distinct) <= count + 2:
        return distinct
    # The outer knots stand inside the range, so that outliers do not flatten the curve.
    shares = np.linspace(0.01, 0.99, count)
    knots = np.unique(np.quantile(ascending, shares, method="nearest"))
    return knots if len(knots) > 2 else np.quantile(distinct, shares)
