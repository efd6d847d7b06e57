from typing import Annotated

import typer

from fewfit.cli.options import (
    DataFile,
    FileOutput,
    Json,
    ModelFile,
    PlotOutput,
    Reading,
    check_json_alone,
)
from fewfit.cli.output import note, save_plot, say_json, write_csv
from fewfit.cli.time_options import Recording, Time


def command(
    model: ModelFile,
    data: DataFile,
    reading: Reading,
    output: FileOutput = None,
    initial: Annotated[
        int, typer.Option(metavar="N", min=0, help="Start from this many measured rows, or more.")
    ] = 0,
    start: Annotated[
        list[float] | None,
        typer.Option(metavar="VALUE", help="Start here; repeat it for each output or state."),
    ] = None,
    steps: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Predict N steps ahead, not free run.")
    ] = None,
    time: Time = None,
    group: Recording = None,
    plot: PlotOutput = None,
    json: Json = False,
) -> None:
    """Run a dynamic model on a table of inputs. The last column is the simulated output."""
    from fewfit.cli import predicting, tables
    from fewfit.dynamics import ODEModel, Recordings
    from fewfit.plot import dynamics as plots
    from fewfit.prediction.tables import beside
    from fewfit.text import aligned

    check_json_alone(json, output)
    if sum([initial > 0, bool(start), steps is not None]) > 1:
        raise ValueError("Choose one of --initial, --start and --steps.")
    narx = predicting.saved_model(model, "simulate")
    if isinstance(narx, ODEModel):
        if initial or steps:
            raise ValueError("--initial and --steps do not go with differential equations.")
        from fewfit.cli import differential

        return differential.simulate(
            narx,
            data,
            reading,
            start=start,
            time=time,
            group=group,
            output=output,
            plot=plot,
            json=json,
        )
    cells, table = tables.read_with_cells(data, reading, narx)
    recordings = Recordings.for_model(narx, table, time, group)
    evaluation = None if start else recordings.evaluation(narx, initial)
    if plot is not None and evaluation is None:
        raise ValueError("--plot compares with measured outputs, and does not go with --start.")
    if steps:
        results = recordings.predicted(narx, steps)
    elif evaluation is not None:
        results = recordings.runs_in(evaluation)
    else:
        results = recordings.simulated(narx, initial, start)
    if plot is not None and evaluation is not None:
        save_plot(plots.evaluated(evaluation), plot)
    if json:
        say_json({"errors": evaluation and evaluation.table, "rows": results})
        return
    if evaluation is not None:
        note(aligned(evaluation.table))
    write_csv(beside(cells.reset_index(drop=True), results), output)
