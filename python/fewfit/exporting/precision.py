"""Whether single precision can hold a model's numbers and tell its inputs apart."""

from typing import Any

import numpy as np

from fewfit.formula.program import Program

_SINGLE = np.finfo(np.float32)
# The fewest values that a column's training range may be left with.
_LEAST_STEPS = 1000


def single(value: float) -> str:
    """The shortest C literal of the nearest float."""
    if value and not float(_SINGLE.tiny) <= abs(value) <= float(_SINGLE.max):
        raise ValueError(
            f"This model holds the number {value:g}, which is beyond single precision. Export it "
            "in double precision, or fit it in other units."
        )
    return f"{np.float32(value)!s}f"


def refuse_coarse_inputs(model: Any, program: Program) -> None:
    used = {input.position: input for input in program.inputs if input.column.kind != "category"}
    for seen in model.profile_.ranges if hasattr(model, "profile_") else ():
        step = max(abs(seen.low), abs(seen.high)) * float(_SINGLE.eps)
        if seen.column in used and 0 < seen.high - seen.low < _LEAST_STEPS * step:
            raise ValueError(
                f"Column {used[seen.column].name!r} lies too far from zero for single precision to "
                "tell its values apart. Export in double precision, or fit on its offset from "
                f"{seen.low:.12g}."
            )
