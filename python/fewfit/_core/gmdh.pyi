from collections.abc import Callable, Sequence
from typing import Any

from fewfit._core import Execution
from fewfit.arrays import Floats, Ints

MAX_NODES: int
SEARCH_ROWS: int

class Network:
    def __init__(
        self, inputs: Sequence[tuple[Any, ...]], nodes: Sequence[tuple[Any, ...]], bias: float
    ) -> None: ...
    def fields(self) -> tuple[list[tuple[Any, ...]], list[tuple[Any, ...]], float]: ...
    def check(self, columns: int) -> None: ...
    def predict(self, x: Floats, execution: Execution) -> Floats: ...
    def block_sums(
        self,
        loss: tuple[int, float, float],
        linearise: bool,
        x: Floats,
        y: Floats,
        weights: Floats | None,
        execution: Execution,
    ) -> Floats: ...
    def polish(self, total: Callable[[Network, bool], Floats]) -> Network: ...

def column_ranges(x: Floats, columns: Ints, /) -> Floats: ...
def wild_targets(x: Floats, y: Floats, weights: Floats | None, execution: Execution) -> Ints: ...
def fit(
    x: Floats,
    y: Floats,
    weights: Floats | None,
    loss: int,
    quantile: float,
    method: int,
    terms: int,
    bounds: int,
    beam_width: int,
    max_layers: int,
    max_nodes: int,
    criteria: Sequence[Sequence[float]],
    splits: Sequence[tuple[Ints, Ints]],
    folds: int,
    holdout: float,
    refine: bool,
    seed: int,
    monotone: Sequence[int],
    required: Sequence[int],
    search_rows: int,
    stands_for: Floats | None,
    execution: Execution,
) -> tuple[list[tuple[Network, int, float, Floats]], int, Ints, float]: ...
