from typing import Annotated

import typer

from fewfit.cli.options import DataFile, FileOutput, Json, ModelFile, Reading
from fewfit.cli.output import say_json, write_csv


def command(
    model: ModelFile,
    data: DataFile,
    reading: Reading,
    output: FileOutput = None,
    interval: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Add bounds that hold this share of values, as 0.9."),
    ] = None,
    outside: Annotated[
        bool, typer.Option("--outside", help="Flag rows outside the range of the training data.")
    ] = False,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add each class's probability.")
    ] = False,
    only: Annotated[
        bool, typer.Option("--only", help="Write only the results, not the table's own columns.")
    ] = False,
    json: Json = False,
) -> None:
    """Apply a saved model to a table. The last column is the prediction."""
    from fewfit.cli import predicting, tables

    if json and output is not None:
        raise ValueError("--json prints to standard output, so it does not go with --output.")
    fitted = predicting.table_model(model)
    table = tables.read_for(fitted, data, reading)
    inputs = tables.matched_to(fitted, table)
    results = predicting.results(fitted, inputs, interval, outside, probabilities)
    if not only and hasattr(fitted, "predict"):
        results = predicting.beside(table, results)
    if json:
        say_json(results)
    else:
        write_csv(results, output)
