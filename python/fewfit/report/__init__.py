"""Models as HTML: a self-contained page, or a fragment for a notebook."""

from fewfit.report.page import fragment, page

__all__ = ["fragment", "page"]
