"""From tables to the recordings that a dynamic model takes, and its results back to a table."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fewfit.arrays import Floats, Ints
from fewfit.dynamics.diagnostics import Evaluation
from fewfit.dynamics.narx import NARX
from fewfit.formula.printer import Namer
from fewfit.table.choice import Wanted, choose_inputs, signal_targets
from fewfit.table.names import Names
from fewfit.table.order import group_codes
from fewfit.table.roles import match_columns
from fewfit.table.timeline import NO_TIME, Time, Timeline
from fewfit.text import cell, listed


@dataclass(frozen=True)
class Recordings:
    """Each recording's inputs and outputs, in time order and indexed by time.

    `NARX.fit`, `evaluate` and `predict` take `u` and `y` as they are.
    """

    u: list[pd.DataFrame]
    # Series, if there is one output. NaN where it was not measured.
    y: list[Any]
    # Each row's position in its table, and the rows of that table.
    rows: list[Ints]
    table_rows: int
    time: str | None = None
    group: str | None = None

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        inputs: Sequence[str],
        outputs: Sequence[str],
        time: str | None = None,
        group: str | None = None,
    ) -> "Recordings":
        """`time` names the column of times, else one is looked for. "none" keeps the rows' order.

        `group` names a column that tells recordings apart. Names may be in another letter case.
        """
        spelt = {Names(table.columns).find(name): name for name in [*inputs, *outputs]}
        table, signals = table.rename(columns=spelt), [*inputs, *outputs]
        if time is None:
            # Before the rows are numbered, as their numbers would pass for the time.
            labels = [Names(table.columns).find(group)] if group else []
            first = group_codes(table[labels[0]]) == 0 if labels else slice(None)
            found = Time.of(table, None, [*signals, *labels], first)
            time = found.columns[0] if found.columns else NO_TIME
        position = Namer(map(str, table.columns))("position")
        line = Timeline.of(table.assign(**{position: np.arange(len(table))}), time, group, signals)
        measured = list(outputs) if len(outputs) > 1 else outputs[0]
        u, y = ([part[names] for part in line.parts] for names in (list(inputs), measured))
        rows = [part[position].to_numpy() for part in line.parts]
        return cls(u, y, rows, len(table), line.time, line.group)

    @classmethod
    def chosen(
        cls,
        tables: Sequence[pd.DataFrame],
        target: Wanted = None,
        *,
        time: str | None = None,
        group: str | None = None,
        columns: Wanted = None,
        ignore: Wanted = None,
        keep: Wanted = None,
    ) -> "Recordings":
        """Those of all the tables. The inputs are `columns`, or else every column with no role."""
        outputs = signal_targets(tables[0], target)
        named = [*outputs, *Names(tables[0].columns).find_all(columns)]
        first = Timeline.of(tables[0], time, group, named)
        lines = [first, *map(first.alike, tables[1:])]
        parts = [part for line in lines for part in line.parts]
        reserved = [*outputs, *first.time_columns, first.group]
        every = pd.concat(parts, ignore_index=True)
        inputs = list(choose_inputs(every, reserved, columns=columns, ignore=ignore, keep=keep)[0])
        u, y = ([p[Names(p.columns).find_all(names)] for p in parts] for names in (inputs, outputs))
        y = y if len(outputs) > 1 else [part.iloc[:, 0] for part in y]
        rows = np.split(np.arange(len(every)), np.cumsum([len(part) for part in parts[:-1]]))
        return cls(u, y, rows, len(every), first.time, first.group)

    @classmethod
    def for_model(
        cls, model: NARX, table: pd.DataFrame, time: str | None = None, group: str | None = None
    ) -> "Recordings":
        """The columns that a fitted model reads. The table need not have its outputs."""
        fitted, names = model.model_, Names(table.columns)
        if time is None and fitted.clock and fitted.clock.name:
            time = names.get(fitted.clock.name)
        schema = fitted.inputs.design.schema
        absent = {name: np.nan for name in fitted.outputs.names if names.get(name) is None}
        found = cls.of(table.assign(**absent), schema.names, fitted.outputs.names, time, group)
        return replace(found, u=[match_columns(u, schema) for u in found.u])

    @property
    def inputs(self) -> list[str]:
        return list(self.u[0].columns)

    @property
    def outputs(self) -> list[str]:
        return list(pd.DataFrame(self.y[0]).columns)

    def alike(self, table: pd.DataFrame) -> "Recordings":
        """The same columns of another table."""
        return self.of(table, self.inputs, self.outputs, self.time or NO_TIME, self.group)

    def reading(self, inputs: Sequence[str]) -> "Recordings":
        return replace(self, u=[u[list(inputs)] for u in self.u])

    def split(self, share: float, most: int, overlap: int = 0) -> tuple["Recordings", "Recordings"]:
        """The start to fit, and about this share of the end to test on, but at most so many rows.

        Of several recordings, whole ones are held out. Each test begins with `overlap` more rows,
        which start its run.
        """
        if len(self.y) == 1:
            cut = len(self.y[0]) - min(int(share * len(self.y[0])), most)
            return self._part(slice(1), slice(cut)), self._part(
                slice(1), slice(max(cut - overlap, 0), None)
            )
        count = max(1, int(share * len(self.y)))
        return self._part(slice(-count), slice(None)), self._part(
            slice(-count, None), slice(overlap + most // count)
        )

    def evaluation(self, model: NARX, initial: int = 0) -> Evaluation | None:
        """None if there are no measurements beyond those that start the runs."""
        first = max(initial, model.order_)
        measured = (pd.DataFrame(y).iloc[first:].notna().all(axis=1).sum() for y in self.y)
        return model.evaluate(self.u, self.y, initial) if min(measured) > first else None

    def predicted(self, model: NARX, steps: int) -> pd.DataFrame:
        """For each row of the table, the outputs from those measured `steps` rows before."""
        if any(pd.DataFrame(y).isna().all(axis=None) for y in self.y):
            raise ValueError("`steps=` predicts from measured outputs, but the table has none.")
        return self._in_table(np.concatenate(model.predict(self.u, self.y, steps)))

    def simulated(
        self, model: NARX, initial: int = 0, start: Sequence[float] | None = None
    ) -> pd.DataFrame:
        """A free run of each recording, with a row for each row of the table.

        It starts at rest at `start`, or else from the first `initial` measured outputs or as many
        as the model needs, or else as the training record did.
        """
        if not start and (evaluation := self.evaluation(model, initial)) is not None:
            return self.runs_in(evaluation)
        runs = [
            model.simulate(u, [start] if start else _start(model, pd.DataFrame(y), initial))
            for u, y in zip(self.u, self.y, strict=True)
        ]
        return self._in_table(np.concatenate(runs))

    def runs_in(self, evaluation: Evaluation) -> pd.DataFrame:
        """Its free runs after the measured rows that start them, for each row of the table."""
        run = np.where(np.isnan(evaluation.one_step), evaluation.measured, evaluation.free_run)
        return self._in_table(run[evaluation.rows])

    def _part(self, recordings: slice, rows: slice) -> "Recordings":
        u, y = ([part.iloc[rows] for part in signals[recordings]] for signals in (self.u, self.y))
        return replace(self, u=u, y=y, rows=[each[rows] for each in self.rows[recordings]])

    def _in_table(self, values: Floats) -> pd.DataFrame:
        names = self.outputs
        results = np.full((self.table_rows, len(names)), np.nan)
        results[np.concatenate(self.rows)] = values.reshape(-1, len(names))
        labels = [f"prediction_{name}" for name in names] if len(names) > 1 else ["prediction"]
        return pd.DataFrame(results, columns=labels)


def _start(model: NARX, y: pd.DataFrame, initial: int) -> pd.DataFrame | Floats:
    known = int(y.notna().all(axis=1).cummin().sum())
    if known < initial:
        raise ValueError(f"`initial=` asks for {initial} measured rows, but there are {known}.")
    if known:
        return y.iloc[: initial or known]
    rest = model.model_.first_row[: y.shape[1]]
    values = listed(f"{name} = {cell(value)}" for name, value in zip(y, rest, strict=True))
    warnings.warn(
        f"No output is measured, so the run starts at rest at {values}; see `start=`.", stacklevel=4
    )
    return rest[None]
