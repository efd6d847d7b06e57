"""The estimator for a plant with inputs and outputs."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fewfit.arrays import Floats
from fewfit.base import Model
from fewfit.dynamics import diagnostics, equations
from fewfit.dynamics.lags import Lags
from fewfit.dynamics.mode_systems import ModeSystem, mode_systems
from fewfit.dynamics.model import NARXModel
from fewfit.dynamics.search import Search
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
from fewfit.dynamics.system import Matrices
from fewfit.execution import on_threads, progress_bar
from fewfit.formula.columns import regressors
from fewfit.formula.printer import printable
from fewfit.formula.program import Output, Program
from fewfit.gmdh import GMDHRegressor
from fewfit.settings import check_count, check_flag
from fewfit.table.clock import read_stamps
from fewfit.text import listed


class NARX(Model):
    """A model of a plant that predicts its outputs y from their past and from its inputs u.

    `u` and `y` have a row for each time step: arrays, series or frames, or lists of those for
    separate recordings. An index is read as time. NaN and skipped time stamps are gaps.

    Parameters
    ----------
    estimator : regressor or None
        The function of the lagged values: `GMDHRegressor` (the default), `PWARegressor`, or any
        scikit-learn regressor. `LinearRegression()` gives an ARX model.
    y_lags : int, list or "auto"
        A number n means the lags 1 to n.
    u_lags : int, list, dict or "auto"
        A number n means the lags 0 to n. A dict by name, or a list of lists, sets each input's.
        "auto" also finds each input's delay.
    refine : bool
        Adjust the coefficients of fewfit's own models to lower the simulated error.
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
        The longest lag: how many rows of `y_init` a simulation reads.
    estimators_ : list
        Each output's fitted regressor. A linear one becomes a `PWARegressor` of one mode.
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
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.y_lags = y_lags
        self.u_lags = u_lags
        self.refine = refine
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, u: Any, y: Any) -> "NARX":
        if u is None:
            raise ValueError("NARX needs inputs u. For a series without any, use Forecaster.")
        estimator = equations.checked_estimator(
            GMDHRegressor() if self.estimator is None else self.estimator, self.n_jobs
        )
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
            plain=not isinstance(estimator, equations.OWN),
            # COMBI tries every subset of the terms.
            most_terms=12 if getattr(estimator, "method", None) == "combi" else 60,
        )
        refine, execution = check_flag("refine", self.refine), on_threads(self.n_jobs)
        with progress_bar("Identifying", self.verbose) as advance:
            system, tested, late = Search(lags, estimator, refine, execution, advance).run()
        # An outside regressor takes a call for each step.
        late = late if tested.compiled else late[:500]
        held_out = diagnostics.errors(
            late[:, : outputs.count], *diagnostics.compare(tested, late, 0, execution)
        )
        ranges = np.nanmin(signals, axis=0), np.nanmax(signals, axis=0)
        first_row = signals[starts(signals, 0)[0]]
        self._adopt(NARXModel(inputs, outputs, system, *ranges, first_row, held_out, record.clock))
        return self

    def simulate(self, u: Any, y_init: Any) -> Floats:
        """The outputs for each row of `u`: first `y_init` itself, then the model running free.

        `y_init` holds the outputs of the first rows. If it has fewer than `order_`, the plant is
        taken to have rested before them. A run that diverges gives a `DivergenceWarning`.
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
        return model.outputs.shaped(y)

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
        and are not compared.
        """
        model, record = self._fitted(), self._record(u, y)
        signals, rows = record.signals, np.concatenate(record.rows)
        initial = check_count("initial", initial, 0)
        one_step, free_run = diagnostics.compare(
            model.system, signals, initial, on_threads(self.n_jobs)
        )
        driven, measured = model.split(signals)
        run = np.where(np.isnan(one_step), measured, np.nan_to_num(free_run, nan=np.inf))
        diverged = model.warn_if_diverging(run, driven, measured, has_gaps=True)
        names = tuple(model.outputs.names), tuple(model.inputs.names)
        return diagnostics.Evaluation(*names, driven, measured, one_step, free_run, diverged, rows)

    def linearize(self, u: Any, y: Any) -> Matrices:
        """(A, B, C, D) for small deviations from an operating point, with one step as time unit.

        `u` and `y` are the values at which the plant rests. They may also be its recent rows,
        ending with the present inputs and the latest outputs.
        """
        model = self._fitted()
        rows = model.system.structure.order + 1
        driven = model.inputs.encode_complete(model.inputs.as_rows(u), "u")
        measured = model.outputs.encode_complete(model.outputs.as_rows(y), "y")
        # The present outputs are never read.
        parts = np.vstack([measured, measured[-1]]), driven
        window = np.hstack([np.pad(p, ((rows, 0), (0, 0)), mode="edge")[-rows:] for p in parts])
        return model.system.linearize(window, model.high - model.low)

    def mode_systems(self) -> list[ModeSystem]:
        """The exact state-space system of each mode of a piecewise-affine or linear model.

        With several outputs there is one for each combination of their modes.
        """
        return mode_systems(self._fitted().system)

    def describe(self) -> str:
        model = self._fitted()
        outputs, inputs = listed(model.outputs.names), listed(model.inputs.design.schema.names)
        title = printable(f"Dynamic model of {outputs}, driven by {inputs}")
        return f"{title}\n\n{model.system.text()}"

    def to_program(self) -> Program:
        """One step, from the inputs to the outputs. It starts at rest, as training did."""
        model = self._fitted()
        outputs, updates = model.system.step(regressors(model.inputs.design), model.first_row[None])
        return Program(
            [Output(*pair) for pair in zip(model.outputs.names, outputs, strict=True)], updates
        )

    def _adopt(self, model: NARXModel) -> None:
        super()._adopt(model)
        structure = model.system.structure
        self.order_ = structure.order
        self.y_lags_ = structure.lags(0)
        self.u_lags_ = {
            name: structure.lags(j) for j, name in enumerate(model.inputs.names, structure.outputs)
        }
        self.estimators_ = list(model.system.regressors)
        self.states_ = [structure.name(state) for state in model.system.states]
        self.validation_ = pd.DataFrame(model.held_out, columns=["one_step_rmse", "free_run_rmse"])
        self.validation_.insert(0, "output", model.outputs.names)

    def _fitted(self) -> NARXModel:
        # scikit-learn's check takes as long as hundreds of simulated steps.
        if not hasattr(self, "model_"):
            check_is_fitted(self)
        return self.model_

    def _record(self, u: Any, y: Any) -> Record:
        model = self.model_
        return read_record(*paired(u, y), model.inputs, model.outputs, model.clock)
