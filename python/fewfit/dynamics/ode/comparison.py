"""Measured runs beside a system's simulations of them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fewfit._core import Execution
from fewfit._core import ode as core
from fewfit.arrays import Floats
from fewfit.dynamics.ode.runs import Run
from fewfit.dynamics.ode.system import ODESystem


@dataclass(frozen=True)
class Comparison:
    system: ODESystem
    runs: list[Run]
    # For each run, times × states.
    simulated: list[Floats]

    @classmethod
    def of(cls, system: ODESystem, runs: list[Run], execution: Execution) -> "Comparison":
        """Each simulation runs free, from the state that is fitted for its first time."""
        fit = core.fit(runs, system.layout.holds, system.compiled.formula, [], 0, execution)
        pairs = zip(runs, fit["starts"], strict=True)
        return cls(system, runs, [system.simulate(r.times, x0, r.inputs, 1e-8) for r, x0 in pairs])

    def curve(self, k: int) -> tuple[Floats, Floats]:
        """Times and states of run k's simulation, at enough times to draw it with no corners."""
        run, system = self.runs[k], self.system
        times = np.union1d(run.times, np.linspace(run.times[0], run.times[-1], 500))
        inputs = system.layout.between(run, times)
        return times, system.simulate(times, self.simulated[k][0], inputs, 1e-8, warn=False)

    @property
    def table(self) -> pd.DataFrame:
        """For each measured state, the RMSE, and the fit 100·(1 − RMSE / spread)."""
        names = self.system.layout.measured
        measured = np.vstack([run.states for run in self.runs])
        simulated = np.nan_to_num(np.vstack(self.simulated)[:, : len(names)], nan=np.inf)
        with np.errstate(all="ignore"):
            rmse = np.sqrt(np.nanmean((simulated - measured) ** 2, axis=0))
            fit = 100 * (1 - rmse / np.nanstd(measured, axis=0))
        return pd.DataFrame({"state": names, "rmse": rmse, "fit": fit})
