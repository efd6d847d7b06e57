"""Row weights."""

from typing import Any

import numpy as np

from fewfit.arrays import Floats


def check_weights(sample_weight: Any, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(rows, weights)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}; expected ({rows},).")
    bad = np.flatnonzero(~np.isfinite(weights) | (weights < 0))
    if bad.size:
        raise ValueError(
            f"The weight of row {bad[0]} is {weights[bad[0]]}; weights must be finite and not "
            "negative."
        )
    if not weights.any():
        raise ValueError("All sample weights are zero; at least one weight must be above zero.")
    return weights


def are_counts(weights: Floats | None) -> bool:
    return weights is None or bool((weights == np.round(weights)).all())


def as_counts(weights: Floats | None) -> Floats | None:
    """Description lengths depend on how many rows there are, which shares do not tell."""
    if weights is None or are_counts(weights):
        return weights
    return weights / weights[weights > 0].mean()


def weighted(weights: Floats | None, factors: Floats | None) -> Floats | None:
    """The product of two sets of row weights, where None means all 1."""
    if weights is None or factors is None:
        return factors if weights is None else weights
    return weights * factors
