"""What an equation says about itself."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from fewfit.description import (
    Block,
    Description,
    Equations,
    Paragraph,
    Picture,
    Pictures,
    Section,
    Table,
    as_text,
)
from fewfit.equation.model import Equation, EquationModel, Path
from fewfit.formula.expression import Number
from fewfit.formula.program import Output, Program
from fewfit.formula.text import CALENDAR_DAYS, date_text, expression_text
from fewfit.prediction.profile import Profile
from fewfit.table.schema import Column
from fewfit.text import cell, counted, listed, span

_MOST_CONSTANTS_LISTED = 30


def formula_text(names: Sequence[str], equations: Sequence[Equation], notes: bool = True) -> str:
    return as_text([_equations(names, equations, notes)])


def described(estimator: Any, names: Sequence[str]) -> Description:
    model: EquationModel = estimator.model_
    blocks: list[Block] = []
    for name, path in zip(names, model.paths, strict=True):
        blocks += [_equations([name], [path.equation]), *about(model, name, path)]
    blocks += ranges(model, estimator.profile_)
    return Description("An equation", [*blocks, *pictures(estimator)])


def about(model: EquationModel, name: str, path: Path) -> list[Block]:
    """The constants and errors of a path's equation, and what else the data allows."""
    equation, found = path.equation, path.equations[path.found]
    blocks: list[Block] = [*_constants(equation), Paragraph(_facts(model, path))]
    if cautions := _cautions(equation):
        blocks.append(Paragraph(cautions, "caution"))
    if equation is path.given:
        comparison = (
            f"The search found this, with {counted(found.size, 'constant')} and "
            f"{_error(model, found)}:"
        )
        blocks += [Paragraph(comparison), _equations([name], [found], notes=False)]
    if path.rivals and path.chosen in (None, path.found):
        forms = "this form" if len(path.rivals) == 1 else "these forms"
        blocks.append(Paragraph(f"The data cannot tell that from {forms}:"))
        blocks += [_equations([name], [rival], notes=False) for rival in path.rivals]
    return blocks


def ranges(model: EquationModel, profile: Profile) -> list[Paragraph]:
    spans = [
        f"{column.name} from {_range(column, each.low, each.high)}"
        for each in profile.ranges
        if (column := model.schema.columns[each.column]).kind != "category"
    ]
    sentence = f"The data covered {listed(spans, most=len(spans))}."
    return [Paragraph(sentence, "prose")] * bool(spans)


def pictures(estimator: Any) -> list[Block]:
    model: EquationModel = estimator.model_
    if len(model.paths) > 1 or len(model.paths[0].equations) < 2:
        return []
    caption = "The error of the best equation at each size."
    (name,), (path,) = estimator._left_sides(), model.paths
    blocks: list[Block] = [Pictures([Picture("equation.path", estimator, caption)])]
    for equation in path.equations:
        heading = f"With {counted(equation.size, 'constant')}, and {_error(model, equation)}:"
        blocks += [Paragraph(heading), _equations([name], [equation], notes=False)]
    return [Section("Other sizes", blocks, "pages")]


def _equations(
    names: Sequence[str], equations: Sequence[Equation], notes: bool = True
) -> Equations:
    outputs = [Output(name, e.body) for name, e in zip(names, equations, strict=True)]
    return Equations(Program(outputs), with_notes=notes)


def _constants(equation: Equation) -> list[Table]:
    frame = pd.DataFrame(
        {
            "constant": equation.names,
            "value": [expression_text(Number(value)) for value in equation.printed.tolist()],
            "standard error": list(map(_two_digits, equation.standard_errors.tolist())),
        }
    )
    # The search's own names for its constants appear nowhere in the formula.
    if equation.length is not None and len(equation.names) == equation.size:
        frame = frame.drop(columns="constant").rename(columns={"value": "constant"})
    more = len(frame) - _MOST_CONSTANTS_LISTED
    footnote = f"`constants_` has {more} more." if more > 0 else ""
    table = Table(
        frame.head(_MOST_CONSTANTS_LISTED),
        footnote=footnote,
        numeric=(frame.shape[1] - 2, frame.shape[1] - 1),
    )
    return [table] * (len(frame) > 0)


def _two_digits(value: float) -> str:
    return expression_text(Number(float(f"{value:.2g}"))) if math.isfinite(value) else "unknown"


def _error(model: EquationModel, equation: Equation) -> str:
    if model.classes is not None:
        return f"a log loss of {equation.score:.3g}"
    if equation.relative:
        return f"a typical error of {_two_digits(100 * equation.score)}%"
    return f"a typical error (RMSE) of {cell(equation.score)}"


def _facts(model: EquationModel, path: Path) -> list[str]:
    equation, loss = path.equation, model.loss
    facts = [f"Fitted to {counted(equation.rows, 'row')}, with {_error(model, equation)} on them."]
    if loss.name == "quantile":
        facts.append(f"It gives the {loss.quantile:g} quantile.")
    if path.slips:
        facts.append(
            f"Left out as slips, being extreme and unexplained: row {listed(map(str, path.slips))}."
        )
    return facts


def _cautions(equation: Equation) -> list[str]:
    pole = "The equation may be undefined for some combinations of values within the ranges."
    return [*equation.cautions, *[pole] * (not equation.finite)]


def _range(column: Column, low: float, high: float) -> str:
    if column.kind == "date" and max(-low, high) <= CALENDAR_DAYS:
        return f"{date_text(low)} to {date_text(high)}"
    return span(low, high)
