"""Checks of what a user knows of a table: its loss, monotone columns and columns to be used."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from fewfit.arrays import Floats, Ints
from fewfit.settings import check_choice
from fewfit.table.schema import Schema

# In the order of the core's enumeration.
LOSSES = ("squared_error", "log_loss", "huber", "poisson", "gamma", "quantile")
REGRESSION_LOSSES = tuple(name for name in LOSSES if name != "log_loss")


@dataclass(frozen=True)
class Loss:
    """What a fit minimises."""

    name: str = "squared_error"
    quantile: float = 0.5

    def __post_init__(self) -> None:
        check_choice("loss", self.name, LOSSES)
        if not isinstance(self.quantile, Real) or not 0 < self.quantile < 1:
            raise ValueError(f"quantile must be a number between 0 and 1; got {self.quantile!r}.")
        if self.name != "quantile" and self.quantile != 0.5:
            raise ValueError(f'quantile={self.quantile} needs loss="quantile"; got {self.name!r}.')

    @classmethod
    def of_regressor(cls, loss: Any, quantile: Any) -> "Loss":
        """From the settings `loss` and `quantile`."""
        name = check_choice("loss", loss, REGRESSION_LOSSES)
        checked = cls(name, 0.5 if quantile is None else quantile)
        return cls(name, float(checked.quantile))

    @property
    def code(self) -> int:
        """Its number in the core."""
        return LOSSES.index(self.name)

    @property
    def is_logarithmic(self) -> bool:
        """Whether its usual link is the logarithm."""
        return self.name in ("poisson", "gamma")

    def check_target(self, y: Floats, name: str, rows: Ints | None = None) -> None:
        """`rows` holds the caller's number for each row, if some were left out."""
        if not self.is_logarithmic:
            return
        refused = np.flatnonzero(y < 0 if self.name == "poisson" else y <= 0)
        if refused.size:
            first = refused[0]
            raise ValueError(
                f'loss="{self.name}" needs a target that is '
                f"{'never negative' if self.name == 'poisson' else 'positive'}, but {name!r} is "
                f"{y[first]:g} in row {first if rows is None else rows[first]}."
            )
        if not y.any():
            raise ValueError(f'loss="{self.name}" needs some positive values of {name!r}.')


def monotonic_signs(monotonic_cst: Any, schema: Schema) -> Ints:
    """For each column: 1 if the prediction may only rise with it, -1 if only fall, or else 0.

    As in scikit-learn, `monotonic_cst` is a dict by column name, or one value for each column.
    """
    signs = np.zeros(len(schema.columns), dtype=np.int64)
    if monotonic_cst is None:
        return signs
    if not isinstance(monotonic_cst, Mapping):
        if np.shape(monotonic_cst) != signs.shape:
            raise ValueError(
                f"monotonic_cst must be a dict by column name, or hold a value for each of the "
                f"{len(signs)} columns; got {monotonic_cst!r}."
            )
        monotonic_cst = dict(enumerate(monotonic_cst))
    for key, sign in monotonic_cst.items():
        position = _position("monotonic_cst", key, schema)
        column = schema.columns[position]
        if not isinstance(sign, Real) or sign not in (-1, 0, 1):
            raise ValueError(f"monotonic_cst must be 1, -1 or 0 for {column.name!r}; got {sign!r}.")
        if sign and column.kind == "category":
            raise ValueError(
                f"monotonic_cst names {column.name!r}, whose categories have no order."
            )
        signs[position] = round(sign)
    return signs


def required_positions(required_columns: Any, schema: Schema) -> Ints:
    """The ascending positions of the columns, given by name or position, that a model must use."""
    if required_columns is None:
        required_columns = []
    elif isinstance(required_columns, str) or not isinstance(required_columns, Iterable):
        required_columns = [required_columns]
    positions = {_position("required_columns", key, schema) for key in required_columns}
    return np.array(sorted(positions), dtype=np.int64)


def _position(setting: str, key: Any, schema: Schema) -> int:
    names = list(schema.names)
    if isinstance(key, str) and key in names:
        return names.index(key)
    if isinstance(key, Integral) and not isinstance(key, bool) and 0 <= int(key) < len(names):
        return int(key)
    shown = ", ".join(map(repr, names[:10])) + (", …" if len(names) > 10 else "")
    raise ValueError(f"{setting} names {key!r}, which is not one of the columns {shown}.")
