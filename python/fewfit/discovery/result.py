"""`discover`, and its result."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.utils.validation import check_is_fitted

from fewfit.arrays import Flags, Floats
from fewfit.base import Model
from fewfit.description import Description
from fewfit.discovery import dynamic, wording, workflow
from fewfit.discovery.description import described
from fewfit.discovery.findings import EQUATION, Findings
from fewfit.discovery.question import Question
from fewfit.execution import only_own_threads, progress_bar
from fewfit.files.layout import column_names
from fewfit.files.reader import read_table
from fewfit.formula.markers import reading_markers
from fewfit.formula.program import Program
from fewfit.prediction.tables import without_markers
from fewfit.prediction.unfamiliar import without_notes
from fewfit.settings import seed_from
from fewfit.table.knowledge import Loss
from fewfit.table.notation import notation_of
from fewfit.table.roles import match_columns
from fewfit.table.schema import Column, as_table


class Discovery(Model):
    """What `discover` found. It predicts, saves and exports like any model.

    Attributes
    ----------
    variables : list of str
        The variables that the model uses, the most important first. Empty if nothing was found.
    rules : list
        The rules, in the order in which they apply. `rule_model` is their classifier.
    model : estimator
        The recommended model, fitted on all rows.
    equation : estimator or None
        The short equation, which may be `model`. None if nothing was found, in time, or for over
        three classes.
    found : bool
        Whether anything predicts the target; without a target, whether gaps part the clusters.
    score : Score
        That kind of model's `rmse` and `r2`, or `accuracy` and `log_loss`, on held-out rows.
    scores : DataFrame
        That score, then each candidate's and the baselines', with standard errors as `rmse_se`.
    detection : Detection or None
        For a rare class, its `auc`, and its `precision` and `recall` at a `threshold`.
    columns : DataFrame
        Each column's `kind`, count of `missing` values, `role`, and `reason` for being left out.
    giveaways : list of str
        Inputs from which the target can be read off.
    markers : dict
        By input, the numbers such as -9999 that are read as missing.
    """

    _model_type = Findings
    model_: Findings
    # Rows for the report's pictures. They are neither saved nor pickled.
    _sample: pd.DataFrame | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_sample"}

    @property
    def variables(self) -> list[str]:
        return [variable.name for variable in self.model_.outcome.variables]

    @property
    def rule_model(self) -> Any:
        return self.model_.outcome.rules

    @property
    def rules(self) -> list[Any]:
        return [] if self.rule_model is None else list(self.rule_model.rules_)

    @property
    def model(self) -> Any:
        return self.model_.outcome.model

    @property
    def equation(self) -> Any:
        outcome = self.model_.outcome
        is_own = outcome.method == EQUATION and outcome.task != "dynamics"
        return outcome.model if is_own else outcome.equation

    @property
    def detection(self) -> Any:
        return self.model_.outcome.evidence.detection

    @property
    def found(self) -> bool:
        return self.model_.outcome.found

    @property
    def score(self) -> Any:
        return self.model_.outcome.score

    @property
    def scores(self) -> pd.DataFrame:
        _, *others = self.model_.outcome.evidence.scores
        frame = pd.DataFrame(score.figures() for score in [self.score, *others])
        return frame[sorted(frame, key=lambda name: name.endswith("_se"))]

    @property
    def columns(self) -> pd.DataFrame:
        return pd.DataFrame(map(vars, self.model_.survey.columns)).drop(columns="markers")

    @property
    def markers(self) -> dict[str, tuple[float, ...]]:
        return {c.name: c.markers for c in self.model_.survey.columns if c.markers}

    @property
    def profile_(self) -> Any:
        return self.model.profile_

    @property
    def giveaways(self) -> list[str]:
        return list(self.model_.outcome.giveaways)

    def fit(self, table: Any, target: str | None = None, **options: Any) -> "Discovery":
        """Replaces these findings with those of `discover(table, target, **options)`."""
        self.__dict__.update(vars(discover(table, target, **options)))
        return self

    def predict(self, table: Any) -> np.ndarray:
        """The prediction for each row. Columns are found by name, and only `variables` matter.

        A dynamic model runs free over the rows, from the target's first values if they are there.
        A series with no inputs is continued by as many steps as the table has rows.
        """
        if self.model_.outcome.task == "series":
            return np.asarray(self.model.forecast(len(table)))
        if self.model_.outcome.task == "dynamics":
            return dynamic.predicted(self.model_, self._frame(table))
        return self.model.predict(self._inputs(table))

    def predict_proba(self, table: Any) -> Floats:
        """For a class target, the probability of each of `model.classes_`."""
        if not hasattr(self.model, "predict_proba"):
            raise ValueError("Only a discovery about classes has probabilities.")
        return self.model.predict_proba(self._inputs(table))

    def predict_interval(self, table: Any, coverage: float = 0.9) -> tuple[Floats, Floats]:
        """For a quantity, lower and upper bounds that hold about this share of new values."""
        return self._method("predict_interval")(self._inputs(table), coverage)

    def outside_range(self, table: Any) -> Flags:
        """Whether each row has, in one of `variables`, a value unlike any in training."""
        return self._method("outside_range")(self._inputs(table))

    def contributions(self, table: Any, output: Any = None) -> pd.DataFrame:
        """What each variable adds to each row's prediction, or to the log-odds of its class."""
        return self._method("contributions")(self._inputs(table), output)

    def predictor(self) -> Model:
        # The model alone would take the markers for numbers.
        return self if self.markers else self.model.predictor()

    def to_program(self) -> Program:
        return reading_markers(self.model.to_program(), self.markers)

    def columns_read(self) -> Sequence[Column]:
        return self.model.columns_read()

    def description(self) -> Description:
        check_is_fitted(self)
        return described(self.model_, self._sample)

    def summary(self) -> dict[str, Any]:
        """The findings as plain values, for a program."""
        outcome = self.model_.outcome
        return {
            "task": outcome.task,
            "found": self.found,
            "finding": wording.headline(self.model_),
            "cautions": wording.cautions(self.model_),
            "giveaways": self.giveaways,
            "variables": self.variables,
            "importances": [variable.importance for variable in outcome.variables],
            "rules": list(map(str, self.rules)),
            "method": outcome.method,
            "model": self.model.describe(),
            "equation": self.equation and self.equation.formula(),
            "scored_on": outcome.evidence.scheme,
            "scores": [score.figures() for score in [self.score, *outcome.evidence.scores[1:]]],
            "detection": self.detection and self.detection.figures(),
            "chosen": [variable.chosen for variable in outcome.variables],
            "equivalents": [list(variable.equivalents) for variable in outcome.variables],
            **asdict(self.model_.survey),
        }

    def __str__(self) -> str:
        return self.describe() if hasattr(self, "model_") else repr(self)

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        fitted = hasattr(self, "model_")
        return f"<Discovery: {wording.headline(self.model_)}>" if fitted else "Discovery()"

    def _method(self, name: str) -> Any:
        task = self.model_.outcome.task
        if task in ("dynamics", "series") or not hasattr(self.model, name):
            raise ValueError(f"A discovery of this kind ({task}) has no {name}.")
        return getattr(self.model, name)

    def _inputs(self, table: Any) -> pd.DataFrame:
        schema, used = self.model.model_.schema, self.model.used_columns()
        return without_markers(match_columns(self._frame(table), schema, used), self.markers)

    def _frame(self, table: Any) -> pd.DataFrame:
        if isinstance(table, str | os.PathLike):
            return read_table(table, like=self)
        return pd.DataFrame(as_table(table)).rename(columns=str)


def discover(
    table: pd.DataFrame | str | os.PathLike[str],
    target: str | None = None,
    *,
    time: str | bool | None = None,
    group: str | None = None,
    weights: str | None = None,
    task: str = "auto",
    ignore: str | Iterable[str] = (),
    keep: str | Iterable[str] = (),
    required_columns: str | Iterable[str] = (),
    monotonic_cst: Mapping[str, int] | None = None,
    loss: str = "squared_error",
    quantile: float = 0.5,
    prefer: str = "auto",
    effort: float = 1.0,
    threshold: float | None = None,
    n_clusters: int | str = "auto",
    random_state: int = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Discovery:
    """Finds the variables that matter, a short equation, and the simplest of the best models.

    Each model is scored on rows that it did not see, beside a linear and a boosted baseline.

    Parameters
    ----------
    table
        A data frame, or a file for `read_table`.
    target
        The column to predict. Without one, the rows are clustered.
    time
        A column of time stamps, or True if the rows are evenly spaced and in order. The model is
        then dynamic, and is scored on the end of the record.
    group
        A column of groups, such as patients or batches, whose rows are held out together. With
        `time`, it names separate recordings.
    weights
        A column of row weights.
    task
        "regression", "classification" or "auto".
    ignore
        Columns to leave out.
    keep
        Columns to use although they look like dates or row numbers. Their values that look like
        markers are kept as numbers, and so are the target's markers and slips if it is named.
    required_columns, monotonic_cst, loss, quantile
        As in `GMDHRegressor`, with columns given by name. Only models that obey them compete.
    prefer
        "short" for the equation whatever it costs, or "accurate" for the best held-out score.
        "auto" takes the equation if it is as good as the best.
    effort
        Multiplies the work that the search for an equation may do.
    threshold
        The probability of the rarest class at which to report precision and recall.
    n_clusters
        How many clusters to make, where there is no target.
    random_state
        The seed of the folds and the searches.
    n_jobs
        Threads for fewfit's own models. None uses every core.
    verbose
        Whether to show progress.
    """
    question = Question(
        target=target,
        time=time,
        group=group,
        weights=weights,
        task=task,
        ignore=ignore,
        keep=keep,
        required_columns=required_columns,
        monotonic_cst=monotonic_cst,
        loss=Loss.of_regressor(loss, quantile),
        prefer=prefer,
        effort=effort,
        threshold=threshold,
        n_clusters=n_clusters,
    )
    frame = _frame(table)
    with (
        progress_bar("Discovering", verbose) as report,
        only_own_threads(),
        config_context(transform_output="default"),
        without_notes(),
    ):
        findings, sample = workflow.run(frame, question, seed_from(random_state), n_jobs, report)
    discovery = Discovery()
    discovery._adopt(findings)
    discovery._sample, discovery.notation_ = sample, notation_of(frame)
    return discovery


def _frame(table: pd.DataFrame | str | os.PathLike[str]) -> pd.DataFrame:
    if isinstance(table, str | os.PathLike):
        return read_table(table)
    # A new frame would lose the notation in `attrs`.
    frame = table if isinstance(table := as_table(table), pd.DataFrame) else pd.DataFrame(table)
    frame = frame.reset_index(drop=True)
    if not all(isinstance(name, str) for name in frame.columns) or frame.columns.has_duplicates:
        frame.columns = column_names(map(str, frame.columns))
    return frame
