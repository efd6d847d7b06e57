from fewfit._core import Execution
from fewfit.arrays import Floats, Ints

MAX_MODES: int

def fit(
    x: Floats,
    y: Floats,
    weights: Floats | None,
    modes: int,
    max_modes: int,
    seed: int,
    execution: Execution,
    /,
) -> tuple[Floats, Floats]: ...
def predict(equations: Floats, scores: Floats, x: Floats, execution: Execution, /) -> Floats: ...
def predict_mode(equations: Floats, scores: Floats, x: Floats, execution: Execution, /) -> Ints: ...
