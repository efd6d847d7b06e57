"""Rounds an equation's constants, and measures the errors that it then makes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fewfit.arrays import Floats, Ints
from fewfit.equation.model import Equation
from fewfit.equation.settings import is_never_negative
from fewfit.formula.evaluation import Evaluator
from fewfit.formula.rounding import rounded_constants
from fewfit.prediction.intervals import Errors
from fewfit.table.knowledge import Loss

# Errors are measured on so many rows, and the harm of rounding on the first of those.
_ROWS_FOR_ERRORS, _ROWS_FOR_ROUNDING = 6000, 400
# The size of an error in log-odds, and of a relative one that is only rounding.
_LOG_ODDS_ERROR, _LEAST_ERROR = 2.0, 1e-13
_PARTED = (
    "It parts the classes without an error, so any multiple of it would too: the data settle its "
    "sign, but not the size of its constants or its probabilities."
)


def complete(codes: Floats, rows: Ints, columns: Sequence[int]) -> Ints:
    """Those of `rows` with no gap in any of `columns`."""
    return rows[~np.isnan(codes[rows[:, None], list(columns)]).any(axis=1)] if columns else rows


@dataclass
class FittedRows:
    codes: Floats
    y: Floats
    weights: Floats | None
    loss: Loss
    # All rows but the slips.
    kept: Ints

    def measured(self, equation: Equation) -> Equation:
        rows = complete(self.codes, self._sample, equation.columns)
        rows = rows if 2 * len(rows) >= len(self._sample) else self._sample
        x, y, few = self.codes[rows], self.y[rows], slice(_ROWS_FOR_ROUNDING)
        evaluator = Evaluator([equation.form], x.shape[1], parameters=equation.names)
        with np.errstate(all="ignore"):
            printed = self._rounded(equation, evaluator, x[few], y[few])
            predicted = evaluator.values(x, printed, n_jobs=1)[:, 0]
            score = self._score(predicted, rows, equation.relative)
        errors = None
        if self.loss.name != "log_loss":
            constants = len(equation.names) * len(self._sample) / len(self.kept)
            errors = Errors.measured(predicted, y, constants, None, self._never_negative)
        elif equation.names and (predicted * (2 * y - 1) > 0).all():
            unknown = np.full_like(equation.covariance, np.nan)
            equation = replace(equation, covariance=unknown, cautions=(*equation.cautions, _PARTED))
        return replace(equation, printed=printed, score=score, errors=errors)

    @cached_property
    def _sample(self) -> Ints:
        count = min(len(self.kept), _ROWS_FOR_ERRORS)
        return np.random.default_rng(0).choice(self.kept, count, replace=False)

    @cached_property
    def _never_negative(self) -> bool:
        return is_never_negative(self.y, self.loss)

    def _rounded(self, equation: Equation, evaluator: Evaluator, x: Floats, y: Floats) -> Floats:
        outputs, slopes = evaluator.by_parameters(x, equation.values, n_jobs=1)
        defined = np.isfinite(outputs[:, 0])
        x, y, outputs, slopes = x[defined], y[defined], outputs[defined, 0], slopes[defined, 0]
        if not defined.any():
            return equation.values
        # In units of the largest target, no square overflows.
        units = np.abs(y) if equation.relative else np.full(len(y), np.abs(y).max() or 1.0)
        errors = max(_rms((y - outputs) / units), _LEAST_ERROR * _rms(y / units))

        def change(constants: Floats) -> float:
            return _rms((evaluator.values(x, constants, n_jobs=1)[:, 0] - outputs) / units)

        return rounded_constants(
            equation.values,
            equation.standard_errors,
            np.abs(np.nan_to_num(slopes / units[:, None])).mean(axis=0),
            change,
            _LOG_ODDS_ERROR if self.loss.name == "log_loss" else errors,
            equation.rows,
        )

    def _score(self, predicted: Floats, rows: Ints, relative: bool) -> float:
        y, weights = self.y[rows], None if self.weights is None else self.weights[rows]
        if self.loss.name == "log_loss":
            return float(np.average(np.logaddexp(0, (1 - 2 * y) * predicted), weights=weights))
        errors = np.log(y / predicted) if relative else y - predicted
        unit = np.abs(errors).max() or 1.0
        return float(unit * np.sqrt(np.average((errors / unit) ** 2, weights=weights)))


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))
