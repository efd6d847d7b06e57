"""The chain for a table with a target: select, induce rules, fit, choose and score."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

import fewfit
from fewfit.arrays import Floats
from fewfit.discovery import baselines, judging, survey, variables
from fewfit.discovery.findings import BAYES, GMDH, LINEAR, PWA, RULES, Evidence, Outcome
from fewfit.text import cell
from fewfit.validation.problem import FOLDS, Supervised
from fewfit.validation.scores import hold_out

CHAIN, BOOSTED = "discover", "gradient boosting"
_SMALL_NETWORK = 8
_SMALL_GMDH = f"GMDH of up to {_SMALL_NETWORK} nodes"
_SUSPECTS = 10


@dataclass(frozen=True)
class Chain:
    seed: int
    n_jobs: int | None
    # Takes the share of the work that is done.
    report: Callable[[float], None]

    def make(self, kind: str, **settings: Any) -> Any:
        model = getattr(fewfit, kind)(**settings)
        shared = {"random_state": self.seed, "n_jobs": self.n_jobs}
        return model.set_params(**{k: v for k, v in shared.items() if k in model.get_params()})

    def short_rules(self, problem: Supervised) -> Any:
        """Fitted rules for reading, in which a condition must set many rows right."""
        counts = problem.target.value_counts()
        tolerance = max(0.5, min(counts.sum() / 100, counts.min() / 10))
        settings = {"max_rules": max(8, 2 * len(counts)), "max_conditions": 3}
        return problem.fit(self.make("HammingClassifier", tolerance=tolerance, **settings))


def run(problem: Supervised, chain: Chain) -> Outcome:
    splits = problem.splits(chain.seed)
    linear, constant = baselines.linear_name(problem), baselines.constant_name(problem)
    fold_sizes: list[dict[str, int]] = []

    def predict(train: Supervised, test: Supervised) -> dict[str, Floats]:
        models = _candidates(train, _selected(train, chain), chain)
        fold_sizes.append({name: judging.size_of(model) for name, model in models.items()})
        predicted = {name: test.predicted(model) for name, model in models.items()}
        predicted[linear] = baselines.linear(train, test)
        predicted[BOOSTED] = baselines.boosted(train, test)
        predicted[constant] = baselines.constant(train, test)
        chain.report(len(fold_sizes) / (len(splits) + 1))
        return predicted

    held = hold_out(problem, splits, predict)
    sizes = pd.DataFrame(fold_sizes).mean().to_dict()
    # The choice is a step of the chain too, so no row has a say in the model that predicts it.
    parts = np.concatenate([np.full(len(test), i) for i, (_, test) in enumerate(splits)])
    parts = parts if len(splits) > 1 else np.arange(len(parts)) % FOLDS
    held.predicted[CHAIN] = judging.chosen_apart(held, parts, sizes)
    groups = None if problem.groups is None else problem.groups[held.rows]
    # Together the candidates are a steadier test for a pattern than any one of them.
    each = np.clip([held.predicted[name] for name in sizes], held.actual.min(), held.actual.max())
    held.predicted["all"] = each.mean(axis=0)
    found = judging.beats(held, "all", constant, groups)

    selected = _selected(problem, chain)
    models = _candidates(problem, selected, chain)
    method = judging.simplest_of_the_best(held, sizes)
    same = _repeats(models)
    method = same.get(method, method)
    model = models[method]
    used = variables.used_names(model) if found else []
    sizes = {name: judging.size_of(each) for name, each in models.items() if name not in same}
    remarks = []
    if not used:
        method, model = constant, _constant_model(problem, chain)
        if judging.beats(held, BOOSTED, constant, groups):
            remarks.append("Gradient boosting does find a pattern, which no small model caught.")
    evidence = Evidence(
        problem.scheme(splits),
        held.score(CHAIN),
        tuple(replace(held.score(name), size=size) for name, size in sizes.items()),
        held.score(linear),
        held.score(BOOSTED),
        held.score(constant),
        judging.check_of(held, CHAIN, tuple(map(str, _labels(problem)))),
    )
    own = problem.only(model.feature_names_in_)
    return Outcome(
        "regression" if problem.classes is None else "classification",
        bool(used),
        method,
        model,
        variables.importances(own.inputs, used, lambda x: replace(own, inputs=x).predicted(model)),
        None if not used else model if method == RULES else _rules(problem.only(used), chain),
        evidence,
        survey.giveaways(problem, selected[:_SUSPECTS]) if problem.inputs.shape[1] > 1 else (),
        tuple(remarks),
    )


def _labels(problem: Supervised) -> list[Any]:
    return [] if problem.classes is None else list(problem.classes)


def _selected(problem: Supervised, chain: Chain) -> list[str]:
    kinds = (
        ["GMDHRegressor"] if problem.classes is None else ["GMDHClassifier", "HammingClassifier"]
    )
    return variables.select(problem, [chain.make(kind) for kind in kinds], chain.n_jobs)


def _candidates(problem: Supervised, selected: list[str], chain: Chain) -> dict[str, Any]:
    quantity = problem.classes is None
    names = [*([LINEAR, PWA] if quantity else [RULES, BAYES]), _SMALL_GMDH, GMDH]
    if not selected:
        return dict.fromkeys(names, _constant_model(problem, chain))
    narrow = problem.only(problem.inputs.columns.isin(selected))
    network = narrow.fit(chain.make("GMDHRegressor" if quantity else "GMDHClassifier"))
    small = network.at_size(_SMALL_NETWORK) if network.n_nodes_ > _SMALL_NETWORK else network
    if quantity:
        # These two use whatever they are given.
        terms = variables.linear_terms(narrow)
        needed = narrow.inputs.columns.isin([*terms, *variables.used_names(network)])
        first = narrow.only(terms).fit(chain.make("PWARegressor", n_modes=1))
        second = narrow.only(needed).fit(chain.make("PWARegressor"))
    else:
        first = narrow.fit(chain.make("HammingClassifier"))
        second = narrow.fit(chain.make("AdaptiveBayesClassifier"))
    return dict(zip(names, [first, second, small, network], strict=True))


def _repeats(models: dict[str, Any]) -> dict[str, str]:
    """For a candidate that came out as a case of another, the other's name."""
    same = {_SMALL_GMDH: GMDH} if models[_SMALL_GMDH] is models[GMDH] else {}
    return same | ({PWA: LINEAR} if getattr(models.get(PWA), "n_modes_", 0) == 1 else {})


def _constant_model(problem: Supervised, chain: Chain) -> Any:
    """A network that was shown nothing: it saves and exports like any other."""
    blank = problem.inputs.iloc[[0] * len(problem), :1].set_axis(problem.inputs.index)
    kind = "GMDHRegressor" if problem.classes is None else "GMDHClassifier"
    return replace(problem, inputs=blank, groups=None).fit(chain.make(kind))


def _rules(problem: Supervised, chain: Chain) -> Any:
    """A few short rules: for the classes, or for the lowest and highest quarter of a quantity."""
    quantity = problem.classes is None
    return chain.short_rules(
        replace(problem, target=_ranges(problem.target)) if quantity else problem
    )


def _ranges(target: pd.Series) -> pd.Series:
    # Bounds as they print, unless that would merge them.
    low, high = bounds = np.quantile(target, [0.25, 0.75])
    texts = [cell(bound) for bound in bounds]
    rounded = np.array([float(text.replace(",", "")) for text in texts])
    if np.abs(rounded - bounds).max() <= 0.02 * (high - low):
        low, high = rounded
    else:
        texts = [repr(float(bound)) for bound in bounds]
    # With many ties, the bound itself may be most of the rows.
    is_low, below = (target <= low, "≤") if (target <= low).mean() < 0.5 else (target < low, "<")
    is_high, above = (target > high, ">")
    if low < high and (target >= high).mean() < 0.5:
        is_high, above = target >= high, "≥"
    names = [f"low ({below} {texts[0]})", f"high ({above} {texts[1]})"]
    return pd.Series(np.select([is_low, is_high], names, "middle"), target.index, name=target.name)
