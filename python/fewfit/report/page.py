"""Renders a model's document."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from sklearn.utils.validation import check_is_fitted

import fewfit
from fewfit.base import Model
from fewfit.discovery import Discovery
from fewfit.report import discoveries, models
from fewfit.report.parts import Document


def page(model: Model) -> str:
    """One HTML file that fetches nothing and runs no script."""
    template = _templates().get_template("page.html")
    return template.render(document=_document(model, pictures=True), version=fewfit.__version__)


def fragment(model: Model) -> str:
    """For a notebook cell: without the pictures, which take a second to draw."""
    template = _templates().get_template("article.html")
    return template.render(document=_document(model, pictures=False))


def _document(model: Model, pictures: bool) -> Document:
    check_is_fitted(model)
    if isinstance(model, Discovery):
        return discoveries.document(model.model_, pictures)
    return models.document(model, pictures)


@cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader("fewfit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
