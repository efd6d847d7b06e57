"""The work of `fewfit simulate`. Imports the numerical stack."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewfit.arrays import Floats
from fewfit.cli import records
from fewfit.cli.output import note
from fewfit.dynamics import NARX
from fewfit.dynamics.diagnostics import Evaluation
from fewfit.table.names import Names
from fewfit.table.timeline import Timeline
from fewfit.text import cell, listed


@dataclass(frozen=True)
class Run:
    model: NARX
    # In time order, one recording after another.
    table: pd.DataFrame
    u: list[pd.DataFrame]
    # NaN where the table has no measurement.
    y: list[pd.DataFrame]

    @classmethod
    def of(cls, model: NARX, table: pd.DataFrame, time: str | None, group: str | None) -> "Run":
        inputs, outputs, names = model.model_.inputs, model.model_.outputs, Names(table.columns)
        signals = [names.get(name) for name in [*inputs.design.schema.names, *outputs.names]]
        if time is None and (clock := model.model_.clock) and clock.name:
            time = names.get(clock.name)
        parts = Timeline.of(table, time, group, list(filter(None, signals))).parts
        absent = {name: np.nan for name in outputs.names if names.get(name) is None}
        return cls(
            model,
            pd.concat(parts, ignore_index=True),
            [records.signals_for(inputs, part) for part in parts],
            [records.signals_for(outputs, part.assign(**absent)) for part in parts],
        )

    def evaluation(self, initial: int) -> Evaluation | None:
        """None if there are no measurements beyond those that start the run."""
        first = max(initial, self.model.order_)
        is_measured = all(y.iloc[first:].notna().all(axis=1).sum() > first for y in self.y)
        return self.model.evaluate(self.u, self.y, initial) if is_measured else None

    def predicted(self, steps: int) -> pd.DataFrame:
        if any(y.isna().all(axis=None) for y in self.y):
            raise ValueError("--steps predicts from measured outputs, but the table has none.")
        return self._columns(np.concatenate(self.model.predict(self.u, self.y, steps)))

    def simulated(
        self, evaluation: Evaluation | None, initial: int, start: list[float] | None
    ) -> pd.DataFrame:
        if evaluation is not None:
            run = np.where(np.isnan(evaluation.one_step), evaluation.measured, evaluation.free_run)
            return self._columns(run[evaluation.rows])
        runs = [
            self.model.simulate(u, [start] if start else self._start(y, initial))
            for u, y in zip(self.u, self.y, strict=True)
        ]
        return self._columns(np.concatenate(runs))

    def _start(self, y: pd.DataFrame, initial: int) -> pd.DataFrame | Floats:
        known = int(y.notna().all(axis=1).cummin().sum())
        if known < initial:
            raise ValueError(f"--initial asks for {initial} measured rows, but there are {known}.")
        if known:
            return y.iloc[: initial or known]
        rest = self.model.model_.first_row[: y.shape[1]]
        values = listed(f"{name} = {cell(value)}" for name, value in zip(y, rest, strict=True))
        note(f"No output is measured, so the run starts at rest at {values}; see --start.")
        return rest[None]

    def _columns(self, values: Floats) -> pd.DataFrame:
        names = self.model.model_.outputs.names
        labels = [f"prediction_{name}" for name in names] if len(names) > 1 else ["prediction"]
        return pd.DataFrame(values, columns=labels)
