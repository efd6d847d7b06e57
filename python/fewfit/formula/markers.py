"""Programs that read a marker, such as −9999, as a missing value."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from fewfit.formula.expression import (
    Call,
    Expr,
    Input,
    Missing,
    Value,
    Within,
    any_of,
    cases,
    let,
    operand,
)
from fewfit.formula.program import Program
from fewfit.formula.substitution import substitution

_UNDEFINED = Call("/", (operand(0), operand(0)))


def reading_markers(program: Program, markers: Mapping[str, Sequence[float]]) -> Program:
    """For a program without state. `markers` are by the column's name, and none is 0."""
    filled = {value.input: value for value in program.values if value.fill is not None}

    def is_marked(source: Input) -> Expr:
        value = filled.get(source, Value(source, 0.0, complete=True))
        return any_of(value.equals(marker) for marker in markers[source.name])

    changes: dict[Expr, Expr] = {}
    for value in program.values:
        if value.input.name in markers:
            gap = _UNDEFINED if value.fill is None else value.fill
            body = cases([(is_marked(value.input), gap)], value)
            changes[value] = let(f"{value.input.name}_read", body)
    tests: list[Missing | Within] = [*program.leaves(Missing), *program.leaves(Within)]
    for test in tests:
        if test.input.name in markers:
            marked = is_marked(test.input)
            changes[test] = test | marked if isinstance(test, Missing) else test & ~marked
    if not changes:
        return program
    changed = substitution(changes)
    return replace(program, outputs=[replace(o, body=changed(o.body)) for o in program.outputs])
