"""Polynomial networks by the group method of data handling."""

from fewfit.gmdh.classifier import GMDHClassifier
from fewfit.gmdh.regressor import GMDHRegressor

__all__ = ["GMDHClassifier", "GMDHRegressor"]
