"""Drawing rows from blocks: the positions to take, and what a worker does to take them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fewfit.arrays import Ints
from fewfit.table.targets import target_frame

_MOST_CLASSES = 1024


def drawn(counts: Ints, size: int, random: np.random.Generator) -> list[Ints]:
    """Of blocks with so many rows, the positions in each of `size` rows taken at random."""
    chosen, ends = np.sort(random.choice(counts.sum(), size, replace=False)), np.cumsum(counts)
    pieces = np.split(chosen, np.searchsorted(chosen, ends[:-1]))
    return [piece - start for piece, start in zip(pieces, ends - counts, strict=True)]


def labels_of(y: Any) -> np.ndarray:
    return target_frame(y, len(y)).iloc[:, 0].to_numpy() if len(y) else np.empty(0)


def count_classes(y: Any, weights: Any) -> dict[Any, int]:
    labels = labels_of(y) if weights is None else labels_of(y)[np.flatnonzero(weights)]
    counts = pd.Series(labels).value_counts(sort=False)
    if len(counts) > _MOST_CLASSES:
        raise ValueError(f"The target has over {_MOST_CLASSES:,} different values, so not classes.")
    return counts.to_dict()


def take(index: int, wanted: dict[Any, Ints], table: Any, y: Any, weights: Any) -> tuple[Any, ...]:
    """`wanted` has positions among the rows that have weight: of each label, or for None of all."""
    for name, values in [("y", y), ("sample_weight", weights)]:
        if values is not None and len(values) != len(table):
            raise ValueError(
                f"Block {index} has {len(table)} rows of X but {len(values)} of {name}."
            )
    weights = None if weights is None else np.asarray(weights, dtype=np.float64)
    rows = np.arange(len(table)) if weights is None else np.flatnonzero(weights)
    if None in wanted:
        positions = rows[wanted[None]]
    else:
        labels = labels_of(y)[rows]
        positions = np.sort(np.concatenate([rows[labels == c][at] for c, at in wanted.items()]))
    return tuple(None if v is None else v.take(positions, axis=0) for v in (table, y, weights))


def joined(pieces: Sequence[Any]) -> Any:
    if not isinstance(pieces[0], pd.DataFrame | pd.Series):
        return None if pieces[0] is None else np.concatenate(pieces)
    from dask.dataframe.dispatch import concat

    # Unlike pandas', this keeps a column categorical when blocks have seen different categories.
    return concat(list(pieces)).reset_index(drop=True)
