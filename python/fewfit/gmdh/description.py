"""What a GMDH model says about itself."""

from collections import defaultdict
from typing import Any

import numpy as np

from fewfit.description import Block, Description, Equations, Paragraph, Picture, Pictures
from fewfit.formula.expression import Number, Within
from fewfit.formula.text import CALENDAR_DAYS, date_text, expression_text
from fewfit.gmdh.expansion import Expansion, expansion
from fewfit.text import listed

_EFFECTS_SHOWN = 6


def described(estimator: Any) -> Description:
    return Description(
        "A polynomial network",
        [*equations(estimator), *outlier_notes(estimator), *pictures(estimator)],
    )


def equations(estimator: Any, expand: bool = True) -> list[Block]:
    program = estimator.to_program().without_details()
    short = expansion(program, estimator.model_) if expand else None
    if short is None:
        return [Equations(program)]
    return [Equations(short.program), *_footnote(short)]


def _footnote(short: Expansion) -> list[Paragraph]:
    ranges = [f"{t.input.name} from {_end(t, t.low)} to {_end(t, t.high)}" for t in short.bounds]
    clauses = [f"for {listed(ranges, most=len(ranges))}"] * bool(ranges)
    clauses += ["in combinations like those in training"] * short.bounds_nodes
    sentences = [
        f"This holds {', '.join(clauses)}.",
        "Further out the network is clamped, as formula(expand=False) and the exports show.",
    ]
    return [Paragraph(sentences, "footnote")] * bool(clauses)


def _end(test: Within, bound: float) -> str:
    is_date = test.input.column.kind == "date" and abs(bound) <= CALENDAR_DAYS
    return date_text(bound) if is_date else expression_text(Number(bound))


def outlier_notes(estimator: Any) -> list[Paragraph]:
    model, used = estimator.model_, estimator.used_columns()
    rows: dict[tuple[bool, str], list[int]] = defaultdict(list)
    for outlier in model.outliers:
        if outlier.column is None or used[outlier.column]:
            rows[outlier.column is None, model.name_of(outlier)].append(outlier.row)
    notes = []
    for (is_target, name), own in sorted(rows.items(), reverse=True):
        treatment = "left out, as no column explains it" if is_target else "fitted on their own"
        where = f"{'rows' if len(own) > 1 else 'row'} {listed(map(str, own))} (counting from 0)"
        text = f"{name} is far from its other values in {where}: {treatment}."
        notes.append(Paragraph(text, role="caution" if is_target else "footnote"))
    return notes


def pictures(estimator: Any) -> list[Pictures]:
    used, names = estimator.used_columns(), estimator.model_.schema.names
    if not used.any():
        return []
    caption = "Each node combines the two that it reads; orange lines are the terms of the sum."

    def effects() -> list[Picture]:
        strongest = [j for j in np.argsort(-estimator.feature_importances_) if used[j]]
        return [
            Picture("gmdh.effect", estimator, options={"variable": names[j]})
            for j in strongest[:_EFFECTS_SHOWN]
        ]

    note = "Averaged over the values that each of the other variables had in training."
    return [
        Pictures([Picture("gmdh.network", estimator, caption, wide=True)], "The network"),
        Pictures(effects, "Each variable's effect", note, same_scale=True),
    ]
