"""Samples of a long table that do not lose its rare classes, such as a few faults."""

import numpy as np

from fewfit._core import least_of_class
from fewfit.arrays import Floats, Ints


def class_quotas(totals: Ints, size: int) -> Ints:
    """Each class's rows in a sample of about `size`: its share, or more if that is few."""
    shares = totals * size // totals.sum()
    return np.minimum(totals, np.maximum(shares, least_of_class(size, len(totals))))


def thinned(
    rows: Ints, classes: Ints, size: int, random: np.random.Generator
) -> tuple[Ints, Floats]:
    """About `size` of the `rows`, which are of these `classes`, and how many each stands for."""
    if len(rows) <= size:
        return rows, np.ones(len(rows))
    totals = np.bincount(classes)
    quotas = class_quotas(totals, size)
    members = np.split(np.argsort(classes, kind="stable"), np.cumsum(totals)[:-1])
    drawn = [random.choice(*pair, replace=False) for pair in zip(members, quotas, strict=True)]
    taken = np.sort(np.concatenate(drawn))
    return rows[taken], totals[classes[taken]] / quotas[classes[taken]]
