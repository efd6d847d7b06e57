from collections.abc import Sequence

from fewfit._core import Execution
from fewfit._core.formula import Formula
from fewfit.arrays import Floats, Ints

MAX_CONSTANTS: int
MAX_LEVELS: int

class Options:
    def __init__(
        self,
        max_constants: int,
        effort: float,
        errors: int,
        functions: Sequence[bool],
        loss: int,
        quantile: float,
        levels: Sequence[int],
        monotone: Sequence[int],
        required: Sequence[int],
        non_negative: bool,
        groups: Ints | None,
        seed: int,
    ) -> None: ...

class Equation:
    formula: Formula
    constants: list[float]
    covariance: list[float]
    size: int
    rows: int
    relative: bool
    mean_loss: float
    length: float
    finite: bool
    def text(self, names: Sequence[str] = ..., digits: int = 6) -> str: ...

class Result:
    path: list[Equation]
    chosen: int
    rivals: list[Equation]
    fills: list[float]
    slips: list[int]
    expanded: int

def fit(
    x: Floats, y: Floats, weights: Floats | None, options: Options, execution: Execution, /
) -> Result: ...
