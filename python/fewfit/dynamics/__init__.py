"""Models of processes in time: identification, simulation and forecasting."""

from fewfit.dynamics.forecasting.forecaster import Forecaster
from fewfit.dynamics.forecasting.groups import GroupForecaster
from fewfit.dynamics.model import DivergenceWarning
from fewfit.dynamics.narx import NARX

__all__ = ["NARX", "DivergenceWarning", "Forecaster", "GroupForecaster"]
