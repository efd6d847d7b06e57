from typing import Annotated

import typer

from fewfit.cli.options import (
    Choosing,
    DataFile,
    Jobs,
    Json,
    ModelOutput,
    PlotOutput,
    Reading,
    Seed,
    Target,
    Task,
)
from fewfit.cli.output import save_model, say, say_json


def command(
    data: DataFile,
    reading: Reading,
    choosing: Choosing,
    target: Target = None,
    task: Task = "auto",
    pairs: Annotated[
        bool | None,
        typer.Option("--pairs/--no-pairs", help="Score pairs of variables too (else if quick)."),
    ] = None,
    max_variables: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Keep at most this many.")
    ] = None,
    output: ModelOutput = None,
    plot: PlotOutput = None,
    json: Json = False,
    seed: Seed = 0,
    jobs: Jobs = None,
) -> None:
    """Rank the variables by what they say about a target, and keep those that help."""
    from fewfit.cli import tables
    from fewfit.selection import MDLSelector

    table, targets = tables.with_targets(tables.read(data, reading, choosing), target)
    inputs, left_out = tables.choose_inputs(table, choosing, reserved=targets)
    selector = MDLSelector(
        task=task,
        pairs="auto" if pairs is None else pairs,
        max_features=max_variables,
        random_state=seed,
        n_jobs=jobs,
        verbose=True,
    ).fit(inputs, table[targets])
    save_model(selector, output)
    if plot is not None:
        from fewfit.plot import selection, style

        style.save_figure(selection.ranking(selector), plot)
    if not json:
        say(selector.describe())
        return
    ranking = selector.ranking_
    say_json(
        {
            "target": targets[0],
            "kept": ranking["variable"][ranking["kept"]],
            "metric": selector.model_.metric,
            "score": selector.score_,
            "ranking": ranking,
            "path": selector.path_,
            "left_out": left_out,
        }
    )
