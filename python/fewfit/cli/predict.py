from typing import Annotated

import typer

from fewfit.cli.options import DataFile, FileOutput, Json, ModelFile, Reading, check_json_alone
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
    contributions: Annotated[
        bool, typer.Option("--contributions", help="Add each variable's share of the prediction.")
    ] = False,
    only: Annotated[
        bool, typer.Option("--only", help="Write only the results, not the table's own columns.")
    ] = False,
    json: Json = False,
) -> None:
    """Apply a saved model to a table. The last column is the prediction."""
    import pandas as pd

    from fewfit.cli import predicting, tables
    from fewfit.prediction.tables import Wanted, predicted_parts

    check_json_alone(json, output)
    fitted = predicting.saved_model(model, "predict")
    wanted = Wanted(interval, outside, probabilities, contributions, only)
    parts = predicted_parts(fitted, data, tables.dialect_of(reading), wanted, as_written=not json)
    if json:
        say_json(pd.concat(parts))
    else:
        write_csv(parts, output)
