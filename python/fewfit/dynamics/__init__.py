"""Models of processes in time: identification, simulation and forecasting."""

from fewfit.dynamics.forecasting.forecaster import Forecaster
from fewfit.dynamics.forecasting.groups import GroupForecaster
from fewfit.dynamics.model import DivergenceWarning
from fewfit.dynamics.narx import NARX
from fewfit.dynamics.ode.estimator import ODEModel
from fewfit.dynamics.ode.system import StiffnessWarning
from fewfit.dynamics.recordings import Recordings

__all__ = [
    "NARX",
    "DivergenceWarning",
    "Forecaster",
    "GroupForecaster",
    "ODEModel",
    "Recordings",
    "StiffnessWarning",
]
