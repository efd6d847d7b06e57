"""GMDH on Dask: the ordinary search on a sample, then all coefficients adjusted on every block."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from fewfit import _core
from fewfit._core import gmdh as core
from fewfit.arrays import Flags, Floats
from fewfit.blocks.table import Block, Blocks
from fewfit.gmdh.model import GMDHModel, Network, Path
from fewfit.settings import seed_from
from fewfit.table.design import Design
from fewfit.table.knowledge import Loss
from fewfit.table.schema import is_dask
from fewfit.table.targets import Classes, numeric_targets
from fewfit.table.weights import weighted

# From a block to the target of one network, and the rows' weights.
Target = Callable[[Block], tuple[Floats, Floats | None]]


@dataclass(frozen=True)
class Searched:
    """The rows in memory that the search runs on."""

    X: Any
    y: Any
    weights: Any
    # The whole table, if these rows are only a sample.
    blocks: Blocks | None = None
    # For each row, if rare classes have more than their share: how many rows it stands for.
    stands_for: Floats | None = None


def rows_to_search(settings: Any, X: Any, y: Any, sample_weight: Any, groups: Any) -> Searched:
    if not is_dask(X):
        return Searched(X, y, sample_weight)
    if groups is not None or not isinstance(settings.cv, Real | None):
        raise ValueError("With Dask, cv must be a fraction or a number of folds, with no groups.")
    blocks, seed = Blocks(X, y, sample_weight), seed_from(settings.random_state)
    if blocks.counts.sum() <= core.SEARCH_ROWS:
        return Searched(*blocks.sample(core.SEARCH_ROWS, seed))
    if not settings.refine:
        raise ValueError(
            f"With Dask, only refinement reads more than {core.SEARCH_ROWS:,} rows, so "
            "refine=False needs the table in memory."
        )
    if y is not None and is_classifier(settings) and blocks.has_rare_class(core.SEARCH_ROWS):
        X, y, sample_weight, stands_for = blocks.sample_by_class(core.SEARCH_ROWS, seed)
        return Searched(X, y, sample_weight, blocks, stands_for)
    return Searched(*blocks.sample(core.SEARCH_ROWS, seed), blocks)


def numeric_target(
    column: int, wild: tuple[float, float], loss: Loss, name: str, block: Block
) -> tuple[Floats, Floats | None]:
    """Targets at or beyond the bounds `wild` are left out, as the search left them out."""
    y = numeric_targets(block.targets)[:, column]
    if y.any():
        loss.check_target(y, name)
    ordinary = (wild[0] < y) & (y < wild[1])
    if ordinary.all():
        return y, block.weights
    return y, weighted(block.weights, ordinary.astype(np.float64))


def wild_bounds(y: Floats, wild: Flags) -> tuple[float, float]:
    """On each side, halfway from the ordinary targets to the nearest wild one."""
    low, high = y[~wild].min(), y[~wild].max()
    below, above = y[y < low].max(initial=-np.inf), y[y > high].min(initial=np.inf)
    return low / 2 + below / 2, high / 2 + above / 2


def class_target(
    classes: Classes, factors: Floats | None, position: int, block: Block
) -> tuple[Floats, Floats | None]:
    assert block.targets is not None
    codes = pd.Index(classes.labels).get_indexer(block.targets.iloc[:, 0])
    weights = weighted(block.weights, None if factors is None else factors[codes])
    return (codes == position).astype(np.float64), weights


def polished(
    model: GMDHModel, blocks: Blocks | None, targets: Sequence[Target], loss: Loss, monotone: bool
) -> GMDHModel:
    if blocks is None:
        return model
    # The sample's row numbers say nothing of the table's.
    model = replace(model, outliers=())
    if monotone:
        # Polishing knows no constraints.
        return model

    def polish(path: Path, target: Target) -> Path:
        def total(trial: core.Network, linearise: bool) -> Floats:
            fitted = (loss.code, loss.quantile, path.loss_scale)
            sums = partial(_block_sums, trial, fitted, linearise, model.design, target)
            return blocks.sum(sums, model.schema)

        steps = list(path.steps)
        network = Network.from_core(path.step.network.compiled.polish(total))
        steps[path.chosen] = replace(path.step, network=network)
        return replace(path, steps=tuple(steps))

    pairs = zip(model.outputs, targets, strict=True)
    outputs = tuple(tuple(polish(path, target) for path in paths) for paths, target in pairs)
    return replace(model, outputs=outputs)


def _block_sums(
    network: core.Network,
    loss: tuple[int, float, float],
    linearise: bool,
    design: Design,
    target: Target,
    block: Block,
) -> Floats:
    regressors = design.matrix(block.codes)
    return network.block_sums(loss, linearise, regressors, *target(block), _core.Execution(1))
