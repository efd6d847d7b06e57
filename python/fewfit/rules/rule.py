"""A rule as the user sees it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from fewfit.arrays import Floats
from fewfit.description import Table
from fewfit.rules.conditions import Branch, Condition
from fewfit.table.targets import Classes, Label
from fewfit.text import printable


@dataclass(frozen=True)
class Rule:
    """If all `conditions` hold, the class is `label`.

    `rows` is the weight of the training rows that this rule decides, `coverage` their share of all,
    and `error` the share of them that are of another class. `number` counts from 1.
    """

    number: int
    conditions: tuple[Condition, ...]
    label: Label
    rows: float
    coverage: float
    error: float
    # By class.
    probabilities: tuple[float, ...]

    @property
    def premise(self) -> str:
        return " and ".join(map(str, self.conditions)) or "otherwise"

    @property
    def typeset_premise(self) -> str:
        return " and ".join(c.text(typeset=True) for c in self.conditions) or "otherwise"

    def __str__(self) -> str:
        label = printable(str(self.label))
        return f"if {self.premise} then {label}" if self.conditions else f"otherwise {label}"

    def __repr__(self) -> str:
        return f"<Rule {self.number}: {self}>"


def numbered_rules(
    branches: Sequence[Branch], probabilities: Floats, classes: Classes, first: int = 1
) -> list[Rule]:
    total = sum(sum(branch.counts) for branch in branches)
    rules: list[Rule] = []
    for branch, shares in zip(branches, probabilities.tolist(), strict=True):
        rows = sum(branch.counts)
        best = shares.index(max(shares))
        error = 1 - branch.counts[best] / rows if rows else 0.0
        coverage = rows / total if total else 0.0
        number, label = first + len(rules), classes.labels[best]
        rules.append(Rule(number, branch.conditions, label, rows, coverage, error, tuple(shares)))
    return rules


def rule_frame(rules: Sequence[Rule]) -> pd.DataFrame:
    return pd.DataFrame(
        [(r.number, r.premise, r.label, r.rows, r.coverage, r.error) for r in rules],
        columns=["rule", "conditions", "class", "rows", "coverage", "error"],
    )


def rule_table(rules: Sequence[Rule]) -> Table:
    shares = {
        "covers": percentages(rule.coverage for rule in rules),
        " error": percentages(rule.error for rule in rules),
    }
    plain = {"rule": [rule.number for rule in rules], **shares, "": list(map(str, rules))}
    sides = {"if": [r.typeset_premise for r in rules], "then": [str(r.label) for r in rules]}
    return Table(pd.DataFrame(plain), typeset=pd.DataFrame(sides | shares), numeric=(2, 3))


def percentages(shares: Iterable[float]) -> list[str]:
    """Of equal width."""
    return [f"{share:6.1%}" for share in shares]
