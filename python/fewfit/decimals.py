"""Numbers of few digits, for formulas that people read."""

import math


def round_to(value: float, resolution: float, further_digits: int = 0) -> float:
    """To the largest power of ten that is no more than `resolution`, or so many digits past it."""
    if not 0 < resolution < math.inf:
        return value
    return round(float(value), further_digits - math.floor(math.log10(resolution)))
