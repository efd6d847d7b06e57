"""Ranking and selecting variables by minimum description length."""

from fewfit.selection.scores import mdl_scores
from fewfit.selection.selector import MDLSelector

__all__ = ["MDLSelector", "mdl_scores"]
