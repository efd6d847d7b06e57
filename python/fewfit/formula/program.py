"""A model's results as expressions, with the inputs, steps and state that they need."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, TypeVar

from fewfit.formula.domain import is_partial
from fewfit.formula.expression import (
    READERS,
    Call,
    Cases,
    Derivative,
    Expr,
    Input,
    State,
    Step,
    Value,
)


@dataclass(frozen=True, eq=False)
class Output:
    """`name` is the target's for a prediction, and the class's for a probability."""

    name: str
    body: Expr
    role: Literal["prediction", "probability", "detail"] = "prediction"
    # What printouts show to the left of the equals sign in place of the name, such as ln(y).
    left: Expr | None = None


class Period(NamedTuple):
    length: float
    unit: str


Leaf = TypeVar("Leaf", bound=Expr)


@dataclass(frozen=True, eq=False)
class Program:
    outputs: Sequence[Output]
    # Each state with its value in the next call. All are assigned at once, after the outputs.
    updates: Sequence[tuple[State, Expr]] = ()
    # Expressions that are printed beside the outputs, so that what they read needs a name too.
    beside: Sequence[Expr] = ()
    # The time between calls of a sampled plant, whose states are earlier inputs and outputs.
    period: Period | None = None

    def reading(self, beside: Sequence[Expr]) -> "Program":
        return replace(self, beside=[*self.beside, *beside]) if beside else self

    def without_details(self) -> "Program":
        """Only the predictions."""
        has_details = len(self.predictions) < len(self.outputs)
        return replace(self, outputs=self.predictions) if has_details else self

    @property
    def predictions(self) -> list[Output]:
        return [output for output in self.outputs if output.role == "prediction"]

    @cached_property
    def states(self) -> list[State]:
        """One that has no update keeps its value."""
        return list(dict.fromkeys([*(state for state, _ in self.updates), *self.leaves(State)]))

    @cached_property
    def steps(self) -> list[Step]:
        """In the order in which they were made, so each comes after those it reads."""
        return sorted(self.leaves(Step), key=lambda step: step.order)

    @property
    def printed_steps(self) -> list[Step]:
        """Those that the outputs and updates need."""
        return replace(self, beside=()).steps if self.beside else self.steps

    @cached_property
    def inputs(self) -> list[Input]:
        used = {leaf.input for leaf in self._leaves if isinstance(leaf, READERS)}
        return sorted(used, key=lambda input: input.position)

    @cached_property
    def values(self) -> list[Value]:
        return sorted(self.leaves(Value), key=lambda value: value.input.position)

    @cached_property
    def keys(self) -> dict[Output, str]:
        """What exported code calls each output. These match the columns of `fewfit predict`."""
        keys = {o: o.name if o.role == "detail" else f"{o.role}_{o.name}" for o in self.outputs}
        if len(self.predictions) == 1:
            keys[self.predictions[0]] = "prediction"
        return keys | {output: f"rate_{output.name}" for output in self.outputs if self.time}

    @property
    def time(self) -> str | None:
        """The time's name, if each output is the rate of the column that it is named after."""
        sides = [output.left for output in self.outputs]
        times = [left.time for left in sides if isinstance(left, Derivative)]
        return times[0] if times and len(times) == len(sides) else None

    @property
    def forcing(self) -> list[Input]:
        """The inputs of such rates, other than their states and the time."""
        others = {self.time, *(output.name for output in self.outputs)}
        return [input for input in self.inputs if input.name not in others]

    def calls(self, op: str) -> bool:
        return op in self._contents[1]

    def may_be_undefined(self, expr: Expr) -> bool:
        return _may_be_undefined(expr, self._undefined_steps)

    @cached_property
    def _undefined_steps(self) -> set[Step]:
        found: set[Step] = set()
        for step in self.steps:
            if _may_be_undefined(step.body, found):
                found.add(step)
        return found

    def leaves(self, kind: type[Leaf]) -> list[Leaf]:
        return [leaf for leaf in self._leaves if isinstance(leaf, kind)]

    @property
    def _results(self) -> list[Expr]:
        sides = [side for o in self.outputs for side in (o.body, o.left) if side is not None]
        return [*sides, *(body for _, body in self.updates), *self.beside]

    @property
    def _leaves(self) -> dict[Expr, None]:
        return self._contents[0]

    @cached_property
    def _contents(self) -> tuple[dict[Expr, None], set[str]]:
        """The leaves in order of appearance, through steps too, and the operations."""
        found: dict[Expr, None] = {}
        operations = set()
        bodies = self._results

        def visit(expr: Expr) -> None:
            if isinstance(expr, Call):
                operations.add(expr.op)
            elif not isinstance(expr, Cases):
                if isinstance(expr, Step) and expr not in found:
                    bodies.append(expr.body)
                found[expr] = None
            for part in expr.parts:
                visit(part)

        for body in bodies:
            visit(body)
        return found, operations


def _may_be_undefined(expr: Expr, steps: set[Step]) -> bool:
    match expr:
        case Step():
            return expr in steps
        case State() | Value(fill=None):
            return True
        case Call(op, arguments) if is_partial(op, arguments):
            return True
    return any(_may_be_undefined(part, steps) for part in expr.parts)
