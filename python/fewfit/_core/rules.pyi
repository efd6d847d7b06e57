from collections.abc import Sequence

from fewfit._core import Execution
from fewfit._core.mdl import Labelled
from fewfit.arrays import Floats, Ints

class Condition:
    def __init__(
        self,
        column: int,
        test: int,
        low: float,
        high: float,
        values: Sequence[float],
        or_missing: bool,
        /,
    ) -> None: ...
    def fields(self) -> tuple[int, int, float, float, list[float], bool]: ...

class Rule:
    def __init__(self, conditions: Sequence[Condition], counts: Sequence[float], /) -> None: ...
    @property
    def conditions(self) -> list[Condition]: ...
    @property
    def counts(self) -> list[float]: ...

class Matcher:
    def __init__(self, rules: Sequence[Rule], /) -> None: ...
    def first_match(self, x: Floats, execution: Execution, /) -> Ints: ...

def fit(
    data: Labelled,
    max_rules: int,
    max_conditions: int,
    tolerance: float | None,
    seed: int,
    execution: Execution,
    /,
) -> tuple[list[Rule], Floats, float, list[tuple[float, int, int, float, float]]]: ...
