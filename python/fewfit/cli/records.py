"""From tables to recordings in time order. Imports the numerical stack."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fewfit.cli import tables
from fewfit.cli.output import note
from fewfit.dynamics.signals import Channels
from fewfit.table.names import Names
from fewfit.table.order import group_codes, in_time_order, time_stamps
from fewfit.table.roles import match_columns

_TIME_NAME = re.compile(r"(?i)(time|date|datetime|timestamp|time.stamp|year)\s*($|[(\[_/])")
# A shorter rising column is as likely a setting as a clock.
_ROWS_TO_SPOT_CLOCK = 10


@dataclass(frozen=True)
class Timeline:
    """A table's recordings, each sorted and indexed by time."""

    parts: list[pd.DataFrame]
    time: str | None
    group: str | None

    @classmethod
    def of(
        cls, table: pd.DataFrame, time: str | None, group: str | None, signals: Collection[str]
    ) -> "Timeline":
        """`signals` names columns that cannot be the time."""
        group = group and tables.find(table, group)
        groups = group_codes(table[group]) if group else None
        first = table if groups is None else table[groups == 0]
        time = tables.find(table, time) if time else _time_column(first, {*signals, group})
        for name in (time, group):
            if name in signals:
                raise ValueError(f"{name!r} has another role, so it cannot be a signal.")
        parts = []
        stamps = time_stamps(table[time]) if time else None
        for rows, index in in_time_order(len(table), stamps, groups):
            if index.has_duplicates:
                raise ValueError(
                    f"The time column {time!r} holds {index[index.duplicated()][0]} more than "
                    "once. Each row needs its own time; for separate recordings, name their "
                    "column with --group."
                )
            if (np.diff(rows) < 0).any():
                note(f"Sorted the rows by {time!r}.")
            parts.append(table.take(rows).set_axis(index))
        return cls(parts, time, group)

    def alike(self, table: pd.DataFrame) -> "Timeline":
        """Another file's recordings, with its columns spelt as they are here."""
        names = Names(table.columns)
        spellings = {names.get(name): name for name in self.parts[0]}
        return self.of(table.rename(columns=spellings), self.time, self.group, ())


def inputs_and_outputs(
    parts: list[pd.DataFrame], inputs: list[str], outputs: list[str]
) -> tuple[list[Any], list[Any]]:
    u, y = ([part[tables.find_all(part, names)] for part in parts] for names in (inputs, outputs))
    return u, y if len(outputs) > 1 else [part.iloc[:, 0] for part in y]


def signals_for(channels: Channels, table: pd.DataFrame) -> pd.DataFrame:
    return match_columns(table, channels.design.schema)


def _time_column(table: pd.DataFrame, taken: Collection[str | None]) -> str | None:
    free = [name for name in table if name not in taken]
    found = [name for name in free if table[name].dtype.kind in "mM"]
    found += [name for name in free if _TIME_NAME.match(name)]
    if not found and free and len(table) >= _ROWS_TO_SPOT_CLOCK:
        first = table[free[0]]
        if first.dtype.kind in "fiu" and (steps := np.diff(first)).min() > 0:
            usual = np.abs(steps / np.median(steps) - 1) < 0.15
            found = free[:1] if usual.mean() > 0.5 or free[0].lower() == "t" else []
    if found:
        note(f"The time is the column {found[0]!r}; --time chooses another.")
    return found[0] if found else None
