"""The half of `fewfit sensitivity` that writes the runs to make."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fewfit.cli.options import output_file
from fewfit.cli.output import note
from fewfit.text import counted

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Planning:
    """The options that write a design."""

    write_design: Annotated[
        Path | None,
        output_file("--write-design", help="DATA lists the samples: write the runs to make."),
    ] = None
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=RANGE", help="An input of the design: depth=1:2 or k=norm:0:1."),
    ] = None
    points: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Points in the design (else 64).")
    ] = None


def write_design(table: "pd.DataFrame", sample: str | None, planning: Planning, seed: int) -> None:
    from fewfit.cli import tables
    from fewfit.sensitivity import design

    if planning.write_design is None or not planning.vary:
        raise ValueError(
            "A design needs --write-design FILE and at least one --vary NAME=LOW:HIGH."
        )
    laws = [_law(text) for text in planning.vary]
    problem = dict(zip(["names", "dists", "bounds"], zip(*laws, strict=True), strict=True))
    names = table[tables.find(table, sample or table.columns[0])].dropna().unique()
    runs = design.write_design(
        planning.write_design, dict.fromkeys(names), problem, planning.points or 64, seed
    )
    note(
        f"Wrote {counted(len(runs), 'run')} of {counted(len(names), 'sample')} to "
        f"{planning.write_design}. Add a column for each output, then analyse that file."
    )


def _law(text: str) -> tuple[str, str, list[float]]:
    name, _, law = text.rpartition("=")
    parts = [part.strip() for part in law.split(":")]
    kind = parts.pop(0).casefold() if parts[0].isalpha() else "unif"
    try:
        if name.strip():
            return name.strip(), kind, [float(part) for part in parts]
    except ValueError:
        pass
    raise ValueError(
        f"--vary takes NAME=LOW:HIGH or NAME=KIND:A:B, as in k=norm:0:1; got {text!r}."
    )
