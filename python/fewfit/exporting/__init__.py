"""Formulas and source code from fitted models."""

import re
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fewfit.exporting.source import Exportable

# Each is a module in `languages` with a function `write(program, name)`.
LANGUAGES = ("python", "c", "excel", "latex", "sympy", "dot", "sql")
# The language that each option is for, and its choices.
OPTIONS = {
    "dialect": ("sql", ("sqlite", "postgresql", "duckdb")),
    "precision": ("c", ("double", "single")),
}


def export(
    model: "Exportable",
    language: str,
    name: str | None = None,
    *,
    dialect: str | None = None,
    precision: str | None = None,
) -> str:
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
    dialect : {"sqlite", "postgresql", "duckdb"}, optional
        The database that SQL is written for. The default is SQLite.
    precision : {"double", "single"}, optional
        Whether C computes in `double`, the default, or in `float`.
    """
    from fewfit.exporting.precision import refuse_coarse_inputs
    from fewfit.exporting.source import program_of
    from fewfit.settings import check_choice

    check_choice("language", language.lower() if isinstance(language, str) else language, LANGUAGES)
    language = language.lower()
    if name is not None and language not in ("c", "sql", "dot"):
        raise ValueError(f"name is for c, sql and dot; a {language} export has none.")
    if language == "c" and name is not None and not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name):
        raise ValueError(f"name must be a C identifier, such as pump_model; got {name!r}.")
    given = {"name": name, "dialect": dialect, "precision": precision}
    given = {option: value for option, value in given.items() if value is not None}
    for option in OPTIONS.keys() & given.keys():
        own_language, choices = OPTIONS[option]
        if language != own_language:
            raise ValueError(f"`{option}=` is for {own_language}, not for {language}.")
        check_choice(option, given[option], choices)
    program = program_of(model)
    if precision == "single":
        refuse_coarse_inputs(model, program)
    return import_module(f"fewfit.exporting.languages.{language}").write(program, **given)
