"""What the two classifiers share."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from fewfit._core import mdl
from fewfit.arrays import Flags, Floats
from fewfit.base import Training
from fewfit.prediction.contributions import log_odds
from fewfit.predictors import Predictor
from fewfit.selection.discrete import declared_discrete, nominal_columns
from fewfit.settings import check_count
from fewfit.table.schema import as_table
from fewfit.table.targets import Classes
from fewfit.table.weights import as_counts, weighted
from fewfit.validation.folds import copy_groups


class RuleModel(ClassifierMixin, Predictor):
    """Its `model_` has `classes` and `used_columns()`."""

    discrete_features: Any
    class_weight: Any

    def _labelled(
        self, X: Any, y: Any, sample_weight: Any, validated: bool = False
    ) -> tuple[Training, Classes, mdl.Labelled]:
        """If rows are to be `validated` in folds, copies become one row with all their weight."""
        table = as_table(X, self)
        discrete = declared_discrete(self.discrete_features, table)
        training = self._training(table, y, sample_weight, discrete)
        classes, codes = training.classes()
        weights = as_counts(training.weights)
        if (factors := classes.factors(self.class_weight, codes, weights)) is not None:
            # Class weights shift the evidence, and must not add to it.
            weights = weighted(
                weights, factors[codes] / np.average(factors[codes], weights=weights)
            )
        rows = training.codes
        if validated and (copies := copy_groups(training.schema, rows, codes)) is not None:
            first = np.unique(copies, return_index=True)[1]
            rows, codes = rows[first], codes[first]
            weights = np.bincount(copies, weights).astype(np.float64)
        nominal = nominal_columns(training.schema)
        data = mdl.Labelled(rows, nominal, codes, len(classes.labels), weights)
        return training, classes, data

    def _probabilities(self, codes: Floats) -> Floats:
        raise NotImplementedError

    def _evaluate(self, codes: Floats) -> Floats:
        return log_odds(self._probabilities(codes))

    def _limit(self, name: str) -> int:
        """A setting as the core takes it: 0 for no limit."""
        value = getattr(self, name)
        return 0 if value is None else check_count(name, value)

    def _adopt(self, model: Any) -> None:
        super()._adopt(model)
        self.classes_ = model.classes.array()

    def used_columns(self) -> Flags:
        check_is_fitted(self)
        return self.model_.used_columns()
