"""One JSON format for every model: its kind, its settings and its `model_` dataclass."""

import json
import math
import os
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, get_args, get_origin

import msgspec
import numpy as np
from sklearn.utils.validation import check_is_fitted

import fewfit
from fewfit.base import Model
from fewfit.storage.atomic import replacing

VERSION = 1
MAX_FILE_BYTES = 512 * 2**20
MAX_DEPTH = 64
_MOST_EMPTY_ROWS = 2**20

# The only classes that a file can ask for.
_KINDS = {
    "GMDHRegressor": "gmdh",
    "GMDHClassifier": "gmdh",
    "PDDP": "cluster",
    "PDDPSelector": "cluster",
    "MDLSelector": "selection",
    "HammingClassifier": "rules",
    "AdaptiveBayesClassifier": "rules",
    "PWARegressor": "pwa",
    "NARX": "dynamics",
    "Forecaster": "dynamics",
    "InputClusters": "sensitivity",
    "Discovery": "discovery",
}


@dataclass
class _Entry:
    kind: str
    settings: dict[str, Any]
    # None for an estimator that is only a setting of another.
    model: dict[str, Any] | None = None


@dataclass
class _Array:
    shape: list[int]
    values: list[Any]


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Writes a fitted model as one JSON file. If that fails, an older file at `path` survives."""
    entry = _entry(model)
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
        document = json.loads(content, object_hook=_restore_float)
        if not isinstance(document, dict) or document.get("format") != "fewfit":
            raise ValueError("it is not a fewfit model file")
        if document.get("version") != VERSION:
            raise ValueError(
                f"it has format version {document.get('version')!r}, and this fewfit reads "
                f"version {VERSION}; a newer file needs a newer fewfit"
            )
        _check_depth(document)
        return _restore_model(Model, document)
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


def _entry(model: Model) -> dict[str, Any]:
    kind = type(model).__name__
    if not isinstance(model, Model) or kind not in _KINDS:
        raise TypeError(f"A model file holds fewfit's own models, not a {kind}; use pickle.")
    settings = {name: _setting(value) for name, value in model.get_params(deep=False).items()}
    fitted = msgspec.to_builtins(getattr(model, "model_", None), enc_hook=_plain)
    return {"kind": kind, "settings": settings, "model": _tag_floats(fitted)}


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {"shape": value.shape, "values": value.ravel().tolist()}
    return value.item() if isinstance(value, np.generic) else _entry(value)


def _tag_floats(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if isinstance(value, dict):
        return {key: _tag_floats(item) for key, item in value.items()}
    return [_tag_floats(item) for item in value] if isinstance(value, list | tuple) else value


def _restore_float(fields: dict[str, Any]) -> Any:
    return float(fields["$float"]) if "$float" in fields else fields


def _setting(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if value is None or isinstance(value, bool | int | float | str):
        return _tag_floats(value)
    if isinstance(value, list | tuple | range):
        return [_setting(item) for item in value]
    if isinstance(value, dict):
        return {"pairs": _setting(list(value.items()))}
    if isinstance(value, Model):
        return {"estimator": _entry(value)}
    # A splitter or an outside estimator is code. Its name is kept, and a new fit refuses it.
    return f"<{type(value).__name__}, not saved>"


def _restore_setting(value: Any) -> Any:
    if isinstance(value, list):
        return [_restore_setting(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "pairs" in value:
        return dict(_restore_setting(value["pairs"]))
    return _restore_estimator(msgspec.convert(value["estimator"], _Entry))


def _restore_estimator(entry: _Entry) -> Any:
    if entry.kind not in _KINDS:
        raise ValueError(f"it holds an unknown kind of model, {entry.kind!r}")
    estimator_type = getattr(import_module(f"fewfit.{_KINDS[entry.kind]}"), entry.kind)
    estimator = estimator_type(**{k: _restore_setting(v) for k, v in entry.settings.items()})
    if entry.model is not None:
        estimator._adopt(msgspec.convert(entry.model, estimator._model_type, dec_hook=_restore))
    return estimator


def _restore_model(expected: type, fields: Any) -> Any:
    entry = msgspec.convert(fields, _Entry)
    model = _restore_estimator(entry)
    if entry.model is None or not isinstance(model, expected):
        raise ValueError(f"expected a fitted {expected.__name__}, got a {entry.kind}")
    return model


def _restore(expected: Any, fields: Any) -> Any:
    """Builds the two types that JSON lacks: arrays, and models inside models."""
    if get_origin(expected) is None:
        return _restore_model(expected, fields)
    (scalar,) = get_args(get_args(expected)[-1]) or (get_args(expected)[-1],)
    array = msgspec.convert(fields, _Array)
    # An array with no values could still claim rows enough to exhaust memory.
    cells = math.prod(max(length, 1) for length in array.shape[:MAX_DEPTH])
    if min(array.shape, default=0) < 0 or cells > max(len(array.values), _MOST_EMPTY_ROWS):
        raise ValueError(f"an array of {len(array.values)} values has the shape {array.shape[:8]}")
    element = type(scalar(0).item())
    values = msgspec.convert(array.values, list[element])  # type: ignore[valid-type]
    return np.array(values, dtype=scalar).reshape(array.shape)
