"""The sections that show a fitted model of any kind."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fewfit.base import Model
from fewfit.plot import style
from fewfit.report.equations import typeset
from fewfit.report.parts import Document, Figure, Section, Table
from fewfit.text import cell

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TITLES = {
    "GMDHRegressor": "A polynomial network",
    "GMDHClassifier": "A polynomial network for classes",
    "PWARegressor": "Linear equations on regions",
    "HammingClassifier": "If-then rules",
    "AdaptiveBayesClassifier": "A Bayesian network",
    "MDLSelector": "The variables that matter",
    "PDDP": "Clusters",
    "PDDPSelector": "The variables that define the clusters",
    "NARX": "A dynamic model",
    "Forecaster": "A forecasting model",
    "InputClusters": "Groups of input samples",
}
_EQUATIONS = {"GMDHRegressor", "GMDHClassifier", "PWARegressor", "NARX", "Forecaster"}
_EFFECTS_SHOWN = 6
_CENTRE_VARIABLES_SHOWN = 12


def document(model: Model, with_pictures: bool) -> Document:
    kind = type(model).__name__
    sections = [body(model), *(pictures(model) if with_pictures else [])]
    return Document(f"fewfit {kind}", _TITLES.get(kind, kind), sections=sections)


def body(model: Any, text: str = "") -> Section:
    """The model itself, under no title."""
    kind, text = type(model).__name__, text or model.describe()
    if kind in _EQUATIONS:
        return Section("", equations=typeset(text))
    as_table = {"HammingClassifier": _rules, "AdaptiveBayesClassifier": _factors}.get(kind)
    as_table = _centres if kind.startswith("PDDP") else as_table
    if as_table is None:
        return Section("", text=text)
    return Section("", [text.partition("\n\n")[0]], as_table(model))


def _rules(model: Any) -> Table:
    rules = [*model.rules_, model.default_rule_]
    rows = [(_premise(r), str(r.label), f"{r.coverage:.1%}", f"{r.error:.1%}") for r in rules]
    return Table.of(pd.DataFrame(rows, columns=["if", "then", "covers", "wrong"]), numeric=(2, 3))


def _factors(model: Any) -> Table:
    rows = [
        (number, _premise(rule), _named_values(model.classes_, np.exp(evidence), " ×"))
        for number, feature in enumerate(model.features_, 1)
        for rule, evidence in zip(feature.rules, feature.evidence, strict=True)
    ]
    return Table.of(pd.DataFrame(rows, columns=["feature", "if", "factors"]))


def _centres(model: Any) -> Table:
    profile = model.model_.centre_table(_CENTRE_VARIABLES_SHOWN)
    names = profile.columns[2:]
    rows = [(c, size, _named_values(names, at)) for c, size, *at in profile.itertuples(index=False)]
    return Table.of(pd.DataFrame(rows, columns=["cluster", "rows", "centre"]))


def _premise(rule: Any) -> str:
    return rule.premise.replace(" <= ", " ≤ ")


def _named_values(names: Iterable[Any], values: Iterable[float], between: str = " ") -> str:
    return ", ".join(f"{name}{between}{cell(x)}" for name, x in zip(names, values, strict=True))


def pictures(model: Any) -> list[Section]:
    """Those that need no data but the model."""
    from fewfit.plot import cluster, gmdh, pwa, rules, selection

    kind = type(model).__name__
    if kind.startswith("GMDH"):
        return _network_pictures(model) if model.used_columns().any() else []
    if kind == "NARX" and hasattr(model.estimators_[0], "n_nodes_"):
        return [
            Section(
                "The network", figures=[Figure.of("", gmdh.network(model.estimators_[0]), True)]
            )
        ]
    figures = []
    if kind == "PWARegressor" and model.n_modes_ > 1:
        caption = "The regions, with any other variables at their means."
        figures = [Figure.of(caption, pwa.regions(model, ax=small_axes()))]
    elif kind == "HammingClassifier" and model.rules_:
        figures = [Figure.of("The rows that each rule decides.", rules.coverage(model), True)]
    elif kind == "MDLSelector":
        figures = [
            Figure.of("The ranking.", selection.ranking(model), True),
            Figure.of("Where it was cut off.", selection.cutoff(model, small_axes())),
        ]
    elif kind == "PDDP" and model.tree_:
        figures = [Figure.of("The tree of splits.", cluster.tree(model), True)]
    elif kind == "PDDPSelector" and model.variables_:
        caption = "Rows that stay in their cluster as variables are added."
        figures = [Figure.of(caption, cluster.agreement(model, small_axes()))]
    return [Section("The model in pictures", figures=figures)] if figures else []


def small_axes() -> "Axes":
    """Two fit side by side on a page, and one on a phone."""
    return style.axes(None, (4.0, 3.0))


def _network_pictures(model: Any) -> list[Section]:
    from fewfit.plot import gmdh

    caption = "Each node combines the two that it reads; orange lines are the terms of the sum."
    names = model.model_.schema.names
    order = [j for j in (-model.feature_importances_).argsort() if model.used_columns()[j]]
    effects = [gmdh.effect(model, names[j], ax=small_axes()) for j in order[:_EFFECTS_SHOWN]]
    # On one scale, a weak effect looks weak.
    ends = [end for ax in effects for end in ax.get_ylim()]
    for ax in effects:
        ax.set_ylim(min(ends), max(ends))
    return [
        Section("The network", figures=[Figure.of(caption, gmdh.network(model), wide=True)]),
        Section(
            "Each variable's effect",
            ["The other variables stay at their medians."],
            figures=[Figure.of("", ax) for ax in effects],
        ),
    ]
