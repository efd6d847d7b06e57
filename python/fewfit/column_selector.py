"""Lets a model serve as one of scikit-learn's selectors."""

from typing import Any

from sklearn.feature_selection import SelectorMixin

from fewfit.arrays import Flags
from fewfit.base import TableModel


class ColumnSelector(SelectorMixin, TableModel):
    """`get_support` and `transform` give the model's `used_columns`."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _get_support_mask(self) -> Flags:
        return self.used_columns()

    def transform(self, X: Any) -> Any:
        """The columns that the model uses, in their original order."""
        self._encode(X, notes=False)
        return super().transform(X)
