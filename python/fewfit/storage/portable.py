"""The parts of a model file that serve without the estimator: its description and its program."""

from typing import Any

from fewfit.formula.program import Program
from fewfit.storage.expressions import expression_reader, with_expressions
from fewfit.storage.records import from_plain


def portable_fields(model: Any, with_program: bool) -> dict[str, Any]:
    return {"description": model.describe(), "program": _program(model) if with_program else None}


def program_in(document: dict[str, Any]) -> Program | None:
    if (plain := from_plain(document.get("program"), dict | None, "program")) is None:
        return None
    return from_plain(plain, Program, "program", expression_reader(plain, "program"))


def _program(model: Any) -> dict[str, Any] | None:
    try:
        program = model.to_program()
    except ValueError:
        return None
    fields, expressions = with_expressions(program, Program)
    for plain, output in zip(fields["outputs"], program.outputs, strict=True):
        plain["key"] = program.keys[output]
    return fields | expressions
