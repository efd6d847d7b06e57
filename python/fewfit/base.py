"""What fewfit's estimators share."""

import functools
import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted, validate_data

from fewfit._core.table import strays
from fewfit.arrays import Flags, Floats, Ints
from fewfit.description import Description, as_text
from fewfit.files.atomic import write_text
from fewfit.formula.program import Program
from fewfit.pages import renderer
from fewfit.prediction.profile import Profile
from fewfit.prediction.unfamiliar import Unfamiliar, familiar_bounds
from fewfit.table.notation import Notation, notation_of
from fewfit.table.schema import Column, Schema, as_table, refuse_infinity
from fewfit.table.targets import Classes, class_target, target_frame, weighted_rows


class Compiled:
    """Keeps a fitted structure's cached `compiled` property, a core object, out of pickles."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "compiled"}


def _remembering_notation(fit: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(fit)
    def remembering(self: "Model", *tables: Any, **others: Any) -> Any:
        before = self.notation_
        result = fit(self, *tables, **others)
        # A fit that reads its own file has set it already.
        if (found := notation_of(*tables, *others.values())) or self.notation_ is before:
            self.notation_ = found
        return result

    return remembering


class Model(BaseEstimator):
    """Anything that can be saved, shown and exported.

    All that fitting learns lives in `model_`, a frozen dataclass of type `_model_type`. A model
    file holds that and the settings, so `__post_init__` must refuse values that do not fit
    together. Other fitted attributes are derived from it.
    """

    _model_type: ClassVar[type]
    model_: Any
    # How the training table was written, if it came from `read_table`.
    notation_: Notation | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "fit" in vars(cls):
            cls.fit = _remembering_notation(cls.fit)

    def columns_read(self) -> Sequence[Column]:
        """The columns that applying the model takes from a table."""
        return ()

    def columns_unused(self) -> Sequence[Column]:
        """The training columns on which no result depends. A model file leaves out their labels."""
        return ()

    def _adopt(self, model: Any) -> None:
        """Called at the end of fitting, and of loading."""
        self.model_ = model

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def description(self) -> Description:
        """What `describe`, `to_html` and `to_latex` print: equations, tables and notes, as data."""
        raise NotImplementedError

    def describe(self) -> str:
        """The fitted model as text, in the user's names and units."""
        check_is_fitted(self)
        return as_text(self.description())

    def to_latex(self) -> str:
        """What `describe` says, for a document that loads amsmath."""
        check_is_fitted(self)
        return renderer().latex(self)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The fitted model as one self-contained page, which is also written to `path` if given."""
        text = renderer().page(self)
        if path is not None:
            write_text(path, text)
        return text

    def _repr_html_(self) -> str:
        """In a notebook: the fitted model, or until then scikit-learn's view of the settings."""
        fitted = self.__sklearn_is_fitted__()
        return renderer().fragment(self) if fitted else estimator_html_repr(self)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def predictor(self) -> "Model":
        """The model that makes this one's predictions: itself, unless it wraps another."""
        return self

    def to_program(self) -> Program:
        """The fitted model in the form that `export` prints."""
        raise ValueError(f"{type(self).__name__} has no formula to export.")


@dataclass(frozen=True)
class Training:
    """Checked training data, without the rows of zero weight."""

    schema: Schema
    codes: Floats
    targets: pd.DataFrame | None
    weights: Floats | None
    # Which of the caller's rows these are; None for all.
    rows: Ints | None
    # Whether y came with two dimensions.
    y_is_matrix: bool

    def classes(self) -> tuple[Classes, Ints]:
        return class_target(self.targets, warn_if_column=self.y_is_matrix)


class TableModel(Model):
    """A model whose input is a table. Its `model_` has a `schema`.

    If that has a field `profile` too, the model warns of rows unlike those of training.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def used_columns(self) -> Flags:
        """For each input column, whether predictions depend on it."""
        raise NotImplementedError

    def columns_read(self) -> Sequence[Column]:
        return [self.model_.schema.columns[j] for j in np.flatnonzero(self.used_columns())]

    def columns_unused(self) -> Sequence[Column]:
        return [self.model_.schema.columns[j] for j in np.flatnonzero(~self.used_columns())]

    def _adopt(self, model: Any) -> None:
        super()._adopt(model)
        self.n_features_in_ = len(model.schema.columns)
        withheld = [c.kind == "identifier" and bool(c.categories) for c in model.schema.columns]
        if any(withheld) and (needed := self.used_columns() & withheld).any():
            raise ValueError(
                f"This size needs the labels of {model.schema.names[needed.argmax()]!r}. The model "
                "was saved at a size that does not use them, so its file left them out; fit again."
            )
        self.__dict__.pop("feature_names_in_", None)
        if model.schema.named:
            self.feature_names_in_ = np.array(model.schema.names, dtype=object)
        self._all_numbers = all(column.kind == "number" for column in model.schema.columns)
        profile = self._profile()
        if hasattr(model, "profile"):
            self.profile_ = profile = profile.of_columns(self.used_columns())
        self._familiar = familiar_bounds(model.schema, profile)

    def _profile(self) -> Profile:
        return getattr(self.model_, "profile", None) or Profile(())

    def _training(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        categorical: Collection[int] = (),
        keep_float32: bool = False,
    ) -> Training:
        table = as_table(X, self)
        supervised = self.__sklearn_tags__().target_tags.required
        targets = target_frame(y, len(table)) if supervised else None
        table, targets, weights, rows = weighted_rows(table, targets, sample_weight)
        schema, codes = Schema.with_codes(table, categorical, keep_float32)
        y_is_matrix = supervised and np.asarray(y).ndim == 2
        return Training(schema, codes, targets, weights, rows, y_is_matrix)

    def _encode(self, X: Any, keep_float32: bool = False, notes: bool = True) -> Floats:
        """New rows as `Schema.encode` gives them, checked against the training columns."""
        return self._encode_noting_gaps(X, keep_float32, notes)[0]

    def _encode_noting_gaps(
        self, X: Any, keep_float32: bool = False, notes: bool = True
    ) -> tuple[Floats, bool]:
        """The same, and whether none of the codes is missing."""
        codes = X
        if not self._is_ready_matrix(X):
            check_is_fitted(self)
            table = as_table(X, self)
            validate_data(self, table, reset=False, skip_check_array=True)
            codes = self.model_.schema.encode(table, keep_float32)
        if not (found := strays(codes, *self._familiar)):
            return codes, True
        schema = self.model_.schema
        if codes is X:
            refuse_infinity(codes, schema.columns)
        if notes and hasattr(self, "profile_"):
            Unfamiliar(schema, self.profile_).count(found).warn()
        return codes, not any(gaps for _, _, gaps in found)

    def _is_ready_matrix(self, X: Any) -> bool:
        # scikit-learn's checks cost many times the prediction of one row.
        return (
            type(X) is np.ndarray
            and getattr(self, "_all_numbers", False)
            and not self.model_.schema.named
            and X.dtype == np.float64
            and X.shape[1:] == (self.n_features_in_,)
            and len(X) > 0
        )
