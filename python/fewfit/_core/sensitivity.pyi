from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from fewfit._core import Execution
from fewfit.arrays import Floats

# The variance, s_l, s_z and s_lz; then each grouping's labels, profiles, s_c, s_cz and s_u_total.
Result: TypeAlias = tuple[
    tuple[float, float, float, float], list[tuple[NDArray[np.int32], Floats, float, float, float]]
]

def cluster_inputs(
    y: Floats,
    outputs: int,
    weights: Floats | None,
    groups: list[int],
    total: bool,
    starts: int,
    seed: int,
    execution: Execution,
    /,
) -> Result: ...
def decompose(
    y: Floats, outputs: int, weights: Floats | None, labels: np.ndarray, execution: Execution, /
) -> Result: ...
