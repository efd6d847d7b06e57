"""A CSV or Parquet file as a Dask frame, read as `read_table` would read it."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from pandas.api import types

from fewfit.files import pieces
from fewfit.files.layout import Dialect
from fewfit.files.parsing import Roles
from fewfit.files.reader import Plan, naming_the_file

# A piece's rows, and the reader's remarks on them.
_Block = tuple[pd.DataFrame, list[str]]


@dataclass(frozen=True)
class _Summary:
    """What must be known of every piece before any is used."""

    kinds: dict[str, str]
    sums: pd.Series
    last: pd.Series
    notes: list[str]


def read_large(
    path: Path, dialect: Dialect, plan: Plan, folder: Path | None, piece_bytes: int = pieces.BYTES
) -> Any:
    """Text is parsed once. The pieces are kept in `folder` if there is one, else by the workers."""
    with naming_the_file(path, dialect):
        parts = pieces.cut(path, dialect, piece_bytes)
        roles = plan(parts[0].names)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            head = parts[0].read(roles)
        if head.empty:
            raise ValueError("It has no rows of data.")
        # A later piece might hold only such labels as look like numbers.
        needed = {name: kind for name, kind in _kinds(head).items() if name not in roles.spare}
        text = [name for name, kind in needed.items() if kind == "text"]
        readers = [partial(_read, head.dtypes[text].to_dict(), roles, part) for part in parts]
        frames, summaries = _parsed(readers, isinstance(parts[0], pieces.TextPiece), folder)
        _check_kinds(parts, summaries, roles)
    for note in dict.fromkeys(note for summary in summaries for note in summary.notes):
        warnings.warn(note, stacklevel=2)
    if _ends_with_totals(summaries):
        warnings.warn("Left out the last line, a row of totals.", stacklevel=2)
        frames[-1] = frames[-1].head(-1)
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(frames, meta=head[:0], verify_meta=False)


def _parsed(
    readers: Sequence[Callable[[], _Block]], keep: bool, folder: Path | None
) -> tuple[list[Any], list[_Summary]]:
    """Each piece as a delayed frame, and its summary."""
    if keep and folder is not None:
        # Workers would write a spilt piece again after each pass; a file of our own is only read.
        files = [folder / f"piece{i}.pickle" for i in range(len(readers))]
        stores = [
            dask.delayed(partial(_store, *pair))() for pair in zip(readers, files, strict=True)
        ]
        return list(map(dask.delayed(pd.read_pickle), files)), list(dask.compute(*stores))
    blocks = [dask.delayed(reader)() for reader in readers]
    if keep:
        blocks = list(dask.persist(*blocks))
    return [block[0] for block in blocks], list(dask.compute(*map(dask.delayed(_summary), blocks)))


def _read(text: dict[str, Any], roles: Roles, piece: pieces.Piece) -> _Block:
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always", UserWarning)
        frame = piece.read(replace(roles, labels=roles.labels | set(text)))
    for name, dtype in text.items():
        if not isinstance(dtype, pd.CategoricalDtype):
            frame[name] = frame[name].cat.rename_categories(str).astype(dtype)
    return frame, [str(note.message) for note in notes]


def _store(reader: Callable[[], _Block], file: Path) -> _Summary:
    block = reader()
    block[0].to_pickle(file)
    return _summary(block)


def _kinds(frame: pd.DataFrame) -> dict[str, str]:
    def kind(dtype: Any) -> str:
        if types.is_numeric_dtype(dtype):
            return "numbers"
        return {"M": "dates", "m": "times"}.get(dtype.kind, "text")

    filled = frame.notna().any()
    return {name: kind(dtype) for name, dtype in frame.dtypes.items() if filled[name]}


def _summary(block: _Block) -> _Summary:
    frame, notes = block
    numbers = frame.select_dtypes([np.integer, np.floating], exclude="timedelta").astype(float)
    return _Summary(_kinds(frame), numbers.sum(), numbers.tail(1).sum(min_count=1), notes)


def _check_kinds(parts: list[pieces.Piece], summaries: list[_Summary], roles: Roles) -> None:
    seen: dict[str, str] = {}
    for part, summary in zip(parts, summaries, strict=True):
        for name, kind in summary.kinds.items():
            if seen.setdefault(name, kind) != kind and name not in roles.spare:
                raise ValueError(
                    f"Column {name!r} holds {seen[name]} at first, but {kind} in the part from "
                    f"{part.place}. Correct it, or name it with --categorical or --ignore."
                )


def _ends_with_totals(summaries: list[_Summary]) -> bool:
    """A piece sees a row that is labelled as totals, but not that it sums the other pieces."""
    last = summaries[-1].last.dropna()
    above = pd.DataFrame([summary.sums for summary in summaries]).sum()[last.index] - last
    matches = np.isclose(last[above != 0], above[above != 0], rtol=1e-4, atol=0)
    return len(summaries) > 1 and len(matches) > 0 and bool(matches.all())
