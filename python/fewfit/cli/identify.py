from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from fewfit.cli.options import (
    Choosing,
    Jobs,
    Json,
    MaxNodes,
    ModelOutput,
    Modes,
    PlotOutput,
    Reading,
    Seed,
    column_names,
)
from fewfit.cli.output import save_model, save_plot, say, say_json, say_table
from fewfit.cli.time_options import InputLags, Recording, Time, parse_lags, regressor


def command(
    data: Annotated[list[Path], typer.Argument(help="One file for each recording of the plant.")],
    choosing: Choosing,
    reading: Reading,
    target: Annotated[
        list[str] | None,
        column_names("--target", "-t", help="The plant's output or outputs (else the last)."),
    ] = None,
    inputs: Annotated[
        list[str] | None, column_names("--inputs", "--input", help="The same as --columns.")
    ] = None,
    output: ModelOutput = None,
    model: Annotated[
        Literal["gmdh", "pwa", "linear", "ode"],
        typer.Option(
            help="A polynomial network, linear equations on regions, one linear equation, "
            "or differential equations."
        ),
    ] = "gmdh",
    y_lags: Annotated[
        str, typer.Option(metavar="LAGS", help="Of each output: N for 1 to N, or a list.")
    ] = "auto",
    u_lags: InputLags = "auto",
    time: Time = None,
    group: Recording = None,
    test: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Another recording, to score the model on.")
    ] = None,
    max_nodes: MaxNodes = None,
    modes: Modes = None,
    form: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help='An equation to fit, such as "dx/dt = -k*x"; repeat it.'),
    ] = None,
    start: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Starting values for --form (a=1,b=0.5)."),
    ] = None,
    order: Annotated[
        int | None, typer.Option(min=1, max=2, help="Of the differential equations (else found).")
    ] = None,
    plot: PlotOutput = None,
    json: Json = False,
    seed: Seed = 0,
    jobs: Jobs = None,
) -> None:
    """Find a plant's dynamic model from a log of its inputs and outputs."""
    import pandas as pd

    from fewfit.cli import records, tables
    from fewfit.dynamics import NARX
    from fewfit.plot import dynamics as plots
    from fewfit.table.timeline import Timeline

    choosing = replace(choosing, columns=[*(choosing.columns or []), *(inputs or [])])
    if model == "ode" or form:
        if (y_lags, u_lags, max_nodes, modes) != ("auto", "auto", None, None) or model in (
            "pwa",
            "linear",
        ):
            raise ValueError("Differential equations take no lags, nodes, modes or other --model.")
        from fewfit.cli import differential

        return differential.identify(
            differential.estimator(form, start, order, seed, jobs),
            data,
            reading,
            choosing,
            target=target,
            time=time,
            group=group,
            test=test,
            output=output,
            plot=plot,
            json=json,
        )
    if start or order:
        raise ValueError("--start and --order go with --model ode.")
    narx = NARX(
        regressor(model, max_nodes, modes, seed),
        parse_lags("--y-lags", y_lags),
        parse_lags("--u-lags", u_lags),
        n_jobs=jobs,
        verbose=True,
    )
    files = [tables.read(path, reading, choosing) for path in [*data, *filter(None, [test])]]
    targets = tables.signal_targets(files[0], target)
    named = [*targets, *tables.find_all(files[0], choosing.columns)]
    first = Timeline.of(files[0], time, group, named)
    timelines = [first, *(first.alike(table) for table in files[1:])]
    parts = [part for timeline in timelines[: len(data)] for part in timeline.parts]
    reserved = [*targets, *first.time_columns, first.group]
    driven = list(tables.choose_inputs(pd.concat(parts, ignore_index=True), choosing, reserved)[0])
    u, y = records.inputs_and_outputs(parts, driven, targets)
    scored = (
        (u, y) if test is None else records.inputs_and_outputs(timelines[-1].parts, driven, targets)
    )
    narx.fit(u, y).set_params(verbose=False)
    save_model(narx, output)
    evaluation = narx.evaluate(*scored)
    if plot is not None:
        save_plot(plots.evaluated(evaluation), plot)
    if json:
        say_json(
            {
                "outputs": targets,
                "inputs": driven,
                "y_lags": narx.y_lags_,
                "u_lags": narx.u_lags_,
                "model": narx.describe(),
                "held_out": narx.validation_,
                "training" if test is None else "test": evaluation.table,
                "diverged": evaluation.diverged,
            }
        )
        return
    say(f"{narx.describe()}\n\nOn the last rows, before they were fitted too:")
    say_table(narx.validation_)
    say("\nOn the training record:" if test is None else f"\nOn {test}:")
    say_table(evaluation.table)
    say(
        "\nfit is the free run's, in %. A p below 0.01 means that one-step errors still depend on "
        "their own\npast (p_white) or on the inputs (p_inputs)."
    )
