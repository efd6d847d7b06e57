"""What a fitted model says about itself, as data. Text, HTML and LaTeX are printed from it."""

from fewfit.description.blocks import (
    Block,
    Description,
    Equations,
    Paragraph,
    Picture,
    Pictures,
    Section,
    Table,
)
from fewfit.description.text import as_text

__all__ = [
    "Block",
    "Description",
    "Equations",
    "Paragraph",
    "Picture",
    "Pictures",
    "Section",
    "Table",
    "as_text",
]
