from typing import Annotated

import typer

from fewfit.cli.options import DataFile, FileOutput, Json, ModelFile, Reading, check_json_alone
from fewfit.cli.output import note, say_json, write_csv
from fewfit.text import counted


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
    import pandas as pd

    from fewfit.cli import predicting, tables

    check_json_alone(json, output)
    fitted = predicting.saved_model(model, "predict")
    rows_outside = 0

    def answers(table: pd.DataFrame) -> pd.DataFrame:
        nonlocal rows_outside
        inputs = tables.matched_to(fitted, table)
        results = predicting.results(fitted, inputs, interval, outside, probabilities)
        if not outside and hasattr(fitted, "outside_range"):
            rows_outside += int(fitted.outside_range(inputs).sum())
        return (
            results if only or not hasattr(fitted, "predict") else predicting.beside(table, results)
        )

    parts = map(answers, tables.read_for(fitted, data, reading))
    if json:
        say_json(pd.concat(parts))
    else:
        write_csv(parts, output)
    if rows_outside:
        rows = counted(rows_outside, "row lies", "rows lie")
        note(f"{rows} outside the range of the training data; --outside flags them.")
