"""A description as plain text."""

import textwrap
from collections.abc import Sequence

from fewfit.description.blocks import Block, Description, Equations, Paragraph, Section, Table
from fewfit.formula.printer import Binds
from fewfit.formula.text import TextPrinter
from fewfit.text import aligned, printable

_WIDTH = 100


def as_text(described: Description | Sequence[Block]) -> str:
    if not isinstance(described, Description):
        return "\n\n".join(filter(None, map(_block, described)))
    match described.headline, described.blocks:
        case "", blocks:
            return as_text(blocks)
        case headline, [Paragraph(role="lead") as lead, *rest]:
            return as_text([Paragraph([headline, *lead.lines], "lead"), *rest])
    return as_text([Paragraph(described.headline, "lead"), *described.blocks])


def _block(block: Block) -> str:
    match block:
        case Paragraph(role="plain" | "footnote"):
            return "\n".join(block.lines)
        case Paragraph(role=role):
            sentences = ["Caution:"] * (role == "caution") + block.lines
            return textwrap.fill(" ".join(sentences), _WIDTH, break_on_hyphens=False)
        case Equations():
            return _equations(block)
        case Table(frame, caption, footnote):
            return "\n".join(
                filter(None, [printable(caption), aligned(frame), printable(footnote)])
            )
        case Section(title, blocks, only) if only != "pages":
            return _under(title, as_text(blocks))
    return ""


def _equations(block: Equations) -> str:
    printer = TextPrinter(block.scope, block.digits)
    lines = [
        f"{'  and' if i else 'where'} {printer.show(condition, Binds.AND)}"
        for i, condition in enumerate(block.where)
    ]
    lines += [printer.equation(name, body) for name, body in printer.equations()]
    parts = [_under(block.heading, "\n".join(lines)), *[printer.notes_text()] * block.with_notes]
    return "\n\n".join(filter(None, parts))


def _under(title: str, body: str) -> str:
    return f"{printable(title)}\n{textwrap.indent(body, '  ')}" if title and body else body
