"""A small network as one polynomial in the user's units, for people to read."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fewfit.arrays import Floats
from fewfit.decimals import round_to, round_together
from fewfit.formula.evaluation import Evaluator
from fewfit.formula.expression import (
    Call,
    Cases,
    Expr,
    Step,
    Value,
    Within,
    cases,
    is_condition,
    let,
)
from fewfit.formula.polynomial import Expander, TooLarge
from fewfit.formula.program import Output, Program
from fewfit.gmdh.model import GMDHModel

_MOST_TERMS = 15
# A kink is written out at each use.
_MOST_KINKS = 6
_DRAWS = 512
# Rounding moves the polynomial by at most this share of the model's error. An exact model, and a
# classifier, count as having errors of these shares of their spread.
_ROUNDING_SHARE, _LEAST_ERROR, _CLASSIFIER_ERROR = 0.02, 1e-6, 0.05
# A column is measured from its middle if that is more than this many widths from zero.
_FAR = 3
# Of rows drawn from the training values, the share on which the polynomial must be the model.
_LEAST_AGREEMENT = 0.95


@dataclass(frozen=True)
class Expansion:
    program: Program
    # Where it is the model, to three digits.
    bounds: list[Within]
    # Whether nodes are bounded too, which some combinations of inputs within `bounds` may reach.
    bounds_nodes: bool


def expansion(program: Program, model: GMDHModel) -> Expansion | None:
    """None if the network is no polynomial, or a long one."""
    if program.calls("soft") or program.calls("asinh"):
        return None
    try:
        writer = _Writer(program, model)
        outputs = [
            writer.output(output, errors)
            for output, errors in zip(program.outputs, model.held_out_errors, strict=False)
        ]
    except TooLarge:
        return None
    return Expansion(Program(outputs), *writer.bounds()) if writer.is_faithful else None


class _Writer:
    def __init__(self, program: Program, model: GMDHModel) -> None:
        self._rows = _drawn_rows(model)
        self._relative_error = _CLASSIFIER_ERROR
        origins: dict[Expr, float] = {}
        for value in program.values:
            drawn = self._values(value)
            middle, width = float(np.median(drawn)), float(np.ptp(drawn))
            if abs(middle) > _FAR * width:
                origins[value] = round_to(middle, width)
        # Terms may cancel later, so there is room for more on the way.
        self._expand = Expander(4 * _MOST_TERMS, origins)
        for value in program.values:
            self._expand(value)
        self._steps: dict[Expr, Expr] = {}
        self._kinks = 0
        self.is_faithful = True

    def output(self, output: Output, errors: Floats) -> Output:
        if errors.size:
            spread = float(np.std(self._values(output.body))) or math.inf
            self._relative_error = float(np.clip(np.median(errors) / spread, _LEAST_ERROR, 1))
        return replace(output, body=self.write(output.body))

    def write(self, expr: Expr) -> Expr:
        """Links and decisions stay, and the sums inside them are multiplied out."""
        match expr:
            case Cases(branches, default):
                return cases([(self.write(c), result) for c, result in branches], default)
            case Call(op, arguments) if is_condition(expr) or op in ("exp", "max"):
                return Call(op, tuple(map(self.write, arguments)))
            case Step(name, body):
                if expr not in self._steps:
                    self._steps[expr] = let(name, self.write(body))
                return self._steps[expr]
        return self._polynomial(expr) if expr.parts else expr

    def _polynomial(self, expr: Expr, spread: float = 0) -> Expr:
        """Rounding goes by its own spread, unless that of a whole kink is given."""
        exact, polynomial = self._values(expr), self._expand(expr) or {(): 0.0}
        monomials = sorted(polynomial, key=len)
        spread = spread or float(np.std(exact))
        last = self._expand.monomial(monomials[-1])
        if isinstance(last, Call) and _is_kink(last) and monomials[:-1] in ([], [()]):
            return self._kink(last, polynomial[monomials[-1]], polynomial.get((), 0.0), spread)
        coefficients = np.array([polynomial[monomial] for monomial in monomials])
        terms = np.column_stack([self._values(self._expand.monomial(m)) for m in monomials])
        tolerance = _ROUNDING_SHARE * self._relative_error * spread
        agrees = np.isclose(terms @ coefficients, exact, rtol=1e-12, atol=tolerance)
        short = round_together(coefficients, terms, tolerance)
        is_short = np.count_nonzero(short) <= _MOST_TERMS
        self.is_faithful &= bool(is_short and agrees.mean() >= _LEAST_AGREEMENT)
        return self._expand.expression(
            dict(zip(monomials, short.tolist(), strict=True)),
            lambda factor: self._polynomial(factor) if _is_kink(factor) else factor,
        )

    def _kink(self, kink: Call, scale: float, offset: float, spread: float) -> Expr:
        """With the scale and the offset inside, and a kink of its own kind opened."""
        self._kinks += 1
        if self._kinks > _MOST_KINKS:
            raise TooLarge
        op = "min" if (kink.op == "min") == (scale > 0) else "max"
        sides: list[Expr] = []
        for argument in kink.arguments:
            side = self._polynomial(offset + scale * argument, spread)
            sides += side.arguments if isinstance(side, Call) and side.op == op else [side]
        return Call(op, tuple(sides))

    def bounds(self) -> tuple[list[Within], bool]:
        """The training ranges as far as no input is clamped, and whether a node may be, there."""
        low, high = np.nanmin(self._rows, axis=0), np.nanmax(self._rows, axis=0)
        inputs, nodes = set(), []
        for value, least, most in self._expand.clamps:
            if isinstance(value, Value):
                j = value.input.position
                low[j], high[j] = max(low[j], least), min(high[j], most)
                inputs.add(value.input)
            else:
                nodes.append((value, least, most))
        is_free = all(
            least <= reach[0] and reach[1] <= most
            for node, least, most in nodes
            for reach in Evaluator([node], len(low)).bounds(low, high)
        )
        bounds = []
        for input in sorted(inputs, key=lambda input: input.position):
            ends = low[input.position], high[input.position]
            step = 1 if input.column.kind == "date" and np.ptp(ends) > 100 else np.ptp(ends) / 100
            bounds.append(Within(input, round_to(ends[0], step), round_to(ends[1], step), "right"))
        return bounds, not is_free

    def _values(self, expr: Expr) -> Floats:
        return Evaluator([expr], self._rows.shape[1]).values(self._rows, n_jobs=1)[:, 0]


def _is_kink(expr: Expr) -> bool:
    """A monotone network's, and not a column's clamp at one end."""
    is_choice = isinstance(expr, Call) and expr.op in ("min", "max")
    return is_choice and not any(isinstance(part, Value) for part in expr.parts)


def _drawn_rows(model: GMDHModel) -> Floats:
    """Each used column takes its training quantiles, or its categories, independently."""
    random = np.random.default_rng(0)
    rows = np.zeros((_DRAWS, len(model.schema.columns)))
    used = [(i, model.design.regressors[i]) for i in model.used_regressors]
    for i, regressor in sorted(used, key=lambda pair: pair[1].kind == "missing"):
        column = rows[:, regressor.column]
        if regressor.kind == "value":
            column[:] = random.permutation(np.resize(model.quantiles_of([i])[0], _DRAWS))
        elif regressor.kind != "missing":
            categories = model.schema.columns[regressor.column].categories
            column[:] = random.integers(len(categories), size=_DRAWS)
        else:
            column[::8] = np.nan
    return rows
