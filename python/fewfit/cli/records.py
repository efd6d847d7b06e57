"""From a table's recordings to a dynamic model's arguments. Imports the numerical stack."""

from typing import Any

import pandas as pd

from fewfit.cli import tables
from fewfit.dynamics.signals import Channels
from fewfit.table.roles import match_columns


def inputs_and_outputs(
    parts: list[pd.DataFrame], inputs: list[str], outputs: list[str]
) -> tuple[list[Any], list[Any]]:
    u, y = ([part[tables.find_all(part, names)] for part in parts] for names in (inputs, outputs))
    return u, y if len(outputs) > 1 else [part.iloc[:, 0] for part in y]


def signals_for(channels: Channels, table: pd.DataFrame) -> pd.DataFrame:
    return match_columns(table, channels.design.schema)
