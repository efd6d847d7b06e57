"""How candidates for a dynamic model are refined and scored.

A candidate is fitted to the first three quarters of some rows, and simulated on the last. It is
then refined on all of them, so that a short record's last quarter is not lost. Its score combines
the two errors with a price on size, which is high where errors last long and the rows hold few
independent ones.
"""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewfit._core import Execution
from fewfit._core import dynamics as core
from fewfit.arrays import Floats, Ints
from fewfit.dynamics.cascade import Plant
from fewfit.dynamics.model import Uncertainty
from fewfit.dynamics.probes import EXACT, Probes
from fewfit.dynamics.signals import runs, starts
from fewfit.dynamics.structure import Structure
from fewfit.dynamics.system import System
from fewfit.equation.model import Equation

LEAST_ROWS = 12
HORIZON = 192
SHORT_RECORD = 2000
_TOLERANCE, _CAUTION = 3e-3, 0.1
# A log error that no usable run has.
_OVERFLOW = 20
# In the Python loop, each step costs a call of the regressor.
_OUTSIDE_HORIZON = 50
_NODES_IN_TERM = 1 / 8
# In log error, for a short equation, as it is easier to read. One in changes gets half, so that a
# law which can be written either way is written in levels.
_HEAD_START = 0.03


@dataclass(frozen=True)
class Candidate:
    structure: Structure
    # Fitted without the last quarter, and then to everything.
    tested: core.System
    final: core.System
    # In full nodes. Each mode after the first counts as two.
    size: float
    # Of the runs that it was last refined on, or 1 if it was not.
    horizon: int
    # Logarithms of root mean squared errors.
    free_run: float
    one_step: float
    wildness: float
    # The forms of its functions, if they are short equations.
    equations: tuple[Equation, ...] = ()

    def score(self, price: float, one_step_share: float) -> float:
        error = (1 - one_step_share) * self.free_run + one_step_share * self.one_step
        size = self.size + len(self.structure.terms) * _NODES_IN_TERM
        if self.equations:
            error -= _HEAD_START / 2 if self.structure.increments else _HEAD_START
        return error + self.wildness * (one_step_share < 1) + price * size


@dataclass(frozen=True)
class Finalist:
    """The best model of one kind."""

    final: Plant
    # The same before it was fitted to the rows from `first_late` up to `last_late`.
    tested: Plant
    constants: int
    first_late: int
    last_late: int
    uncertainty: Uncertainty | None = None
    # What one constant must take off the log error.
    price: float = 0


class Trial:
    """The rows on which candidates that read at most `reach` rows back are compared."""

    def __init__(
        self,
        signals: Floats,
        outputs: int,
        reach: int,
        seed: int,
        execution: Execution,
        first: int = 0,
    ) -> None:
        """`first` is where `signals` begins in the whole record."""
        self.signals, self.outputs, self.reach, self.first = signals, outputs, reach, first
        self.seed, self.execution = seed, execution
        # The signals with less noise, from which runs of more than a step start.
        self.filtered: Floats | None = None
        self.rows = self.check_length(signals, reach)
        self.early_rows, self.late_rows = np.split(self.rows, [3 * len(self.rows) // 4])
        self.early = signals[: self.late_rows[0]]
        y = signals[self.rows, :outputs]
        self.scales = np.where(np.ptp(y, axis=0) > 0, y.std(axis=0), 1)
        self.whole_runs = runs(signals, outputs, self.rows, len(signals))
        self.late_runs = runs(signals, outputs, self.late_rows, len(signals))
        self.single_steps = self.late_rows[:SHORT_RECORD, None] + np.arange(2)
        # Copies share these.
        self._spans: dict[tuple[int, bool], Ints] = {}
        self._probes: dict[bool, Probes] = {}

    @staticmethod
    def check_length(signals: Floats, reach: int) -> Ints:
        rows = starts(signals, reach)
        if len(rows) < LEAST_ROWS:
            raise ValueError(
                f"With lags up to {reach}, a dynamic model needs at least {LEAST_ROWS + reach} "
                f"rows without a gap. These give {len(rows)} of the {LEAST_ROWS} examples."
            )
        return rows

    def at_most(self, count: int) -> "Trial":
        """The last `count` rows, unless the plant moves much more in some earlier ones."""
        if len(self.rows) <= count:
            return self

        def liveliness(end: int) -> float:
            y = self.signals[self.rows[end - count : end], : self.outputs] / self.scales
            return min(float(part.std(axis=0).sum()) for part in np.split(y, [3 * count // 4]))

        ends = range(len(self.rows), count - 1, -count // 4)
        scores = np.array([liveliness(end) for end in ends])
        end = ends[int(np.argmax(scores >= scores.max() / 2))]
        rows = slice(self.rows[end - count] - self.reach, self.rows[end - 1] + 1)
        first = self.first + int(rows.start)
        return Trial(self.signals[rows], self.outputs, self.reach, self.seed, self.execution, first)

    def on(self, execution: Execution) -> "Trial":
        other = copy.copy(self)
        other.execution = execution
        return other

    def filtered_by(self, system: core.System, structure: Structure, noise: Any) -> "Trial":
        """With runs that start from the outputs as this system's Kalman filter estimates them."""
        other = copy.copy(self)
        other.filtered = self.signals.copy()
        if noise:
            filtering = core.System(structure.compiled, system.functions(), noise)
            with np.errstate(all="ignore"):
                errors = self.signals[:, : self.outputs] - filtering.predict(
                    self.signals, 1, self.execution
                )
                errors = np.where(np.isfinite(errors), errors, 0)
                trust = np.fmin(1, np.array(noise)[:, 0] / errors.var(axis=0))
            other.filtered[:, : self.outputs] -= trust * errors
        return other

    def refined(
        self,
        system: core.System,
        horizon: int,
        steps: int,
        whole: bool = False,
        tolerance: float = _TOLERANCE,
    ) -> core.System:
        signals, rows = (self.signals, self.rows) if whole else (self.early, self.early_rows)
        if (spans := self._spans.get((horizon, whole))) is None:
            # Runs from several starts keep a short record's model from fitting one path alone.
            is_short = horizon == HORIZON and len(rows) < SHORT_RECORD
            offsets = range(0, horizon, horizon // 3) if is_short else [0]
            spans = np.vstack([runs(signals, self.outputs, rows, horizon, at) for at in offsets])
            self._spans[horizon, whole] = spans
        filtered = None if self.filtered is None or horizon == 1 else self.filtered[: len(signals)]
        return system.refine(
            signals, spans, self.scales, steps, tolerance, _CAUTION, self.execution, filtered
        )

    def log_error(self, system: core.System, spans: Ints) -> float:
        filtered = None if spans is self.single_steps else self.filtered
        return _log_root(
            system.run_error(self.signals, spans, self.scales, self.execution, filtered)
        )

    def errors_ahead(self, system: core.System, steps: int) -> Floats:
        """Of the longest stretch's predictions from so many steps before, over the scales."""
        first, last = self.whole_runs[np.diff(self.whole_runs).argmax()]
        rows = self.signals[first - self.reach : last]
        with np.errstate(all="ignore"):
            return (
                system.predict(rows, steps, self.execution) - rows[:, : self.outputs]
            ) / self.scales

    def judged(
        self, structure: Structure, tested: core.System, size: float, horizon: int
    ) -> Candidate:
        steps = 8 if len(self.rows) < SHORT_RECORD else 2
        final = self.refined(tested, horizon, steps, whole=True) if horizon > 1 else tested
        free_run = self.free_run_error(tested, final)
        one_step, wildness = (
            self.log_error(tested, self.single_steps),
            self._wildness(structure, final),
        )
        return Candidate(structure, tested, final, size, horizon, free_run, one_step, wildness)

    def free_run_error(self, tested: core.System, final: core.System) -> float:
        return (self.log_error(tested, self.late_runs) + self.log_error(final, self.whole_runs)) / 2

    def standing(self, structure: Structure, system: core.System) -> float:
        """The log error of a free run over every row, and the penalty for wildness."""
        return self.log_error(system, self.whole_runs) + self._wildness(structure, system)

    def late_error(self, system: System, steps: int | None = None) -> float:
        """The log error on the last quarter, for any regressor. By default it runs free."""
        if system.compiled and steps is None:
            return self.log_error(system.compiled, self.late_runs)
        steps = steps or min(_OUTSIDE_HORIZON, int(np.diff(self.late_runs).max()))
        firsts = np.concatenate([np.arange(a, b - steps + 1, steps) for a, b in self.late_runs])
        firsts = np.intersect1d(firsts, self.late_rows)
        measured = self.signals[firsts[:, None] + np.arange(steps), : self.outputs]
        errors = (system.run(self.signals, firsts, steps) - measured) / self.scales
        return _log_root(float(np.mean(errors[~np.isnan(measured)] ** 2)))

    def price(self, pool: list[Candidate]) -> float:
        """What one node must take off the log error."""
        closest = min(pool, key=lambda candidate: candidate.free_run + candidate.wildness)
        return price_of_node(self._independent_errors(closest.final))

    def _independent_errors(self, system: core.System) -> float:
        return independent_errors(self.errors_ahead(system, len(self.signals)), len(self.rows))

    def neighbours(self, system: core.System, horizon: int, step: float) -> list[core.System]:
        """So many standard deviations away, for a system that was refined on runs this long.

        There are none if its runs overflow.
        """
        spans = runs(self.signals, self.outputs, self.rows, horizon)
        if self.log_error(system, spans) > _OVERFLOW:
            return []
        memory = len(self.rows) / self._independent_errors(system) if horizon > 1 else 1
        return system.neighbours(
            self.signals, spans, self.scales, step * memory**0.5, self.execution
        )

    def _wildness(self, structure: Structure, system: core.System) -> float:
        if (probes := self._probes.get(structure.integrates)) is None:
            probes = Probes(
                self.signals, self.outputs, self.rows, self.scales, structure.integrates, self.seed
            )
            self._probes[structure.integrates] = probes
        return probes.wildness(system, self.execution)


def independent_errors(errors: Floats, rows: int | None = None) -> float:
    """Bartlett's effective sample size for a free run's errors, by default of those that it has."""
    power = np.abs(np.fft.rfft(np.nan_to_num(errors).clip(-1e3, 1e3), axis=0)) ** 2 + 1e-100
    rows = rows or int(np.isfinite(errors[:, 0]).sum())
    return max(5, float(rows * power.mean() ** 2 / (power**2).mean()))


def price_of_node(independent: float) -> float:
    return 0.005 + 3 / independent


def _log_root(mean_square: float) -> float:
    return 0.5 * float(np.log(np.fmin(mean_square, 1e300) + EXACT**2))
