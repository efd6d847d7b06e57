"""The one table reader."""

import os
import sys
from typing import Any

import pandas as pd

from fewfit.data.names import Names


def read_table(path: str | os.PathLike[str], **options: Any) -> pd.DataFrame:
    """Reads a CSV file, or standard input for "-"."""
    table = pd.read_csv(sys.stdin.buffer if str(path) == "-" else path)
    if options.get("variables_in_rows"):
        table = table.set_index(table.columns[0]).T.infer_objects().reset_index(names="sample")
    categorical = Names(table.columns).find_all(options.get("categorical"))
    return table.astype(dict.fromkeys(categorical, "category"))
