"""The chain for a record in time: identify on its start, and run free over its end."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression

from fewfit.arrays import Floats
from fewfit.discovery import judging, variables
from fewfit.discovery.chain import CHAIN, Chain
from fewfit.discovery.drivers import drivers
from fewfit.discovery.findings import GMDH, PWA, Check, Evidence, Findings, Outcome, Variable
from fewfit.dynamics.model import DivergenceWarning
from fewfit.table.names import Names
from fewfit.table.order import group_codes, in_time_order, time_stamps
from fewfit.table.roles import match_columns
from fewfit.text import counted
from fewfit.validation.baselines import BOOSTED
from fewfit.validation.problem import FOLDS, Supervised
from fewfit.validation.scores import HeldOut

MEAN = "the mean"
_ARX = "linear ARX"
_LEAST_ROWS = 40
# Boosting is simulated a step at a time in Python, which bounds the stretch that is scored.
_MOST_SCORED = 2000
_STEPS_DRAWN = 400
_BLOCKS = 8
# A model that is this little worse in free run is as good.
_NEGLIGIBLE = 0.05
# One with this many times the held-out RMSE of another is not recommended, whatever else it did.
_FAILED = 1.5


@dataclass(frozen=True)
class Recordings:
    """Each recording's inputs and output, indexed by time."""

    u: list[pd.DataFrame]
    y: list[pd.Series]

    @classmethod
    def of(cls, problem: Supervised, stamps: pd.Index | None) -> "Recordings":
        if len(problem) < _LEAST_ROWS:
            raise ValueError(
                f"A model in time needs at least {_LEAST_ROWS} rows; got {len(problem)}."
            )
        pieces = list(in_time_order(len(problem), stamps, problem.groups))
        signals = (problem.inputs, problem.target)
        return cls(*([s.take(rows).set_axis(index) for rows, index in pieces] for s in signals))

    def driven(self) -> "Recordings":
        """With only the inputs that move the output."""
        names = drivers(self.u, self.y)
        return Recordings([u[names] for u in self.u], self.y)

    def part(self, recordings: slice, rows: slice = slice(None)) -> "Recordings":
        return Recordings(*([part.iloc[rows] for part in s[recordings]] for s in (self.u, self.y)))


def run(record: Recordings, chain: Chain) -> Outcome:
    several = len(record.y) > 1
    cut = (
        -max(1, len(record.y) // FOLDS)
        if several
        else -min(len(record.y[0]) // FOLDS, _MOST_SCORED)
    )
    train = record.part(slice(cut)) if several else record.part(slice(None), slice(cut))
    train = train.driven()
    estimators = {
        _ARX: LinearRegression(),
        PWA: chain.make("PWARegressor"),
        GMDH: chain.make("GMDHRegressor"),
    }
    models = {}
    for name, estimator in estimators.items():
        models[name] = chain.make("NARX", estimator=estimator).fit(train.u, train.y)
        chain.report(len(models) / 5)
    if models[PWA].estimators_[0].n_modes_ == 1:
        del models[PWA]
    sizes = {name: judging.size_of(model) for name, model in models.items()}
    errors = {name: model.validation_["free_run_rmse"][0] for name, model in models.items()}
    good = [name for name in models if not errors[name] > (1 + _NEGLIGIBLE) * min(errors.values())]
    method = min(good, key=sizes.__getitem__)

    lags = {"y_lags": models[method].y_lags_, "u_lags": models[method].u_lags_}
    boosting = HistGradientBoostingRegressor(early_stopping=False, random_state=0)
    models[BOOSTED] = chain.make("NARX", estimator=boosting, **lags).fit(train.u, train.y)
    order = max(1, *(model.order_ for model in models.values()))
    test = (
        record.part(slice(cut, None), slice(order + _MOST_SCORED // -cut))
        if several
        else record.part(slice(None), slice(cut - order, None))
    )
    held = _free_runs(models, test, order, mean=float(pd.concat(train.y).mean()))
    remarks = []
    best = min(sizes, key=lambda name: held.losses(name).mean())
    if held.losses(method).mean() > _FAILED**2 * held.losses(best).mean():
        remarks.append(
            f"Another model ({method}) looked best early in the record, but failed on its end. So "
            "the end had a say in the choice, and the score may be a little kind."
        )
        method = best
    held.predicted[CHAIN] = held.predicted[method]
    chain.report(0.8)

    record = record.driven()
    model = models[method].fit(record.u, record.y)
    scored = counted(len(held.actual), "row")
    evidence = Evidence(
        f"{scored} of the last {counted(-cut, 'recording')}, simulated"
        if several
        else f"the last {scored}, simulated from their inputs alone",
        held.score(CHAIN),
        tuple(replace(held.score(name, against=method), size=size) for name, size in sizes.items()),
        held.score(_ARX, against=method),
        held.score(BOOSTED, against=method),
        held.score(MEAN),
        Check(np.hstack([held.actual, held.predicted[CHAIN]])[:_STEPS_DRAWN]),
    )
    found = _follows(held)
    used = _importances(model, record) if found else ()
    return Outcome("dynamics", found, method, model, used, None, evidence, remarks=tuple(remarks))


def predicted(findings: Findings, table: pd.DataFrame) -> Floats:
    """A free run over each recording, from its first outputs or else those of training."""
    model, names = findings.outcome.model, Names(table.columns)
    y, time, group = (
        next(
            (table[found] for name in findings.survey.named(role) if (found := names.get(name))),
            None,
        )
        for role in ("target", "time", "group")
    )
    inputs = match_columns(table, model.model_.inputs.design.schema)
    stamps = None if time is None else time_stamps(time)
    result = np.empty(len(table))
    for rows, index in in_time_order(
        len(table), stamps, None if group is None else group_codes(group)
    ):
        u = inputs.take(rows).set_axis(index)
        measured = np.full(len(rows), np.nan) if y is None else y.to_numpy(float)[rows]
        start = measured[: max(1, model.order_)]
        if np.isnan(start).any():
            start = start[np.cumsum(np.isnan(start)) == 0]
            result[rows] = model.simulate(u, start if len(start) else model.model_.first_row[:1])
        else:
            # Unlike `simulate`, this starts afresh after a gap.
            result[rows] = model.predict(u, measured, steps=len(rows))
    return result


def _follows(held: HeldOut) -> bool:
    """Whether the run does clearly better than a level line: the mean, or where it started."""
    held.predicted["start"] = np.full_like(held.actual, held.actual[0])
    level = min([MEAN, "start"], key=lambda name: held.losses(name).mean())
    halves = held.losses(CHAIN).mean() < held.losses(level).mean() / 2
    return bool(halves) or judging.beats(held, CHAIN, level, held.groups)


def _free_runs(models: dict[str, Any], test: Recordings, initial: int, mean: float) -> HeldOut:
    with warnings.catch_warnings():
        # The score of a run that diverges says as much.
        warnings.simplefilter("ignore", DivergenceWarning)
        runs = {name: model.evaluate(test.u, test.y, initial) for name, model in models.items()}
    actual = runs[_ARX].measured
    compared = ~np.isnan(actual + sum(run.one_step for run in runs.values()))[:, 0]
    limit = 1e6 * np.nanmax(np.abs(actual))
    predicted = {
        name: np.nan_to_num(run.free_run[compared], nan=limit).clip(-limit, limit)
        for name, run in runs.items()
    }
    actual = actual[compared]
    # Errors in time are not separate evidence, but long blocks of them nearly are.
    blocks = np.arange(len(actual)) * _BLOCKS // len(actual)
    return HeldOut(actual, {**predicted, MEAN: np.full_like(actual, mean)}, groups=blocks)


def _importances(model: Any, record: Recordings) -> tuple[Variable, ...]:
    """By how much the free run changes when one input is moved in time."""
    u, y = max(zip(record.u, record.y, strict=True), key=lambda pair: len(pair[1]))
    u, y = u.iloc[-_MOST_SCORED:].reset_index(drop=True), y.iloc[-_MOST_SCORED:].to_numpy()
    changes = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DivergenceWarning)
        usual = model.evaluate(u, y).free_run
        for name in u:
            moved = u.copy()
            moved[name] = u[name].array.take(np.roll(np.arange(len(u)), len(u) // 3))
            squares = (model.evaluate(moved, y).free_run - usual) ** 2
            changes[name] = float(np.mean(np.nan_to_num(squares, posinf=0)))
    read = {source.name for source in model.to_program().inputs}
    names = [name for name in u if name in read]
    return variables.ranked(names, [changes[name] for name in names])
