"""From a file to the rows and columns that a command works on. Imports the numerical stack."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from fewfit.arrays import Floats
from fewfit.base import TableModel
from fewfit.cli.options import Choosing, Reading
from fewfit.cli.output import note
from fewfit.files import pieces
from fewfit.files.layout import Dialect
from fewfit.files.parsing import Roles
from fewfit.files.reader import Plan, naming_the_file, read_planned
from fewfit.table import roles
from fewfit.table.names import Names
from fewfit.table.targets import numeric_targets
from fewfit.table.weights import check_weights
from fewfit.text import counted, listed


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


def with_targets(
    table: pd.DataFrame, names: str | Iterable[str] | None
) -> tuple[pd.DataFrame, list[str]]:
    """The rows that have every target, and the targets' names."""
    targets = target_names(table, names)
    present = table[targets].notna().all(axis=1)
    report_rows_without(targets, len(table), int(present.sum()))
    return (table if present.all() else table[present].reset_index(drop=True)), targets


def target_names(table: pd.DataFrame, names: str | Iterable[str] | None) -> list[str]:
    """The default is the last column."""
    targets = find_all(table, names)
    if not targets:
        targets = [table.columns[-1]]
        note(f"The target is the last column, {targets[0]!r}; --target chooses another.")
    return targets


def signal_targets(table: pd.DataFrame, names: str | Iterable[str] | None) -> list[str]:
    """The default is the last column of numbers, as a log may end in its time or in remarks."""
    numbers = table.select_dtypes("number", exclude="timedelta")
    if names or numbers.empty or numbers.columns[-1] == table.columns[-1]:
        return target_names(table, names)
    note(f"The target is the last column of numbers, {numbers.columns[-1]!r}; see --target.")
    return [numbers.columns[-1]]


def report_rows_without(targets: list[str], rows: int, complete: int) -> None:
    which = listed(map(repr, targets))
    if not complete:
        raise ValueError(f"No row has a value for {which}.")
    if complete < rows:
        note(f"Left out {counted(rows - complete, 'row')} with no value for {which}.")


def weights_in(table: pd.DataFrame, name: str) -> Floats:
    """Refuses a column that does not hold weights, by its name."""
    values = numeric_targets(table[[name]])[:, 0]
    check_weights(values, len(table))
    return values


def choose_inputs(
    table: pd.DataFrame, choosing: Choosing, reserved: Iterable[str | None] = ()
) -> tuple[pd.DataFrame, dict[str, str]]:
    """The inputs, and why each other column was left out, which it also says.

    `reserved` names the columns that have another role: targets, weights, groups.
    """
    candidates, keep = candidate_inputs(table, choosing, reserved)
    inputs, left_out = roles.usable_inputs(table[candidates], keep)
    if left_out:
        can_keep = {roles.DATE, roles.ROW_NUMBER} & set(left_out.values())
        note(f"Left out {roles.reasons(left_out)}.{' --keep overrides this.' if can_keep else ''}")
    return inputs, left_out


def candidate_inputs(
    table: pd.DataFrame, choosing: Choosing, reserved: Iterable[str | None] = ()
) -> tuple[list[str], set[str]]:
    """The columns that the options allow, and those among them that the user insists on."""
    names = Names(table.columns)
    taken = set(reserved)
    chosen = names.find_all(choosing.columns)
    keep = {*chosen, *names.find_all(choosing.keep)}
    if keep & taken:
        raise ValueError(f"{min(keep & taken)!r} has another role, so it cannot be an input.")
    taken.update(names.find_all(choosing.ignore))
    candidates = [name for name in chosen or table.columns if name not in taken]
    if not candidates:
        raise ValueError("No column is left to use as an input.")
    return candidates, keep


def matched_to(model: TableModel, table: pd.DataFrame) -> pd.DataFrame:
    """What `model.predict` takes, from a table that has at least the columns the model uses."""
    return roles.match_columns(table, model.model_.schema, np.asarray(model.used_columns()))
