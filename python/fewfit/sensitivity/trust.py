"""How far results hold beyond the points that were run: their bias, intervals and stability."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from fewfit.arrays import Floats, Ints
from fewfit.sensitivity.runs import Runs
from fewfit.sensitivity.study import Grouping, Responses

# The values that one batch of resamples may hold for each index.
_BATCH_VALUES = 2**19


def _correction(points: int) -> Floats:
    """From plug-in parts of the variance to unbiased ones, in the order of INDICES.

    With few points, interaction leaks into the main effects.
    """
    leak = 1 / (points - 1)
    matrix = np.diag([1, 1 + leak, 1 + leak, 1, 1 + leak, 1])
    matrix[0, 2] = matrix[3, 4] = -leak
    return matrix


def corrected(indices: Floats, points: int) -> Floats:
    """The indices for points that are a random sample. A main effect may come out below zero."""
    parts = _correction(points) @ indices
    return parts / parts[:3].sum()


class _Spread:
    """The spread of rows about the points' means, as a function of the points' shares."""

    def __init__(self, offsets: Floats, shares: Floats) -> None:
        weighted = offsets * np.sqrt(shares)[:, None, None]
        factor = weighted.swapaxes(1, 2).reshape(-1, offsets.shape[1])
        self._at_points = np.einsum("ij,ij->j", factor, factor)
        # The covariances between points, or their factor if that is smaller.
        self._factors = [factor.T @ factor] if len(factor) > factor.shape[1] else [factor.T, factor]

    def parts(self, shares: Floats) -> tuple[Floats, Floats]:
        """The main effect's variance and the whole spread, each with its gradient."""
        pulled = np.linalg.multi_dot([shares, *self._factors])
        main = _with_gradient((pulled * shares).sum(axis=1), 2 * pulled)
        return main, _with_gradient(shares @ self._at_points, self._at_points + 0 * shares)


def _with_gradient(values: Floats, gradients: Floats) -> Floats:
    return np.column_stack([values, gradients])


def intervals(
    responses: Responses,
    grouping: Grouping,
    confidence: float,
    resamples: int,
    random: np.random.Generator,
) -> Floats:
    """How far the bounds lie from the corrected indices, by a studentised bootstrap of points.

    The grouping is held fixed. Percentile intervals cover too seldom with a few dozen points.
    """
    points = responses.values.shape[1]
    means = np.tensordot(responses.shares, responses.values, 1)
    samples = _Spread(responses.values - means, responses.shares)
    groups = _Spread(
        responses.profiles(grouping.labels) - means, responses.group_shares(grouping.labels)
    )
    means -= means.mean(axis=0)

    def estimates(shares: Floats) -> tuple[Floats, Floats]:
        """For each row of shares, the corrected indices and their standard errors."""
        (v_l, all_l), (v_c, all_c) = samples.parts(shares), groups.parts(shares)
        centre = shares @ means
        squares = (means**2).sum(axis=1) - 2 * centre @ means.T + (centre**2).sum(axis=1)[:, None]
        v_z = _with_gradient((squares * shares).sum(axis=1), squares)
        plain = np.array([v_l, v_z, all_l - v_l, v_c, all_c - v_c, all_l - all_c])
        parts = np.tensordot(_correction(points), plain, 1)
        total = parts[:3].sum(axis=0)
        values = parts[..., 0] / total[:, 0]
        influence = (parts[..., 1:] - values[..., None] * total[:, 1:]) / total[:, :1]
        influence -= (influence * shares).sum(axis=2, keepdims=True)
        return values, np.sqrt((influence**2 * shares).sum(axis=2) / (points - 1))

    even = np.full(points, 1 / points)
    step = max(1, _BATCH_VALUES // points)
    pivots = []
    with np.errstate(divide="ignore", invalid="ignore"):
        for done in range(0, resamples, step):
            values, errors = estimates(
                random.multinomial(points, even, min(step, resamples - done)) / points
            )
            # The plug-in value is the truth for resamples of these points.
            pivots.append(np.nan_to_num((values - grouping.indices[:, None]) / errors))
    tail = (1 - confidence) / 2
    quantiles = np.quantile(np.hstack(pivots), [1 - tail, tail], axis=1, method="nearest")
    return -quantiles * estimates(even[None])[1][:, 0]


def stability(
    responses: Responses,
    labels: Ints,
    regroup: Callable[[Responses], Grouping],
    resamples: int,
    random: np.random.Generator,
    report: Callable[[float], object],
) -> Floats:
    """For each sample, the share of the resamples of the points that leave it in its group."""
    size, points = labels.max() + 1, responses.values.shape[1]
    stayed = np.zeros(len(labels))
    for done in range(resamples):
        report(done / resamples)
        values = responses.runs.values[:, random.integers(points, size=points)]
        if not np.ptp(values[responses.shares > 0], axis=(0, 1)).any():
            continue
        found = regroup(replace(responses, runs=Runs(values))).labels
        overlap = np.bincount(labels * size + found, responses.shares, size * size)
        _, partner = linear_sum_assignment(overlap.reshape(size, size), maximize=True)
        stayed += found == partner[labels]
    return stayed / resamples
