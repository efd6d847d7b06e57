from collections.abc import Sequence

from fewfit._core import Execution
from fewfit._core.formula import Formula
from fewfit.arrays import Floats

# The parameters, their covariance, the loss, whether it converged, and the confounded parameters.
def fit(
    formula: Formula,
    x: Floats,
    y: Floats,
    weights: Floats | None,
    start: Sequence[float],
    relative: bool,
    loss: int,
    quantile: float,
    seed: int,
    execution: Execution,
    /,
) -> tuple[Floats, Floats, float, bool, list[int]]: ...
