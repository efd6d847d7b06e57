from typing import Annotated, Literal

import typer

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
    Reading,
    Score,
    Seed,
    Task,
    Weights,
    column_names,
)
from fewfit.cli.output import save_model, say, say_json
from fewfit.cli.workers import Workers


def command(
    data: DataFile,
    choosing: Choosing,
    reading: Reading,
    workers: Workers,
    target: Annotated[
        list[str] | None,
        column_names("--target", "-t", help="The column or columns to predict (else the last)."),
    ] = None,
    output: ModelOutput = None,
    model: Annotated[
        Literal["gmdh", "pwa"],
        typer.Option(help="A polynomial network, or linear equations on a few regions."),
    ] = "gmdh",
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

    settings = {
        "max_nodes": max_nodes,
        "method": method,
        "beam_width": beam_width,
        "max_layers": max_layers,
        "criterion": criterion,
        "refine": refine,
        "n_modes": modes,
        "random_state": seed,
        "n_jobs": jobs,
    }
    needs_whole = {"--group": group, "--time": time, "--model pwa": model == "pwa"}
    with opened(data, reading, choosing, workers, jobs, needs_whole) as source:
        targets = source.keep_rows_with_targets(target)
        problem, left_out = fitting.pose(
            source.table, targets, choosing, task, group, time, weights
        )
        estimator = fitting.estimator(model, problem, settings, set_ or [])
        fitted = source.fit(estimator, problem, weights)
    save_model(fitted, output)
    scoring = fitting.score(fitted, model.upper(), problem, seed) if score else None
    if json:
        results = fitting.results(fitted, problem, targets, left_out, scoring)
        say_json(results if source.is_whole else results | {"rows": source.rows})
        return
    say(fitted.describe())
    if scoring is not None:
        say(f"\n{scoring.text()}")
