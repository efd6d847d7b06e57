from dataclasses import replace
from typing import Annotated, Any, Literal

import typer

from fewfit.cli.knowledge import Knowledge
from fewfit.cli.large import opened
from fewfit.cli.options import (
    Choosing,
    DataFile,
    Group,
    Jobs,
    Json,
    MaxNodes,
    ModelOutput,
    Modes,
    PlotOutput,
    Reading,
    Score,
    Seed,
    Task,
    Weights,
    column_names,
)
from fewfit.cli.output import save_model, save_plot, say, say_json
from fewfit.cli.workers import Workers


def command(
    data: DataFile,
    choosing: Choosing,
    reading: Reading,
    workers: Workers,
    knowledge: Knowledge,
    target: Annotated[
        list[str] | None,
        column_names("--target", "-t", help="The column or columns to predict (else the last)."),
    ] = None,
    output: ModelOutput = None,
    model: Annotated[
        Literal["gmdh", "equation", "pwa"] | None,
        typer.Option(
            help="A polynomial network (the default), one short equation, or linear equations on "
            "a few regions."
        ),
    ] = None,
    task: Task = "auto",
    group: Group = None,
    time: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Order rows by this column, and test on the last."),
    ] = None,
    weights: Weights = None,
    max_nodes: MaxNodes = None,
    method: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="additive, selectional, mia, ria, combi or multi."),
    ] = None,
    beam_width: Annotated[
        int | None, typer.Option(metavar="N", help="Candidates kept in each layer.")
    ] = None,
    max_layers: Annotated[int | None, typer.Option(metavar="N", help="The most layers.")] = None,
    criterion: Annotated[
        str | None, typer.Option(metavar="NAME", help="What candidates are judged by.")
    ] = None,
    refine: Annotated[
        bool | None, typer.Option("--refine/--no-refine", help="Fit all coefficients together.")
    ] = None,
    modes: Modes = None,
    form: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help='Your own formula to fit, such as "a*S/(b + S)".'),
    ] = None,
    start: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Starting values for --form (a=1,b=0.5)."),
    ] = None,
    functions: Annotated[
        list[str] | None,
        typer.Option(metavar="NAMES", help="The functions that an equation may use (exp,log)."),
    ] = None,
    effort: Annotated[
        float | None, typer.Option(metavar="TIMES", help="Search for an equation so much longer.")
    ] = None,
    errors: Annotated[
        Literal["auto", "absolute", "relative"] | None,
        typer.Option(help="Whether an equation's errors grow with the target."),
    ] = None,
    max_constants: Annotated[
        int | None, typer.Option(metavar="N", help="The most constants in an equation.")
    ] = None,
    plot: PlotOutput = None,
    set_: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Any other setting of the estimator."),
    ] = None,
    score: Score = True,
    json: Json = False,
    seed: Seed = 0,
    jobs: Jobs = None,
) -> None:
    """Fit an equation, and score it on rows that it did not see."""
    from fewfit.cli import fitting

    settings: dict[str, Any] = {
        "max_nodes": max_nodes,
        "method": method,
        "beam_width": beam_width,
        "max_layers": max_layers,
        "criterion": criterion,
        "refine": refine,
        "n_modes": modes,
        "form": form,
        "start": start and dict(map(fitting.setting, fitting.items(start))),
        "functions": functions and fitting.items(functions),
        "effort": effort,
        "errors": errors,
        "max_constants": max_constants,
        "random_state": seed,
        "n_jobs": jobs,
    }
    model = model or ("gmdh" if form is None else "equation")
    needs_whole = {"--group": group, "--time": time, f"--model {model}": model != "gmdh"}
    with opened(data, reading, choosing, workers, jobs, needs_whole) as source:
        targets = source.keep_rows_with_targets(target)
        choosing = replace(
            choosing, keep=[*(choosing.keep or []), *knowledge.columns(source.table)]
        )
        settings |= knowledge.settings(source.table)
        problem, left_out = fitting.pose(
            source.table, targets, choosing, task, group, time, weights, settings.get("loss")
        )
        estimator = fitting.estimator(model, problem, settings, set_ or [])
        fitted = source.fit(estimator, problem, weights)
    save_model(fitted, output)
    if plot is not None:
        save_plot(fitting.drawn(model, fitted, problem), plot)
    scores = fitting.score(fitted, fitting.title(model), problem, seed) if score else None
    if json:
        results = fitting.results(fitted, problem, targets, left_out, scores)
        say_json(results if source.is_whole else results | {"rows": source.rows})
        return
    say(fitted.describe())
    if scores is not None:
        say(f"\n{scores}")
