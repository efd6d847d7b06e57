"""Renders a model's description."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from sklearn.utils.validation import check_is_fitted

import fewfit
from fewfit.base import Model
from fewfit.description import Equations, Paragraph, Pictures, Table
from fewfit.report.formulas import typeset
from fewfit.report.pictures import drawn


def page(model: Model) -> str:
    """One HTML file that fetches nothing and runs no script."""
    template = _templates().get_template("page.html")
    return template.render(_contents(model), with_pictures=True, version=fewfit.__version__)


def fragment(model: Model) -> str:
    """For a notebook cell: without the pictures, which take a second to draw."""
    return _templates().get_template("article.html").render(_contents(model), with_pictures=False)


def _contents(model: Model) -> dict[str, Any]:
    check_is_fitted(model)
    described = model.description()
    return {
        "kicker": described.kind if described.headline else f"fewfit {type(model).__name__}",
        "title": described.headline or described.kind,
        "blocks": described.blocks,
    }


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("fewfit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["instance"] = isinstance
    environment.globals.update(typeset=typeset, drawn=drawn)
    environment.globals.update(
        Equations=Equations, Paragraph=Paragraph, Pictures=Pictures, Table=Table
    )
    return environment
