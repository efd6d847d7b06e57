from collections.abc import Sequence
from typing import TypeAlias, TypedDict

from fewfit._core import Execution
from fewfit._core.formula import Formula
from fewfit.arrays import Floats, Ints

MAX_STATES: int
MAX_INPUTS: int

# Times, states and inputs.
_Runs: TypeAlias = Sequence[tuple[Floats, Floats, Floats]]

class _Fit(TypedDict):
    rates: Formula
    values: Floats
    covariance: Floats
    confounded: list[int]
    converged: bool
    starts: Floats
    low: Floats
    high: Floats
    noise: Floats
    disturbance: Floats
    outliers: Ints
    rivals: list[tuple[Formula, list[float]]]

def identify(
    runs: _Runs,
    held: Sequence[bool],
    order: int,
    max_terms: int,
    effort: float,
    seed: int,
    execution: Execution,
    /,
) -> _Fit: ...
def fit(
    runs: _Runs,
    held: Sequence[bool],
    rates: Formula,
    start: Sequence[float],
    seed: int,
    execution: Execution,
    /,
) -> _Fit: ...
def simulate(
    rates: Formula,
    held: Sequence[bool],
    times: Floats,
    start: Floats,
    inputs: Floats,
    tolerance: float,
    floors: Sequence[float],
    execution: Execution,
    /,
) -> tuple[Floats, float, float]: ...
def guarded(rates: Formula, /) -> Formula: ...
