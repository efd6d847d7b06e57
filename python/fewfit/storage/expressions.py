"""Records that hold expressions. Those stand in one list of nodes, and go by their positions."""

import math
import re
from typing import Any

from fewfit._core import formula as core
from fewfit.formula import expression
from fewfit.formula.expression import (
    Call,
    Cases,
    Expr,
    Input,
    Label,
    Number,
    OneOf,
    Step,
    Value,
    Within,
    is_condition,
)
from fewfit.formula.graph import in_order, reads
from fewfit.storage.records import (
    ReadOwn,
    WriteOwn,
    fields_from_plain,
    fields_to_plain,
    from_plain,
    nothing_own,
    to_plain,
)

# Printers recurse into an expression, and write out at each use any part that is not a step.
MAX_DEPTH = 100
MAX_WRITTEN_OUT = 5_000_000

_KINDS = {
    re.sub("(?<=.)([A-Z])", r"_\1", kind.__name__).lower(): kind
    for kind in Expr.__subclasses__()
    if kind.__module__ == expression.__name__
}
_NAMES = {kind: name for name, kind in _KINDS.items()}
# The core's operations for what are kinds of their own here.
_NOT_CALLS = ("number", "input", "parameter", "missing", "one_of", "cases")
_LOGIC = ("and", "or", "not", "indicator")


def with_expressions(
    value: Any, annotation: Any, own: WriteOwn = nothing_own
) -> tuple[Any, dict[str, Any]]:
    """The plain value, and the `inputs` and `nodes` of its expressions if it has any.

    `own` also sees each node but numbers and calls, and may give another expression in its place.
    """
    roots: list[Expr] = []

    def collect(part: Any) -> Any:
        return roots.append(part) if isinstance(part, Expr) else own(part)

    plain = to_plain(value, collect, annotation)
    if not roots:
        return plain, {}
    # Steps are printed in the order in which they were made, which loading will repeat.
    steps = sorted((e for e in in_order(roots) if isinstance(e, Step)), key=lambda s: s.order)
    ordered = in_order([*steps, *roots])
    positions = {id(expr): position for position, expr in enumerate(ordered)}
    inputs: dict[tuple[int, str], Input] = {}
    input_positions: dict[tuple[int, str], int] = {}

    def refer(part: Any) -> Any:
        if isinstance(part, Input):
            inputs.setdefault(key := (part.position, part.name), part)
            return input_positions.setdefault(key, len(input_positions))
        return positions[id(part)] if isinstance(part, Expr) else own(part)

    def fields(expr: Expr) -> dict[str, Any]:
        # Nearly all nodes are of these two kinds.
        if type(expr) is Number:
            return {"value": expr.value, "exact": expr.exact}
        if type(expr) is Call:
            return {"op": expr.op, "arguments": [positions[id(part)] for part in expr.arguments]}
        other = own(expr)
        node = fields_to_plain(expr if other is NotImplemented else other, refer)
        node.pop("order", None)
        return node

    nodes = [{"kind": _NAMES[type(expr)], **fields(expr)} for expr in ordered]
    plain = to_plain(value, refer, annotation)
    return plain, {"inputs": to_plain(list(inputs.values()), own), "nodes": nodes}


def expression_reader(plain: dict[str, Any], at: str) -> ReadOwn:
    """Builds and checks the `nodes`, and gives the reader of fields that refer to them."""
    inputs = from_plain(plain.get("inputs", []), list[Input], f"{at}.inputs")
    nodes: list[Expr] = []

    def referred(kind: Any, position: Any) -> Any:
        if not issubclass(kind, Expr | Input):
            return NotImplemented
        known, noun = (inputs, "input") if kind is Input else (nodes, "node")
        if type(position) is not int or not 0 <= position < len(known):
            raise ValueError(f"`{at}` refers to {noun} {position!r}, which does not come before")
        if not isinstance(known[position], kind):
            raise ValueError(f"node {position} of `{at}` should be a {_NAMES[kind]}")
        return known[position]

    for i, node in enumerate(from_plain(plain.get("nodes", []), list[dict], f"{at}.nodes")):
        if (kind := _KINDS.get(node.get("kind"))) is None:
            raise ValueError(f"node {i} of `{at}` is of an unknown kind, {node.get('kind')!r}")
        expr = fields_from_plain(node, kind, f"{at}.nodes[{i}]", referred)
        nodes.append(Step(expr.name, expr.body) if isinstance(expr, Step) else expr)
    _check(nodes, inputs, at)
    return referred


def _check(nodes: list[Expr], inputs: list[Input], at: str) -> None:
    if any(source.position < 0 for source in inputs):
        raise ValueError(f"an input of `{at}` has a negative position")
    categories = {id(source): set(source.column.categories) for source in inputs}
    positions = {id(expr): position for position, expr in enumerate(nodes)}
    depths: list[int] = []
    sizes: list[int] = []
    labels: set[int] = set()
    for i, expr in enumerate(nodes):
        parts = [positions[id(part)] for part in expr.parts]
        depths.append(1 + max((depths[part] for part in parts), default=0))
        sizes.append(min(1 + sum(sizes[part] for part in parts), MAX_WRITTEN_OUT + 1))
        if fault := _fault(expr, categories, labels):
            raise ValueError(f"node {i} of `{at}` {fault}")
        if isinstance(expr, Label) or (isinstance(expr, Cases) and id(expr.default) in labels):
            labels.add(id(expr))
    if max(depths, default=0) > MAX_DEPTH:
        raise ValueError(f"an expression of `{at}` is nested over {MAX_DEPTH} levels deep")
    in_steps = sum(sizes[positions[id(expr.body)]] for expr in nodes if isinstance(expr, Step))
    if max([in_steps, *sizes]) > MAX_WRITTEN_OUT:
        raise ValueError(f"`{at}` has over {MAX_WRITTEN_OUT:,} parts once it is written out")
    # The core knows the operations, and how many arguments each takes.
    calls = [
        (expr.op, [positions[id(part)] for part in expr.parts])
        if isinstance(expr, Call)
        else ("number", [])
        for expr in nodes
    ]
    core.Formula(0, 0, [(*call, 0.0, 0, (), False) for call in calls], [])


def _fault(expr: Expr, categories: dict[int, set[str]], labels: set[int]) -> str | None:
    """`labels` holds the identities of the nodes that give a class label."""
    match expr:
        case Number(value) | Value(fill=float(value)) if not math.isfinite(value):
            return "holds a number that is not finite"
        case OneOf(source, names) if not names or not categories[id(source)].issuperset(names):
            return "tests for a category that its column lacks"
        case Within() if not expr.bounds:
            return "has no bound"
        case Call(op) if op in _NOT_CALLS:
            return f"calls {op!r}, which is no function"
        case Call(op, arguments) if any(is_condition(a) != (op in _LOGIC) for a in arguments):
            return "mixes numbers and conditions"
        case Cases(branches) if not branches or not all(is_condition(c) for c, _ in branches):
            return "has a branch without a condition"
        case Cases(branches, default):
            mixed = any((id(result) in labels) != (id(default) in labels) for _, result in branches)
            return "mixes numbers and labels" if mixed else None
    if isinstance(expr, Value | Within):
        return "reads a category as a number" if expr.input.column.kind == "category" else None
    return "computes with a label" if any(id(part) in labels for part in reads(expr)) else None
