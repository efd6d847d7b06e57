"""An expression multiplied out, as it is where none of its clamps acts."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping

from fewfit.formula.expression import Call, Cases, Expr, Number, Step, operand, product, total

# Coefficients by monomial, a monomial being the sorted positions of the factors that it multiplies.
Polynomial = dict[tuple[int, ...], float]
Rewrite = Callable[[Expr], Expr]

_HIGHEST_DEGREE = 64


class TooLarge(ValueError):
    pass


class Expander:
    """Whatever is no sum, product or whole power becomes one of `factors`.

    A leaf in `origins` is measured from there, so that its factor is such as (x − 2000).
    """

    def __init__(self, most_terms: int, origins: Mapping[Expr, float] | None = None) -> None:
        self.factors: list[Expr] = []
        # What was clamped, with its bounds.
        self.clamps: list[tuple[Expr, float, float]] = []
        self._most_terms, self._origins = most_terms, origins or {}
        self._known: dict[Expr, Polynomial] = {}

    def __call__(self, expr: Expr) -> Polynomial:
        # Two indicators of one test are not equal, but their tests may be.
        key = expr.parts[0] if _is_indicator(expr) else expr
        if key not in self._known:
            self._known[key] = self._expanded(expr)
        return self._known[key]

    def monomial(self, positions: tuple[int, ...], written: Rewrite = operand) -> Expr:
        powers = Counter(positions).items()
        return product(written(self.factors[i]) ** power for i, power in powers)

    def expression(self, polynomial: Polynomial, written: Rewrite = operand) -> Expr:
        """With the terms in order of degree, and each factor as `written` gives it."""
        ordered = sorted(polynomial, key=lambda monomial: (len(monomial), monomial))
        return total(polynomial[m] * self.monomial(m, written) for m in ordered)

    def _expanded(self, expr: Expr) -> Polynomial:
        match expr:
            case Number(value):
                return {(): value}
            case Step(body=body) if not isinstance(body, Cases):
                return self(body)
            case Call("clamp", [value, Number(low), Number(high)]):
                self.clamps.append((value, low, high))
                return self(value)
            case Call("+", terms):
                return self._collected(term for part in terms for term in self(part).items())
            case Call("*", factors):
                return self._product(factors)
            case Call("/", [top, Number(divisor)]) if divisor:
                return {monomial: value / divisor for monomial, value in self(top).items()}
            case Call("^", [base, Number(power)]) if power in range(2, _HIGHEST_DEGREE):
                return self._product([base] * int(power))
        origin = self._origins.get(expr, 0.0)
        self.factors.append(expr - origin if origin else operand(expr))
        return self._collected([((len(self.factors) - 1,), 1.0), ((), origin)])

    def _product(self, factors: Iterable[Expr]) -> Polynomial:
        result: Polynomial = {(): 1.0}
        for factor in factors:
            pairs = itertools.product(result.items(), self(factor).items())
            result = self._collected((self._joined(m, n), a * b) for (m, a), (n, b) in pairs)
        return result

    def _joined(self, left: tuple[int, ...], right: tuple[int, ...]) -> tuple[int, ...]:
        # A 0 or 1 is its own square.
        repeated = {i for i in right if i in left and _is_indicator(self.factors[i])}
        return tuple(sorted([*left, *(i for i in right if i not in repeated)]))

    def _collected(self, terms: Iterable[tuple[tuple[int, ...], float]]) -> Polynomial:
        sums: Polynomial = defaultdict(float)
        for monomial, coefficient in terms:
            sums[monomial] += coefficient
            too_many = len(sums) > self._most_terms or len(monomial) > _HIGHEST_DEGREE
            if too_many or not math.isfinite(sums[monomial]):
                raise TooLarge(
                    f"Expanded, this has over {self._most_terms} terms or a degree over "
                    f"{_HIGHEST_DEGREE}; take a smaller model with at_size()."
                )
        return {monomial: value for monomial, value in sums.items() if value}


def _is_indicator(expr: Expr) -> bool:
    return isinstance(expr, Call) and expr.op == "indicator"
