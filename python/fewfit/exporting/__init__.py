"""Formulas and source code from fitted models."""

import re
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fewfit.base import Model
    from fewfit.formula.program import Program

# Each is a module in `languages` with a function `write(program, name)`.
LANGUAGES = ("python", "c", "excel", "latex", "sympy", "dot", "sql")


def export(model: "Model | Program", language: str, name: str | None = None) -> str:
    """A fitted model as source text that needs no fewfit.

    The text reads the user's own columns, and holds the model's handling of categories, missing
    values and bounds.

    Parameters
    ----------
    model : a fitted fewfit model
    language : {"python", "c", "excel", "latex", "sympy", "dot", "sql"}
    name : str, optional
        The prefix of C's types and functions ("model"), the table that SQL reads ("data"), or the
        name of the Graphviz graph. The other languages have no use for one.
    """
    from fewfit.exporting.source import program_of
    from fewfit.settings import check_choice

    check_choice("language", language.lower() if isinstance(language, str) else language, LANGUAGES)
    language = language.lower()
    if name is not None and language not in ("c", "sql", "dot"):
        raise ValueError(f"name is for c, sql and dot; a {language} export has none.")
    if language == "c" and name is not None and not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name):
        raise ValueError(f"name must be a C identifier, such as pump_model; got {name!r}.")
    write = import_module(f"fewfit.exporting.languages.{language}").write
    return write(program_of(model), *([] if name is None else [name]))
