"""From a file to the rows and columns that a command works on. Imports the numerical stack."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from fewfit.cli.options import Choosing, Reading
from fewfit.files.dialect import Dialect
from fewfit.files.plan import Plan
from fewfit.files.reader import plan_for, read_planned
from fewfit.table import choice
from fewfit.table.names import Names


def read(
    path: Path, reading: Reading, choosing: Choosing | None = None, like: Any = None
) -> pd.DataFrame:
    """With `choosing`, a fault in a column that the user ignores is no error."""
    plan = plan_of(reading, choosing) if like is None else plan_for(like, reading.categorical)
    return read_planned(path, dialect_of(reading), plan)[1]


def read_with_cells(path: Path, reading: Reading, like: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A table's cells as they were written, and its values as a model reads them."""
    return read_planned(path, dialect_of(reading), plan_for(like, reading.categorical))


def plan_of(reading: Reading, choosing: Choosing | None) -> Plan:
    return Plan(reading.categorical, choosing.ignore if choosing else None)


def dialect_of(reading: Reading) -> Dialect:
    options = {name: value for name, value in asdict(reading).items() if value is not None}
    options.pop("categorical", None)
    return Dialect(**options)


def find(table: pd.DataFrame, name: str) -> str:
    """The table's own spelling of a name that the user typed."""
    return Names(table.columns).find(name)


def find_all(table: pd.DataFrame, names: str | Iterable[str] | None) -> list[str]:
    return Names(table.columns).find_all(names)


def choose_inputs(
    table: pd.DataFrame, choosing: Choosing, reserved: Iterable[str | None] = ()
) -> tuple[pd.DataFrame, dict[str, str]]:
    return choice.choose_inputs(table, reserved, **asdict(choosing))
