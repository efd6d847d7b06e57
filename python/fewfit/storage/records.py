"""Between typed Python values and what JSON can hold.

A record, which is a dataclass or a named tuple, becomes an object with its fields' names. Where a
type allows several kinds of record, "$kind" names the class; without it the first is meant.
"""

import dataclasses
import sys
from collections import abc
from collections.abc import Callable
from functools import cache
from math import isfinite, prod
from types import GenericAlias, NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import msgspec
import numpy as np
from msgspec.structs import astuple

from fewfit.formula.expression import Expr, Input
from fewfit.storage.document import plain_float

_KIND = "$kind"
_PLAIN = frozenset((NoneType, bool, int, str))
_MOST_EMPTY_ROWS = 2**20
_MOST_DIMENSIONS = 64
_INT64 = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]

# These come first for all but plain values, and give NotImplemented to leave one to this module.
WriteOwn = Callable[[Any], Any]
ReadOwn = Callable[[type, Any], Any]


@dataclasses.dataclass
class _Array:
    shape: list[int]
    values: list[Any]


def nothing_own(*_: Any) -> Any:
    return NotImplemented


def to_plain(value: Any, own: WriteOwn = nothing_own, annotation: Any = None) -> Any:
    if type(value) in _PLAIN:
        return value
    if type(value) is tuple or type(value) is list:
        return _items_to_plain(value, own, annotation)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return plain_float(value)
    if isinstance(value, (int, str)):
        return value
    if (plain := own(value)) is not NotImplemented:
        return plain
    if isinstance(value, np.ndarray):
        values = value.ravel().tolist()
        is_plain = value.dtype.kind in "iub" or np.isfinite(value).all()
        return {"shape": list(value.shape), "values": values if is_plain else to_plain(values)}
    if _is_record(value.__class__):
        kind = {_KIND: type(value).__name__} if type(value) in _rival_kinds(annotation) else {}
        return kind | fields_to_plain(value, own)
    if isinstance(value, dict):
        return {key: to_plain(item, own, annotation) for key, item in value.items()}
    raise TypeError(f"A model file holds fewfit's own models, not a {type(value).__name__}.")


def _items_to_plain(items: abc.Sequence[Any], own: WriteOwn, annotation: Any) -> list[Any]:
    kinds = set(map(type, items))
    if kinds <= _PLAIN or (kinds == {float} and isfinite(sum(items))):
        return list(items)
    if len(kinds) == 1 and _as_structs(*kinds) and kinds.isdisjoint(_rival_kinds(annotation)):
        return list(map(fields_to_plain, items))
    return [to_plain(item, own, annotation) for item in items]


def fields_to_plain(record: Any, own: WriteOwn = nothing_own) -> dict[str, Any]:
    plain = {}
    for name, annotation in _fields(record.__class__).items():
        value = getattr(record, name)
        # Most fields need no change, and a call for each would double the time of saving.
        is_plain = isfinite(value) if type(value) is float else type(value) in _PLAIN
        plain[name] = value if is_plain else to_plain(value, own, annotation)
    return plain


def from_plain(plain: Any, annotation: Any, at: str, own: ReadOwn = nothing_own) -> Any:
    """Checks `plain` against a type, and builds it. `at` is its place in the file, for messages."""
    if type(plain) is int and abs(plain) > sys.float_info.max:
        raise ValueError(f"`{at}` is too large a number")
    if type(plain) is annotation:
        return plain
    if _is_simple(annotation):
        return _checked(plain, annotation, at)
    origin, arguments = _parts(annotation)
    if origin in (Union, UnionType) and (built := _built_kinds(annotation)):
        if plain is None and NoneType in arguments:
            return None
        if isinstance(plain, dict | list) or len(built) + (NoneType in arguments) == len(arguments):
            return from_plain(plain, _chosen(plain, built, at), at, own)
        annotation = Union[tuple(kind for kind in arguments if kind not in built)]  # noqa: UP007
    elif origin is np.ndarray:
        return _array(plain, arguments[-1], at)
    elif origin in (tuple, list, abc.Sequence):
        return _sequence(plain, origin, arguments, at, own)
    elif origin in (dict, abc.Mapping):
        items = _checked(plain, dict[arguments[0], Any], at).items()  # type: ignore[valid-type]
        return {key: from_plain(item, arguments[1], f"{at}.{key}", own) for key, item in items}
    elif origin is None and _is_built(annotation):
        value = own(annotation, plain)
        return fields_from_plain(plain, annotation, at, own) if value is NotImplemented else value
    return _checked(plain, annotation, at)


def fields_from_plain(plain: Any, record: type, at: str, own: ReadOwn = nothing_own) -> Any:
    """A field that is absent takes its default."""
    if not isinstance(plain, dict):
        _checked(plain, dict, at)
    if absent := [name for name in _required(record) if name not in plain]:
        raise ValueError(f"`{at}` lacks the field `{absent[0]}`")
    fields = [(name, annotation) for name, annotation in _fields(record).items() if name in plain]
    return record(**{n: from_plain(plain[n], kind, f"{at}.{n}", own) for n, kind in fields})


def _checked(plain: Any, annotation: Any, at: str) -> Any:
    try:
        return msgspec.convert(plain, annotation, str_keys=True)
    except msgspec.ValidationError as error:
        raise ValueError(f"{error}, in `{at}`") from None


def _sequence(plain: Any, origin: type, arguments: tuple[Any, ...], at: str, own: ReadOwn) -> Any:
    items = plain if isinstance(plain, list) else _checked(plain, list, at)
    is_fixed = origin is tuple and ... not in arguments
    kinds = arguments if is_fixed else arguments[:1] * len(items)
    if len(kinds) != len(items):
        raise ValueError(f"`{at}` has {len(items)} items, not {len(kinds)}")
    if not is_fixed and (structs := _as_structs(arguments[0])):
        values = [*map(arguments[0]._make, map(astuple, _checked(items, structs, at)))]
    else:
        values = [from_plain(item, kinds[i], f"{at}[{i}]", own) for i, item in enumerate(items)]
    return values if origin is list else tuple(values)


def _array(plain: Any, dtype: Any, at: str) -> np.ndarray:
    (scalar,) = get_args(dtype) or (dtype,)
    array = _checked(plain, _Array, at)
    # An array with no values could still claim rows enough to exhaust memory.
    cells = prod(max(length, 1) for length in array.shape[:_MOST_DIMENSIONS])
    if min(array.shape, default=0) < 0 or cells > max(len(array.values), _MOST_EMPTY_ROWS):
        raise ValueError(f"an array of {len(array.values)} values has the shape {array.shape[:8]}")
    element = type(scalar(0).item())
    values = _checked(array.values, list[element], at)  # type: ignore[valid-type]
    return np.array(values, dtype=scalar).reshape(array.shape)


def _chosen(plain: Any, kinds: tuple[Any, ...], at: str) -> Any:
    if not isinstance(plain, dict) or _KIND not in plain:
        return kinds[0]
    for kind in filter(_is_record, kinds):
        if kind.__name__ == plain[_KIND]:
            return kind
    raise ValueError(f"`{at}` is of an unknown kind, {plain[_KIND]!r}")


@cache
def _parts(annotation: Any) -> tuple[Any, tuple[Any, ...]]:
    return get_origin(annotation), get_args(annotation)


@cache
def _is_record(kind: Any) -> bool:
    return dataclasses.is_dataclass(kind) or hasattr(kind, "_field_defaults")


def _is_built(annotation: Any) -> bool:
    """Whether it takes more than a check to turn JSON into this."""
    if (origin := _parts(annotation)[0]) is not None:
        return isinstance(origin, type)
    return annotation not in (Any, NoneType, bool, int, float, str, dict)


def _built_kinds(union: Any) -> tuple[Any, ...]:
    return tuple(filter(_is_built, get_args(union)))


@cache
def _is_simple(annotation: Any, within: tuple[Any, ...] = ()) -> bool:
    """Whether it has only tuples and dataclasses of plain values, which msgspec builds sooner."""
    origin, arguments = _parts(annotation)
    if not _is_built(annotation) and origin not in (Union, UnionType):
        return True
    if origin in (tuple, Union, UnionType) and not _rival_kinds(annotation):
        return all(_is_simple(part, within) for part in arguments if part is not ...)
    is_dataclass = dataclasses.is_dataclass(annotation)
    if not is_dataclass or annotation in within or issubclass(annotation, Expr | Input):
        return False
    return all(_is_simple(f, (*within, annotation)) for f in _fields(annotation).values())


@cache
def _as_structs(record: Any) -> Any:
    """For a named tuple of simple fields, the type as which msgspec reads a list of them."""
    defaults = getattr(record, "_field_defaults", None)
    if defaults is None or not all(map(_is_simple, _fields(record).values())):
        return None
    fields = [
        (name, _INT64 if kind is int else kind, defaults.get(name, msgspec.NODEFAULT))
        for name, kind in _fields(record).items()
    ]
    return GenericAlias(list, msgspec.defstruct(record.__name__, fields))


@cache
def _rival_kinds(annotation: Any) -> frozenset[type]:
    """The records that share a union with another, anywhere in a type."""
    origin, arguments = _parts(annotation)
    records = list(filter(_is_record, arguments)) if origin in (Union, UnionType) else []
    return frozenset(records if len(records) > 1 else ()).union(*map(_rival_kinds, arguments))


@cache
def _fields(record: Any) -> dict[str, Any]:
    hints = get_type_hints(record)
    if not dataclasses.is_dataclass(record):
        return hints
    return {field.name: hints[field.name] for field in dataclasses.fields(record) if field.init}


@cache
def _required(record: Any) -> list[str]:
    if not dataclasses.is_dataclass(record):
        return [name for name in record._fields if name not in record._field_defaults]
    fields = [field for field in dataclasses.fields(record) if field.init]
    return [f.name for f in fields if f.default is f.default_factory is dataclasses.MISSING]
