"""Differential equations that a user typed, such as `dx/dt = r*x*(1 - x/K)`."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from fewfit.dynamics.ode.runs import Layout
from fewfit.dynamics.ode.system import state_names, variables
from fewfit.formula.expression import Expr, leaves
from fewfit.formula.parsing import MOST_CHARACTERS, read, refuse_near_names
from fewfit.table.names import Names
from fewfit.text import listed, quoted

_NAME = r"(`[^`]+`|[^\W\d][\w.]*)"
_FIRST = re.compile(rf"(?<![\w`])(?:d ?{_NAME} ?/ ?dt\b|{_NAME}['′])")
_SECOND = re.compile(rf"d(?:²|\^?2) ?{_NAME} ?/ ?dt(?:²|\^?2)|{_NAME}(?:''|′′|″)")


def read_form(
    form: Any, layout: Layout, constants: Collection[str]
) -> tuple[Layout, int, list[Expr]]:
    """The layout, with a clock if the equations read `t`; their order; and each state's rate."""
    sides = [(*_left_side(left, layout.measured), right) for left, right in _equations(form)]
    names = [name for name, _, _ in sides]
    if sorted(names) != sorted(layout.measured):
        raise ValueError(
            f"`form=` needs one equation for each of {listed(map(repr, layout.measured))}; it has "
            f"{'them for ' + listed(map(repr, names)) if names else 'none'}."
        )
    order = sides[0][1]
    if any(other != order for _, other, _ in sides):
        raise ValueError("The equations of `form=` must all be of first order, or all of second.")
    timed = layout if "t" in layout.measured + layout.inputs else replace(layout, clock="t")
    known, states = variables(timed, order), state_names(timed, order)
    rate_of = dict(zip(layout.measured, states[len(names) :], strict=False))

    def rate_name(found: re.Match[str]) -> str:
        name = (found[1] or found[2]).strip("`")
        return f"`{rate_of[name]}`" if name in rate_of else found[0]

    rights = {name: read(_FIRST.sub(rate_name, right), known) for name, _, right in sides}
    refuse_near_names(
        rights.values(), {n: v for n, v in known.items() if n != timed.clock}, constants
    )
    rates = [*(known[name] for name in rate_of.values()), *(rights[n] for n in layout.measured)]
    reads_time = any(leaf == known["t"] for rate in rates for leaf in leaves(rate))
    return timed if reads_time else layout, order, rates


def states_in(form: Any, columns: Sequence[str]) -> list[str]:
    return [_left_side(left, columns)[0] for left, _ in _equations(form)]


def _equations(form: Any) -> list[tuple[str, str]]:
    lines = (
        [f"{left} = {right}" for left, right in form.items()] if isinstance(form, Mapping) else form
    )
    lines = [lines] if isinstance(lines, str) else lines
    if not isinstance(lines, Sequence) or not all(isinstance(line, str) for line in lines):
        raise ValueError("`form=` takes text such as 'dx/dt = -k*x', or a list or dict of such.")
    equations = []
    for line in (part for text in lines for part in re.findall(r"(?:`[^`]*`|[^;\n])+", text)):
        sides = re.fullmatch(r"((?:`[^`]*`|[^=`])+)=(.*)", line[: 2 * MOST_CHARACTERS], re.DOTALL)
        if sides:
            equations.append((sides[1].strip(), sides[2].strip()))
        elif line.strip():
            raise ValueError(f"{quoted(line.strip())} needs a left side, as in 'dx/dt = -k*x'.")
    return equations


def _left_side(text: str, names: Sequence[str]) -> tuple[str, int]:
    """The state and the order. A state's name alone stands for its first derivative."""
    for order, pattern in (2, _SECOND), (1, _FIRST):
        if text not in names and (found := pattern.fullmatch(text)):
            return _state((found[1] or found[2]), names), order
    return _state(text, names), 1


def _state(written: str, names: Sequence[str]) -> str:
    name = written.strip("`")
    if (found := Names(names).get(name)) is None:
        raise ValueError(
            f"`form=` has an equation for {quoted(name)}, but the measured states are "
            f"{listed(map(repr, names))}. Every state must be measured, but for the "
            "rates in equations of second order."
        )
    return found
