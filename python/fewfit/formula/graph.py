"""Expressions as a graph, in which a part that is used twice stands once."""

from collections.abc import Iterable, Iterator

from fewfit.formula.expression import Expr, Step


def reads(expr: Expr) -> tuple[Expr, ...]:
    return (expr.body,) if isinstance(expr, Step) else expr.parts


def in_order(roots: Iterable[Expr]) -> list[Expr]:
    """Every object that the roots reach, through steps too, each after those that it reads."""
    done: dict[int, Expr] = {}
    # A chain of steps can be longer than Python lets calls nest.
    opened: list[tuple[Expr | None, Iterator[Expr]]] = [(None, iter(roots))]
    while opened:
        for expr in opened[-1][1]:
            if id(expr) in done:
                continue
            if parts := reads(expr):
                opened.append((expr, iter(parts)))
                break
            done[id(expr)] = expr
        else:
            if (finished := opened.pop()[0]) is not None:
                done[id(finished)] = finished
    return list(done.values())
