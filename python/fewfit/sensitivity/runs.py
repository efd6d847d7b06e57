"""A simulator's results: every sample run at every point of the other inputs."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from fewfit.arrays import Floats
from fewfit.settings import check_choice
from fewfit.table.schema import category_text
from fewfit.text import counted, listed

_RUNS_NAMED = 5


@dataclass(frozen=True)
class Runs:
    """`values` is samples × points × outputs, with NaN for a run that is missing.

    An axis whose names are empty is numbered from 0.
    """

    values: Floats
    samples: tuple[str, ...] = ()
    points: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.values.ndim != 3 or not self.values.size:
            raise ValueError(
                "The runs need a row for each sample and a column for each point of the other "
                f"inputs, and may have a third axis for outputs; got the shape {self.values.shape}."
            )
        axes = zip([self.samples, self.points, self.outputs], self.values.shape, strict=True)
        if any(names and len(names) != size for names, size in axes):
            raise ValueError("The names do not match the runs.")

    @classmethod
    def of(cls, Y: Any) -> "Runs":
        """A copy of an array, or of a frame, whose index and columns give the names."""
        if isinstance(Y, Runs):
            return replace(Y, values=np.array(Y.values, dtype=np.float64, order="C"))
        if isinstance(Y, pd.Series | pd.DataFrame):
            frame = pd.DataFrame(Y)
            for name, dtype in frame.dtypes.items():
                if not pd.api.types.is_numeric_dtype(dtype):
                    raise ValueError(f"Column {name!r} of the runs holds {dtype}, not numbers.")
            samples = () if is_unnamed(frame.index) else names_of(frame.index, "sample")
            values = cls.of(frame.to_numpy(np.float64, na_value=np.nan)).values
            return cls(values, samples, tuple(map(category_text, frame.columns)))
        if np.iscomplexobj(Y):
            raise ValueError("The runs hold complex numbers, which are not supported.")
        if isinstance(Y, np.ma.MaskedArray):
            Y = np.ma.filled(Y.astype(np.float64), np.nan)
        values = np.array(Y, dtype=np.float64, order="C")
        return cls(values.reshape(values.shape + (1,) * (3 - values.ndim)))

    def sample_name(self, sample: int) -> str:
        return self.samples[sample] if self.samples else str(sample)

    def point_name(self, point: int) -> str:
        return self.points[point] if self.points else str(point)

    def complete(self, reasons: Mapping[tuple[int, int], str] | None = None) -> "Runs":
        """These runs, unless one is missing. `reasons` says why, by sample and point."""
        if np.isfinite(self.values.sum()):
            return self
        gaps = np.argwhere(~np.isfinite(self.values).all(axis=2))
        if not len(gaps):
            return self
        lines = [
            f"{len(gaps):,} of {counted(self.values[..., 0].size, 'run')} failed or are missing:"
        ]
        for sample, point in gaps[:_RUNS_NAMED].tolist():
            fault = "infinite" if np.isinf(self.values[sample, point]).any() else "no value"
            reason = (reasons or {}).get((sample, point), fault)
            lines.append(
                f"  sample {self.sample_name(sample)} at point {self.point_name(point)}: {reason}"
            )
        if len(gaps) > _RUNS_NAMED:
            lines.append(f"  and {len(gaps) - _RUNS_NAMED:,} more")
        raise MissingRuns("\n".join(lines), self)

    def without_gaps(self, drop: str) -> "Runs":
        """Leaves out the "samples", or the "points", at which some run is missing."""
        axis = ["samples", "points"].index(check_choice("drop", drop, ["samples", "points"]))
        kept = np.asarray(np.isfinite(self.values).all(axis=(1 - axis, 2)))
        if not kept.any():
            raise ValueError(f"All {drop} have a missing run, so none would be left.")
        names = tuple(compress(getattr(self, drop) or map(str, range(len(kept))), kept))
        values = self.values.compress(kept, axis)
        return (
            replace(self, values=values, points=names)
            if axis
            else replace(self, values=values, samples=names)
        )

    def by_sample(self, table: Any, what: str) -> Any:
        """A frame or series in the order of the samples, by name where both have names.

        A frame's names are its index, or else a first column that holds every sample's name.
        """
        is_numbered = isinstance(table, pd.DataFrame) and is_unnamed(table.index)
        if (
            is_numbered
            and self.samples
            and table.size
            and set(self.samples) <= set(map(category_text, table.iloc[:, 0]))
        ):
            table = table.set_index(table.columns[0])
        if (
            self.samples
            and isinstance(table, pd.Series | pd.DataFrame)
            and not is_unnamed(table.index)
        ):
            rows = pd.Index(names_of(table.index, f"row of the {what}")).get_indexer(self.samples)
            if (rows < 0).any():
                absent = listed(compress(self.samples, rows < 0))
                raise ValueError(f"The {what} have no row for the sample {absent}.")
            return table.iloc[rows]
        if np.ndim(table) and len(table) != len(self.values):
            raise ValueError(
                f"There are {len(self.values)} samples, but {len(table)} rows of {what}."
            )
        return table


class MissingRuns(ValueError):
    """Names the runs that failed or are absent. `runs` holds all, with NaN for those."""

    def __init__(self, message: str, runs: Runs | None = None) -> None:
        super().__init__(message)
        self.runs = runs


def is_unnamed(index: pd.Index) -> bool:
    return index.name is None and index.equals(pd.RangeIndex(len(index)))


def names_of(labels: Iterable[Any], what: str) -> tuple[str, ...]:
    names = tuple(map(category_text, labels))
    if len(set(names)) != len(names):
        raise ValueError(f"More than one {what} is named {Counter(names).most_common(1)[0][0]}.")
    return names
