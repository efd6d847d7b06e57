"""The program that an export is printed from."""

from typing import TYPE_CHECKING, TypeAlias

from fewfit.formula.program import Program
from fewfit.storage import SavedModel

if TYPE_CHECKING:
    from fewfit.base import Model

Exportable: TypeAlias = "Model | SavedModel | Program"


def program_of(model: Exportable) -> Program:
    if isinstance(model, Program):
        return model
    if not isinstance(model, SavedModel):
        _check_estimator(model)
    return model.to_program()


def _check_estimator(model: object) -> None:
    from sklearn.utils.validation import check_is_fitted

    from fewfit.base import Model

    if not isinstance(model, Model):
        raise TypeError(f"Only fewfit's own models can be exported, not a {type(model).__name__}.")
    check_is_fitted(model)
