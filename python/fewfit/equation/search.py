"""One target's search in the core, the user's own form beside it, and both as saved equations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fewfit._core import Execution
from fewfit._core import equation as core
from fewfit.arrays import Floats, Ints
from fewfit.base import Training
from fewfit.equation.model import Equation, Path
from fewfit.equation.settings import core_options, is_never_negative
from fewfit.formula import columns
from fewfit.formula.evaluation import Evaluator, expressions
from fewfit.formula.expression import Cases, Expr, Input, OneOf, Parameter, Step, Value, let
from fewfit.formula.fitting import FormFit, fit_form, named_in
from fewfit.formula.graph import in_order
from fewfit.formula.parsing import constants_of, parse
from fewfit.formula.program import Output, Program
from fewfit.formula.rounding import rounded_constants
from fewfit.formula.substitution import substitute
from fewfit.prediction.intervals import Errors
from fewfit.prediction.profile import extremes
from fewfit.settings import seed_from
from fewfit.table.knowledge import Loss
from fewfit.text import listed, quoted

# Errors are measured on so many rows, and the harm of rounding on the first of those.
_ROWS_FOR_ERRORS, _ROWS_FOR_ROUNDING = 6000, 400
# The size of an error in log-odds, and of a relative one that is only rounding.
_LOG_ODDS_ERROR, _LEAST_ERROR = 2.0, 1e-13


@dataclass
class Search:
    settings: Any
    training: Training
    name: str
    y: Floats
    weights: Floats | None
    loss: Loss

    def run(self, groups: Ints | None, share: float, execution: Execution) -> Path:
        schema, codes = self.training.schema, self.training.codes
        options = core_options(self.settings, schema, self.y, self.loss, groups, share)
        # A slip in the form should not have to wait for the search.
        self._form([math.nan] * len(schema.columns))
        result = core.fit(codes, self.y, self.weights, options, execution)

        self._kept = np.delete(np.arange(len(codes)), result.slips)
        count = min(len(self._kept), _ROWS_FOR_ERRORS)
        rows = np.random.default_rng(0).choice(self._kept, count, replace=False)
        self._rows, self._fills = rows, result.fills
        self._has_gaps = np.isnan(extremes(codes)[0])
        equations = tuple(map(self._found, result.path))
        form = self._form(result.fills)
        relative = equations[result.chosen].relative
        slips = result.slips if self.training.rows is None else self.training.rows[result.slips]
        return Path(
            equations,
            result.chosen,
            tuple(map(self._found, result.rivals)),
            None if form is None else self._given(form, relative, execution),
            slips=tuple(map(int, slips)),
        )

    def _value(self, column: int, fill: float) -> Value:
        schema = self.training.schema
        source = Input(schema.columns[column], column, schema.named)
        if math.isnan(fill):
            return Value(source)
        return Value(source, fill, complete=not self._has_gaps[column])

    def _form(self, fills: Sequence[float]) -> Expr | None:
        form, start = self.settings.form, self.settings.start
        if form is None:
            if start is not None:
                raise ValueError("`start=` gives starting values for `form=`, which is not set.")
            return None
        schema = self.training.schema
        variables = {
            column.name: columns.value(schema, j) if column.categories else self._value(j, fills[j])
            for j, column in enumerate(schema.columns)
        }
        expr = parse(form, variables, self.name, named_in(start))
        names = constants_of([expr])
        if names and not Program([Output("", expr)]).inputs:
            known = listed(map(quoted, schema.names))
            raise ValueError(f"`form=` reads none of the columns, which are {known}.")
        if len(names) > self.settings.max_constants:
            raise ValueError(
                f"`form=` has {len(names)} constants, more than "
                f"`max_constants={self.settings.max_constants}`."
            )
        return expr

    def _found(self, found: core.Equation) -> Equation:
        read = {node[3] for node in found.formula.nodes if node[0] == "input"}
        inputs = {j: self._value(j, self._fills[j]) for j in read}
        placeholders = [Parameter(str(i)) for i in range(len(found.constants))]
        (form,) = expressions(found.formula, inputs, placeholders)
        form, names = _named(form, placeholders)
        values = np.array(found.constants)
        covariance = np.reshape(found.covariance, (len(values), len(values)))
        unrounded = Equation(
            form,
            names,
            values,
            values,
            covariance,
            found.size,
            found.rows,
            found.relative,
            0,
            found.length,
            found.finite,
        )
        return self._measured(unrounded)

    def _given(self, form: Expr, relative: bool, execution: Execution) -> Equation:
        codes = self.training.codes
        read = [input.position for input in Program([Output("", form)]).inputs]
        rows = self._kept[~np.isnan(codes[np.ix_(self._kept, read)]).any(axis=1)]
        if not rows.size:
            raise ValueError("No row has a value in every column that `form=` reads.")
        if len(rows) < len(codes):
            codes = codes[rows]

        def fitted(relative: bool) -> FormFit:
            return fit_form(
                form,
                codes,
                self.y[rows],
                None if self.weights is None else self.weights[rows],
                start=self.settings.start,
                relative=relative,
                loss=self.loss,
                seed=seed_from(self.settings.random_state),
                execution=execution,
            )

        try:
            fit = fitted(relative)
        except ValueError:
            # The form may change sign, which relative errors cannot take.
            if not relative or self.settings.errors == "relative":
                raise
            fit = fitted(relative := False)
        evaluator = Evaluator([form], codes.shape[1], parameters=fit.names)
        box = np.nan_to_num([np.fmin.reduce(codes), np.fmax.reduce(codes)])
        finite = bool(np.isfinite(evaluator.bounds(*box, fit.values)).all())
        size = len(fit.names)
        unrounded = Equation(
            form,
            fit.names,
            fit.values,
            fit.values,
            fit.covariance,
            size,
            len(rows),
            relative,
            0,
            None,
            finite,
        )
        return replace(self._measured(unrounded), cautions=tuple(fit.cautions))

    def _measured(self, equation: Equation) -> Equation:
        """With its constants rounded, and the errors that it then makes."""
        codes = self.training.codes
        rows = self._rows[~np.isnan(codes[np.ix_(self._rows, equation.columns)]).any(axis=1)]
        rows = rows if 2 * len(rows) >= len(self._rows) else self._rows
        x, y = codes[rows], self.y[rows]
        evaluator = Evaluator([equation.form], codes.shape[1], parameters=equation.names)
        with np.errstate(all="ignore"):
            printed = self._rounded(
                equation, evaluator, x[:_ROWS_FOR_ROUNDING], y[:_ROWS_FOR_ROUNDING]
            )
            predicted = evaluator.values(x, printed, n_jobs=1)[:, 0]
            score = self._score(predicted, rows, equation.relative)
        errors = None
        if self.loss.name != "log_loss":
            constants = len(equation.names) * len(self._rows) / len(self._kept)
            errors = Errors.measured(
                predicted, y, constants, None, is_never_negative(self.y, self.loss)
            )
        return replace(equation, printed=printed, score=score, errors=errors)

    def _rounded(self, equation: Equation, evaluator: Evaluator, x: Floats, y: Floats) -> Floats:
        outputs, slopes = evaluator.by_parameters(x, equation.values, n_jobs=1)
        outputs, slopes = outputs[:, 0], slopes[:, 0]
        units = np.abs(y) if equation.relative else np.full(len(y), np.abs(y).max() or 1.0)
        errors = max(_rms((y - outputs) / units), _LEAST_ERROR * _rms(y / units))

        def change(constants: Floats) -> float:
            moved = evaluator.values(x, constants, n_jobs=1)[:, 0] - outputs
            return _rms((moved / units)[np.isfinite(outputs)], skip_nan=False)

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


def _rms(values: Floats, skip_nan: bool = True) -> float:
    values = values[np.isfinite(values)] if skip_nan else values
    return float(np.sqrt(np.mean(values**2))) if values.size else 0.0


def _named(form: Expr, placeholders: Sequence[Parameter]) -> tuple[Expr, tuple[str, ...]]:
    """Calls the constants c1, c2, …, and those of a category k(valve = open)."""
    names: dict[Expr, str] = {}
    tables: dict[Expr, Step] = {}
    for part in in_order([form]):
        if not isinstance(part, Cases):
            continue
        letter = "k" if not tables else f"k{len(tables) + 1}"
        for test, constant in part.branches:
            column = test.input.name  # type: ignore[attr-defined]
            level = f"= {test.categories[0]}" if isinstance(test, OneOf) else "is missing"
            names[constant] = f"{letter}({column} {level})"
        tables[part] = let(f"{letter}({column})", part)
    plain = [constant for constant in placeholders if constant not in names]
    names |= {constant: f"c{i}" for i, constant in enumerate(plain, 1)}
    renamed = {constant: Parameter(name) for constant, name in names.items()}
    named = substitute(substitute(form, tables), renamed)
    return named, tuple(names[constant] for constant in placeholders)
