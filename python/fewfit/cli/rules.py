from typing import Annotated, Any, Literal

import typer

from fewfit.cli.options import (
    Choosing,
    DataFile,
    Group,
    Jobs,
    Json,
    ModelOutput,
    PlotOutput,
    Reading,
    Score,
    Seed,
    Target,
    Weights,
)
from fewfit.cli.output import save_model, save_plot, say, say_json


def command(
    data: DataFile,
    choosing: Choosing,
    reading: Reading,
    target: Target = None,
    output: ModelOutput = None,
    model: Annotated[
        Literal["hamming", "multi", "single", "naive"],
        typer.Option(help="A list of rules, or one of three kinds of Bayesian network."),
    ] = "hamming",
    max_rules: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The most rules in the list.")
    ] = None,
    max_conditions: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The most conditions in one rule.")
    ] = None,
    tolerance: Annotated[
        float | None,
        typer.Option(metavar="ROWS", min=0, help="Errors accepted to save one condition."),
    ] = None,
    balanced: Annotated[
        bool, typer.Option("--balanced", help="Give every class the same total weight.")
    ] = False,
    weights: Weights = None,
    group: Group = None,
    score: Score = True,
    plot: PlotOutput = None,
    json: Json = False,
    seed: Seed = 0,
    jobs: Jobs = None,
) -> None:
    """Find if-then rules for a class, and score them on rows that they did not see."""
    from fewfit.cli import fitting, tables
    from fewfit.rules import AdaptiveBayesClassifier, HammingClassifier
    from fewfit.table.choice import with_targets
    from fewfit.table.targets import MOST_NUMBERED_CLASSES

    shared: dict[str, Any] = {
        "class_weight": "balanced" if balanced else None,
        "random_state": seed,
        "n_jobs": jobs,
        "verbose": True,
    }
    estimator: HammingClassifier | AdaptiveBayesClassifier
    if model == "hamming":
        estimator = HammingClassifier(
            max_rules=max_rules,
            max_conditions=max_conditions,
            tolerance="auto" if tolerance is None else tolerance,
            **shared,
        )
    elif max_rules is not None or tolerance is not None:
        raise ValueError("--max-rules and --tolerance are for --model hamming.")
    else:
        depth: dict[str, Any] = {} if max_conditions is None else {"max_depth": max_conditions}
        estimator = AdaptiveBayesClassifier(model, **depth, **shared)

    table, targets = with_targets(tables.read(data, reading, choosing), target)
    values = table[targets[0]]
    if values.dtype.kind in "fiu" and values.nunique() > MOST_NUMBERED_CLASSES:
        raise ValueError(
            f"Rules predict classes, but {targets[0]!r} holds {values.nunique():,} different "
            "numbers. Use `fewfit fit` or `fewfit discover`, or --categorical if they are labels."
        )
    problem, left_out = fitting.pose(
        table, targets, choosing, "classification", group, None, weights, None
    )
    problem.fit(estimator)
    save_model(estimator, output)
    if plot is not None:
        from fewfit.plot import rules

        save_plot(rules.coverage(estimator), plot)
    name = "rules" if model == "hamming" else "network"
    scoring = fitting.score(estimator, name, problem, seed) if score else None
    if json:
        results = fitting.results(estimator, problem, targets, left_out, scoring)
        say_json({**results, "rules": estimator.to_frame()})
        return
    say(estimator.describe())
    if scoring is not None:
        say(f"\n{scoring}")
