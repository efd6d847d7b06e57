"""Files larger than memory: when a command turns to Dask, and the table that it then has."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fewfit.cli.options import Choosing, Reading
from fewfit.cli.output import note
from fewfit.cli.workers import Workers, connected

if TYPE_CHECKING:
    import pandas as pd

    from fewfit.validation.problem import Supervised

# Reading and fitting in memory take a few times the table's size.
_SHARE_OF_MEMORY = 0.2
_SAMPLE_CELLS = 2 * 10**6


class Source:
    """A command's table. Of a large file, `table` is a sample, and `frame` has all rows in Dask."""

    def __init__(self, table: "pd.DataFrame", cells: "pd.DataFrame | None") -> None:
        self.table, self.cells, self.rows = table, cells, len(table)
        self.frame: Any = table

    @property
    def is_whole(self) -> bool:
        return self.frame is self.table

    def keep_rows_with_targets(self, names: str | list[str] | None) -> list[str]:
        """The targets' names; see `choice.with_targets`."""
        from fewfit.table import choice

        self.table, targets = choice.with_targets(self.table, names)
        self.frame, self.rows = self.table, len(self.table)
        return targets

    def fit(self, model: Any, problem: "Supervised", weights: str | None) -> Any:
        """Fits `problem`, which was posed on `table`, to all rows."""
        return problem.fit(model)


class _LargeSource(Source):
    def __init__(self, frame: Any, choosing: Choosing) -> None:
        from fewfit.cli import tables

        self.frame, head = frame, frame.head(1000)
        kept = tables.find_all(head, [*(choosing.keep or []), *(choosing.columns or [])])
        self._counters = [
            name
            for name, values in head.select_dtypes("int64").items()
            if name not in kept and values.iloc[0] in (0, 1) and (values.diff()[1:] == 1).all()
        ]
        self._sample()

    def keep_rows_with_targets(self, names: str | list[str] | None) -> list[str]:
        from fewfit.table import choice

        targets, before = choice.target_names(self.table, names), self.rows
        complete = self.frame.dropna(subset=targets)
        choice.report_rows_without(targets, before, rows := len(complete))
        if rows < before:
            self.frame = complete
            self._sample()
        return targets

    def fit(self, model: Any, problem: "Supervised", weights: str | None) -> Any:
        from fewfit.cli import tables
        from fewfit.table.schema import category_text

        target = problem.target
        y = self.frame[list(target.columns) if target.ndim == 2 else target.name]
        if target.ndim == 1 and target.dtype.kind in "fiub":
            y = y.astype(target.dtype)
        elif target.ndim == 1:
            y = y.astype(object).map(category_text, meta=(target.name, object))
        row_weights = self.frame[tables.find(self.table, weights)] if weights else None
        return model.fit(self.frame[list(problem.inputs.columns)], y, row_weights)

    def _sample(self) -> None:
        from fewfit.blocks.table import Blocks

        blocks = Blocks(self.frame)
        self.rows = int(blocks.counts.sum())
        self.table = blocks.sample(max(1000, _SAMPLE_CELLS // len(self.frame.columns)))[0]
        # A row number must count the sample's rows, to be seen for what it is and left out.
        for name in self._counters:
            self.table[name] = range(len(self.table))


@contextmanager
def opened(
    path: Path,
    reading: Reading,
    choosing: Choosing,
    workers: Workers,
    jobs: int | None,
    needs_whole: dict[str, Any],
    keeps_cells: bool = False,
) -> Iterator[Source]:
    """`needs_whole` has the values of those options that rule out working in blocks."""
    from fewfit.cli import tables
    from fewfit.files.pieces import why_not_in_pieces
    from fewfit.files.reader import read_planned

    dialect = tables.dialect_of(reading)
    in_blocks = workers.wanted or _too_large(path, dialect)
    if in_blocks:
        options = [f"{option} needs it whole" for option, value in needs_whole.items() if value]
        if reason := next(iter(options), None) or why_not_in_pieces(path, dialect):
            if workers.wanted:
                raise ValueError(f"{path} cannot be used in blocks, as {reason}.")
            note(f"{path} is large for this machine, but is read into memory, as {reason}.")
            in_blocks = False
    if not in_blocks:
        plan = replace(tables.plan_of(reading, choosing), keeps_cells=keeps_cells)
        cells, table = read_planned(path, dialect, plan)
        yield Source(table, cells if keeps_cells else None)
        return
    with connected(workers, jobs) as folder:
        from fewfit.files.large import read_large

        source = _LargeSource(
            read_large(path, dialect, tables.plan_of(reading, choosing), folder), choosing
        )
        note(
            f"Working on {source.rows:,} rows in blocks. Scores, plots and the choice of columns "
            f"come from {len(source.table):,} of them."
        )
        yield source


def _too_large(path: Path, dialect: Any) -> bool:
    from fewfit.files.pieces import ALWAYS_FITS, size_in_memory
    from fewfit.files.reader import naming_the_file

    with naming_the_file(path, dialect):
        size = size_in_memory(path, dialect)
    if size < ALWAYS_FITS or find_spec("distributed") is None:
        return False
    from distributed.system import MEMORY_LIMIT

    return bool(size > _SHARE_OF_MEMORY * MEMORY_LIMIT)
