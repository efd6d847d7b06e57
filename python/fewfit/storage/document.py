"""The JSON document in a model file: its version and its limits."""

import math
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

import fewfit
from fewfit.storage.migration import from_version_1

VERSION = 2
MAX_FILE_BYTES = 512 * 2**20
MAX_DEPTH = 64
# `parse` adds this key: whether the bytes are still those that were saved.
INTACT = "intact"
_FLOAT = "$float"
_NESTED = frozenset((dict, list))


def plain_float(value: float) -> Any:
    """JSON has no NaN or infinity."""
    return value if math.isfinite(value) else {_FLOAT: str(value)}


class _Fields(Mapping[str, Any]):
    """Each is decoded when it is first read, as no caller needs both the model and its program."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields

    def __getitem__(self, key: str) -> Any:
        if isinstance(raw := self._fields[key], msgspec.Raw):
            self._fields[key] = restored(msgspec.json.decode(raw))
        return self._fields[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)


def content_of(fields: dict[str, Any]) -> bytes:
    document = {"format": "fewfit", "version": VERSION, "fewfit": fewfit.__version__, **fields}
    content = with_checksum(msgspec.json.encode(document)[:-1])
    if len(content) > MAX_FILE_BYTES:
        raise ValueError(f"This model needs over {MAX_FILE_BYTES:,} bytes, too many; use pickle.")
    return content


def with_checksum(body: bytes) -> bytes:
    """`body` is the document without its closing brace."""
    return body + b', "checksum": "%08x"}\n' % zlib.crc32(body)


def parse(content: bytes) -> Mapping[str, Any]:
    """The document, in the present version. Read its fields inside `naming`."""
    try:
        fields: dict[str, Any] = msgspec.json.decode(content, type=dict[str, msgspec.Raw])
    except msgspec.ValidationError:
        fields = {}
    fields[INTACT] = content == with_checksum(content[: -len(with_checksum(b""))])
    document = _Fields(fields)
    if document.get("format") != "fewfit":
        raise ValueError("it is not a fewfit model file")
    if document.get("version") not in range(1, VERSION + 1):
        raise ValueError(
            f"it has format version {document.get('version')!r}, and this fewfit reads "
            f"up to version {VERSION}; a newer file needs a newer fewfit"
        )
    return from_version_1(dict(document)) if document["version"] == 1 else document


def read(path: str | os.PathLike[str]) -> Mapping[str, Any]:
    with Path(path).open("rb") as file:
        # A pipe has no size until it is read.
        size = os.fstat(file.fileno()).st_size
        content = b"" if size > MAX_FILE_BYTES else file.read(size or MAX_FILE_BYTES + 1)
    if max(size, len(content)) > MAX_FILE_BYTES:
        raise ValueError(f"{path} is larger than a model file may be ({MAX_FILE_BYTES:,} bytes).")
    with naming(path):
        return parse(content)


@contextmanager
def naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turns any fault found in a document into a ValueError that names its file."""
    try:
        yield
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"Cannot load {path}: it is cut short or not JSON ({error}).") from None
    except RecursionError:
        raise ValueError(
            f"Cannot load {path}: it is nested over {MAX_DEPTH} levels deep."
        ) from None
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        raise ValueError(f"Cannot load {path}: {str(error).rstrip('.')}.") from None


def encoded(fields: dict[str, Any]) -> dict[str, msgspec.Raw]:
    """As JSON that `content_of` takes as it is."""
    return {key: msgspec.Raw(msgspec.json.encode(value)) for key, value in fields.items()}


def restored(plain: Any) -> Any:
    """Puts back, in place, the floats that JSON lacks."""
    return _restored([plain], MAX_DEPTH)[0]


def _restored(node: Any, depth: int) -> Any:
    if depth == 0:
        raise RecursionError
    is_object = type(node) is dict
    if is_object and _FLOAT in node:
        return float(node[_FLOAT])
    if not _NESTED.isdisjoint(map(type, node.values() if is_object else node)):
        for key, child in node.items() if is_object else enumerate(node):
            if type(child) in _NESTED:
                node[key] = _restored(child, depth - 1)
    return node
