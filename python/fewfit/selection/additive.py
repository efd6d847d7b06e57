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
# The curves bend at the middle of so many of the classes that have less than this share.
_MOST_RARE_CLASSES, _RARE = 4, 0.02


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
    rare = _rare_classes(targets)
    blocks = [
        [_basis(values, rows, nominal[j], knots, _MOST_NAMES, rare)]
        for j, values in enumerate(codes.T)
    ]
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
    # With the projections past a prefix set to zero, its later coefficients are zero too.
    prefixes = [projections * (np.arange(len(basis)) < end)[:, None] for end in ends[list(sizes)]]
    coefficients = linalg.solve_triangular(factor.T, np.hstack(prefixes))
    return [mean + part for part in np.hsplit(test.T @ coefficients, len(prefixes))]


def _rare_classes(targets: Floats) -> list[Ints]:
    """The rows of each. A quantity has one column, and so none."""
    shares = targets.mean(axis=0) if targets.shape[1] > 1 else np.empty(0)
    rare = [c for c in np.argsort(shares, kind="stable") if 0 < shares[c] < _RARE]
    return [np.flatnonzero(targets[:, c]) for c in rare[:_MOST_RARE_CLASSES]]


def _basis(
    values: Floats, rows: int, nominal: bool, knots: int, most_names: int, rare: Sequence[Ints] = ()
) -> Floats:
    """Functions × rows: indicators of names, or hats at quantiles, and one for missing values."""
    missing = np.isnan(values)
    known = np.sort(values[:rows][~missing[:rows]])
    functions = [missing] if len(known) < rows else []
    if nominal:
        names, counts = np.unique(known, return_counts=True)
        functions += [values == name for name in names[np.argsort(-counts)[:most_names]]]
    elif len(known):
        present = [values[own][~missing[own]] for own in rare]
        at = np.union1d(_knots(known, knots), [np.median(own) for own in present if len(own)])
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
