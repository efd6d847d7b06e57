"""Regressors and classifiers that can say how sure they are, and why."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fewfit.arrays import Flags, Floats, Ints
from fewfit.base import TableModel, Training
from fewfit.prediction.contributions import contributions
from fewfit.prediction.intervals import Errors, cannot_be_negative
from fewfit.prediction.profile import Profile, ranges_of
from fewfit.table.targets import numeric_targets

_ROWS_FOR_ERRORS = 6000


class Predictor(TableModel):
    """Its `model_` has a field `profile: Profile | None = None`, which `_adopt_profiled` fills."""

    profile_: Profile

    def _evaluate(self, codes: Floats) -> Floats:
        """For encoded rows, a column for each target's prediction or each class's log-odds."""
        raise NotImplementedError

    def _output_names(self) -> Sequence[Any]:
        """The targets' names, or the classes' labels."""
        return self.classes_.tolist()

    def outside_range(self, X: Any) -> Flags:
        """Whether each row has, in a column that the model uses, a value unlike any in training."""
        codes = self._encode(X, notes=False)
        return self.profile_.outside(self.model_.schema, codes)

    def contributions(self, X: Any, output: Any = None) -> pd.DataFrame:
        """What each variable adds to each row's prediction, or for a classifier to its log-odds.

        The column `base` is the result for a typical row, with each variable at its median or its
        commonest category. The others are Shapley values, so each row sums to its own result.
        `output` names a target or a class. By default it is the second of two classes, or each
        row's likeliest of more; several targets get a level of columns each.
        """
        codes = self._encode(X)
        frame = contributions(
            self._evaluate,
            self.model_.schema,
            self.profile_,
            codes,
            self._output_names(),
            classes=hasattr(self, "classes_"),
            output=output,
        )
        return frame.set_axis(X.index) if isinstance(X, pd.DataFrame) else frame

    def _adopt_profiled(
        self, model: Any, training: Training, columns: Ints | None = None, **optimism: Any
    ) -> None:
        """Ends a fit. `columns` are those to profile, if more than the ones used.

        A regressor also takes the `constants` that it fitted, or for each target the `held_out`
        errors, as `Errors.measured` does.
        """
        self.model_ = model
        columns = np.flatnonzero(self.used_columns()) if columns is None else columns
        ranges = ranges_of(training.schema, training.codes, columns)
        self._adopt(replace(model, profile=Profile(ranges, self._errors(training, **optimism))))

    def _errors(self, training: Training) -> tuple[Errors, ...]:
        return ()


class Regressor(Predictor):
    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[Floats, Floats]:
        """Lower and upper bounds that hold about this share of new targets.

        They follow the errors of training rows with like predictions, widened to those of new rows.
        """
        predicted = self.predict(X)
        return self.profile_.interval(predicted, coverage)

    def _errors(
        self, training: Training, constants: float = 0, held_out: Sequence[Floats] | None = None
    ) -> tuple[Errors, ...]:
        targets, count = numeric_targets(training.targets), len(training.codes)
        rows: Any = slice(None)
        if count > _ROWS_FOR_ERRORS:
            # One row at random from each of so many stretches.
            edges = np.arange(_ROWS_FOR_ERRORS + 1) * count // _ROWS_FOR_ERRORS
            within = np.random.default_rng(0).random(_ROWS_FOR_ERRORS) * np.diff(edges)
            rows = edges[:-1] + within.astype(np.int64)
            constants *= _ROWS_FOR_ERRORS / count
        predicted = self._evaluate(np.asarray(training.codes[rows], dtype=np.float64))
        return tuple(
            Errors.measured(
                predicted[:, j],
                y[rows],
                constants,
                None if held_out is None else held_out[j],
                cannot_be_negative(y),
            )
            for j, y in enumerate(targets.T)
        )
