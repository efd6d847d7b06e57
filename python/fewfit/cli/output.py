"""Results go to standard output or a file, and remarks to standard error."""

import io
import json
import math
import re
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from fewfit.data.spelling import FORMULA
from fewfit.text import aligned

if TYPE_CHECKING:
    import pandas as pd

# A name from a file must not move the cursor or recolour the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str = "") -> None:
    _print(text, sys.stdout)


def note(text: str) -> None:
    _print(text, sys.stderr)


def say_table(frame: "pd.DataFrame") -> None:
    """Aligned columns for reading, without the index, with four significant digits."""
    say(aligned(frame))


def say_json(results: Any) -> None:
    """Takes arrays, dataclasses and frames (as a list of rows) too. NaN becomes null."""
    print(json.dumps(_plain(results), indent=2))


def write_csv(rows: "pd.DataFrame | Iterable[pd.DataFrame]", path: Path | None = None) -> None:
    """Writes a table, or its parts in turn, without the index."""
    import pandas as pd

    from fewfit.storage.atomic import replacing

    to_screen = path is None or str(path) == "-"
    with nullcontext(_as_utf8(sys.stdout)) if to_screen else replacing(str(path)) as target:
        for i, part in enumerate([rows] if isinstance(rows, pd.DataFrame) else rows):
            cells = _as_cells(part)
            cells.to_csv(target, mode="a", header=not i, index=False, lineterminator="\n")


def _as_cells(frame: "pd.DataFrame") -> "pd.DataFrame":
    """An apostrophe keeps text that looks like a formula as text."""
    import msgspec
    import numpy as np
    import pandas as pd

    cells = frame.set_axis([_defused(name) for name in frame.columns], axis=1)
    for j, (_, column) in enumerate(frame.items()):
        if column.dtype == np.float64 and len(column) and not np.isinf(column).any():
            # The same shortest digits as pandas gives, several times sooner.
            listed = msgspec.json.encode(column.tolist())[1:-1].replace(b"null", b"").decode()
            cells.isetitem(j, pd.Series(listed.split(","), column.index, object))
        elif column.dtype.kind not in "fiubmM":
            values = column.astype(object)
            if any(_defused(value) is not value for value in values.unique()):
                cells.isetitem(j, values.map(_defused))
    return cells


def write_text(text: str, path: Path | None = None) -> None:
    """Source code or a page, exactly as it is and in UTF-8."""
    from fewfit.storage import atomic

    if path is not None and str(path) != "-":
        atomic.write_text(path, text)
        note(f"Wrote {path}.")
    else:
        _as_utf8(sys.stdout).write(text)


def save_model(model: Any, path: Path | None) -> None:
    """Saves, and says so, if there is a path."""
    from fewfit.storage import save

    if path is not None:
        save(model, path)
        note(f"Saved the model as {path}.")


def _as_utf8(stream: TextIO) -> TextIO:
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(encoding="utf-8")
    return stream


def _print(text: str, stream: TextIO) -> None:
    text = _CONTROL.sub(lambda found: repr(found.group())[1:-1], text)
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def _defused(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


def _plain(value: Any) -> Any:
    if hasattr(value, "columns"):
        value = value.to_dict("records")
    elif hasattr(value, "tolist"):
        value = value.tolist()
    elif is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)
