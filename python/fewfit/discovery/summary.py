"""A few short rules that sum a table up."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fewfit.discovery.chain import Chain
from fewfit.text import cell
from fewfit.validation.problem import Supervised

_LEAST_ROWS = 40


def summary_rules(problem: Supervised, chain: Chain) -> Any:
    """For the classes, or for the lowest and highest quarter of a quantity. None if none holds."""
    if problem.classes is None:
        if len(problem) < _LEAST_ROWS:
            return None
        problem = replace(problem, target=_ranges(problem.target))
    rules = chain.short_rules(problem)
    return rules if rules.rules_ else None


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
