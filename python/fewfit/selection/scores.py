"""`mdl_scores`: the bits that each column saves in describing the target."""

from typing import Any

from fewfit.arrays import Floats
from fewfit.blocks.table import Blocks
from fewfit.execution import on_threads
from fewfit.selection.blockwise import rank_blocks
from fewfit.selection.problem import Problem
from fewfit.settings import check_flag
from fewfit.table.schema import as_table, is_dask


def mdl_scores(
    X: Any,
    y: Any,
    *,
    discrete_features: Any = "auto",
    task: str = "auto",
    pairs: bool = False,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> Floats:
    """For each column, the bits per row that it saves in describing `y`.

    A score at or below zero means that the column does not pay for itself.

    Parameters
    ----------
    X : array or DataFrame, in memory or in Dask
        Numbers, text or categories. A missing value counts as a value of its own.
    y : array or Series
        Classes or numbers.
    discrete_features : "auto", bool, mask, or list of positions or names
        Columns of numbers that are names, with no order. Text and categories always are.
    task : "auto", "classification" or "regression"
        "auto" takes `y` as a quantity if it has fractions or more than 20 different numbers.
    pairs : bool
        Also try each column beside each other one, and give the larger of what it saves alone and
        what it adds to its best partner. With Dask, pairs are scored on a sample.
    sample_weight : array, optional
        Whole numbers count as that many rows. Other weights are scaled to a mean of 1.
    n_jobs : int, optional
        Threads. None uses every core.
    """
    pairs = check_flag("pairs", pairs)
    execution = on_threads(n_jobs)
    if is_dask(X):
        blocks = Blocks(X, y, sample_weight)
        return rank_blocks(blocks, discrete_features, task, pairs, execution).best
    problem = Problem.of(as_table(X), y, discrete_features, task, sample_weight)
    return problem.rank(pairs, execution).best
