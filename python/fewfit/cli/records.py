"""From tables to recordings in time order. Imports the numerical stack."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

import fewfit
from fewfit.cli import tables
from fewfit.cli.output import note
from fewfit.data.names import Names
from fewfit.data.roles import match_columns
from fewfit.dynamics.clock import as_stamps
from fewfit.dynamics.signals import Channels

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
        if group and table[group].hasnans:
            raise ValueError(f"The group column {group!r} needs a value in every row.")
        parts = (
            [part for _, part in table.groupby(group, sort=False, observed=True)]
            if group
            else [table]
        )
        time = tables.find(table, time) if time else _time_column(parts[0], {*signals, group})
        for name in (time, group):
            if name in signals:
                raise ValueError(f"{name!r} has another role, so it cannot be a signal.")
        return cls([_in_time_order(part, time) for part in parts], time, group)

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


def saved_model(path: Path, kind: str, command: str) -> Any:
    model = fewfit.load(path).predictor()
    if type(model).__name__ != kind:
        raise ValueError(
            f"{path} holds a {type(model).__name__}; `fewfit {command}` needs a {kind}."
        )
    return model


def target_names(table: pd.DataFrame, names: str | list[str] | None) -> list[str]:
    """Unlike for a table, rows with no target stay: they are gaps."""
    return (
        tables.find_all(table, names)
        or tables.with_targets(table.dropna(subset=table.columns[-1:]), None)[1]
    )


def signals_for(channels: Channels, table: pd.DataFrame) -> pd.DataFrame:
    return match_columns(table, channels.design.schema)


def estimator(model: str, max_nodes: int | None, modes: int | None, seed: int) -> Any:
    if (max_nodes is not None and model != "gmdh") or (modes is not None and model != "pwa"):
        raise ValueError("--max-nodes goes with --model gmdh, and --modes with --model pwa.")
    if model == "gmdh":
        return fewfit.GMDHRegressor(max_nodes=max_nodes, random_state=seed)
    if model == "pwa":
        return fewfit.PWARegressor("auto" if modes is None else modes, random_state=seed)
    return LinearRegression() if model == "linear" else None


def lags(option: str, text: str) -> Any:
    """ "auto", a count, or a list such as 1,2,12 or 3-5."""
    text = text.replace(" ", "").lower()
    if text == "auto" or text.isdecimal():
        return text if text == "auto" else int(text)
    if not re.fullmatch(r"(\d{1,6}(-\d{1,6})?(,|$))+", text):
        raise ValueError(
            f"{option} takes auto, a count, or a list such as 1,2,12 or 3-5; got {text!r}."
        )
    spans = [[int(end) for end in part.split("-")] for part in text.rstrip(",").split(",")]
    return [lag for ends in spans for lag in range(min(ends), max(ends) + 1)]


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


def _in_time_order(table: pd.DataFrame, time: str | None) -> pd.DataFrame:
    if time is None:
        return table.reset_index(drop=True)
    stamps = as_stamps(pd.Index(table[time]))
    if stamps is None or stamps.hasnans:
        raise ValueError(f"The time column {time!r} needs a number or date in every row.")
    if stamps.has_duplicates:
        raise ValueError(
            f"The time column {time!r} holds {stamps[stamps.duplicated()][0]} more than once. Each "
            "row needs its own time; for separate recordings, name their column with --group."
        )
    if not stamps.is_monotonic_increasing:
        note(f"Sorted the rows by {time!r}.")
    return table.set_axis(stamps).sort_index()
