from typing import Annotated

import typer

from fewfit.cli.options import FileOutput, ModelFile
from fewfit.cli.output import write_text
from fewfit.exporting import LANGUAGES, OPTIONS, export

_BY_ENDING = {
    **{".py": "python", ".h": "c", ".hpp": "c", ".c": "c", ".xlsx": "excel", ".tsv": "excel"},
    **{".tex": "latex", ".dot": "dot", ".gv": "dot", ".sql": "sql"},
}


def command(
    model: ModelFile,
    language: Annotated[
        str | None,
        typer.Option(
            "--language",
            "--to",
            "-l",
            metavar="NAME",
            help=f"{', '.join(LANGUAGES)} (else by the output's ending, or python).",
        ),
    ] = None,
    output: FileOutput = None,
    name: Annotated[
        str | None,
        typer.Option("--name", metavar="NAME", help="The prefix in C, or the table in SQL."),
    ] = None,
    dialect: Annotated[
        str | None,
        typer.Option(
            "--dialect", metavar="NAME", help=f"For SQL: {', '.join(OPTIONS['dialect'][1])}."
        ),
    ] = None,
    precision: Annotated[
        str | None,
        typer.Option("--precision", metavar="NAME", help="For C: double, or single."),
    ] = None,
) -> None:
    """Write a saved model as source code or formulas that need no fewfit."""
    from fewfit.storage import SavedModel

    ending = output.suffix.lower() if output else ""
    language = (language or _BY_ENDING.get(ending, "python")).lower()
    if output is None or ending != ".xlsx":
        text = export(SavedModel(model), language, name, dialect=dialect, precision=precision)
        write_text(text, output)
        return
    if language != "excel" or (name, dialect, precision) != (None, None, None):
        raise ValueError("An .xlsx file takes the language excel, and no other option.")
    from fewfit.exporting.languages.excel import write_workbook

    write_workbook(SavedModel(model), output)
