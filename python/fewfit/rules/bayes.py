"""`AdaptiveBayesClassifier`: naive Bayes whose features may be small trees."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from fewfit._core import bayes as core
from fewfit.arrays import Flags, Floats
from fewfit.base import Compiled
from fewfit.description import (
    Description,
    Paragraph,
    Table,
)
from fewfit.execution import for_rows, running
from fewfit.formula.choices import choose, softmax_outputs
from fewfit.formula.expression import cases, let, total
from fewfit.formula.program import Program
from fewfit.prediction.profile import Profile
from fewfit.rules.base import RuleModel
from fewfit.rules.conditions import Branch, Translator
from fewfit.rules.rule import Rule, numbered_rules, percentages, rule_frame
from fewfit.settings import check_choice, check_count, seed_from
from fewfit.table.schema import Schema
from fewfit.table.targets import Classes
from fewfit.text import cell, counted, listed

# In the order of the core's kinds.
MODELS = ("naive", "single", "multi")


@dataclass(frozen=True)
class Tree:
    # The leaves, then a default that is no evidence.
    branches: tuple[Branch, ...]
    weight: float


@dataclass(frozen=True, eq=False)
class NetworkFeature:
    """A tree over `variables`, whose likelihood is raised to the power `weight`.

    `rules` are its branches, each with the probabilities that it would give alone. `evidence` is
    rules × classes: what a branch adds to the logarithm of each class's probability.
    """

    variables: tuple[str, ...]
    weight: float
    rules: list[Rule]
    evidence: Floats


@dataclass(frozen=True)
class Network(Compiled):
    schema: Schema
    classes: Classes
    class_counts: tuple[float, ...]
    trees: tuple[Tree, ...]
    profile: Profile | None = None

    def __post_init__(self) -> None:
        translator = Translator(self.schema)
        translator.check((Branch((), self.class_counts),), len(self.classes.labels))
        for tree in self.trees:
            translator.check(tree.branches, len(self.classes.labels))
            if not 0 < tree.weight < math.inf or any(tree.branches[-1].counts):
                raise ValueError("A feature needs a weight above zero, and a default of no rows.")
        if self.profile is not None:
            self.profile.check(self.schema, 0)

    @cached_property
    def compiled(self) -> core.Model:
        translator = Translator(self.schema)
        features = [core.Feature(translator.to_core(t.branches), t.weight) for t in self.trees]
        return core.Model(self.class_counts, features)

    def features(self) -> list[NetworkFeature]:
        prior = np.array(self.compiled.log_prior())
        features: list[NetworkFeature] = []
        for i, tree in enumerate(self.trees):
            leaves = tree.branches[:-1]
            evidence = self.compiled.evidence(i).reshape(-1, len(prior))[:-1]
            alone = softmax(prior + evidence / tree.weight, axis=1)
            first = 1 + sum(len(feature.rules) for feature in features)
            names = tuple(dict.fromkeys(c.variable for leaf in leaves for c in leaf.conditions))
            rules = numbered_rules(leaves, alone, self.classes, first)
            features.append(NetworkFeature(names, tree.weight, rules, evidence))
        return features

    def used_columns(self) -> Flags:
        return Translator(self.schema).used_columns(b for t in self.trees for b in t.branches)


class AdaptiveBayesClassifier(RuleModel):
    """An adaptive Bayesian network: features chosen by description length, then combined by Bayes.

    Parameters
    ----------
    model : "multi", "single" or "naive"
        "naive" is naive Bayes on the columns that pay for themselves. "single" is one tree, which
        reads as rules. "multi" combines columns and trees, each with a fitted weight.
    max_depth : int
        The most conditions on one branch of a tree. "naive" has one.
    max_features : int, optional
        The most features in the network.
    discrete_features : "auto", bool, mask, or list of positions or names
        Columns of numbers that are names, with no order. Text and categories always are.
    class_weight : dict, "balanced" or None
        A factor on the rows of each class.
    random_state, n_jobs, verbose
        The seed of the sample on which a long table's features are compared; threads; whether to
        show progress.

    Attributes
    ----------
    features_ : list of NetworkFeature
        Each has `variables`, `weight`, `rules` and `evidence`.
    rules_ : list of Rule
        The branches of all features. With one feature, they are the model.
    class_prior_ : ndarray
        Each class's share of the training rows.
    """

    _model_type = Network
    model_: Network

    def __init__(
        self,
        model: str = "multi",
        *,
        max_depth: int = 4,
        max_features: int | None = None,
        discrete_features: Any = "auto",
        class_weight: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.model = model
        self.max_depth = max_depth
        self.max_features = max_features
        self.discrete_features = discrete_features
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "AdaptiveBayesClassifier":
        """Whole weights count as that many rows. Other weights are scaled to a mean of 1."""
        settings = (
            MODELS.index(check_choice("model", self.model, MODELS)),
            check_count("max_depth", self.max_depth, maximum=64),
            self._limit("max_features"),
            seed_from(self.random_state),
        )
        training, classes, data = self._labelled(X, y, sample_weight)
        schema = training.schema
        with running(self.n_jobs, self.verbose) as execution:
            fitted = core.fit(data, *settings, execution)
        translator = Translator(schema)
        trees = tuple(Tree(translator.from_core(f.branches), f.weight) for f in fitted.features)
        self._adopt_profiled(Network(schema, classes, tuple(fitted.class_counts), trees), training)
        return self

    def _adopt(self, model: Network) -> None:
        super()._adopt(model)
        self.features_ = model.features()
        self.rules_ = [rule for feature in self.features_ for rule in feature.rules]
        self.class_prior_ = np.array(model.class_counts) / sum(model.class_counts)

    def predict_proba(self, X: Any) -> Floats:
        return self._probabilities(self._encode(X))

    def _probabilities(self, codes: Floats) -> Floats:
        return self.model_.compiled.probabilities(codes, for_rows(self.n_jobs, len(codes)))

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def to_frame(self) -> pd.DataFrame:
        """One row for each branch of each feature."""
        check_is_fitted(self)
        sizes = np.array([len(feature.rules) for feature in self.features_], dtype=int)
        table = rule_frame(self.rules_)
        table.insert(0, "feature", np.repeat(np.arange(len(sizes)) + 1, sizes))
        return table

    def description(self) -> Description:
        check_is_fitted(self)
        labels = [str(label) for label in self.model_.classes.labels]
        shares = zip(labels, self.class_prior_, strict=True)
        opening = [
            f"A Bayesian network of {counted(len(self.features_), 'feature')} for "
            f"{self.model_.classes.name}.",
            f"Start from the shares {', '.join(f'{name} {share:.1%}' for name, share in shares)}.",
            "Multiply them by the factors of each branch that matches, and rescale them to 100%.",
        ]
        tables = [_factors(n, feature, labels) for n, feature in enumerate(self.features_, 1)]
        return Description("A Bayesian network", [Paragraph(opening), *tables])

    def to_program(self) -> Program:
        check_is_fitted(self)
        model = self.model_
        translator = Translator(model.schema)
        terms: list[list[Any]] = [[prior] for prior in model.compiled.log_prior()]
        for i, (tree, feature) in enumerate(zip(model.trees, self.features_, strict=True), 1):
            leaves = [(translator.expression(b), k) for k, b in enumerate(tree.branches[:-1])]
            branch = let(f"branch{i}", cases(leaves, len(leaves)))
            for own, evidence in zip(terms, feature.evidence.T.tolist(), strict=True):
                own.append(choose(branch, [*evidence, 0.0]))
        scores = list(map(total, terms))
        return Program(softmax_outputs(model.classes.name, model.classes.labels, scores))


def _factors(number: int, feature: NetworkFeature, labels: list[str]) -> Table:
    factors = np.exp(feature.evidence)
    covers = percentages(rule.coverage for rule in feature.rules)
    plain = pd.DataFrame(factors, columns=[f"× {name}" for name in labels])
    plain.insert(0, "covers", covers)
    plain["if"] = [rule.premise for rule in feature.rules]
    # A column for each class would not fit a narrow page.
    typeset = {
        "if": [rule.typeset_premise for rule in feature.rules],
        "covers": covers,
        "factors": [
            ", ".join(f"{name} ×{cell(x)}" for name, x in zip(labels, row, strict=True))
            for row in factors
        ],
    }
    caption = f"Feature {number}: {listed(feature.variables)} (weight {feature.weight:g})"
    return Table(plain, caption, typeset=pd.DataFrame(typeset), numeric=[1])
