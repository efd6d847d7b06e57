"""The parts of a description. All of their text is plain, and each printer escapes it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from fewfit.formula.expression import Expr
from fewfit.formula.program import Program
from fewfit.text import cell, printable


@dataclass(frozen=True)
class Paragraph:
    """As text, each sentence has its own line, but "prose", "lead" and "caution" are filled."""

    sentences: str | Sequence[str]
    role: Literal["plain", "prose", "lead", "caution", "footnote"] = "plain"

    @property
    def lines(self) -> list[str]:
        own = [self.sentences] if isinstance(self.sentences, str) else self.sentences
        return [printable(sentence) for sentence in own]


@dataclass(frozen=True)
class Equations:
    """A program's steps and results. With `digits` at None the numbers are exact."""

    program: Program
    digits: int | None = None
    heading: str = ""
    # The conditions under which the equations hold.
    where: Sequence[Expr] = ()
    # Whether to add what stands in for missing values, the first state and the like.
    with_notes: bool = True

    @classmethod
    def notes_on(cls, *expressions: Expr) -> "Equations":
        """The notes alone, to follow several blocks that go without."""
        return cls(Program([], beside=expressions))

    @property
    def scope(self) -> Program:
        """All that has to be named."""
        return self.program.reading(self.where)


@dataclass(frozen=True)
class Table:
    """Numbers in the frame get four digits. Format them beforehand to choose otherwise."""

    frame: pd.DataFrame
    caption: str = ""
    footnote: str = ""
    # The rest is for pages. What they show in place of `frame`, where they have room for more:
    typeset: pd.DataFrame | None = None
    # The positions of columns of text that are set to the right, as numbers are.
    numeric: Sequence[int] = ()
    # The row to emphasise.
    chosen: int | None = None
    # For each row, the length from 0 to 1 of a bar to draw after it.
    bars: Sequence[float] = ()

    @property
    def headings(self) -> list[str]:
        return [printable(str(name)).strip() for name in self._on_pages.columns]

    @property
    def rows(self) -> list[list[str]]:
        rows = self._on_pages.itertuples(index=False)
        return [[printable(cell(value)).strip() for value in row] for row in rows]

    @property
    def to_the_right(self) -> list[bool]:
        kinds = [dtype.kind for dtype in self._on_pages.dtypes]
        return [kind in "fiu" or j in self.numeric for j, kind in enumerate(kinds)]

    @property
    def _on_pages(self) -> pd.DataFrame:
        return self.frame if self.typeset is None else self.typeset


@dataclass(frozen=True)
class Picture:
    """`plot` names a function under `fewfit.plot`, such as "gmdh.network".

    A page calls it with `subject` and `options`, and unless it is `wide`, with a small `ax`.
    """

    plot: str
    subject: Any
    caption: str = ""
    wide: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Pictures:
    """Only a whole page draws them."""

    # Or a function that gives them, where choosing them is work that text can do without.
    pictures: Sequence[Picture] | Callable[[], Sequence[Picture]]
    title: str = ""
    note: str = ""
    # On one vertical scale, a weak effect looks weak.
    same_scale: bool = False


@dataclass(frozen=True)
class Section:
    title: str
    blocks: "Sequence[Block]"
    only: Literal["text", "pages", None] = None


Block = Paragraph | Equations | Table | Pictures | Section


@dataclass(frozen=True)
class Description:
    """`kind`, such as "If-then rules", titles a page, or stands above the `headline` if any."""

    kind: str
    blocks: Sequence[Block]
    headline: str = ""
