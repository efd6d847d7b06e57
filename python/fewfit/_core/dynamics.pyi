from collections.abc import Sequence
from typing import Any

from fewfit._core import Execution
from fewfit.arrays import Floats, Ints

MAX_LAG: int
MAX_ORDER: int
MAX_SIGNALS: int

# For each output, the fields of fewfit.dynamics.system.Noise.
_Variances = Sequence[Sequence[float]]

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
    # A function is a gmdh.Network, a piecewise-affine model's (equations, scores), or a formula's
    # [evaluator, constants].
    def __init__(
        self, structure: Structure, functions: list[Any], noise: _Variances = ()
    ) -> None: ...
    def functions(self) -> list[Any]: ...
    def noise(self) -> _Variances: ...
    def estimate_noise(self, signals: Floats, execution: Execution, /) -> _Variances: ...
    def neighbours(
        self, signals: Floats, runs: Ints, scales: Floats, step: float, execution: Execution, /
    ) -> list[System]: ...
    def simulate(self, u: Floats, y_init: Floats, execution: Execution, /) -> Floats: ...
    def predict(self, signals: Floats, steps: int, execution: Execution, /) -> Floats: ...
    def run_error(
        self,
        signals: Floats,
        runs: Ints,
        scales: Floats,
        execution: Execution,
        filtered: Floats | None = None,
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
        filtered: Floats | None = None,
        damping: float = ...,
        memory: int = 0,
    ) -> System: ...
    def linearize(self, signals: Floats, /) -> _StateSpace: ...

class Cascade:
    def __init__(
        self, front: System, curve: System, back: System, low: float, high: float, /
    ) -> None: ...
    def settled_level(self, u: float, /) -> float: ...
    def resting_level(self, u: float, y: float, /) -> float: ...
    def curved(self, u: Floats, start: float, execution: Execution, /) -> Floats: ...
    def simulate(self, u: Floats, y_init: Floats, execution: Execution, /) -> Floats: ...

# The keys are terms, system, early, outputs and loop. An order or first lag of -1 is chosen.
def identify(
    signals: Floats,
    outputs: int,
    order: int,
    input_lags: Sequence[tuple[int, int]],
    early_rows: int,
    execution: Execution,
    /,
) -> dict[str, Any]: ...
