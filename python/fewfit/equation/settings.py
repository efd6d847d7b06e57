"""From an estimator's settings to the core's options."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fewfit._core import equation as core
from fewfit.arrays import Floats, Ints
from fewfit.prediction.intervals import cannot_be_negative
from fewfit.settings import check_choice, check_count, check_number, seed_from
from fewfit.table.knowledge import Loss, monotonic_signs, required_positions
from fewfit.table.schema import Schema
from fewfit.text import quoted

# Both in the core's order.
ERRORS = ("auto", "absolute", "relative")
FUNCTIONS = ("divide", "power", "exp", "log", "sin", "tanh", "cosh", "max")
_OTHER_NAMES = {
    "/": "divide",
    "^": "power",
    "pow": "power",
    "sqrt": "power",
    "ln": "log",
    "cos": "sin",
}
_MOST_EFFORT = 10_000


def core_options(
    settings: Any, schema: Schema, y: Floats, loss: Loss, groups: Ints | None, share: float
) -> core.Options:
    """`share` is this target's part of the effort."""
    errors = check_choice("errors", settings.errors, ERRORS)
    if errors == "relative" and loss.name != "squared_error":
        raise ValueError(f'`errors="relative"` goes with squared errors, not {loss.name}.')
    if errors == "relative" and not ((y > 0).all() or (y < 0).all()):
        row = np.flatnonzero(y * np.sign(np.median(y)) <= 0)[0]
        raise ValueError(
            f'`errors="relative"` needs a target of one sign and never 0; row {row} is {y[row]:g}.'
        )
    if (effort := check_number("effort", settings.effort, 0, _MOST_EFFORT)) == 0:
        raise ValueError("effort must be above 0.")
    levels = [len(column.categories) * (column.kind == "category") for column in schema.columns]
    if max(levels) > core.MAX_LEVELS:
        raise ValueError(
            f"Column {quoted(schema.names[np.argmax(levels)])} has {max(levels):,} categories; an "
            f"equation takes at most {core.MAX_LEVELS:,}. Group them, or leave the column out."
        )
    return core.Options(
        check_count("max_constants", settings.max_constants, maximum=core.MAX_CONSTANTS),
        effort * share,
        ERRORS.index(errors),
        _allowed(settings.functions),
        loss.code,
        loss.quantile,
        levels,
        monotonic_signs(settings.monotonic_cst, schema).tolist(),
        required_positions(settings.required_columns, schema).tolist(),
        is_never_negative(y, loss),
        groups,
        seed_from(settings.random_state),
    )


def is_never_negative(y: Floats, loss: Loss) -> bool:
    return loss.name in ("poisson", "gamma") or (loss.name != "log_loss" and cannot_be_negative(y))


def _allowed(functions: Any) -> list[bool]:
    if functions is None:
        return [True] * len(FUNCTIONS)
    if isinstance(functions, str) or not isinstance(functions, Iterable):
        functions = [functions]
    named = {_OTHER_NAMES.get(str(name), name) for name in functions}
    for name in named:
        check_choice("functions", name, FUNCTIONS)
    return [name in named for name in FUNCTIONS]
