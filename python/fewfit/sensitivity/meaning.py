"""What the groups have in common, in terms of descriptors of the samples."""

from typing import Any

import numpy as np
from sklearn.base import clone

from fewfit.arrays import Floats, Ints
from fewfit.execution import on_threads
from fewfit.prediction.unfamiliar import without_notes
from fewfit.rules import HammingClassifier
from fewfit.selection import mdl_scores
from fewfit.sensitivity.study import Meaning, Responses
from fewfit.table.schema import as_table
from fewfit.validation.folds import split_rows

_MAX_CONDITIONS = 2
_FOLDS = 10


def explain(
    responses: Responses, labels: Ints, descriptors: Any, seed: int, n_jobs: int | None
) -> Meaning:
    table = as_table(descriptors)
    # Weights are shares of the samples, and add nothing to the evidence.
    weights = (
        None if responses.weights is None else responses.shares * np.count_nonzero(responses.shares)
    )
    groups = int(labels.max()) + 1
    rules = HammingClassifier(
        max_rules=groups + 1, max_conditions=_MAX_CONDITIONS, random_state=seed, n_jobs=n_jobs
    )
    rules.fit(table, labels, sample_weight=weights)
    scores = mdl_scores(table, labels, task="classification", sample_weight=weights, n_jobs=n_jobs)
    by_rules = responses.grouping(rules.predict(table), on_threads(n_jobs))
    accuracy = _validated_accuracy(rules, table, labels, weights, seed)
    return Meaning(rules, rules.model_.schema.encode(table).copy(), scores, by_rules, accuracy)


def _validated_accuracy(
    rules: HammingClassifier, table: Any, labels: Ints, weights: Floats | None, seed: int
) -> float:
    """Folds are not stratified, as a group may have a single member."""
    rows = np.arange(len(labels)) if weights is None else np.flatnonzero(weights)
    if len(rows) < 2:
        return np.nan
    right = np.zeros(len(labels))
    for train, test in split_rows(_FOLDS, len(rows), seed):
        train, test = rows[train], rows[test]
        fitted = clone(rules).fit(
            table.take(train, axis=0),
            labels[train],
            sample_weight=None if weights is None else weights[train],
        )
        with without_notes():
            right[test] = fitted.predict(table.take(test, axis=0)) == labels[test]
    return float(np.average(right, weights=weights))
