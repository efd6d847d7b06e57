"""MDL scores of a Dask table: levels from a sample, then one pass that counts every row."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fewfit._core import Execution, mdl
from fewfit.arrays import Flags, Floats
from fewfit.blocks.table import Block, Blocks
from fewfit.selection.problem import Problem, Ranking, target_cuts
from fewfit.table.schema import as_table
from fewfit.table.targets import numeric_targets
from fewfit.table.weights import are_counts, weighted

SAMPLE_ROWS = 30_000

# For each class, the weight at each level of each column. A block need not know all the classes.
Counts = dict[Any, Floats]


def rank_blocks(
    blocks: Blocks, discrete_features: Any, task: str, pairs: bool, execution: Execution
) -> Ranking:
    X, y, weights = blocks.sample(SAMPLE_ROWS)
    sample = Problem.of(as_table(X), y, discrete_features, task, weights)
    rows = int(blocks.counts.sum())
    if rows <= SAMPLE_ROWS:
        return sample.rank(pairs, execution)

    whole_weights = are_counts(weights)
    if sample.class_count is not None and blocks.has_rare_class(SAMPLE_ROWS):
        X, y, weights, stands_for = blocks.sample_by_class(SAMPLE_ROWS)
        weights = weighted(weights, stands_for / stands_for.mean())
        sample = Problem.of(as_table(X), y, discrete_features, "classification", weights)
    scales = mdl.make_scales(sample.labelled(), execution)
    cuts = target_cuts(sample.target, sample.weights) if sample.class_count is None else None
    by_class = blocks.reduce(partial(_count, scales, sample.nominal, cuts), _add, sample.schema)
    counts = np.column_stack(list(by_class.values()))
    if not whole_weights:
        counts *= rows * len(scales) / counts.sum()
    scores = mdl.score_counts(counts, len(by_class), scales, cuts is not None, execution)
    return sample.with_pairs(scores, pairs, execution)


def _count(scales: list[mdl.Scale], nominal: Flags, cuts: Floats | None, block: Block) -> Counts:
    assert block.targets is not None
    if cuts is None:
        classes, labels = pd.factorize(block.targets.iloc[:, 0])
    else:
        classes = np.searchsorted(cuts, numeric_targets(block.targets)[:, 0])
        labels = range(len(cuts) + 1)
    data = mdl.Labelled(block.codes, nominal, classes, len(labels), block.weights)
    counts = mdl.count(data, scales, Execution(1)).reshape(-1, len(labels))
    return dict(zip(labels, counts.T, strict=True))


def _add(a: Counts, b: Counts) -> Counts:
    return a | {label: a[label] + counts if label in a else counts for label, counts in b.items()}
