"""A Parquet file as a frame."""

from typing import IO

import pandas as pd

from fewfit.files.layout import column_names
from fewfit.optional import require


def read_parquet(source: IO[bytes]) -> pd.DataFrame:
    require("pyarrow", "Reading Parquet files")
    import pyarrow

    try:
        frame = pd.read_parquet(source, engine="pyarrow")
    except (pyarrow.ArrowException, OSError, LookupError, TypeError) as error:
        raise ValueError(f"It is not a readable Parquet file ({error}).") from None
    return parquet_columns(frame)


def parquet_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """An index that holds data becomes a column, and rows count from 1."""
    is_data = any(frame.index.names) or isinstance(frame.index, pd.DatetimeIndex)
    frame = frame.reset_index(drop=not is_data)
    frame.index += 1
    return frame.set_axis(column_names(map(str, frame.columns)), axis=1)
