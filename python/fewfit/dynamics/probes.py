"""What a candidate does away from its record: under stronger inputs, and from far starts."""

import numpy as np

from fewfit._core import Execution
from fewfit._core import dynamics as core
from fewfit.arrays import Floats, Ints

# Errors below this share of the output's spread are rounding.
EXACT = 1e-7
# In log error, for a law that runs away while its inputs are held at an extreme that they have had.
# A true law may, so this only settles close cases.
_ESCAPE, _HELD_ROWS = 0.15, 500
_SHUFFLED_BLOCKS, _SHUFFLED_ROWS = 24, (2000, 8000)


class Probes:
    """Inputs and starts made from these `rows`, for systems that all integrate or do not."""

    def __init__(
        self, signals: Floats, outputs: int, rows: Ints, scales: Floats, integrates: bool, seed: int
    ) -> None:
        u, y = signals[rows, outputs:], signals[rows, :outputs]
        seen = y - signals[rows - 1, :outputs] if integrates else y
        self._integrates, self._last = integrates, y[-1]
        self._middle = (seen.max(axis=0) + seen.min(axis=0)) / 2
        self._swing = np.ptp(seen, axis=0) / 2 + EXACT * scales
        self._backwards, self._mean = u[::-1], u.mean(axis=0)
        self._shuffled = _shuffled(u, seed)
        self._held = [np.tile(level, (_HELD_ROWS, 1)) for level in (u.min(axis=0), u.max(axis=0))]

    def wildness(self, system: core.System, execution: Execution) -> float:
        """A penalty in log error: 0 if it does nothing untoward."""
        # A law may truly have other equilibria, or none, far from the record. A network may not.
        is_law = isinstance(system.functions()[0], list)
        sides, stronger = ((-1, 1), 1.1) if is_law else ((-6, -2.5, 2.5, 6), 1.5)

        def swings(inputs: Floats, start: Floats) -> Floats:
            run = system.simulate(inputs, start[None], execution)
            run = np.diff(run, axis=0) if self._integrates else run
            return (np.abs(run - self._middle) / self._swing).max(axis=1)

        with np.errstate(all="ignore"):
            inputs = stronger * self._backwards - (stronger - 1) * self._mean
            excesses = [1, swings(inputs, self._last).max() / 8]
            # An integrator neither returns to a level, nor stays in check under shuffled inputs.
            for side in () if self._integrates else sides:
                # Started outside its range, it must come back, and not find a false equilibrium.
                run = swings(self._shuffled, self._middle + side * self._swing)
                late = run[len(run) // 4 :]
                excesses.append(late.max() / 3)
                # Only a median above 1.1 counts, and it is slow to find.
                if 2 * np.count_nonzero(late > 1.1) >= len(late):
                    excesses.append((np.median(late) / 1.1) ** 2)
            may_escape = is_law and not self._integrates
            escapes = may_escape and not all(swings(u, self._last).max() < 10 for u in self._held)
            return float(np.fmin(2 * np.log(np.max(excesses)), 5)) + _ESCAPE * escapes


def _shuffled(u: Floats, seed: int) -> Floats:
    least, most = _SHUFFLED_ROWS
    blocks = np.array_split(u, min(len(u), _SHUFFLED_BLOCKS))
    order = np.random.default_rng(seed).permutation(-(-least // len(u)) * len(blocks)) % len(blocks)
    return np.vstack([blocks[i] for i in order])[:most]
