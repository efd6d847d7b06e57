from collections.abc import Sequence
from typing import Any

from fewfit._core import Execution
from fewfit.arrays import Floats, Ints

MAX_LAG: int

# A, B, C, D, the terms by states and inputs, and each state's (signal, lag).
_StateSpace = tuple[Floats, Floats, Floats, Floats, Floats, list[tuple[int, int]]]

class Structure:
    def __init__(
        self,
        outputs: int,
        inputs: int,
        terms: Sequence[tuple[int, int, bool]],
        increments: bool,
        limits: Sequence[tuple[float, float]],
        /,
    ) -> None: ...
    def regressors(self, signals: Floats, rows: Ints, /) -> Floats: ...
    def state_space(self, slopes: Floats, /) -> _StateSpace: ...

class System:
    # A function is a gmdh.Network, or a piecewise-affine model's (equations, scores).
    def __init__(self, structure: Structure, functions: list[Any], /) -> None: ...
    def functions(self) -> list[Any]: ...
    def simulate(self, u: Floats, y_init: Floats, execution: Execution, /) -> Floats: ...
    def predict(self, signals: Floats, steps: int, execution: Execution, /) -> Floats: ...
    def run_error(
        self, signals: Floats, runs: Ints, scales: Floats, execution: Execution, /
    ) -> float: ...
    def refine(
        self,
        signals: Floats,
        runs: Ints,
        scales: Floats,
        steps: int,
        tolerance: float,
        caution: float,
        execution: Execution,
        /,
    ) -> System: ...
    def linearize(self, signals: Floats, /) -> _StateSpace: ...
