"""Constants with as few digits as their errors allow."""

from collections.abc import Callable

import numpy as np

from fewfit.arrays import Floats
from fewfit.decimals import round_to

# Rounding may move the predictions by this share of the errors, which adds 0.1% to their squares.
# On a short table it may move them by their own standard error.
SHARE_OF_ERRORS = 0.03
_MOST_DIGITS = 1e-15
_EXACT = 1e-10
_NEAR_ONE = 0.04


def rounded_constants(
    values: Floats,
    standard_errors: Floats,
    slopes: Floats,
    change: Callable[[Floats], float],
    errors: float,
    rows: int = 1000,
) -> Floats:
    """To three digits or the first of the standard error, or further where predictions need it.

    Constants that offset each other need more digits than their errors suggest. `change` measures
    how far some constants move the predictions, in the units of `errors`, and `slopes` how fast
    each one does.
    """
    sizes = np.abs(values)
    known = np.where(np.isfinite(standard_errors), standard_errors, sizes / 100)
    steps = np.clip(known, _EXACT * sizes, sizes / 100)
    # A constant that the data cannot tell from 1 is printed so.
    steps[(np.abs(sizes - 1) < known) & (known < _NEAR_ONE)] = 0.1
    allowed = errors * max(SHARE_OF_ERRORS, rows**-0.5)
    while True:
        rounded = np.array(list(map(round_to, values.tolist(), steps.tolist())))
        harm = np.nan_to_num(np.abs(rounded - values) * slopes) * (steps > _MOST_DIGITS * sizes)
        moved = change(rounded) if (rounded != values).any() else 0
        if moved <= allowed or not harm.any():
            # At the edge of a root's or a logarithm's domain, any rounding may cross it.
            return values if np.isnan(moved) else rounded
        steps[harm >= harm.max() / 2] /= 10
