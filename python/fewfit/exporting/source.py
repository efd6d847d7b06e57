"""The program that an export is printed from."""

from sklearn.utils.validation import check_is_fitted

from fewfit.base import Model
from fewfit.formula.program import Program


def program_of(model: Model | Program) -> Program:
    if isinstance(model, Program):
        return model
    if not isinstance(model, Model):
        raise TypeError(f"Only fewfit's own models can be exported, not a {type(model).__name__}.")
    check_is_fitted(model)
    return model.to_program()
