"""Saving and loading estimators. The imports wait, so that `SavedModel` starts quickly."""

import os
from typing import TYPE_CHECKING, Any

from fewfit.files.atomic import replacing
from fewfit.storage import document
from fewfit.storage.saved import SavedModel

if TYPE_CHECKING:
    from fewfit.base import Model

# A program takes about ten times the room of the numbers in it, as with thousands of wide centres.
MAX_BYTES_WITH_PROGRAM = 8 * 2**20


def save(model: "Model", path: str | os.PathLike[str]) -> None:
    """Writes a fitted model as one JSON file. If that fails, an older file at `path` survives."""
    from sklearn.utils.validation import check_is_fitted

    from fewfit.storage.estimators import from_entry, to_entry
    from fewfit.storage.portable import portable_fields

    entry = to_entry(model)
    check_is_fitted(model)
    written = document.encoded(entry)
    # This proves that the file will load, and its description then tells no more than it holds.
    saved = from_entry(document.restored(entry))
    is_small = sum(map(len, written.values())) <= MAX_BYTES_WITH_PROGRAM
    portable = portable_fields(saved, with_program=is_small)
    content = document.content_of({"kind": entry["kind"], **portable, **written})
    with replacing(path) as draft:
        draft.write_bytes(content)


def load(path: str | os.PathLike[str]) -> Any:
    """Reads and checks a file written by `save`. It runs no code from the file."""
    return SavedModel(path).estimator
