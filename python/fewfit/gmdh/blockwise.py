"""GMDH on Dask: the ordinary search on a sample, then all coefficients adjusted on every block."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from fewfit import _core
from fewfit._core import gmdh as core
from fewfit.arrays import Floats
from fewfit.data.blocks import Block, Blocks
from fewfit.data.design import Design
from fewfit.data.schema import is_dask
from fewfit.data.targets import Classes, numeric_targets
from fewfit.gmdh.model import GMDHModel, Network, Path
from fewfit.settings import seed_from

# From a block to the target of one network, and the rows' weights.
Target = Callable[[Block], tuple[Floats, Floats | None]]


def rows_to_search(
    settings: Any, X: Any, y: Any, sample_weight: Any, groups: Any
) -> tuple[Any, Any, Any, Blocks | None]:
    """X, y and weights in memory, and the blocks of the whole table if those are only a sample."""
    if not is_dask(X):
        return X, y, sample_weight, None
    if groups is not None or not isinstance(settings.cv, Real | None):
        raise ValueError("With Dask, cv must be a fraction or a number of folds, with no groups.")
    blocks = Blocks(X, y, sample_weight)
    sampled = blocks.counts.sum() > core.SEARCH_ROWS
    if sampled and not settings.refine:
        raise ValueError(
            f"With Dask, only refinement reads more than {core.SEARCH_ROWS:,} rows, so "
            "refine=False needs the table in memory."
        )
    sample = blocks.sample(core.SEARCH_ROWS, seed_from(settings.random_state))
    return *sample, blocks if sampled else None


def numeric_target(column: int, block: Block) -> tuple[Floats, Floats | None]:
    return numeric_targets(block.targets)[:, column], block.weights


def class_target(
    classes: Classes, factors: Floats, position: int, block: Block
) -> tuple[Floats, Floats | None]:
    assert block.targets is not None
    labels = block.targets.iloc[:, 0]
    codes = pd.Index(classes.labels).get_indexer(labels)
    if (codes < 0).any():
        raise ValueError(
            f"The class {labels.iloc[codes.argmin()]!r} is too rare to be among the "
            f"{core.SEARCH_ROWS:,} rows searched; leave its rows out, or merge it with another."
        )
    weights = factors[codes] * (1 if block.weights is None else block.weights)
    return (codes == position).astype(np.float64), weights


def polished(model: GMDHModel, blocks: Blocks | None, targets: Sequence[Target]) -> GMDHModel:
    if blocks is None:
        return model
    logistic = model.classes is not None

    def polish(path: Path, target: Target) -> Path:
        def total(trial: core.Network, linearise: bool) -> Floats:
            sums = partial(_block_sums, trial, logistic, linearise, model.design, target)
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
    logistic: bool,
    linearise: bool,
    design: Design,
    target: Target,
    block: Block,
) -> Floats:
    regressors = design.matrix(block.codes)
    return network.block_sums(logistic, linearise, regressors, *target(block), _core.Execution(1))
