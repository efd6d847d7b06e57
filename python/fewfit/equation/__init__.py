"""Short equations in closed form, in the table's own units."""

from fewfit.equation.classifier import EquationClassifier
from fewfit.equation.regressor import EquationRegressor

__all__ = ["EquationClassifier", "EquationRegressor"]
