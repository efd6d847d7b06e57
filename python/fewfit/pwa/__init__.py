"""Piecewise-affine regression."""

from fewfit.pwa.regressor import PWARegressor

__all__ = ["PWARegressor"]
