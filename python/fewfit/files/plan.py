"""What the caller needs of a table's columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from fewfit.table.names import Names
from fewfit.table.notation import ColumnNotation, Kind, Notation
from fewfit.table.roles import source_columns
from fewfit.table.schema import Column, Schema

_KINDS: dict[str, Kind] = {"number": "number", "date": "date"}


@dataclass(frozen=True)
class Known:
    """A column that is read as it was before, with no new guess."""

    notation: ColumnNotation
    labels: Sequence[str] = ()


@dataclass(frozen=True)
class Roles:
    """By a table's own names. Any other column gets the type that its cells show."""

    # Read as categories, whatever they hold.
    labels: frozenset[str] = frozenset()
    # Not needed, so they stay as they are rather than cause an error.
    spare: frozenset[str] = frozenset()
    known: Mapping[str, Known] = field(default_factory=dict)
    # That of the table that the known columns come from, if it was a file.
    notation: Notation | None = None
    # Whether these are new rows for a model.
    for_model: bool = False
    # Whether every cell is wanted as it was written, too.
    keeps_cells: bool = False

    def label_columns(self) -> set[str]:
        return {*self.labels, *(n for n, k in self.known.items() if k.notation.kind == "label")}


@dataclass(frozen=True)
class Plan:
    """The same by the user's or a model's names, before the table's are known."""

    categorical: str | Iterable[str] | None = None
    ignore: str | Iterable[str] | None = None
    # The columns that a model reads, and how its training table was written.
    columns: Sequence[Column] | None = None
    notation: Notation | None = None
    # If the model's is given, the table must have all of `columns`, and no other is read.
    schema: Schema | None = None
    keeps_cells: bool = False

    def roles(self, offered: Sequence[str]) -> Roles:
        if self.columns is None and not (self.categorical or self.ignore):
            return Roles(keeps_cells=self.keeps_cells)
        names = Names(offered)
        labels, spare = (frozenset(names.find_all(n)) for n in (self.categorical, self.ignore))
        if self.columns is None:
            return Roles(labels, spare, keeps_cells=self.keeps_cells)
        written = {column.name: column for column in (self.notation or Notation()).columns}
        known = {name: Known(notation) for name, notation in written.items()}
        for column in self.columns:
            kind = _KINDS.get(column.kind, "label")
            # A model that was fitted on a frame takes bare seconds too.
            is_timed = column.is_duration and self.notation is not None
            own = ColumnNotation(column.name, "duration" if is_timed else kind)
            before = written.get(column.name)
            # The user may have converted the column between reading and fitting.
            agrees = before and kind != "label" and (before.kind == "date") == (kind == "date")
            known[column.name] = Known(before if before and agrees else own, column.categories)
        if self.schema is None:
            # An exact name comes last, and wins.
            order = sorted(known, key=set(offered).__contains__)
            found = {source: known[name] for name in order if (source := names.get(name))}
        else:
            sources = source_columns(offered, self.schema, self.columns)
            found = {s: known[column.name] for s, column in zip(sources, self.columns, strict=True)}
            spare = frozenset(offered).difference(found)
        return Roles(labels, spare, found, self.notation, for_model=True, keeps_cells=True)

    def is_header(self, cells: Sequence[str]) -> bool:
        """Whether these name all that a model needs."""
        if not self.columns:
            return False
        return all(map(Names(cells).get, (column.name for column in self.columns)))
