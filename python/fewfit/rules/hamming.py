"""`HammingClassifier`: an ordered list of if-then rules."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fewfit._core import rules as core
from fewfit.arrays import Flags, Floats, Ints
from fewfit.base import Compiled
from fewfit.column_selector import ColumnSelector
from fewfit.description import (
    Description,
    Paragraph,
    Picture,
    Pictures,
)
from fewfit.execution import for_rows, running
from fewfit.formula.choices import choose
from fewfit.formula.expression import Label, cases, let
from fewfit.formula.program import Output, Program
from fewfit.prediction.profile import Profile
from fewfit.rules.base import RuleModel
from fewfit.rules.conditions import Branch, Translator
from fewfit.rules.rule import numbered_rules, rule_frame, rule_table
from fewfit.settings import check_number, is_auto, seed_from
from fewfit.table.schema import Schema
from fewfit.table.targets import Classes
from fewfit.text import counted


@dataclass(frozen=True)
class Trial:
    tolerance: float
    rules: int
    conditions: int
    training_error: float
    # NaN if there was no need to validate.
    validation_error: float


@dataclass(frozen=True)
class RuleList(Compiled):
    schema: Schema
    classes: Classes
    # The first match decides, and the last is the default.
    branches: tuple[Branch, ...]
    relevance: Floats
    tolerance: float
    path: tuple[Trial, ...]
    profile: Profile | None = None

    def __post_init__(self) -> None:
        Translator(self.schema).check(self.branches, len(self.classes.labels))
        if self.relevance.shape != (len(self.schema.columns),):
            raise ValueError("The relevance does not have one entry for each column.")
        if self.profile is not None:
            self.profile.check(self.schema, 0)

    @cached_property
    def compiled(self) -> core.Matcher:
        return core.Matcher(Translator(self.schema).to_core(self.branches))

    @cached_property
    def probabilities(self) -> Floats:
        """Each rule's class shares, with one more row spread evenly over the classes."""
        counts = np.array([branch.counts for branch in self.branches])
        return (counts + 1 / counts.shape[1]) / (counts.sum(axis=1, keepdims=True) + 1)

    def used_columns(self) -> Flags:
        return Translator(self.schema).used_columns(self.branches)


class HammingClassifier(RuleModel, ColumnSelector):
    """Ordered if-then rules by Hamming Clustering. The first rule that matches decides.

    It takes any number of classes, and numbers, categories, dates and missing values. As a
    selector, it keeps the columns that its rules read.

    Parameters
    ----------
    max_rules : int, optional
        The most rules over all classes, not counting the default.
    max_conditions : int, optional
        The most conditions in one rule. A condition is an interval or a set of one variable.
    tolerance : "auto" or float
        How many training errors are accepted to save one condition. "auto" cross-validates.
    discrete_features : "auto", bool, mask, or list of positions or names
        Columns of numbers that are names, with no order. Text and categories always are.
    class_weight : dict, "balanced" or None
        A factor on the rows of each class.
    random_state, n_jobs, verbose
        The seed of the folds; threads; whether to show progress.

    Attributes
    ----------
    rules_ : list of Rule
        In order. Each has `conditions`, `label`, `coverage` and `error`, and prints as text.
    default_rule_ : Rule
        For rows that no rule matches.
    relevance_ : ndarray
        For each column, the share of training rows that become errors without its conditions.
    feature_importances_ : ndarray
        The relevance, scaled to a sum of 1.
    tolerance_ : float
        The tolerance used.
    path_ : DataFrame
        For each `tolerance` tried: its `rules`, their conditions (`size`), and the accuracy in
        training (`training_score`) and in validation (`score`).
    """

    _model_type = RuleList
    model_: RuleList

    def __init__(
        self,
        *,
        max_rules: int | None = None,
        max_conditions: int | None = None,
        tolerance: float | str = "auto",
        discrete_features: Any = "auto",
        class_weight: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.tolerance = tolerance
        self.discrete_features = discrete_features
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "HammingClassifier":
        automatic = is_auto("tolerance", self.tolerance)
        settings = (
            self._limit("max_rules"),
            self._limit("max_conditions"),
            None if automatic else check_number("tolerance", self.tolerance),
            seed_from(self.random_state),
        )
        training, classes, data = self._labelled(X, y, sample_weight, validated=automatic)
        schema = training.schema
        with running(self.n_jobs, self.verbose) as execution:
            rules, relevance, tolerance, trials = core.fit(data, *settings, execution)
        branches = Translator(schema).from_core(rules)
        path = tuple(Trial(*trial) for trial in trials)
        model = RuleList(schema, classes, branches, relevance, tolerance, path)
        self._adopt_profiled(model, training)
        return self

    def _adopt(self, model: RuleList) -> None:
        super()._adopt(model)
        rules = numbered_rules(model.branches, model.probabilities, model.classes)
        self.rules_, self.default_rule_ = rules[:-1], rules[-1]
        self._rule_labels = self.classes_[model.probabilities.argmax(axis=1)]
        self.relevance_ = model.relevance
        self.feature_importances_ = model.relevance / (model.relevance.sum() or 1)
        self.tolerance_ = model.tolerance

    @property
    def path_(self) -> pd.DataFrame:
        check_is_fitted(self)
        return pd.DataFrame(
            [
                (t.tolerance, t.rules, t.conditions, 1 - t.training_error, 1 - t.validation_error)
                for t in self.model_.path
            ],
            columns=["tolerance", "rules", "size", "training_score", "score"],
        )

    def _first_match(self, X: Any) -> Ints:
        return self._matches(self._encode(X))

    def _matches(self, codes: Floats) -> Ints:
        return self.model_.compiled.first_match(codes, for_rows(self.n_jobs, len(codes)))

    def _probabilities(self, codes: Floats) -> Floats:
        return self.model_.probabilities[self._matches(codes)]

    def predict(self, X: Any) -> np.ndarray:
        matches = self._first_match(X)
        return self._rule_labels[matches]

    def predict_proba(self, X: Any) -> Floats:
        """The smoothed class shares among the training rows that the same rule decided."""
        return self._probabilities(self._encode(X))

    def explain(self, X: Any) -> np.ndarray:
        """For each row, the `Rule` behind its prediction: one of `rules_`, or `default_rule_`."""
        matches = self._first_match(X)
        return np.fromiter([*self.rules_, self.default_rule_], dtype=object)[matches]

    def to_frame(self) -> pd.DataFrame:
        """One row for each rule, the default last."""
        check_is_fitted(self)
        return rule_frame([*self.rules_, self.default_rule_])

    def description(self) -> Description:
        check_is_fitted(self)
        target = self.model_.classes.name
        size = counted(sum(len(rule.conditions) for rule in self.rules_), "condition")
        heading = (
            f"{counted(len(self.rules_), 'rule')} for {target}, with {size}. The first that "
            "matches decides."
            if self.rules_
            else f"No rule predicts {target} better than its commonest class."
        )
        coverage = Picture("rules.coverage", self, "The rows that each rule decides.", wide=True)
        return Description(
            "If-then rules",
            [
                Paragraph(heading),
                rule_table([*self.rules_, self.default_rule_]),
                Pictures([coverage] * bool(self.rules_)),
            ],
        )

    def to_program(self) -> Program:
        check_is_fitted(self)
        model = self.model_
        premises = list(map(Translator(model.schema).expression, model.branches[:-1]))
        labels = [Label(rule.label) for rule in self.rules_]
        prediction = cases(zip(premises, labels, strict=True), Label(self.default_rule_.label))
        numbers = range(1, len(premises) + 1)
        rule = let("rule", cases(zip(premises, numbers, strict=True), len(model.branches)))
        shares = zip(model.classes.labels, model.probabilities.T.tolist(), strict=True)
        return Program(
            [
                Output(model.classes.name, prediction),
                *(Output(str(c), choose(rule, p, first=1), "probability") for c, p in shares),
                Output("rule", rule, "detail"),
            ]
        )
