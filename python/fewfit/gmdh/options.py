"""From an estimator's settings to the core's options."""

from collections.abc import Mapping
from functools import partial
from itertools import islice
from numbers import Integral, Real
from typing import Any

import numpy as np

from fewfit._core import gmdh as core
from fewfit.arrays import Floats, Ints
from fewfit.base import Training
from fewfit.settings import check_choice, check_count, check_flag, check_number, seed_from
from fewfit.validation.folds import check_share, split_rows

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
_MOST_SPLITS = 256
_MOST_ROWS_FOR_FOLDS = 500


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


def check_constraints(settings: Any, monotone: bool, required: bool) -> None:
    if (monotone or required) and settings.method != "additive":
        name = "monotonic_cst" if monotone else "required_columns"
        raise ValueError(f'`{name}=` needs `method="additive"`; got {settings.method!r}.')
    if monotone and settings.bounds == "none":
        raise ValueError('`monotonic_cst=` needs bounded nodes, which `bounds="none"` rules out.')


def node_budgets(max_nodes: Any, networks: int) -> list[int]:
    """`max_nodes` is for the whole model, so its networks share it."""
    if max_nodes is None:
        return [DEFAULT_MAX_NODES] * networks
    total = check_count("max_nodes", max_nodes, 0, core.MAX_NODES * networks)
    return [(total + i) // networks for i in reversed(range(networks))]


def validation(
    cv: Any,
    X: Any,
    y: Any,
    groups: Any,
    training: Training,
    copies: Ints | None,
    strata: Floats,
    seed: int,
    additive: bool,
) -> dict[str, Any]:
    """The core splits rows that are all independent. Others get splits of the training rows."""
    plan: dict[str, Any] = {"splits": [], "folds": 0, "holdout": 0.0}
    kept, rows = training.rows, len(strata)
    if cv is not None and not isinstance(cv, Real):
        # A splitter sees the caller's rows, those of zero weight too.
        splits = split_rows(cv, rows, seed, groups=groups, X=X, y=y)
        if kept is not None:
            among = partial(np.isin, kept)
            splits = ((np.flatnonzero(among(a)), np.flatnonzero(among(b))) for a, b in splits)
    elif groups is not None or copies is not None:
        if groups is None:
            assert copies is not None
            groups, independent = copies, len(np.unique(copies))
        else:
            groups, independent = np.asarray(groups)[slice(None) if kept is None else kept], rows
        if cv is None:
            cv = 0.2 if additive and independent > _MOST_ROWS_FOR_FOLDS else 5
        splits = split_rows(cv, rows, seed, strata=strata, groups=groups)
    elif isinstance(cv, Integral):
        return plan | {"folds": check_count("cv", cv, minimum=2)}
    else:
        return plan if cv is None else plan | {"holdout": check_share(cv)}
    plan["splits"] = list(islice(splits, _MOST_SPLITS + 1))
    if len(plan["splits"]) > _MOST_SPLITS:
        raise ValueError(
            f'cv may make at most {_MOST_SPLITS} splits; criterion="press" leaves out one row.'
        )
    if not plan["splits"]:
        raise ValueError("cv made no splits.")
    return plan


def _criteria(criterion: Any) -> list[list[float]]:
    if isinstance(criterion, list | tuple):
        return [_weights(part) for part in criterion]
    return [] if criterion == "regularity" else [_weights(criterion)]


def _weights(criterion: Any) -> list[float]:
    given = criterion if isinstance(criterion, Mapping) else {str(criterion): 1}
    for name in given:
        check_choice("criterion", name, MEASURES)
    return [check_number(f"The weight of {name}", given.get(name, 0)) for name in MEASURES]
