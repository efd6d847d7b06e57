"""The estimator for a plant with inputs and outputs."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fewfit.arrays import Floats
from fewfit.base import Model
from fewfit.description import Description
from fewfit.dynamics import diagnostics, realisation
from fewfit.dynamics.description import described
from fewfit.dynamics.families import Kinds
from fewfit.dynamics.identification import Identification
from fewfit.dynamics.lags import Lags
from fewfit.dynamics.local import Local
from fewfit.dynamics.mode_systems import ModeSystem, mode_systems
from fewfit.dynamics.model import NARXModel
from fewfit.dynamics.signals import (
    Channels,
    Record,
    paired,
    read_record,
    recordings,
    stamps_of,
    starts,
    without_glitches,
)
from fewfit.dynamics.structure import check_input_lags, check_lags
from fewfit.dynamics.summary import Summary
from fewfit.dynamics.system import Matrices
from fewfit.dynamics.uncertainty import warm_up
from fewfit.execution import on_threads, only_own_threads, progress_bar
from fewfit.formula.columns import regressors
from fewfit.formula.expression import Value
from fewfit.formula.program import Output, Period, Program
from fewfit.settings import check_count, check_flag, seed_from
from fewfit.table.clock import read_stamps
from fewfit.table.schema import Column


class NARX(Model):
    """A model of a plant that predicts its outputs y from their past and from its inputs u.

    `u` and `y` have a row for each time step: arrays, series or frames, or lists of those for
    separate recordings. An index is read as time. NaN and skipped time stamps are gaps.

    Parameters
    ----------
    estimator : None, "linear", "cascade" or regressor
        By default a low-order linear model, unless a short equation, a cascade or a network is
        clearly better. "linear" takes the linear model alone, and "cascade" a curve between two
        filters, for one input and one output. Or the function of the lagged values:
        `EquationRegressor`, `GMDHRegressor`, `PWARegressor`, or any scikit-learn regressor.
        `LinearRegression()` gives an ARX model.
    y_lags : int, list or "auto"
        A number n means the lags 1 to n.
    u_lags : int, list, dict or "auto"
        A number n means the lags 0 to n. A dict by name, or a list of lists, sets each input's.
        "auto" also finds each input's delay.
    refine : bool
        Adjust the coefficients of fewfit's own models to lower the simulated error.
    random_state : int, RandomState or None
        Seeds the search. An estimator that is given keeps its own seed.
    n_jobs : int or None
        Threads. The model does not depend on them.
    verbose : bool
        Shows a progress bar.

    Attributes
    ----------
    y_lags_ : list of int
    u_lags_ : dict
        Each input's lags. The first is its delay.
    order_ : int
        The longest lag: the fewest rows of `y_init` that fix the start of a simulation.
    estimators_ : list
        Each output's fitted regressor. A linear one is a network with no node, or with
        `estimator="linear"` or an outside regressor, a `PWARegressor` of one mode. A cascade's is
        its second filter.
    sample_time_ : float
    time_unit_ : str
        The length of a step, and its unit: "s" for dates with a time of day, and for durations.
    feedback_ : bool or None
        Whether the record's inputs answer to its outputs. None if that was not tested.
    states_ : list of str
        What the state of `linearize` and `mode_systems` holds.
    validation_ : DataFrame
        One-step and free-run RMSE on the last rows, before the model was fitted to them. They
        also helped to choose it, so `evaluate` on another record is the stricter test.
    """

    _model_type = NARXModel
    model_: NARXModel

    def __init__(
        self,
        estimator: Any = None,
        y_lags: Any = "auto",
        u_lags: Any = "auto",
        *,
        refine: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.y_lags = y_lags
        self.u_lags = u_lags
        self.refine = refine
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, u: Any, y: Any) -> "NARX":
        if u is None:
            raise ValueError("NARX needs inputs u. For a series without any, use Forecaster.")
        seed = seed_from(self.random_state)
        kinds = Kinds.of(self.estimator, seed, self.n_jobs)
        us, ys = paired(u, y)
        inputs, outputs = Channels.infer(us, "u"), Channels.infer(ys, "y", numbers_only=True)
        record = read_record(us, ys, inputs, outputs)
        signals = without_glitches(record.signals, outputs.names)
        lags = Lags(
            (*outputs.names, *inputs.names),
            outputs.count,
            signals,
            check_lags("y_lags", self.y_lags, 1),
            check_input_lags(self.u_lags, inputs.names),
            plain=kinds.is_outside,
            # COMBI tries every subset of the terms.
            most_terms=12 if getattr(kinds.regressor, "method", None) == "combi" else 60,
        )
        refine, execution = check_flag("refine", self.refine), on_threads(self.n_jobs)
        threads = nullcontext() if kinds.is_outside else only_own_threads()
        with progress_bar("Identifying", self.verbose) as advance, threads:
            identification = Identification(lags, kinds, refine, seed, execution, advance)
            best, loop = identification.run()
        model = NARXModel(
            inputs,
            outputs,
            best.final,
            np.nanmin(signals, axis=0),
            np.nanmax(signals, axis=0),
            signals[starts(signals, 0)[0]],
            identification.held_out_errors(best),
            record.clock,
            np.nanmean(signals, axis=0),
            loop,
            best.uncertainty,
        )
        self._adopt(replace(model, warm_up=warm_up(model)))
        return self

    def simulate(self, u: Any, y_init: Any) -> Any:
        """The outputs for each row of `u`: first `y_init` itself, then the model running free.

        `y_init` holds the outputs of the first rows, and the state is estimated from all of them.
        If it has fewer than `order_`, the plant is taken to have rested before them. If `u` is a
        series or a frame, so is the result, with its index. A run that diverges gives a
        `DivergenceWarning`.
        """
        model = self._fitted()
        driven = model.inputs.encode_complete(u, "u")
        start = model.outputs.encode_complete(model.outputs.as_rows(y_init), "y_init")
        if len(start) > len(driven):
            raise ValueError(f"y_init has {len(start)} rows, but u has only {len(driven)}.")
        if (stamps := stamps_of(u)) is not None and len(stamps) > 1:
            clock, positions = read_stamps(stamps)
            if positions[-1] >= len(positions):
                raise ValueError("A simulation cannot cross a gap; run each stretch on its own.")
            (model.clock or clock).check_same_step(clock)
        y = model.system.simulate(driven, start, on_threads(self.n_jobs))
        model.warn_if_diverging(y, driven, start)
        return model.outputs.labelled(y, u)

    def predict(self, u: Any, y: Any, steps: int = 1) -> Any:
        """Each row's outputs, from those measured `steps` or more rows before.

        The first `order_` rows, and those after a gap in `u`, are the measured values. A row whose
        input is missing gives NaN. A list of recordings gives a list.
        """
        model, record = self._fitted(), self._record(u, y)
        steps = check_count("steps", steps)
        result = diagnostics.predicted(model.system, record.signals, steps, on_threads(self.n_jobs))
        model.warn_if_diverging(result, *model.split(record.signals), has_gaps=True)
        parts = [model.outputs.shaped(result[rows]) for rows in record.rows]
        return parts if recordings(y) else parts[0]

    def evaluate(self, u: Any, y: Any, initial: int = 0) -> diagnostics.Evaluation:
        """One-step and free-run errors and residual tests; see its `table`.

        The first `initial` rows of each stretch, or `order_` if that is more, start the simulation
        and are not compared. A model that a noisy start would disturb takes a fifth of the rows,
        up to 200, unless `initial` is given.
        """
        model, record = self._fitted(), self._record(u, y)
        signals, rows = record.signals, np.concatenate(record.rows)
        initial = check_count("initial", initial, 0) or model.starting_rows(signals)
        one_step, free_run = diagnostics.compare(
            model.system, signals, initial, on_threads(self.n_jobs)
        )
        driven, measured = model.split(signals)
        run = np.where(np.isnan(one_step), measured, np.nan_to_num(free_run, nan=np.inf))
        diverged = model.warn_if_diverging(run, driven, measured, has_gaps=True)
        names = tuple(model.outputs.names), tuple(model.inputs.names)
        return diagnostics.Evaluation(*names, driven, measured, one_step, free_run, diverged, rows)

    def linearize(self, u: Any, y: Any = None, minimal: bool | int = False) -> Matrices:
        """(A, B, C, D) for small deviations from an operating point, with one step as time unit.

        `u` and `y` are the values at which the plant rests; `y` defaults to `steady_state(u)`. They
        may also be its recent rows, ending with the present inputs and the latest outputs.

        The state is that of `states_`. With `minimal`, it has only what shows in the response, or
        else that number of entries, and then one for each step of each input's dead time.
        """
        model, window = self._fitted(), self._window(u, y)
        if isinstance(minimal, bool | np.bool_) and not minimal:
            return model.system.linearize(window, model.spreads)
        order = None if isinstance(minimal, bool | np.bool_) else check_count("minimal", minimal)
        local = Local.of(model.system, window, model.spreads)
        return realisation.minimal(local, model.spreads, model.system.has_own_order, order)

    def steady_state(self, u: Any) -> Any:
        """The outputs at which the model rests while the inputs stay at `u`.

        Several rows of `u` give as many rows. An unstable model rests there only under control.
        """
        model, rows = self._fitted(), self._fitted().inputs.as_rows(u)
        levels = model.steady_states(model.inputs.encode_complete(rows, "u"))
        return (
            model.outputs.shaped(levels)[0] if rows is not u else model.outputs.labelled(levels, u)
        )

    def summary(self, u: Any = None, y: Any = None) -> pd.DataFrame:
        """Gains, dead times, time constants and modes, in `time_unit_`, with standard errors.

        A nonlinear model is linearised as by `linearize`. Its default point is at the training
        record's mean inputs, and only there does it have standard errors.
        """
        model = self._fitted()
        holds = (u is None and y is None) or model.system.is_linear
        return Summary(model, self._local(u, y), model.uncertainty if holds else None).frame()

    def step_response(self, steps: int | None = None, u: Any = None, y: Any = None) -> pd.DataFrame:
        """Of the linearised model to a unit step, by time, with a column for each output and input.

        By default it lasts until the slowest mode has settled.
        """
        steps = None if steps is None else check_count("steps", steps, maximum=10**7)
        return Summary(self._fitted(), self._local(u, y)).step_response(steps)

    def frequency_response(
        self, frequencies: Any = None, u: Any = None, y: Any = None
    ) -> pd.DataFrame:
        """The linearised model's complex gains, by frequency in cycles per `time_unit_`."""
        return Summary(self._fitted(), self._local(u, y)).frequency_response(frequencies)

    def mode_systems(self) -> list[ModeSystem]:
        """The exact state-space system of each mode of a piecewise-affine or linear model.

        With several outputs there is one for each combination of their modes.
        """
        return mode_systems(self._fitted().system)

    def description(self) -> Description:
        check_is_fitted(self)
        return described(self)

    def to_program(self) -> Program:
        """One step, from the inputs to the outputs. It starts at rest, as training did."""
        model = self._fitted()
        # A failed sensor is to show, so nothing stands in for a missing input.
        inputs = [
            replace(x, fill=None) if isinstance(x, Value) else x
            for x in regressors(model.inputs.design)
        ]
        bodies, updates = model.system.step(inputs, model.first_row[None])
        outputs = [Output(*pair) for pair in zip(model.outputs.names, bodies, strict=True)]
        return Program(outputs, updates, period=Period(model.step, model.unit))

    def columns_read(self) -> Sequence[Column]:
        model = self._fitted()
        return [*model.inputs.design.schema.columns, *model.outputs.design.schema.columns]

    def columns_unused(self) -> Sequence[Column]:
        model = self._fitted()
        design, structure = model.inputs.design, model.system.structure
        used = {
            r.column
            for j, r in enumerate(design.regressors, structure.outputs)
            if structure.lags(j)
        }
        return [column for j, column in enumerate(design.schema.columns) if j not in used]

    def _adopt(self, model: NARXModel) -> None:
        super()._adopt(model)
        structure = model.system.structure
        self.order_ = structure.order
        self.y_lags_ = structure.y_lags
        self.u_lags_ = {
            name: structure.lags(j) for j, name in enumerate(model.inputs.names, structure.outputs)
        }
        self.estimators_ = list(model.system.regressors)
        self.states_ = [structure.name(state) for state in structure.states]
        self.sample_time_, self.time_unit_ = model.step, model.unit
        self.feedback_ = None if model.loop == "unknown" else model.loop != "open"
        self.validation_ = pd.DataFrame(model.held_out, columns=["one_step_rmse", "free_run_rmse"])
        self.validation_.insert(0, "output", model.outputs.names)

    def _fitted(self) -> NARXModel:
        # scikit-learn's check takes as long as hundreds of simulated steps.
        if not hasattr(self, "model_"):
            check_is_fitted(self)
        return self.model_

    def _window(self, u: Any, y: Any) -> Floats:
        """The rows of signals that end at an operating point."""
        model = self._fitted()
        usual = model.operating_point() if u is None else None
        driven = (
            usual[0][None] if usual else model.inputs.encode_complete(model.inputs.as_rows(u), "u")
        )
        if y is not None:
            measured = model.outputs.encode_complete(model.outputs.as_rows(y), "y")
        elif usual or model.system.is_linear:
            measured = (usual or model.operating_point())[1][None]
        else:
            measured = model.steady_states(driven[-1:])
        rows = model.system.structure.order + 1
        # The present outputs are never read.
        parts = np.vstack([measured, measured[-1]]), driven
        return np.hstack([np.pad(p, ((rows, 0), (0, 0)), mode="edge")[-rows:] for p in parts])

    def _local(self, u: Any, y: Any) -> Local:
        return Local.of(self.model_.system, self._window(u, y), self.model_.spreads)

    def _record(self, u: Any, y: Any) -> Record:
        model = self.model_
        return read_record(*paired(u, y), model.inputs, model.outputs, model.clock)
