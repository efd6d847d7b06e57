"""Results go to standard output or a file, and remarks to standard error."""

import io
import json
import math
import re
import sys
from collections.abc import Iterable
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from fewfit.cli.flags import with_flags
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
    from fewfit.files import writer

    if path is None or str(path) == "-":
        _as_utf8(sys.stdout).writelines(str(part, "utf-8") for part in writer.csv_bytes(rows))
    else:
        writer.write_csv(rows, path)


def write_text(text: str, path: Path | None = None) -> None:
    """Source code or a page, exactly as it is and in UTF-8."""
    from fewfit.files import atomic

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


def save_plot(drawn: Any, path: Path) -> None:
    from fewfit.plot.style import save_figure

    save_figure(drawn, path)
    note(f"Wrote {path}.")


def _as_utf8(stream: TextIO) -> TextIO:
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(encoding="utf-8")
    return stream


def _print(text: str, stream: TextIO) -> None:
    text = _CONTROL.sub(lambda found: repr(found.group())[1:-1], with_flags(text))
    encoding = stream.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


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
