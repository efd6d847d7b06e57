"""Between a model and what JSON can hold: its kind, its settings and its `model_` dataclass."""

import math
from dataclasses import dataclass
from typing import Any, get_args, get_origin

import msgspec
import numpy as np

import fewfit
from fewfit.base import Model

_MOST_EMPTY_ROWS = 2**20
_MOST_DIMENSIONS = 64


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


def to_entry(model: Model) -> dict[str, Any]:
    kind = type(model).__name__
    if not isinstance(model, Model) or _model_class(kind) is None:
        raise TypeError(f"A model file holds fewfit's own models, not a {kind}; use pickle.")
    settings = {name: _setting(value) for name, value in model.get_params(deep=False).items()}
    fitted = msgspec.to_builtins(getattr(model, "model_", None), enc_hook=_plain)
    return {"kind": kind, "settings": settings, "model": _tag_floats(fitted)}


def _model_class(kind: str) -> type[Model] | None:
    """A file can ask for nothing but fewfit's public models."""
    found = getattr(fewfit, kind) if kind in fewfit.__all__ else None
    return found if isinstance(found, type) and issubclass(found, Model) else None


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {"shape": value.shape, "values": value.ravel().tolist()}
    return value.item() if isinstance(value, np.generic) else to_entry(value)


def _tag_floats(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    if isinstance(value, dict):
        return {key: _tag_floats(item) for key, item in value.items()}
    return [_tag_floats(item) for item in value] if isinstance(value, list | tuple) else value


def restore_float(fields: dict[str, Any]) -> Any:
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
        return {"estimator": to_entry(value)}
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
    if (estimator_type := _model_class(entry.kind)) is None:
        raise ValueError(f"it holds an unknown kind of model, {entry.kind!r}")
    estimator = estimator_type(**{k: _restore_setting(v) for k, v in entry.settings.items()})
    if entry.model is not None:
        estimator._adopt(msgspec.convert(entry.model, estimator._model_type, dec_hook=_restore))
    return estimator


def restore_model(expected: type, fields: Any) -> Any:
    entry = msgspec.convert(fields, _Entry)
    model = _restore_estimator(entry)
    if entry.model is None or not isinstance(model, expected):
        raise ValueError(f"expected a fitted {expected.__name__}, got a {entry.kind}")
    return model


def _restore(expected: Any, fields: Any) -> Any:
    """Builds the two types that JSON lacks: arrays, and models inside models."""
    if get_origin(expected) is None:
        return restore_model(expected, fields)
    (scalar,) = get_args(get_args(expected)[-1]) or (get_args(expected)[-1],)
    array = msgspec.convert(fields, _Array)
    # An array with no values could still claim rows enough to exhaust memory.
    cells = math.prod(max(length, 1) for length in array.shape[:_MOST_DIMENSIONS])
    if min(array.shape, default=0) < 0 or cells > max(len(array.values), _MOST_EMPTY_ROWS):
        raise ValueError(f"an array of {len(array.values)} values has the shape {array.shape[:8]}")
    element = type(scalar(0).item())
    values = msgspec.convert(array.values, list[element])  # type: ignore[valid-type]
    return np.array(values, dtype=scalar).reshape(array.shape)
