"""The JSON document in a model file: its version and its limits."""

import json
import math
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import fewfit
from fewfit.storage.migration import from_version_1

VERSION = 2
MAX_FILE_BYTES = 512 * 2**20
MAX_DEPTH = 64
# `parse` adds this key: whether the bytes are still those that were saved.
INTACT = "intact"
_FLOAT = "$float"


def plain_float(value: float) -> Any:
    """JSON has no NaN or infinity."""
    return value if math.isfinite(value) else {_FLOAT: str(value)}


def restore_float(fields: dict[str, Any]) -> Any:
    return float(fields[_FLOAT]) if _FLOAT in fields else fields


def content_of(fields: dict[str, Any]) -> bytes:
    document = {"format": "fewfit", "version": VERSION, "fewfit": fewfit.__version__, **fields}
    content = with_checksum(json.dumps(document, ensure_ascii=False, allow_nan=False).encode()[:-1])
    if len(content) > MAX_FILE_BYTES:
        raise ValueError(f"This model needs over {MAX_FILE_BYTES:,} bytes, too many; use pickle.")
    return content


def with_checksum(body: bytes) -> bytes:
    """`body` is the document without its closing brace."""
    return body + b', "checksum": "%08x"}\n' % zlib.crc32(body)


def parse(content: bytes) -> dict[str, Any]:
    """The document, in the present version."""
    document = json.loads(content, object_hook=restore_float)
    if not isinstance(document, dict) or document.get("format") != "fewfit":
        raise ValueError("it is not a fewfit model file")
    if document.get("version") not in range(1, VERSION + 1):
        raise ValueError(
            f"it has format version {document.get('version')!r}, and this fewfit reads "
            f"up to version {VERSION}; a newer file needs a newer fewfit"
        )
    _check_depth(document)
    document[INTACT] = content == with_checksum(content[: -len(with_checksum(b""))])
    return from_version_1(document) if document["version"] == 1 else document


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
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
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"Cannot load {path}: it is cut short or not JSON ({error}).") from None
    except RecursionError:
        raise ValueError(
            f"Cannot load {path}: it is nested over {MAX_DEPTH} levels deep."
        ) from None
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        raise ValueError(f"Cannot load {path}: {str(error).rstrip('.')}.") from None


def _check_depth(document: Any) -> None:
    level = [document]
    for _ in range(MAX_DEPTH):
        children = (node.values() if isinstance(node, dict) else node for node in level)
        level = [child for some in children for child in some if isinstance(child, dict | list)]
    if level:
        raise RecursionError
