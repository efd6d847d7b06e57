"""Numbers of few digits, for formulas that people read."""

import math

import numpy as np

from fewfit.arrays import Floats


def round_to(value: float, resolution: float, further_digits: int = 0) -> float:
    """To the largest power of ten that is no more than `resolution`, or so many digits past it."""
    if not 0 < resolution < math.inf:
        return value
    return round(float(value), further_digits - math.floor(math.log10(resolution)))


def round_together(coefficients: Floats, terms: Floats, tolerance: float) -> Floats:
    """Short coefficients that move `terms @ coefficients` by an RMS of at most `tolerance`.

    The last is rounded first, and those before it make up for that as far as they can. This is
    Babai's nearest-plane rounding (1986).
    """
    triangle = np.linalg.qr(terms)[1] / math.sqrt(len(terms))
    each = 2 * tolerance / math.sqrt(len(coefficients))
    short = np.array(coefficients, dtype=float)
    for k in reversed(range(len(short))):
        # A term that the earlier ones nearly span keeps more digits than it could do with.
        reach = max(abs(triangle[k, k]), 1e-6 * np.linalg.norm(triangle[:, k])) or math.inf
        wanted = short[k] + triangle[k] @ (coefficients - short) / math.copysign(
            reach, triangle[k, k]
        )
        short[k] = round_to(wanted, each / reach)
    return short
