"""One JSON file for every kind of model: its version and its limits."""

import json
import os
from pathlib import Path
from typing import Any

import msgspec
from sklearn.utils.validation import check_is_fitted

import fewfit
from fewfit.base import Model
from fewfit.files.atomic import replacing
from fewfit.storage.encoding import restore_float, restore_model, to_entry

VERSION = 1
MAX_FILE_BYTES = 512 * 2**20
MAX_DEPTH = 64


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Writes a fitted model as one JSON file. If that fails, an older file at `path` survives."""
    entry = to_entry(model)
    check_is_fitted(model)
    document = {"format": "fewfit", "version": VERSION, "fewfit": fewfit.__version__, **entry}
    content = (json.dumps(document, ensure_ascii=False, allow_nan=False) + "\n").encode()
    if len(content) > MAX_FILE_BYTES:
        raise ValueError(f"This model needs over {MAX_FILE_BYTES:,} bytes, too many; use pickle.")
    with replacing(path) as draft:
        draft.write_bytes(content)


def load(path: str | os.PathLike[str]) -> Any:
    """Reads and checks a file written by `save`. It runs no code from the file."""
    with Path(path).open("rb") as file:
        # A pipe has no size until it is read.
        size = os.fstat(file.fileno()).st_size
        content = b"" if size > MAX_FILE_BYTES else file.read(size or MAX_FILE_BYTES + 1)
    if max(size, len(content)) > MAX_FILE_BYTES:
        raise ValueError(f"{path} is larger than a model file may be ({MAX_FILE_BYTES:,} bytes).")
    try:
        document = json.loads(content, object_hook=restore_float)
        if not isinstance(document, dict) or document.get("format") != "fewfit":
            raise ValueError("it is not a fewfit model file")
        if document.get("version") != VERSION:
            raise ValueError(
                f"it has format version {document.get('version')!r}, and this fewfit reads "
                f"version {VERSION}; a newer file needs a newer fewfit"
            )
        _check_depth(document)
        return restore_model(Model, document)
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"Cannot load {path}: it is cut short or not JSON ({error}).") from None
    except RecursionError:
        raise ValueError(
            f"Cannot load {path}: it is nested over {MAX_DEPTH} levels deep."
        ) from None
    except (ValueError, TypeError, LookupError, OverflowError, msgspec.ValidationError) as error:
        raise ValueError(f"Cannot load {path}: {str(error).rstrip('.')}.") from None


def _check_depth(document: Any) -> None:
    level = [document]
    for _ in range(MAX_DEPTH):
        children = (node.values() if isinstance(node, dict) else node for node in level)
        level = [child for some in children for child in some if isinstance(child, dict | list)]
    if level:
        raise RecursionError
