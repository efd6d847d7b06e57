"""Lets a model serve as one of scikit-learn's selectors."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectorMixin

from fewfit.arrays import Flags
from fewfit.base import TableModel
from fewfit.table.schema import as_table


class ColumnSelector(SelectorMixin, TableModel):
    """`get_support` and `transform` give the model's `used_columns`."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _get_support_mask(self) -> Flags:
        return self.used_columns()

    def transform(self, X: Any) -> Any:
        """The columns that the model uses, in their original order.

        A frame with text, categories or dates stays a frame.
        """
        self._encode(X, notes=False)
        if not hasattr(X, "columns") or _all_numbers(X):
            return super().transform(X)
        # scikit-learn would make one array of a mixed frame, which loses its kinds or fails.
        kept = self.get_support(indices=True).tolist()
        return X.iloc[:, kept] if isinstance(X, pd.DataFrame) else X[:, kept]


def _all_numbers(frame: Any) -> bool:
    dtypes = pd.DataFrame(as_table(frame)).dtypes
    return all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes)
