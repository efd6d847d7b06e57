"""From a file to the rows and columns that a command works on. Imports the numerical stack."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from fewfit.base import TableModel
from fewfit.cli.options import Choosing, Reading
from fewfit.files import pieces
from fewfit.files.layout import Dialect
from fewfit.files.parsing import Roles
from fewfit.files.reader import Plan, naming_the_file, read_planned
from fewfit.table import choice, roles
from fewfit.table.choice import signal_targets as signal_targets
from fewfit.table.choice import weights_in as weights_in
from fewfit.table.choice import with_targets as with_targets
from fewfit.table.names import Names


def read(path: Path, reading: Reading, choosing: Choosing | None = None) -> pd.DataFrame:
    return read_planned(path, dialect_of(reading), plan_of(reading, choosing))


def plan_of(reading: Reading, choosing: Choosing | None) -> Plan:
    """With `choosing`, a fault in a column that the user ignores is no error."""

    def plan(columns: Sequence[str]) -> Roles:
        names = Names(columns)
        ignored = names.find_all(choosing.ignore if choosing else None)
        return Roles(frozenset(names.find_all(reading.categorical)), frozenset(ignored))

    return plan


def read_for(model: TableModel, path: Path, reading: Reading) -> Iterator[pd.DataFrame]:
    """New rows for a model: its categories are read as labels, and unused columns as they are.

    A long file comes in pieces, so that it need not fit in memory.
    """
    schema = model.model_.schema
    used = list(compress(schema.columns, model.used_columns()))

    def plan(columns: Sequence[str]) -> Roles:
        sources = roles.source_columns(columns, schema, used)
        labels = compress(sources, [column.kind == "category" for column in used])
        return Roles(frozenset(labels), frozenset(columns) - set(sources))

    dialect = dialect_of(reading)
    with naming_the_file(path, dialect):
        is_long = path.is_file() and pieces.size_in_memory(path) > pieces.ALWAYS_FITS
        if is_long and not pieces.why_not_in_pieces(path, dialect):
            parts = pieces.cut(path, dialect)
            column_roles = plan(parts[0].names)
            yield from (rows for part in parts if len(rows := part.read(column_roles)))
            return
    yield read_planned(path, dialect, plan)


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


def matched_to(model: TableModel, table: pd.DataFrame) -> pd.DataFrame:
    """What `model.predict` takes, from a table that has at least the columns the model uses."""
    return roles.match_columns(table, model.model_.schema, np.asarray(model.used_columns()))
