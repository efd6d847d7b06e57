"""What a page is made of. All of their text is plain, and the template escapes it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from markupsafe import Markup

from fewfit.formula.printer import printable
from fewfit.plot import style
from fewfit.report.equations import Line
from fewfit.text import cell


@dataclass(frozen=True)
class Table:
    headings: list[str]
    rows: list[list[str]]
    # The positions of the columns that are set to the right.
    numeric: Sequence[int]
    # The row to emphasise.
    chosen: int | None = None
    # For each row, the length from 0 to 1 of a bar to draw after it.
    bars: Sequence[float] = ()

    @classmethod
    def of(cls, frame: pd.DataFrame, numeric: Sequence[int] = (), **rest: Any) -> "Table":
        rows = [[printable(cell(value)) for value in row] for row in frame.itertuples(index=False)]
        numeric = numeric or [j for j, dtype in enumerate(frame.dtypes) if dtype.kind in "fiu"]
        return cls([printable(str(name)) for name in frame.columns], rows, numeric, **rest)


@dataclass(frozen=True)
class Figure:
    caption: str
    svg: Markup
    wide: bool = False

    @classmethod
    def of(cls, caption: str, drawn: Any, wide: bool = False) -> "Figure":
        return cls(caption, Markup(style.to_svg(drawn)), wide)


@dataclass(frozen=True)
class Section:
    title: str
    paragraphs: Sequence[str] = ()
    table: Table | None = None
    equations: Sequence[Line] = ()
    # Shown as it is, in fixed-width letters.
    text: str = ""
    figures: Sequence[Figure] = ()
    footnote: str = ""


@dataclass(frozen=True)
class Document:
    kicker: str
    headline: str
    lead: Sequence[str] = ()
    cautions: Sequence[str] = ()
    sections: list[Section] = field(default_factory=list)
