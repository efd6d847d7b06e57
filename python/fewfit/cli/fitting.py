"""The steps of `fewfit fit`. Imports the numerical stack."""

import json
from contextlib import suppress
from typing import Any

import pandas as pd
from sklearn.model_selection import TimeSeriesSplit

import fewfit
from fewfit.base import TableModel
from fewfit.cli import tables
from fewfit.cli.options import Choosing
from fewfit.cli.output import note
from fewfit.table.choice import weights_in
from fewfit.table.order import group_codes, time_stamps
from fewfit.validation.held_out import HeldOutScores, held_out_scores
from fewfit.validation.oddities import notes_on
from fewfit.validation.problem import LEAST_ROWS, Supervised

# For each value of --model, its name in scores and the start of its estimators' names.
_MODELS = {"gmdh": ("GMDH", "GMDH"), "pwa": ("PWA", "PWA"), "equation": ("equation", "Equation")}


def pose(
    table: pd.DataFrame,
    targets: list[str],
    choosing: Choosing,
    task: str,
    group: str | None,
    time: str | None,
    weights: str | None,
    loss: str | None,
) -> tuple[Supervised, dict[str, str]]:
    """The problem that the options describe, and the columns left out of it."""
    if group is not None and time is not None:
        raise ValueError("--group and --time are two ways to hold rows out; choose one.")
    group, time, weights = (name and tables.find(table, name) for name in (group, time, weights))
    extras: dict[str, Any] = {}
    if time:
        table = table.sort_values(time, kind="stable", key=time_stamps)
        extras["in_time_order"] = True
    if weights:
        values = weights_in(table, weights)
        table, extras["weights"] = table[values > 0], values[values > 0]
    if group:
        extras["groups"] = group_codes(table[group])
    # The time may be an input too, if the user says so.
    wanted = tables.find_all(table, [*(choosing.keep or []), *(choosing.columns or [])])
    reserved = [*targets, group, weights, None if time in wanted else time]
    inputs, left_out = tables.choose_inputs(table, choosing, reserved)
    task = "regression" if task == "auto" and loss is not None else task
    problem = Supervised.of(inputs, table[targets], task, **extras)
    for sentence in notes_on(problem.inputs, table[targets]):
        note(sentence)
    return problem, left_out


def estimator(
    kind: str, problem: Supervised, options: dict[str, Any], assignments: list[str]
) -> TableModel:
    if kind == "pwa" and problem.classes is not None:
        raise ValueError("--model pwa predicts numbers, but the target holds classes.")
    role = "Regressor" if problem.classes is None else "Classifier"
    model = getattr(fewfit, _MODELS[kind][1] + role)(verbose=True)
    known = model.get_params()
    settings = {name: value for name, value in options.items() if value is not None}
    if problem.in_time_order and "cv" in known:
        settings["cv"] = TimeSeriesSplit(3)
    settings.update(map(setting, assignments))
    if unknown := settings.keys() - known.keys():
        raise ValueError(f"--model {kind} has no setting {min(unknown)}, only {', '.join(known)}.")
    return model.set_params(**settings)


def title(kind: str) -> str:
    return _MODELS[kind][0]


def score(model: TableModel, name: str, problem: Supervised, seed: int) -> HeldOutScores | None:
    if len(problem) < LEAST_ROWS:
        note(f"With fewer than {LEAST_ROWS} rows, none are held out to score the model.")
        return None
    return held_out_scores(
        model,
        problem.inputs,
        problem.target,
        sample_weight=problem.weights,
        groups=problem.groups,
        in_time_order=problem.in_time_order,
        name=name,
        random_state=seed,
        verbose=True,
    )


def drawn(kind: str, model: Any, problem: Supervised) -> Any:
    """Each variable's effect with the data; for one quantity's equation, its own three plots."""
    from fewfit.plot import effects, equation, style

    X, y = problem.inputs, problem.target
    if kind != "equation" or problem.classes is not None or not model.used_columns().any():
        return effects.effects(model, X, y)
    curve, residuals, path = style.panels(3, size=(4.2, 3.4))
    equation.curve(model, X, y, ax=curve)
    equation.residuals(model, X, y, ax=residuals)
    return equation.path(model, ax=path)


def results(
    model: TableModel,
    problem: Supervised,
    targets: list[str],
    left_out: dict[str, str],
    scores: HeldOutScores | None,
) -> dict[str, Any]:
    return {
        "kind": type(model).__name__,
        "targets": targets,
        "rows": len(problem),
        "variables": problem.inputs.columns[model.used_columns()],
        "left_out": left_out,
        "description": model.describe(),
        "formula": model.formula() if hasattr(model, "formula") else None,
        "constants": model.constants_.reset_index() if hasattr(model, "constants_") else None,
        "scored_on": scores and scores.scheme,
        "scores": scores.records() if scores else [],
    }


def items(options: list[str]) -> list[str]:
    """Of an option that may be repeated, or hold several with commas between them."""
    return [item.strip() for option in options for item in option.split(",") if item.strip()]


def setting(assignment: str) -> tuple[str, Any]:
    name, equals, text = assignment.partition("=")
    if not equals:
        raise ValueError(f"Expected NAME=VALUE; got {assignment!r}.")
    value: Any = {"True": True, "False": False, "None": None}.get(text, text)
    with suppress(ValueError):
        value = json.loads(text)
    return name.strip().replace("-", "_"), value
