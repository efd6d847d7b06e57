"""The report of a discovery."""

from dataclasses import replace

import pandas as pd

from fewfit.discovery import wording
from fewfit.discovery.findings import RULES, Findings
from fewfit.plot import discovery as plots
from fewfit.report import models
from fewfit.report.parts import Document, Figure, Section, Table
from fewfit.text import counted

_ROWS_SHOWN = 30


def document(findings: Findings, pictures: bool) -> Document:
    outcome = findings.outcome
    sections = [_variables(findings)] if outcome.variables else []
    if outcome.rules is not None and outcome.method != RULES:
        sections.append(replace(models.body(outcome.rules), title=wording.rules_title(findings)))
    model = models.body(outcome.model, wording.model_text(outcome))
    sections.append(replace(model, title=f"The model: {outcome.method}"))
    if pictures and outcome.variables:
        sections += models.pictures(outcome.model)
    sections += [_scores(findings, pictures), _columns(findings)]
    return Document(
        "fewfit discover",
        wording.headline(findings),
        wording.verdict(findings),
        wording.cautions(findings),
        sections,
    )


def _variables(findings: Findings) -> Section:
    variables = findings.outcome.variables
    shown = variables[:_ROWS_SHOWN]
    largest = shown[0].importance or 1
    table = Table.of(
        pd.DataFrame(
            [(v.name, f"{v.importance:.1%}") for v in shown], columns=["variable", "importance"]
        ),
        numeric=[1],
        bars=[variable.importance / largest for variable in shown],
    )
    more = f" {len(variables) - len(shown):,} more are not shown." if variables != shown else ""
    note = "Importance is each one's share of the change in the result when it is scrambled."
    return Section("Variables", table=table, footnote=note + more)


def _scores(findings: Findings, pictures: bool) -> Section:
    outcome = findings.outcome
    frame = wording.scores(findings)
    roles = frame.pop("")
    frame["model"] += roles.map(lambda role: f" ({role})" if role else "")
    figures = []
    if pictures:
        figures.append(Figure.of("Held-out rows.", plots.held_out(findings, models.small_axes())))
    if pictures and outcome.task != "clustering":
        errors = plots.comparison(findings, models.small_axes())
        figures.append(Figure.of("Shorter is better.", errors))
    return Section(
        "How good it is",
        [f"Scored on {outcome.evidence.scheme}."],
        Table.of(frame, chosen=0),
        figures=figures,
        footnote="Size counts the numbers and conditions in a formula." if "size" in frame else "",
    )


def _columns(findings: Findings) -> Section:
    used = {variable.name for variable in findings.outcome.variables}
    rows = [
        (
            column.name,
            column.kind,
            column.missing,
            f"left out: {column.reason}"
            if column.reason
            else {"input": "used" if column.name in used else "not needed"}.get(column.role)
            or column.role,
        )
        for column in findings.survey.columns
    ]
    more = len(rows) - _ROWS_SHOWN
    if more > 0:
        rows = sorted(rows, key=lambda row: (row[3] == "not needed", row[3] == "used"))
    frame = pd.DataFrame(rows[:_ROWS_SHOWN], columns=["column", "type", "missing", "role"])
    return Section(
        "What was read",
        [" ".join(wording.what_was_read(findings.survey))],
        Table.of(frame),
        footnote=f"And {counted(more, 'more column')}." if more > 0 else "",
    )
