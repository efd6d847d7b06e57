"""A model's description in LaTeX, for a document that loads amsmath."""

from collections.abc import Sequence

from fewfit.base import Model
from fewfit.description import Block, Equations, Paragraph, Section, Table
from fewfit.exporting.languages.latex import aligned_equations
from fewfit.exporting.languages.latex_names import escaped

# A column with a longer cell wraps. Such columns share what the others leave of the line.
_LONGEST_CELL = 30
_CHARACTERS_PER_LINE = 62
# A tabular cannot cross pages.
_ROWS_PER_TABULAR = 15


def latex(model: Model) -> str:
    described = model.description()
    return _blocks([Paragraph(described.headline), *described.blocks]) + "\n"


def _blocks(blocks: Sequence[Block]) -> str:
    return "\n\n".join(filter(None, map(_block, blocks)))


def _block(block: Block) -> str:
    match block:
        case Paragraph(role=role):
            return r"\textbf{Caution:} " * (role == "caution") + escaped(" ".join(block.lines))
        case Equations(heading=heading):
            body = aligned_equations(block.scope, block.digits, block.where, block.with_notes)
            return f"{escaped(heading)}\n{body}".strip()
        case Table(caption=caption, footnote=footnote):
            return "\n\n".join(filter(None, [escaped(caption), _table(block), escaped(footnote)]))
        case Section(title, blocks, only) if only != "text" and (body := _blocks(blocks)):
            return f"\\subsection*{{{escaped(title)}}}\n{body}" if title else body
    return ""


def _table(table: Table) -> str:
    rows = table.rows
    widths = [max(map(len, column)) for column in zip(table.headings, *rows, strict=True)]
    narrow = [width + 2 for width in widths if width <= _LONGEST_CELL]
    share = max(0.3, 0.96 - sum(narrow) / _CHARACTERS_PER_LINE) / max(1, len(widths) - len(narrow))
    layout = "".join(
        rf"p{{{share:.2f}\linewidth}}" if width > _LONGEST_CELL else "r" if right else "l"
        for width, right in zip(widths, table.to_the_right, strict=True)
    )
    size = r"\footnotesize" * (sum(narrow) > _CHARACTERS_PER_LINE)
    return "\n".join(
        f"\\begin{{center}}{size}\\begin{{tabular}}{{{layout}}}\n"
        + f"\\hline\n{_row(table.headings)}\\hline\n"
        + "".join(map(_row, rows[start : start + _ROWS_PER_TABULAR]))
        + "\\hline\n\\end{tabular}\\end{center}"
        for start in range(0, len(rows), _ROWS_PER_TABULAR)
    )


def _row(cells: list[str]) -> str:
    # The empty group keeps a leading [ or * from being read as part of the \\ before it.
    return "{}" + " & ".join(map(escaped, cells)) + " \\\\\n"
