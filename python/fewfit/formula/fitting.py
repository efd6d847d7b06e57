"""Fitting the constants of a given expression."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from fewfit._core import Execution, formula_fit
from fewfit.arrays import Floats
from fewfit.execution import on_threads
from fewfit.formula.evaluation import Evaluator
from fewfit.formula.expression import Expr, Parameter
from fewfit.formula.parsing import constants_of
from fewfit.formula.substitution import substitute
from fewfit.table.knowledge import Loss
from fewfit.text import listed, quoted


@dataclass(frozen=True)
class FormFit:
    names: tuple[str, ...]
    values: Floats
    # NaN for confounded constants, and where no row is left over to measure the noise by.
    covariance: Floats
    # Weighted. Under squared loss it is the residual sum of squares, of logarithms if relative.
    loss: float
    converged: bool
    # The constants that can change, alone or together, with no effect on the fit.
    confounded: tuple[str, ...]

    @property
    def standard_errors(self) -> Floats:
        return np.sqrt(np.diag(self.covariance))

    @property
    def cautions(self) -> list[str]:
        return cautions(self.converged, self.confounded)


def fit_form(
    form: Expr,
    codes: Floats,
    y: Floats,
    weights: Floats | None = None,
    *,
    start: Any = None,
    relative: bool = False,
    loss: Loss | None = None,
    seed: int = 0,
    execution: Execution | None = None,
) -> FormFit:
    """Fits each `Parameter` of `form` on `Schema.encode`'s matrix.

    The form gives the mean under Poisson and gamma loss, and the log-odds under log loss.
    """
    names, loss = constants_of([form]), loss or Loss()
    values, covariance, total, converged, confounded = formula_fit.fit(
        Evaluator([form], codes.shape[1], parameters=names).formula,
        codes,
        y,
        weights,
        starting_values(start, names),
        relative,
        loss.code,
        loss.quantile,
        seed,
        execution or on_threads(None),
    )
    tangled = tuple(names[k] for k in confounded)
    return FormFit(tuple(names), values, covariance, total, converged, tangled)


def with_values(form: Expr, names: Sequence[str], values: Floats) -> Expr:
    return substitute(form, {Parameter(n): float(v) for n, v in zip(names, values, strict=True)})


def named_in(start: Any) -> list[str]:
    """The names that `start` declares to be constants, for `parse`."""
    return list(start.keys()) if hasattr(start, "keys") else []


def starting_values(start: Any, names: Sequence[str]) -> list[float]:
    """From a dict by name, or a list in the order of `names`. NaN stands for one to be found."""
    known = f"the form's constants are {listed(map(quoted, names), most=20) or 'none'}"
    if start is not None and not hasattr(start, "keys"):
        if np.shape(start) != (len(names),):
            raise ValueError(
                f"`start=` must be a dict by name, or hold a value for each constant; {known}."
            )
        start = dict(zip(names, start, strict=True))
    given: Mapping[str, Any] = {} if start is None else dict(start)
    for name, value in given.items():
        if name not in names:
            raise ValueError(f"`start=` names {name!r}, but {known}.")
        if value is not None and (not isinstance(value, Real) or math.isinf(value)):
            raise ValueError(f"`start=` must give {name!r} a finite number or None; got {value!r}.")
    return [math.nan if given.get(name) is None else float(given[name]) for name in names]


def cautions(converged: bool, confounded: Sequence[str]) -> list[str]:
    """What a user must know before trusting the constants."""
    notes = []
    if len(confounded) == 1:
        notes.append(f"The data does not determine {confounded[0]}: other values fit as well.")
    elif confounded:
        notes.append(
            f"The data cannot tell {listed(confounded)} apart: other values fit as well, so they "
            "have no standard errors."
        )
    if not converged:
        notes.append("The fit did not converge, so its constants may not be the best.")
    return notes
