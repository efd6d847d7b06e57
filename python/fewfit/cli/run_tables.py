"""The tables that `fewfit sensitivity` reads: the runs, and what describes the samples."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from fewfit.cli.options import Choosing, Reading, column_names
from fewfit.cli.output import note
from fewfit.text import listed

if TYPE_CHECKING:
    import pandas as pd

    from fewfit.sensitivity import Runs


@dataclass(frozen=True)
class Layout:
    """Where the table of results holds what."""

    sample: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column of samples (else the first).")
    ] = None
    point: Annotated[
        list[str] | None, column_names(help="The columns that tell the points apart.")
    ] = None
    target: Annotated[
        list[str] | None, column_names("--target", "-t", help="The outputs (else the last column).")
    ] = None
    time: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column of a time series' steps.")
    ] = None
    design: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Check that every run of this design is there."),
    ] = None
    drop_incomplete: Annotated[
        Literal["samples", "points"] | None,
        typer.Option(help="Leave out those at which a run is missing."),
    ] = None


def read_beside(path: Path, reading: Reading) -> "pd.DataFrame":
    """The options that name a place in the main file do not apply to another."""
    from fewfit.cli import tables

    return tables.read(
        path, replace(reading, categorical=None, variables_in_rows=False, header=None, sheet=None)
    )


def runs_of(table: "pd.DataFrame", layout: Layout) -> "Runs":
    from fewfit.sensitivity import MissingRuns, read_runs

    design = None if layout.design is None else read_beside(layout.design, Reading())
    try:
        runs = read_runs(
            table,
            sample=layout.sample,
            point=layout.point,
            outputs=layout.target,
            time=layout.time,
            design=design,
        )
    except MissingRuns as error:
        if layout.drop_incomplete is None or error.runs is None:
            raise ValueError(f"{error}\nMake those runs, or use --drop-incomplete.") from None
        runs = error.runs.without_gaps(layout.drop_incomplete)
        note(f"{error}\nLeft out the {layout.drop_incomplete} of those runs.")
    if not runs.outputs:
        note("No sample has two rows, so each other column is taken as a point's results.")
    elif not layout.target:
        note(f"The output is {listed(map(repr, runs.outputs), 3)}; --target chooses another.")
    return runs


def descriptors_of(table: "pd.DataFrame", sample: str, weights: str | None) -> tuple[Any, Any]:
    from fewfit.cli import tables
    from fewfit.table.names import Names

    table = table.set_index(Names(table.columns).get(sample) or table.columns[0])
    sample_weight = None if weights is None else table.pop(tables.find(table, weights))
    if table.empty and sample_weight is not None:
        return None, sample_weight
    return tables.choose_inputs(table, Choosing())[0], sample_weight
