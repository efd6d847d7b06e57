"""Difference equations in closed form: the search proposes them, and simulation settles them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from fewfit._core import dynamics as core
from fewfit.arrays import Floats, Ints
from fewfit.dynamics.equations import formula_function, schema_of
from fewfit.dynamics.structure import Structure
from fewfit.equation import EquationRegressor
from fewfit.equation.model import Equation, EquationModel, Path
from fewfit.formula.columns import value
from fewfit.formula.evaluation import Evaluator
from fewfit.formula.program import Output, Program
from fewfit.formula.rounding import rounded_constants
from fewfit.formula.substitution import substitute
from fewfit.table.knowledge import Loss

# One for each output.
Equations = tuple[Equation, ...]

_SEARCH_ROWS = 1000


def proposals(
    estimator: Any, structure: Structure, signals: Floats, rows: Ints
) -> Iterator[Equations]:
    """The best one-step equations of each size, or the user's own."""
    x, y = structure.examples(signals, rows[:: 1 + (len(rows) - 1) // _SEARCH_ROWS])
    table = pd.DataFrame(x, columns=structure.term_names)
    paths = [
        clone(estimator).fit(table, pd.Series(target, name=name)).model_.paths[0]
        for target, name in zip(y.T, structure.target_names, strict=True)
    ]
    if estimator.form is not None:
        yield tuple(path.equation for path in paths)
        return
    least = max(path.equations[0].size for path in paths)
    for size in sorted({max(least, e.size) for path in paths for e in path.equations}):
        yield tuple(path.at_size(size).equation for path in paths)


def compact(
    equations: Equations, structure: Structure, chosen: Sequence[int]
) -> tuple[Equations, Structure]:
    """Without the terms of the chosen signals that no equation reads."""
    read = {column for equation in equations for column in equation.columns}
    kept = structure.needed(read, chosen)
    short = structure.reading(kept)
    schema = schema_of(short.term_names)

    def renumbered(equation: Equation) -> Equation:
        values = Program([Output("", equation.form)]).values
        moved = {old: value(schema, kept.index(old.input.position)) for old in values}
        return replace(equation, form=substitute(equation.form, moved))

    return tuple(map(renumbered, equations)), short


def system_of(
    equations: Equations, structure: Structure, constants: Sequence[Floats] = ()
) -> core.System:
    pairs = zip(equations, constants or [e.values for e in equations], strict=True)
    return core.System(
        structure.compiled, [formula_function(e, c, len(structure.terms)) for e, c in pairs]
    )


def constants_in(system: core.System) -> list[Floats]:
    return [constants for _, constants in system.functions()]


def with_constants(
    equations: Equations,
    system: core.System,
    neighbours: Sequence[core.System] = (),
    step: float = 1,
) -> Equations:
    """The system's constants, and their covariance from neighbours `step` deviations away."""
    found = []
    for j, (equation, values) in enumerate(zip(equations, constants_in(system), strict=True)):
        axes = (
            np.reshape(
                [constants_in(each)[j] - values for each in neighbours],
                (len(neighbours), len(values)),
            )
            / step
        )
        covariance = axes.T @ axes if neighbours else np.full((len(values),) * 2, np.nan)
        found.append(replace(equation, values=values, printed=values, covariance=covariance))
    return tuple(found)


def rounded(
    equations: Equations,
    structure: Structure,
    x: Floats,
    run: Callable[[core.System], Floats],
    error: float,
) -> Equations:
    """With as few digits as move `run`'s values by little against the `error` that they have."""
    constants = [equation.values for equation in equations]
    exact = run(system_of(equations, structure))

    def change(output: int, values: Floats) -> float:
        others = [values if j == output else own for j, own in enumerate(constants)]
        moved = run(system_of(equations, structure, others)) - exact
        return float(np.sqrt(np.mean(moved[np.isfinite(exact)] ** 2)))

    for j, equation in enumerate(equations):
        evaluator = Evaluator([equation.form], x.shape[1], parameters=equation.names)
        slopes = np.abs(np.nan_to_num(evaluator.by_parameters(x, equation.values, 1)[1])).mean(
            axis=(0, 1)
        )
        constants[j] = rounded_constants(
            equation.values,
            equation.standard_errors,
            slopes,
            partial(change, j),
            error,
        )
    return tuple(replace(e, printed=c) for e, c in zip(equations, constants, strict=True))


def regressors_of(
    equations: Equations, structure: Structure, x: Floats, y: Floats, like: Any
) -> tuple[EquationRegressor, ...]:
    schema, loss = schema_of(structure.term_names), Loss.of_regressor("squared_error", 0.5)
    regressors = []
    for equation, target, name in zip(equations, y.T, structure.target_names, strict=True):
        with np.errstate(all="ignore"):
            errors = Evaluator([equation.body], x.shape[1]).values(x, n_jobs=1)[:, 0] - target
        score = float(np.sqrt(np.mean(errors**2)))
        alone = replace(equation, rows=len(x), score=score, length=0.0, errors=None, relative=False)
        regressors.append(clone(like))
        regressors[-1]._adopt(EquationModel(schema, (Path((alone,), 0),), loss, (name,)))
    return tuple(regressors)
