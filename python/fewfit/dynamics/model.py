"""A fitted dynamic model as plain data, and the range that a simulation should stay in."""

import warnings
from dataclasses import dataclass

import numpy as np

from fewfit.arrays import Floats
from fewfit.dynamics.signals import Channels
from fewfit.dynamics.system import System
from fewfit.table.clock import Clock

_DIVERGENT_RANGES = 10


class DivergenceWarning(UserWarning):
    """A simulation ran far beyond anything that its inputs or the training record account for."""


@dataclass(frozen=True)
class NARXModel:
    inputs: Channels
    outputs: Channels
    system: System
    # Each signal's least and greatest value in training, and the first complete row.
    low: Floats
    high: Floats
    first_row: Floats
    # Each output's one-step and free-run RMSE on the last rows, before those were fitted too.
    held_out: Floats
    clock: Clock | None = None

    def __post_init__(self) -> None:
        structure = self.system.structure
        names = (*self.outputs.names, *self.inputs.names)
        shapes = {self.low.shape, self.high.shape, self.first_row.shape}
        if (names, self.outputs.count) != (structure.names, structure.outputs):
            raise ValueError("The model's equations do not match its signals.")
        if shapes != {(len(names),)} or self.held_out.shape != (structure.outputs, 2):
            raise ValueError("The model's ranges and errors do not match its signals.")

    def split(self, signals: Floats) -> tuple[Floats, Floats]:
        """The inputs, and the outputs."""
        return signals[:, self.outputs.count :], signals[:, : self.outputs.count]

    def warn_if_diverging(
        self, y: Floats, u: Floats, given: Floats, has_gaps: bool = False
    ) -> bool:
        count = self.outputs.count
        middle, width = (self.high + self.low) / 2, self.high - self.low
        if (np.abs(y - middle[:count]) <= 2 * width[:count]).all():
            return False
        width = np.where(width > 0, width, np.inf)
        with np.errstate(all="ignore"):
            # Inputs or a start far outside the training range account for as large an output.
            causes = (u - middle[count:]) / width[count:], (given - middle[:count]) / width[:count]
            allowed = _DIVERGENT_RANGES * max(1, *(2 * np.nanmax(np.abs(c)) for c in causes))
            drifts = self.system.structure.integrates
            excess = np.diff(y, axis=0, prepend=y[:1]) if drifts else y - middle[:count]
            beyond = (np.abs(excess) > allowed * width[:count]) | np.isinf(y)
        rows = np.flatnonzero((beyond if has_gaps else beyond | np.isnan(y)).any(axis=1))
        if len(rows):
            warnings.warn(
                f"The simulation diverges: from row {rows[0]} it is more than {_DIVERGENT_RANGES} "
                "times the training range away, and its values mean nothing.",
                DivergenceWarning,
                stacklevel=3,
            )
        return len(rows) > 0
