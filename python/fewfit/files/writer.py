"""Tables as CSV, in which the user's text stays text."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import groupby

import msgspec
import numpy as np
import pandas as pd

from fewfit.files.atomic import replacing
from fewfit.files.spelling import FORMULA

_CELLS_AT_ONCE = 50_000
_NEEDS_QUOTES = re.compile(r'[",\r\n]')


def write_csv(rows: pd.DataFrame | Iterable[pd.DataFrame], path: str | os.PathLike[str]) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.writelines(csv_text(rows))


def csv_text(rows: pd.DataFrame | Iterable[pd.DataFrame]) -> Iterator[str]:
    """The text of a table, or of its parts in turn, without the index."""
    for i, part in enumerate([rows] if isinstance(rows, pd.DataFrame) else rows):
        if i == 0:
            yield ",".join(_quoted(_defused(str(name))) for name in part.columns) + "\n"
        runs = list(_runs(part))
        step = max(1, _CELLS_AT_ONCE // max(1, part.shape[1]))
        for first in range(0, len(part), step):
            cells = [_joined(run[first : first + step]) for run in runs]
            # A blank line would be no row at all.
            yield "".join([(",".join(row) or '""') + "\n" for row in zip(*cells, strict=True)])


def _runs(frame: pd.DataFrame) -> Iterator[np.ndarray]:
    """Neighbouring columns of one type of number as a matrix, and each other column as text."""
    columns = [column for _, column in frame.items()]
    for dtype, run in groupby(columns, _number_type):
        if dtype is None:
            yield from map(_texts, run)
        else:
            yield np.column_stack(list(run))


def _number_type(column: pd.Series) -> str | None:
    is_plain = column.dtype in (np.float64, np.int64) and not np.isinf(column.to_numpy()).any()
    return column.dtype.name if is_plain else None


def _joined(run: np.ndarray) -> list[str]:
    if run.ndim == 1:
        return run.tolist()
    # JSON has the same shortest digits as `to_csv` gives, many times sooner.
    return msgspec.json.encode(run.tolist())[2:-2].decode().replace("null", "").split("],[")


def _texts(column: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(column)
    texts = distinct.astype(str).tolist()
    if np.asarray(distinct).dtype.kind not in "fiubmM":
        texts = [_quoted(_defused(text)) for text in texts]
    return np.array([*texts, ""], dtype=object)[codes]


def _defused(text: str) -> str:
    """An apostrophe keeps text that looks like a formula as text."""
    return f"'{text}" if FORMULA.match(text) else text


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
