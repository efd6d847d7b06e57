"""Runs and refines a cascade's stages together, as one system whose hidden signals are gaps."""

import copy
from collections.abc import Callable, Iterable

import numpy as np

from fewfit._core import Execution
from fewfit._core import dynamics as core
from fewfit.arrays import Floats
from fewfit.dynamics.cascade_search.stages import Limits, Stages
from fewfit.dynamics.signals import stretches
from fewfit.execution import Item, Result, side_by_side
from fewfit.gmdh.model import Network

MOST_LAGS = 12
# The columns of the joint system. An output can read only the past of another, so the input comes
# two rows early, and the filtered input one.
_FILTERED, _CURVED, _OUTPUT, _INPUT, _KICK = range(5)
_LEAD = 2
_REST = MOST_LAGS + _LEAD
# A run's first rows depend on what came before it. In one short record that is fitted, and
# otherwise they are not compared.
_MOST_SKIPPED, _SHARE_SKIPPED = 500, 0.05
_SCALES = np.ones(3)
# A high order's lags are nearly collinear, and more damping would hide their differences.
_DAMPING = 1e-9
# Keeps a bend whose weight is still small from leaping.
_CAUTION = 0.01


class Bench:
    def __init__(
        self, signals: Floats, delay: int, limits: Limits, kicks: bool, execution: Execution
    ) -> None:
        """`signals` are the output and the input, standardised, and `delay` is the first lag."""
        self.delay, self.limits, self.kicks, self.execution = delay, limits, kicks, execution
        blocks, rows = [], []
        for first, last in stretches(signals, 1):
            y, u = signals[first:last].T
            skipped = delay + (not kicks) * min(_MOST_SKIPPED, int(_SHARE_SKIPPED * len(y)))
            if np.isnan(y[skipped:]).all():
                continue
            times = np.arange(-_REST - _LEAD, len(y))
            block = np.full((len(times), 5), np.nan)
            block[:, _INPUT] = u[np.clip(times + _LEAD - delay, 0, len(u) - 1)]
            block[:, _KICK] = times == -_LEAD
            block[:_REST, _OUTPUT] = y[np.isfinite(y)][0]
            block[times >= skipped, _OUTPUT] = y[skipped:]
            blocks.append(block)
            rows.append(first + times)
        self._table = np.vstack([np.empty((0, 5)), *blocks])
        ends = np.cumsum([0, *map(len, blocks)])
        self._runs = np.column_stack([ends[:-1] + _REST, ends[1:]])
        self._resting = (ends[:-1, None] + np.arange(_REST)).ravel()
        # Where each row of a run is in `signals`, and the rows that are compared.
        self.rows = np.concatenate([[], *rows]).astype(np.int64)
        self.compared = np.isfinite(self._table[:, _OUTPUT])
        self.compared[self._resting] = False

    @property
    def u(self) -> Floats:
        """Delayed, so that the output answers to it at once."""
        return np.roll(self._table[:, _INPUT], _LEAD)

    @property
    def y(self) -> Floats:
        return self._table[:, _OUTPUT]

    def each(self, work: Callable[["Bench", Item], Result], items: Iterable[Item]) -> list[Result]:
        """`work` on each item, side by side. It is given a bench for its own thread."""

        def alone(item: Item, execution: Execution) -> list[Result]:
            bench = copy.copy(self)
            bench.execution, bench._table = execution, self._table.copy()
            return [work(bench, item)]

        return [result for (result,) in side_by_side(alone, items, self.execution)]

    def refined(self, stages: Stages, steps: int, tolerance: float) -> Stages:
        system, table = self._system(stages), self._started(stages)
        system = system.refine(
            table,
            self._runs,
            _SCALES,
            steps,
            tolerance,
            _CAUTION,
            self.execution,
            damping=_DAMPING,
            memory=stages.memory,
        )
        return self._stages(stages, system)

    def neighbours(self, stages: Stages, step: float) -> list[Stages]:
        table = self._started(stages)
        found = self._system(stages).neighbours(table, self._runs, _SCALES, step, self.execution)
        return [self._stages(stages, system) for system in found]

    def run(self, stages: Stages) -> tuple[Floats, Floats]:
        """The filtered input and the output's errors in each row. NaN is not compared."""
        system, table = self._system(stages), self._started(stages)
        run = np.vstack(
            [
                system.simulate(
                    table[first - _REST : last, _INPUT:],
                    table[first - _REST : first, :_INPUT],
                    self.execution,
                )
                for first, last in self._runs
            ]
        )
        errors = np.nan_to_num(self.y - run[:, _OUTPUT], nan=1e100).clip(-1e100, 1e100)
        return np.roll(run[:, _FILTERED], _LEAD), np.where(self.compared, errors, np.nan)

    def error(self, stages: Stages) -> float:
        """The mean square."""
        system = self._system(stages)
        return system.run_error(self._started(stages), self._runs, _SCALES, self.execution)

    def _started(self, stages: Stages) -> Floats:
        table, rows = self._table, self._resting
        if self.kicks:
            table[rows, _FILTERED] = table[rows, _CURVED] = table[0, _INPUT]
            return table
        table[rows, _FILTERED] = stages.front.level(table[rows, _INPUT]).clip(-10, 10)
        table[rows, _CURVED] = stages.curve.level(table[rows, _FILTERED])
        return table

    def _system(self, stages: Stages) -> core.System:
        sizes = tuple((len(stage.feedback), len(stage.taps)) for stage in stages)
        structure, columns = _structure(sizes, self.kicks, self.limits)
        networks = [s.network(own).compiled for s, own in zip(stages, columns, strict=True)]
        return core.System(structure, networks)

    @staticmethod
    def _stages(like: Stages, system: core.System) -> Stages:
        networks = map(Network.from_core, system.functions())
        return Stages(*(s.fitted_as(n) for s, n in zip(like, networks, strict=True)))


def _structure(
    sizes: tuple[tuple[int, int], ...], kicks: bool, limits: Limits
) -> tuple[core.Structure, list[list[int]]]:
    """With the terms that each stage reads."""
    terms: dict[tuple[int, int, bool], int] = {}
    columns = []
    for own, (feedback, taps) in enumerate(sizes):
        read = [(own, lag) for lag in range(1, feedback + 1)]
        read += [(own - 1, lag + 1) if own else (_INPUT, lag) for lag in range(taps)]
        read += [(_KICK, own + lag) for lag in range(feedback * kicks)]
        columns.append([terms.setdefault((*term, False), len(terms)) for term in read])
    free = (-np.inf, np.inf)
    return core.Structure(3, 2, list(terms), False, [free, free, limits]), columns
