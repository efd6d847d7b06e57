"""Models' descriptions as a self-contained page, a fragment for a notebook, or LaTeX."""

from fewfit.report.latex import latex
from fewfit.report.page import fragment, page

__all__ = ["fragment", "latex", "page"]
