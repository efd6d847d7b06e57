"""PDDP on Dask blocks: a weighted sample for the search, and the passes that the core asks for."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fewfit._core import Execution
from fewfit._core import cluster as core
from fewfit.arrays import Floats
from fewfit.blocks.table import Block, Blocks
from fewfit.cluster.space import Points, Space, core_matrix, moments
from fewfit.table.design import Design

# The uniform sample that tells the columns' kinds, and roughly where the rows lie.
PILOT_ROWS = 20_000
# Centres from this many rows are so close to the final ones that one pass mostly confirms them.
_ROWS_PER_CLUSTER = 2_000
_MOST_SAMPLE_VALUES = 2**24


@dataclass(frozen=True)
class SampledPoints(Points):
    blocks: Blocks

    def cluster(self, options: core.Options, execution: Execution) -> dict[str, Any]:
        def each_pass(rule: "core.Rule") -> Sequence[core.Group]:
            summarise = partial(_summarise, self.space, rule)
            return self.blocks.sum(summarise, self.space.design.schema, keep_float32=True)

        matrix = core_matrix(self.values)
        return core.pddp_in_blocks(matrix, self.weights, each_pass, options, execution)


def sample(blocks: Blocks, pilot: Points, clusters: int | None, scale: bool, seed: int) -> Points:
    """Rows that stand for all, far ones included, which a uniform sample would miss.

    `clusters` is None if the result will owe nothing to these rows.
    """
    rows, (seen, width) = int(blocks.counts.sum()), pilot.values.shape
    if rows == seen:
        return pilot
    design = pilot.space.design
    # A principal direction can turn far on a slight change of scale, so scales are exact.
    space = _standardised(blocks, pilot) if scale else pilot.space
    values = pilot.values * (pilot.space.scales / space.scales) if scale else pilot.values
    if clusters is None:
        return SampledPoints(space, values, pilot.weights, False, blocks)
    size = max(min(_ROWS_PER_CLUSTER * clusters, _MOST_SAMPLE_VALUES // width), PILOT_ROWS)
    weight = rows * (1.0 if pilot.weights is None else pilot.weights.mean())
    mean, variances = moments(values, pilot.weights)
    draw = partial(_draw, space, (mean, weight, weight * variances.sum()), size, seed)
    drawn = blocks.reduce(draw, list.__add__, design.schema, keep_float32=True)
    codes, weights = (np.concatenate(parts) for parts in zip(*drawn, strict=True))
    return SampledPoints(space, space.points(codes), weights, False, blocks)


def _standardised(blocks: Blocks, pilot: Points) -> Space:
    design = pilot.space.design
    each = blocks.reduce(partial(_moments, design), list.__add__, design.schema, keep_float32=True)
    weights, means, variances = map(np.array, zip(*each, strict=True))
    within = np.average(variances, axis=0, weights=weights)
    return Space.standardised(design, within + moments(means, weights)[1])


def _moments(design: Design, block: Block) -> list[tuple[float, Floats, Floats]]:
    weight = len(block.codes) if block.weights is None else block.weights.sum()
    return [(weight, *moments(design.matrix(block.codes), block.weights))]


def _draw(
    space: Space, summary: tuple[Floats, float, float], size: int, seed: int, block: Block
) -> list[tuple[Floats, Floats]]:
    matrix = core_matrix(space.points(block.codes))
    # Blocks must not all take the same positions.
    own_seed = zlib.crc32(block.codes[:8].tobytes(), seed)
    rows, weights = core.draw_from_block(
        matrix, block.weights, *summary, size, own_seed, Execution(1)
    )
    return [(block.codes[rows], weights)]


def _summarise(space: Space, rule: "core.Rule", block: Block) -> tuple[core.Group, ...]:
    matrix = core_matrix(space.points(block.codes))
    return tuple(core.summarise_block(rule, matrix, block.weights, Execution(1)))
