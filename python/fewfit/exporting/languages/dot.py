"""A Graphviz picture of what reads what."""

import textwrap

from fewfit.formula.expression import READERS, Cases, Expr, State, Step, leaves
from fewfit.formula.program import Program
from fewfit.formula.text import TextPrinter
from fewfit.text import printable

# A picture is for looking at, so unlike the other exports it rounds and shortens.
_DIGITS = 4
_MOST_LINES = 40
_WIDTH = 100


def write(program: Program, name: str = "model") -> str:
    printer = TextPrinter(program, _DIGITS)
    nodes = [*program.inputs, *program.states, *program.steps, *program.outputs]
    ids = {node: f"n{i}" for i, node in enumerate(nodes)}
    lines = ["rankdir=LR;", 'node [fontname="Helvetica", shape=box, style="rounded,filled"];']

    def draw(node: object, title: str, colour: str, body: Expr | None = None) -> None:
        formula = [] if body is None else printer.equation(title, body).split("\n")
        label = _lines(formula) if isinstance(body, Cases) else _escaped(title)
        tooltip = _escaped(textwrap.shorten(" ".join(formula), 2000))
        lines.append(f'{ids[node]} [label="{label}", tooltip="{tooltip}", fillcolor="{colour}"];')
        if body is not None:
            connect(body, node)

    def connect(body: Expr, node: object, style: str = "") -> None:
        read = [leaf.input if isinstance(leaf, READERS) else leaf for leaf in leaves(body)]
        sources = dict.fromkeys(source for source in read if source in ids)
        lines.extend(f"{ids[source]} -> {ids[node]}{style};" for source in sources)

    for input in program.inputs:
        draw(input, input.name, "#D6EAF8")
    for variable in nodes:
        if isinstance(variable, State | Step):
            body = variable.body if isinstance(variable, Step) else None
            draw(variable, printer.names[variable], "#F4F4F4", body)
    for output, title in printer.outputs.items():
        draw(output, title, "#FBE3D0", output.body)
    for state, update in program.updates:
        connect(update, state, " [style=dashed, constraint=false]")
    return f'digraph "{_escaped(name)}" {{\n' + "".join(f"  {line}\n" for line in lines) + "}\n"


def _lines(formula: list[str]) -> str:
    shown = [line if len(line) <= _WIDTH else line[:_WIDTH] + "…" for line in formula[:_MOST_LINES]]
    return "".join(_escaped(line) + r"\l" for line in shown + ["…"] * (len(formula) > _MOST_LINES))


def _escaped(text: str) -> str:
    return printable(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
