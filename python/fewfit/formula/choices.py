"""Expressions that pick a class or a cluster."""

from collections.abc import Sequence

from fewfit.formula.expression import (
    Expr,
    Label,
    Operand,
    apply,
    cases,
    let,
    maximum,
    minimum,
    total,
)
from fewfit.formula.program import Output


def choose(index: Expr, results: Sequence[Operand], first: int = 0) -> Expr:
    """results[index − first]. `index` should be a step."""
    return cases(((index.equals(i), r) for i, r in enumerate(results[:-1], first)), results[-1])


def at_largest(scores: Sequence[Expr], results: Sequence[Operand]) -> Expr:
    """The result that goes with the largest score, the first on a tie. Scores should be steps."""
    best = scores[1] if len(scores) == 2 else let("largest", maximum(scores))
    return cases(zip([score >= best for score in scores], results[:-1], strict=False), results[-1])


def at_smallest(scores: Sequence[Expr], results: Sequence[Operand]) -> Expr:
    best = scores[1] if len(scores) == 2 else let("smallest", minimum(scores))
    return cases(zip([score <= best for score in scores], results[:-1], strict=False), results[-1])


def softmax_outputs(
    target: str, labels: Sequence[bool | int | float | str], scores: Sequence[Operand]
) -> list[Output]:
    """The class of largest score, and each class's probability."""
    steps = [let(f"score({label})", score) for label, score in zip(labels, scores, strict=True)]
    best = let("largest", maximum(steps))
    shares = [
        let(f"share({label})", apply("exp", step - best))
        for label, step in zip(labels, steps, strict=True)
    ]
    branches = [(step >= best, Label(label)) for step, label in zip(steps, labels, strict=True)]
    prediction = cases(branches[:-1], Label(labels[-1]))
    return [Output(target, prediction), *probability_outputs(labels, shares)]


def probability_outputs(labels: Sequence[object], shares: Sequence[Expr]) -> list[Output]:
    """Each class's share of the shares, which should be steps."""
    all_shares = let("shares", total(shares))
    return [
        Output(str(label), share / all_shares, "probability")
        for label, share in zip(labels, shares, strict=True)
    ]
