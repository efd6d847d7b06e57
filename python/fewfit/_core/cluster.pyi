from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from fewfit._core import Execution
from fewfit.arrays import Floats, Ints

# The centres, and for a tree that rows descend: its children, origins and directions.
Rule: TypeAlias = tuple[Floats, tuple[Ints, Floats, Floats] | None]

class Group:
    def __add__(self, other: Group, /) -> Group: ...

class Matrix:
    @overload
    def __init__(self, values: np.ndarray, /) -> None: ...
    @overload
    def __init__(
        self, values: np.ndarray, columns: np.ndarray, starts: np.ndarray, cols: int, /
    ) -> None: ...

class Options:
    def __init__(
        self, clusters: int, max_clusters: int, refine: bool, component: int, leaf: int, seed: int
    ) -> None: ...

def pddp(
    x: Matrix, weights: Floats | None, options: Options, execution: Execution, /
) -> dict[str, Any]: ...
def summarise_block(
    rule: Rule, x: Matrix, weights: Floats | None, execution: Execution, /
) -> list[Group]: ...
def draw_from_block(
    x: Matrix,
    weights: Floats | None,
    mean: Floats,
    weight: float,
    scatter: float,
    size: int,
    seed: int,
    execution: Execution,
    /,
) -> tuple[NDArray[np.int32], Floats]: ...
def pddp_in_blocks(
    sample: Matrix,
    weights: Floats | None,
    each_pass: Callable[[Rule], Sequence[Group]],
    options: Options,
    execution: Execution,
    /,
) -> dict[str, Any]: ...
def prune(
    x: Floats, weights: Floats | None, centers: Floats, execution: Execution, /
) -> tuple[Ints, Floats]: ...

class Model:
    def __init__(self, rule: Rule, /) -> None: ...
    def predict(self, x: np.ndarray | Matrix, execution: Execution, /) -> NDArray[np.int32]: ...
