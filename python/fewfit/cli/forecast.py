from pathlib import Path
from typing import Annotated, Literal

import typer

from fewfit.cli.options import (
    Json,
    PlotOutput,
    Reading,
    Seed,
    Target,
    check_json_alone,
    column_names,
    output_file,
)
from fewfit.cli.output import note, save_model, save_plot, say_json, write_csv
from fewfit.cli.time_options import InputLags, Time, parse_lags, regressor


def command(
    data: Annotated[Path, typer.Argument(help="A table that holds the series, or a saved .json.")],
    reading: Reading,
    target: Target = None,
    steps: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="How far ahead (else 12, or the inputs' rows)."),
    ] = None,
    time: Time = None,
    inputs: Annotated[
        list[str] | None, column_names("--inputs", "--input", help="Outside inputs to use.")
    ] = None,
    future: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The inputs ahead (else the last rows, with no target)."),
    ] = None,
    output: Annotated[
        Path | None,
        output_file("--output", "-o", help="Write the forecast here; or, to a .json, the model."),
    ] = None,
    interval: Annotated[
        float, typer.Option(metavar="SHARE", help="The share of values that the bounds hold.")
    ] = 0.9,
    model: Annotated[
        Literal["auto", "gmdh", "pwa", "linear"],
        typer.Option(help="The equation for what the level and season leave."),
    ] = "auto",
    season: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The steps in a cycle; 1 for none.")
    ] = None,
    lags: Annotated[
        str, typer.Option("--lags", metavar="LAGS", help="N for 1 to N, or a list such as 1,2,12.")
    ] = "auto",
    u_lags: InputLags = "auto",
    plot: PlotOutput = None,
    json: Json = False,
    seed: Seed = 0,
) -> None:
    """Continue a series, with bounds. The last column is the forecast."""
    from fewfit.cli import forecasting, predicting, tables
    from fewfit.dynamics import Forecaster
    from fewfit.plot import dynamics as plots

    saves_model = output is not None and output.suffix.lower() == ".json"
    check_json_alone(json, None if saves_model else output)
    ahead, scores = None, None
    if data.suffix.lower() == ".json":
        if target or inputs or season or {model, lags, u_lags} != {"auto"}:
            raise ValueError("A saved model is already fitted; give the table to change settings.")
        fitted = predicting.saved_model(data, "forecast")
    else:
        y, u, ahead = forecasting.series(tables.read(data, reading), target, time, inputs)
        fitted = Forecaster(
            regressor(model, None, None, seed),
            parse_lags("--lags", lags),
            u_lags=parse_lags("--u-lags", u_lags),
            season=season or "auto",
            random_state=seed,
        ).fit(y, u)
    if future is not None:
        ahead = forecasting.future_inputs(fitted, tables.read(future, reading), time)
    steps, ahead = forecasting.horizon(fitted, steps, ahead)
    results = forecasting.results(fitted, steps, ahead, interval)
    if data.suffix.lower() != ".json":
        scores = forecasting.back_test(fitted, y, u, steps)
    save_model(fitted, output if saves_model else None)
    if plot is not None:
        save_plot(plots.forecast(fitted, steps, ahead, interval), plot)
    if json:
        say_json({"model": fitted.describe(), "back_test": scores, "forecast": results})
        return
    note(f"{fitted.describe()}\n{forecasting.back_test_text(scores)}")
    write_csv(results, None if saves_model else output)
