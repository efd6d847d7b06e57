"""A table and its target as the core takes them, and the ranking that it gives."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fewfit._core import Execution, mdl
from fewfit.arrays import Flags, Floats, Ints
from fewfit.selection.discrete import declared_discrete, nominal_columns
from fewfit.table.schema import Schema, Table
from fewfit.table.targets import holds_classes, numeric_targets, target_frame, with_own_name
from fewfit.table.weights import as_counts, check_weights

_MOST_TARGET_BINS = 16
_ROWS_PER_TARGET_BIN = 16
# Pairs × rows that take about a tenth of a second, and what scoring a pair costs, in rows.
_QUICK_PAIR_WORK, _PAIR_OVERHEAD = 2e8, 300


def pairs_are_quick(rows: int, width: int) -> bool:
    return width * (width - 1) / 2 * (rows + _PAIR_OVERHEAD) <= _QUICK_PAIR_WORK


def target_cuts(
    values: Floats, weights: Floats | None = None, most: int = _MOST_TARGET_BINS
) -> Floats:
    """Upper ends of all but the last of 2, 4, 8 or 16 ranges of about equal weight."""
    total = len(values) if weights is None else weights.sum()
    bins = 2 ** int(np.log2(np.clip(total / _ROWS_PER_TARGET_BIN, 2, most)))
    if weights is None:
        distinct, held = np.unique(values, return_counts=True)
    else:
        distinct, positions = np.unique(values, return_inverse=True)
        held = np.bincount(positions, weights)
    below = np.cumsum(held)[:-1]
    if not len(below):
        return distinct
    # The nearest gap to each quantile, so that a very common value still leaves a cut.
    midway = (below[:-1] + below[1:]) / 2
    return distinct[np.searchsorted(midway, total * np.arange(1, bins) / bins)]


@dataclass(frozen=True)
class Ranking:
    """Each column's score alone, its best partner (−1 for none), and what it adds to that one."""

    scores: Floats
    partners: Ints
    pair_scores: Floats

    @property
    def best(self) -> Floats:
        return np.where(self.partners >= 0, np.maximum(self.scores, self.pair_scores), self.scores)

    @property
    def order(self) -> Ints:
        return np.argsort(-self.best, kind="stable")


@dataclass(frozen=True)
class Problem:
    """Checked inputs and a target: class positions, or numbers if `class_count` is None."""

    schema: Schema
    codes: Floats
    nominal: Flags
    target_name: str
    target: np.ndarray
    class_count: int | None
    weights: Floats | None = None

    @classmethod
    def of(
        cls, table: Table, y: Any, discrete_features: Any, task: str, sample_weight: Any = None
    ) -> "Problem":
        targets = target_frame(y, len(table))
        if targets.shape[1] != 1:
            raise ValueError(f"y should be a 1d array: one target, not {targets.shape[1]}.")
        schema = Schema.infer(table)
        nominal = nominal_columns(schema)
        declared = declared_discrete(discrete_features, table)
        # Text that looked like an identifier is read after all, if the user says it is discrete.
        if text := [j for j in declared if schema.columns[j].kind == "identifier"]:
            schema = Schema.infer(table, text)
        nominal[declared] = True
        if holds_classes(with_own_name(targets, y), task):
            target, labels = pd.factorize(targets.iloc[:, 0], sort=True)
            class_count = len(labels)
        else:
            target, class_count = numeric_targets(targets)[:, 0], None
        weights = as_counts(check_weights(sample_weight, len(table)))
        name = targets.columns[0]
        return cls(schema, schema.encode(table), nominal, name, target, class_count, weights)

    def take(self, rows: Ints) -> "Problem":
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, codes=self.codes[rows], target=self.target[rows], weights=weights)

    def labelled(self, most_bins: int = _MOST_TARGET_BINS) -> mdl.Labelled:
        classes, count = self.target, self.class_count
        if count is None:
            cuts = target_cuts(self.target, self.weights, most_bins)
            classes, count = np.searchsorted(cuts, self.target), len(cuts) + 1
        return mdl.Labelled(self.codes, self.nominal, classes, count, self.weights)

    def rank(self, pairs: bool, execution: Execution) -> Ranking:
        scores = mdl.scores(self.labelled(), self.class_count is None, execution)
        return self.with_pairs(scores, pairs, execution)

    def with_pairs(self, scores: Floats, pairs: bool, execution: Execution) -> Ranking:
        if not pairs:
            return Ranking(scores, np.full(len(scores), -1), np.zeros(len(scores)))
        # A pair has many cells, which leaves rows for only a few ranges of the target.
        coarse = self.labelled(most_bins=2 if len(self.codes) < 2000 else 4)
        return Ranking(scores, *mdl.pair_scores(coarse, scores, execution))
