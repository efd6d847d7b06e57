"""Arguments and options that commands share.

A parameter whose type is a dataclass, such as `Reading`, stands for that class's options. Any
`output_file` is checked against the command's other paths before the command runs.
"""

import functools
import inspect
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

import typer


def output_file(*flags: str, help: str) -> Any:
    return typer.Option(*flags, help=help, metavar="FILE", writable=True, readable=False)


def column_names(*flags: str, help: str) -> Any:
    """For a `list[str] | None`, which `tables.find_all` turns into the table's own names."""
    return typer.Option(*flags, help=help, metavar="NAMES")


DataFile = Annotated[
    Path,
    typer.Argument(help="A CSV, Excel, Parquet, ARFF or MAT file, or - for standard input."),
]
ModelFile = Annotated[Path, typer.Argument(help="A saved model.")]
ModelOutput = Annotated[Path | None, output_file("--output", "-o", help="Save the model here.")]
FileOutput = Annotated[
    Path | None, output_file("--output", "-o", help="Write here, not to standard output.")
]
PlotOutput = Annotated[Path | None, output_file("--plot", help="Draw to a .png, .svg or .pdf.")]
Target = Annotated[
    str | None,
    typer.Option("--target", "-t", metavar="NAME", help="The column to predict (else the last)."),
]
Weights = Annotated[str | None, typer.Option(metavar="NAME", help="A column of row weights.")]
Group = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="A column of groups, such as batches, to hold out whole."),
]
Task = Annotated[
    Literal["auto", "regression", "classification"],
    typer.Option(help="Whether the target is a quantity or a class."),
]
Score = Annotated[bool, typer.Option(help="Score on held-out rows, which takes further fits.")]
Modes = Annotated[
    int | None, typer.Option(metavar="N", help="The number of regions, for --model pwa.")
]
MaxNodes = Annotated[
    int | None, typer.Option(metavar="N", help="The most nodes, for --model gmdh.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the results as JSON.")]
Jobs = Annotated[
    int | None, typer.Option("--jobs", "-j", metavar="N", help="Threads (else every core).")
]
Seed = Annotated[int, typer.Option(metavar="N", min=0, help="Seed of the random choices.")]


@dataclass(frozen=True)
class Choosing:
    """Which columns are inputs; `tables.choose_inputs` applies it."""

    columns: Annotated[
        list[str] | None, column_names(help="Use only these inputs (a,b,c, or repeat the option).")
    ] = None
    ignore: Annotated[list[str] | None, column_names(help="Leave these columns out.")] = None
    keep: Annotated[
        list[str] | None, column_names(help="Use these though they are dates or row numbers.")
    ] = None


@dataclass(frozen=True)
class Reading:
    """The options of `read_table`; `tables.read` applies them."""

    categorical: Annotated[
        list[str] | None, column_names(help="Columns whose values are labels, not quantities.")
    ] = None
    variables_in_rows: Annotated[
        bool,
        typer.Option("--variables-in-rows", help="Each row is a variable, named in column 1."),
    ] = False
    separator: Annotated[
        str | None, typer.Option(metavar="CHAR", help="Between cells: , ; | tab or space.")
    ] = None
    decimal: Annotated[
        str | None, typer.Option(metavar="CHAR", help="The decimal mark: . or ,")
    ] = None
    date_order: Annotated[
        str | None, typer.Option(metavar="dmy|mdy", help="How to read 03/04/2021.")
    ] = None
    missing: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="A further mark for a missing value.")
    ] = None
    header: Annotated[
        int | None, typer.Option(metavar="LINE", min=0, help="The line of names; 0 for none.")
    ] = None
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="The text encoding, if not UTF-8.")
    ] = None
    sheet: Annotated[
        str | None, typer.Option(metavar="NAME", help="A workbook's sheet, or a MAT variable.")
    ] = None
    format: Annotated[
        str | None,
        typer.Option(metavar="ENDING", help="If the name hides it: xlsx, parquet, csv.gz, …"),
    ] = None


def prepared(command: Callable[..., None]) -> Callable[..., None]:
    """`command` as Typer should see it: groups of options spelt out, and outputs checked."""
    declared = inspect.signature(command, eval_str=True).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in declared.items() if is_dataclass(p.annotation)
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}
    parameters = [p for name, p in declared.items() if name not in groups]
    parameters += [p for group in members.values() for p in group.values()]
    outputs = [p.name for p in parameters if _is_output(p)]

    @functools.wraps(command)
    def run(**values: Any) -> None:
        for name in outputs:
            if values[name] is not None:
                others = _paths(value for other, value in values.items() if other != name)
                check_output(Path(values[name]), others)
        for name, group in groups.items():
            values[name] = group(**{member: values.pop(member) for member in members[name]})
        command(**values)

    keywords = [p.replace(kind=p.KEYWORD_ONLY) for p in parameters]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run


def check_output(output: Path, others: Iterable[Path]) -> None:
    """Refuses, before any long work, a path that cannot be written or that has another use."""
    if output.is_dir():
        raise ValueError(f"Cannot write {output}: it is a folder.")
    if not output.resolve().parent.is_dir():
        raise ValueError(f"Cannot write {output}: its folder does not exist.")
    if output.exists() and not output.is_file():
        return
    if any(_same_file(output, other) for other in others):
        raise ValueError(
            f"The output {output} is also an input or another output of this command, and would "
            "be overwritten. Choose another name."
        )


def check_json_alone(json: bool, output: Path | None) -> None:
    if json and output is not None:
        raise ValueError("--json prints to standard output, so it does not go with --output.")


def _same_file(output: Path, other: Path) -> bool:
    with suppress(OSError):
        return os.path.samestat(output.stat(), os.fstat(0) if str(other) == "-" else other.stat())
    return output.resolve() == other.resolve()


def _is_output(parameter: inspect.Parameter) -> bool:
    return any(getattr(detail, "writable", False) for detail in get_args(parameter.annotation)[1:])


def _paths(values: Iterable[Any]) -> list[Path]:
    lists = (value if isinstance(value, list | tuple) else [value] for value in values)
    return [item for items in lists for item in items if isinstance(item, Path)]
