"""From an estimator's settings to the core's options."""

from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, GroupShuffleSplit

from fewfit._core import gmdh as core
from fewfit.arrays import Ints
from fewfit.settings import check_choice, check_count, check_flag, check_number, seed_from

# In the order of the core's enumerations.
METHODS = ("additive", "selectional", "mia", "ria", "combi", "multi")
BOUNDS = ("auto", "clamp", "smooth", "none")
MEASURES = (
    "regularity",
    "symmetric_regularity",
    "stability",
    "symmetric_stability",
    "unbiased_outputs",
    "symmetric_unbiased_outputs",
    "unbiased_coefficients",
    "noise_immunity",
    "symmetric_noise_immunity",
    "press",
    "cost",
)
TERMS = {"linear": 3, "product": 4, "quadratic": 6}
DEFAULT_MAX_NODES = 60


def core_options(settings: Any) -> dict[str, Any]:
    """All that does not depend on the data."""
    method = check_choice("method", settings.method, METHODS)
    by_terms = method in ("combi", "multi")
    node = check_choice("node", settings.node, ("auto", *TERMS))
    return {
        "method": METHODS.index(method),
        "terms": TERMS.get(node, TERMS["linear" if by_terms else "quadratic"]),
        "bounds": BOUNDS.index(check_choice("bounds", settings.bounds, BOUNDS)),
        "beam_width": check_count("beam_width", settings.beam_width, 1, 1000),
        "max_layers": check_count("max_layers", settings.max_layers, 1, 1000),
        "criteria": _criteria(settings.criterion),
        "refine": check_flag("refine", settings.refine),
        "seed": seed_from(settings.random_state),
    }


def node_budgets(max_nodes: Any, networks: int) -> list[int]:
    """`max_nodes` is for the whole model, so its networks share it."""
    if max_nodes is None:
        return [DEFAULT_MAX_NODES] * networks
    total = check_count("max_nodes", max_nodes, 0, core.MAX_NODES * networks)
    return [(total + i) // networks for i in reversed(range(networks))]


def validation(
    cv: Any, X: Any, y: Any, groups: Any, kept: Ints | None, seed: int, additive: bool
) -> dict[str, Any]:
    """A splitter sees the caller's rows; the splits returned count only the `kept` ones."""
    plan: dict[str, Any] = {"splits": [], "folds": 0, "holdout": 0.0}
    if cv is None and groups is not None:
        cv = 0.2 if additive else min(5, max(2, len(np.unique(groups))))
    if cv is None:
        splitter = None
    elif isinstance(cv, Integral):
        plan["folds"] = check_count("cv", cv, minimum=2)
        splitter = None if groups is None else GroupKFold(plan["folds"])
    elif isinstance(cv, Real):
        if not 0 < float(cv) < 1:
            raise ValueError(f"cv as a held-out fraction must be between 0 and 1; got {cv!r}.")
        plan["holdout"] = float(cv)
        splitter = None if groups is None else GroupShuffleSplit(1, test_size=cv, random_state=seed)
    elif not isinstance(cv, str) and (hasattr(cv, "split") or isinstance(cv, Iterable)):
        splitter = cv
    else:
        raise ValueError(f"cv must be a number of folds, a fraction or a splitter; got {cv!r}.")
    if splitter is None:
        return plan
    splits = splitter.split(X, y, groups) if hasattr(splitter, "split") else splitter
    for split in splits:
        plan["splits"].append(tuple(_positions(rows, kept) for rows in split))
        if len(plan["splits"]) > 256:
            raise ValueError(
                'cv may make at most 256 splits; criterion="press" leaves out one row.'
            )
    if not plan["splits"]:
        raise ValueError("cv made no splits.")
    return plan


def _positions(rows: Any, kept: Ints | None) -> Ints:
    rows = np.asarray(rows)
    rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64)
    return rows if kept is None else np.flatnonzero(np.isin(kept, rows))


def _criteria(criterion: Any) -> list[list[float]]:
    if isinstance(criterion, list | tuple):
        return [_weights(part) for part in criterion]
    return [] if criterion == "regularity" else [_weights(criterion)]


def _weights(criterion: Any) -> list[float]:
    given = criterion if isinstance(criterion, Mapping) else {str(criterion): 1}
    for name in given:
        check_choice("criterion", name, MEASURES)
    return [check_number(f"The weight of {name}", given.get(name, 0)) for name in MEASURES]
