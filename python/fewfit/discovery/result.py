"""The result of `discover`."""

import textwrap
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fewfit.arrays import Flags, Floats
from fewfit.base import Model
from fewfit.discovery import dynamic, wording
from fewfit.discovery.findings import RULES, Findings
from fewfit.formula.program import Program
from fewfit.table.roles import match_columns
from fewfit.table.schema import as_table
from fewfit.text import aligned

_WIDTH = 100
_VARIABLES_SHOWN = 15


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
    found : bool
        Whether anything predicts the target; without a target, whether gaps part the clusters.
    score : Score
        The whole chain's `rmse` and `r2`, or `accuracy` and `log_loss`, on held-out rows.
    scores : DataFrame
        That score, then each candidate's and the baselines'.
    columns : DataFrame
        Each column's `kind`, count of `missing` values, `role`, and `reason` for being left out.
    giveaways : list of str
        Inputs from which the target can be read off.
    """

    _model_type = Findings
    model_: Findings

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
    def found(self) -> bool:
        return self.model_.outcome.found

    @property
    def score(self) -> Any:
        return self.model_.outcome.evidence.chain

    @property
    def scores(self) -> pd.DataFrame:
        scores = map(asdict, self.model_.outcome.evidence.scores)
        return pd.DataFrame(scores).dropna(axis=1, how="all")

    @property
    def columns(self) -> pd.DataFrame:
        return pd.DataFrame(map(vars, self.model_.survey.columns))

    @property
    def giveaways(self) -> list[str]:
        return list(self.model_.outcome.giveaways)

    def fit(self, table: Any, target: str | None = None, **options: Any) -> "Discovery":
        """Replaces these findings with those of `discover(table, target, **options)`."""
        from fewfit.discovery.workflow import discover

        self._adopt(discover(table, target, **options).model_)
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
        return self.model.predictor()

    def to_program(self) -> Program:
        return self.model.to_program()

    def describe(self) -> str:
        check_is_fitted(self)
        findings = self.model_
        outcome = findings.outcome
        parts = [
            _paragraph([wording.headline(findings), *wording.verdict(findings)]),
            *(_paragraph([f"Caution: {caution}"]) for caution in wording.cautions(findings)),
            _paragraph(wording.what_was_read(findings.survey)),
        ]
        if outcome.variables:
            shown = outcome.variables[:_VARIABLES_SHOWN]
            rows = [(variable.name, round(100 * variable.importance, 1)) for variable in shown]
            table = aligned(pd.DataFrame(rows, columns=["variable", "importance %"]))
            more = len(outcome.variables) - len(shown)
            parts.append(_section("Variables", table + (f"\nand {more:,} more" if more else "")))
        if outcome.rules is not None and outcome.method != RULES:
            parts.append(_section(wording.rules_title(findings), outcome.rules.describe()))
        parts.append(_section(f"Model: {outcome.method}", wording.model_text(outcome)))
        scores = aligned(wording.scores(findings))
        parts.append(_section(f"Scores on {outcome.evidence.scheme}", scores))
        return "\n\n".join(parts)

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
            "model": wording.model_text(outcome),
            "scored_on": outcome.evidence.scheme,
            "scores": [score.figures() for score in outcome.evidence.scores],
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
        return match_columns(
            self._frame(table), self.model.model_.schema, self.model.used_columns()
        )

    @staticmethod
    def _frame(table: Any) -> pd.DataFrame:
        return pd.DataFrame(as_table(table)).rename(columns=str)


def _paragraph(sentences: list[str]) -> str:
    return textwrap.fill(" ".join(sentences), _WIDTH, break_on_hyphens=False)


def _section(title: str, body: str) -> str:
    return f"{title}\n{textwrap.indent(body, '  ')}"
