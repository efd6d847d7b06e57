"""The checkpoint of a simulation: a line of JSON for the study, then one for each finished run."""

import inspect
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

# A run's sample and point, by position.
Key = tuple[int, int]
# Numbers in order, or one for each name.
Outputs = list[float] | dict[str, float]

_FORMAT = "fewfit runs"


@dataclass(frozen=True)
class Journal:
    finished: dict[Key, Outputs]
    record: Callable[[Key, Outputs], object]


def study_of(function: Any, samples: Mapping[str, Any], points: pd.DataFrame) -> dict[str, str]:
    """What the results depend on. A checkpoint of another study must not be taken for this one."""
    return {
        "format": _FORMAT,
        "design": joblib.hash([list(samples), points.to_csv(float_format="%.12g")]),
        "samples": joblib.hash([_content(sample) for sample in samples.values()]),
        "function": joblib.hash(_source(function)),
    }


@contextmanager
def opened(path: Path, study: dict[str, str], trust: bool) -> Iterator[Journal]:
    content = path.read_bytes() if path.exists() else b""
    # What follows the last line end was being written when the process was killed.
    whole = content[: content.rfind(b"\n") + 1]
    finished = _read(path, whole, study, trust) if content else {}
    with path.open("ab", buffering=0) as file:
        file.truncate(len(whole))

        def append(entry: Any) -> None:
            file.write(json.dumps(entry).encode() + b"\n")

        if not whole:
            append(study)
        yield Journal(finished, lambda key, outputs: append([*key, outputs]))


def _read(path: Path, content: bytes, study: dict[str, str], trust: bool) -> dict[Key, Outputs]:
    try:
        header, *entries = map(json.loads, content.splitlines())
        changed = [part for part in study if header[part] != study[part]]
        finished = {(sample, point): outputs for sample, point, outputs in entries}
    except (ValueError, TypeError, LookupError):
        raise ValueError(
            f"{path} is not a checkpoint, or is damaged; it was left as it is."
        ) from None
    if {"format", "design"} & set(changed):
        raise ValueError(
            f"{path} holds runs of other samples or points; choose another checkpoint."
        )
    if changed and not trust:
        raise ValueError(
            f"The {' and the '.join(changed)} changed since {path} was written. Choose another "
            "checkpoint, or pass trust_checkpoint=True if its finished runs are still right."
        )
    return finished


def _content(sample: Any) -> Any:
    """Equal frames may be laid out differently in memory, and then hash differently."""
    if isinstance(sample, pd.DataFrame | pd.Series):
        with suppress(TypeError):
            return pd.util.hash_pandas_object(sample).to_numpy()
    return sample


def _source(function: Any) -> Any:
    if isinstance(function, partial):
        return [_source(function.func), function.args, function.keywords]
    with suppress(OSError, TypeError):
        return inspect.getsource(function)
    return getattr(function, "__qualname__", type(function).__qualname__)
