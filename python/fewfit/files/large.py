"""A CSV or Parquet file as a Dask frame, read as `read_table` would read it."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from pathlib import Path
from typing import Any

import dask
import dask.dataframe as dd
import pandas as pd
from pandas.api import types

from fewfit.files import pieces
from fewfit.files.dialect import Dialect
from fewfit.files.ending import Sums
from fewfit.files.plan import Known, Plan, Roles
from fewfit.files.reader import naming_the_file
from fewfit.table.labels import MISSING
from fewfit.table.notation import ColumnNotation, Kind, notation_of

# A piece's rows, and the reader's remarks on them.
_Block = tuple[pd.DataFrame, list[str]]


@dataclass(frozen=True)
class _Summary:
    """What must be known of every piece before any is used."""

    kinds: dict[str, Kind]
    sums: Sums
    notes: list[str]


def read_large(
    path: Path, dialect: Dialect, plan: Plan, folder: Path | None, piece_bytes: int = pieces.BYTES
) -> Any:
    """Text is parsed once. The pieces are kept in `folder` if there is one, else by the workers."""
    with naming_the_file(path, dialect):
        parts, roles = pieces.cut(path, dialect, plan, piece_bytes)
        head = parts[0].read(roles)[1]
        if head.empty:
            raise ValueError("It has no rows of data.")
        is_text = isinstance(parts[0], pieces.TextPiece)
        roles = _as_in(head, roles) if is_text else roles
        readers = [partial(_read, roles, part) for part in parts]
        frames, summaries = _parsed(readers[:-1], is_text, folder, 0)
        above = reduce(add, (summary.sums for summary in summaries)) if summaries else None
        last = _parsed([partial(readers[-1], above)], is_text, folder, len(frames))
        frames, summaries = frames + last[0], summaries + last[1]
        _check_kinds(parts, summaries, roles)
    for note in dict.fromkeys(note for summary in summaries for note in summary.notes):
        warnings.warn(note, stacklevel=2)
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(frames, meta=head[:0], verify_meta=False)


def _as_in(head: pd.DataFrame, roles: Roles) -> Roles:
    """Every piece is read as the first was. A later one might hold only labels such as 1.10."""
    notation = notation_of(head)
    written = {column.name: column for column in (notation.columns if notation else ())}
    known = {}
    for name, kind in _kinds(head).items():
        marks = tuple(MISSING.intersection(head[name].unique())) if kind == "label" else ()
        known[name] = Known(written.get(name, ColumnNotation(name, kind)), marks)
    known = {name: each for name, each in known.items() if name not in roles.spare}
    labels = roles.labels.union(head.select_dtypes("category"))
    return replace(roles, labels=labels, known=known, notation=notation)


def _parsed(
    readers: Sequence[Callable[[], _Block]], keep: bool, folder: Path | None, first: int
) -> tuple[list[Any], list[_Summary]]:
    """Each piece as a delayed frame, and its summary."""
    if keep and folder is not None:
        # Workers would write a spilt piece again after each pass; a file of our own is only read.
        files = [folder / f"piece{first + i}.pickle" for i in range(len(readers))]
        stores = [
            dask.delayed(partial(_store, *pair))() for pair in zip(readers, files, strict=True)
        ]
        return list(map(dask.delayed(pd.read_pickle), files)), list(dask.compute(*stores))
    blocks = [dask.delayed(reader)() for reader in readers]
    if keep:
        blocks = list(dask.persist(*blocks))
    return [block[0] for block in blocks], list(dask.compute(*map(dask.delayed(_summary), blocks)))


def _read(roles: Roles, piece: pieces.Piece, above: Sums | None = None) -> _Block:
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always", UserWarning)
        frame = piece.read(roles, above)[1]
    return frame, [str(note.message) for note in notes]


def _store(reader: Callable[[], _Block], file: Path) -> _Summary:
    block = reader()
    block[0].to_pickle(file)
    return _summary(block)


def _kinds(frame: pd.DataFrame) -> dict[str, Kind]:
    def kind(dtype: Any) -> Kind:
        if types.is_numeric_dtype(dtype):
            return "number"
        return "date" if dtype.kind == "M" else "duration" if dtype.kind == "m" else "label"

    filled = frame.notna().any()
    return {name: kind(dtype) for name, dtype in frame.dtypes.items() if filled[name]}


def _summary(block: _Block) -> _Summary:
    return _Summary(_kinds(block[0]), Sums.of(block[0]), block[1])


def _check_kinds(parts: list[pieces.Piece], summaries: list[_Summary], roles: Roles) -> None:
    """For the columns that are empty in the first piece."""
    seen: dict[str, str] = {}
    for part, summary in zip(parts, summaries, strict=True):
        for name, kind in summary.kinds.items():
            if seen.setdefault(name, kind) != kind and name not in roles.spare:
                raise ValueError(
                    f"Column {name!r} holds {seen[name]}s at first, but {kind}s in the part from "
                    f"{part.place}. Correct it, or name it with `categorical=` or `ignore=`."
                )
