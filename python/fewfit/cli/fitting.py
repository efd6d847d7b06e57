"""The steps of `fewfit fit`. Imports the numerical stack."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import TimeSeriesSplit

import fewfit
from fewfit.arrays import Floats
from fewfit.base import TableModel
from fewfit.cli import tables
from fewfit.cli.options import Choosing
from fewfit.cli.output import note
from fewfit.discovery import baselines
from fewfit.execution import progress_bar
from fewfit.table.order import group_codes, time_stamps
from fewfit.text import aligned
from fewfit.validation.problem import LEAST_ROWS, Supervised
from fewfit.validation.scores import Score, hold_out, score_table


@dataclass(frozen=True)
class Scoring:
    scheme: str
    # For each target, the model's score and then the baselines'.
    scores: dict[str, list[Score]]

    def text(self) -> str:
        return "\n\n".join(
            f"Error in {target} on {self.scheme}:\n{aligned(score_table(scores))}"
            for target, scores in self.scores.items()
        )


def pose(
    table: pd.DataFrame,
    targets: list[str],
    choosing: Choosing,
    task: str,
    group: str | None,
    time: str | None,
    weights: str | None,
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
        values = tables.weights_in(table, weights)
        table, extras["weights"] = table[values > 0], values[values > 0]
    if group:
        extras["groups"] = group_codes(table[group])
    # The time may be an input too, if the user says so.
    wanted = tables.find_all(table, [*(choosing.keep or []), *(choosing.columns or [])])
    reserved = [*targets, group, weights, None if time in wanted else time]
    inputs, left_out = tables.choose_inputs(table, choosing, reserved)
    return Supervised.of(inputs, table[targets], task, **extras), left_out


def estimator(
    kind: str, problem: Supervised, options: dict[str, Any], assignments: list[str]
) -> TableModel:
    if kind == "pwa" and problem.classes is not None:
        raise ValueError("--model pwa predicts numbers, but the target holds classes.")
    gmdh = "GMDHRegressor" if problem.classes is None else "GMDHClassifier"
    model = getattr(fewfit, "PWARegressor" if kind == "pwa" else gmdh)(verbose=True)
    known = model.get_params()
    settings = {name: value for name, value in options.items() if value is not None}
    if problem.in_time_order and "cv" in known:
        settings["cv"] = TimeSeriesSplit(3)
    settings.update(map(_setting, assignments))
    if unknown := settings.keys() - known.keys():
        raise ValueError(f"--model {kind} has no setting {min(unknown)}, only {', '.join(known)}.")
    return model.set_params(**settings)


def score(model: TableModel, name: str, problem: Supervised, seed: int) -> Scoring | None:
    if len(problem) < LEAST_ROWS:
        note(f"With fewer than {LEAST_ROWS} rows, none are held out to score the model.")
        return None
    splits = problem.splits(seed)
    done = iter(np.linspace(0, 1, len(splits) + 1)[1:])
    with progress_bar("Scoring") as advance:

        def predict(train: Supervised, test: Supervised) -> dict[str, Floats]:
            fitted = train.fit(clone(model).set_params(verbose=False))
            advance(next(done))
            return {
                name: test.predicted(fitted),
                baselines.linear_name(problem): baselines.linear(train, test),
                baselines.constant_name(problem): baselines.constant(train, test),
            }

        held = hold_out(problem, splits, predict)
    targets = pd.DataFrame(problem.target).columns
    scores = {t: [held.score(m, j) for m in held.predicted] for j, t in enumerate(targets)}
    return Scoring(problem.scheme(splits), scores)


def results(
    model: TableModel,
    problem: Supervised,
    targets: list[str],
    left_out: dict[str, str],
    scoring: Scoring | None,
) -> dict[str, Any]:
    scores = scoring.scores if scoring else {}
    return {
        "kind": type(model).__name__,
        "targets": targets,
        "rows": len(problem),
        "variables": problem.inputs.columns[model.used_columns()],
        "left_out": left_out,
        "description": model.describe(),
        "scored_on": scoring and scoring.scheme,
        "scores": [
            {"target": target, **score.figures()} for target in scores for score in scores[target]
        ],
    }


def _setting(assignment: str) -> tuple[str, Any]:
    name, equals, text = assignment.partition("=")
    if not equals:
        raise ValueError(f"--set takes NAME=VALUE; got {assignment!r}.")
    value: Any = {"True": True, "False": False, "None": None}.get(text, text)
    with suppress(ValueError):
        value = json.loads(text)
    return name.strip().replace("-", "_"), value
