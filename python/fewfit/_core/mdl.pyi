from collections.abc import Sequence

import numpy as np

from fewfit._core import Execution
from fewfit.arrays import Floats, Ints

class Labelled:
    def __init__(
        self,
        x: Floats,
        nominal: np.ndarray,
        classes: Ints,
        class_count: int,
        weights: Floats | None,
    ) -> None: ...

class Scale:
    def __init__(self, nominal: bool, points: Sequence[float], distinct: int) -> None: ...

def scores(data: Labelled, ordered: bool, execution: Execution, /) -> Floats: ...
def pair_scores(
    data: Labelled, single_scores: Floats, execution: Execution, /
) -> tuple[Ints, Floats]: ...
def make_scales(data: Labelled, execution: Execution, /) -> list[Scale]: ...
def count(data: Labelled, scales: Sequence[Scale], execution: Execution, /) -> Floats: ...
def score_counts(
    counts: Floats, classes: int, scales: Sequence[Scale], ordered: bool, execution: Execution, /
) -> Floats: ...
