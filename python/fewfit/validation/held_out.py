"""Any model's score on rows that it did not see, beside a linear model and a constant."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier

from fewfit.arrays import Floats
from fewfit.description import Table, as_text
from fewfit.execution import progress_bar
from fewfit.settings import check_flag, seed_from
from fewfit.table.knowledge import REGRESSION_LOSSES, Loss
from fewfit.table.order import group_codes
from fewfit.table.schema import as_table
from fewfit.table.targets import target_frame, weighted_rows
from fewfit.validation import baselines
from fewfit.validation.problem import Supervised
from fewfit.validation.scores import Score, hold_out, score_table


@dataclass(frozen=True)
class HeldOutScores:
    """Prints as a table for each target."""

    # Which rows were scored, in words.
    scheme: str
    # For each target, the model's score and then the baselines'.
    scores: dict[str, list[Score]]
    loss: str = "squared_error"

    def records(self) -> list[dict[str, Any]]:
        return [{"target": t, **s.figures()} for t, scores in self.scores.items() for s in scores]

    def to_frame(self) -> pd.DataFrame:
        """A row for each target and model. A figure's standard error is named as `rmse_se`."""
        return pd.DataFrame(self.records())

    def __str__(self) -> str:
        return as_text(
            [
                Table(score_table(scores, self.loss), f"Error in {target} on {self.scheme}:")
                for target, scores in self.scores.items()
            ]
        )


def held_out_scores(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    in_time_order: bool = False,
    name: str | None = None,
    random_state: Any = 0,
    verbose: bool = False,
) -> HeldOutScores:
    """Refits copies of an estimator without each fifth of the rows, and scores them on it.

    A long table needs fewer fifths. Copies of a row, and rows with the same value in `groups`, are
    held out together. If the rows are `in_time_order`, only the last fifth is. The model's row in
    the table has this `name`, or else its class's.
    """
    table = as_table(X)
    table, targets, weights, kept = weighted_rows(table, target_frame(y, len(table)), sample_weight)
    if groups is not None:
        if len(groups) != len(X):
            raise ValueError(f"groups has {len(groups)} values for {len(X)} rows.")
        groups = group_codes(pd.Series(groups))[slice(None) if kept is None else kept]
    loss = Loss()
    if getattr(model, "loss", None) in REGRESSION_LOSSES:
        quantile = getattr(model, "quantile", None) if model.loss == "quantile" else None
        loss = Loss.of_regressor(model.loss, quantile)
    problem = Supervised.of(
        table if isinstance(table, pd.DataFrame) else pd.DataFrame(table).add_prefix("x"),
        targets,
        "classification" if is_classifier(model) else "regression",
        weights=weights,
        groups=groups,
        in_time_order=check_flag("in_time_order", in_time_order),
        loss=loss,
    )
    own = name or type(model).__name__
    quiet = {"verbose": False} if "verbose" in model.get_params() else {}
    splits = problem.splits(seed_from(random_state))
    done = iter(np.linspace(0, 1, len(splits) + 1)[1:])
    linear = baselines.linear_name(problem)
    with progress_bar("Scoring", verbose) as advance:

        def predict(train: Supervised, test: Supervised) -> dict[str, Floats]:
            fitted = train.fit(clone(model).set_params(**quiet))
            advance(next(done))
            return {
                own: test.predicted(fitted),
                linear: baselines.linear(train, test, linear),
                baselines.constant_name(problem): baselines.constant(train, test),
            }

        held = hold_out(problem, splits, predict)
    names = pd.DataFrame(problem.target).columns
    scores = {t: [held.score(m, j) for m in held.predicted] for j, t in enumerate(names)}
    return HeldOutScores(problem.scheme(splits), scores, loss.name)
