"""A discovery in plain words, for the terminal and the report alike."""

import pandas as pd

from fewfit.discovery.findings import GMDH, LINEAR, RULES, Evidence, Findings, Outcome, Survey
from fewfit.table.roles import reasons
from fewfit.text import cell, counted, listed
from fewfit.validation.scores import Score, score_table

# Errors that differ by a smaller share are called the same.
_SAME = 0.02
_IN_TIME = ("dynamics", "series")
_ARTICLES = {RULES: "a list of rules", "linear ARX": "a linear ARX model", GMDH: "a GMDH network"}


def headline(findings: Findings) -> str:
    outcome, survey = findings.outcome, findings.survey
    names = [variable.name for variable in outcome.variables]
    inputs = len(survey.named("input"))
    which = listed(names, most=3)
    if len(names) < inputs:
        which = f"{len(names):,} of {counted(inputs, 'variable')}: {which}"
    if outcome.task == "clustering":
        count = outcome.model.n_clusters_
        if outcome.found:
            return f"The rows form {count} separate groups, told apart by {which}."
        return (
            f"No clear gaps part the rows into groups. They divide into {count} parts, by {which}."
        )
    (target,) = survey.named("target")
    if not outcome.found:
        return f"Nothing was found: no small model predicts {target} from this table."
    if outcome.task in _IN_TIME:
        return f"{target} follows from its own past" + (f" and {which}." if names else ".")
    return f"{target} is predicted by {which}."


def verdict(findings: Findings) -> list[str]:
    """What the model is, how good it is, and what its readability costs."""
    outcome = findings.outcome
    evidence = outcome.evidence
    if outcome.task == "clustering":
        return [
            f"A few rules put {evidence.chain.accuracy:.0%} of new rows in their cluster.",
            "Columns were scaled to equal spread, so that their units do not decide.",
        ]
    if not outcome.found:
        return [
            f"On rows that they did not see, the models did no better than "
            f"{evidence.constant.model}, or no better than luck allows.",
            "Do not rely on the model below."
            if outcome.task in _IN_TIME
            else "The model below is that constant.",
            "More rows or other variables may show more.",
        ]
    if outcome.task == "series":
        return [_quality(evidence, "In forecasts"), _cost(evidence, outcome.method)]
    kind = _ARTICLES.get(outcome.method, f"a {outcome.method}")
    return [
        f"The simplest model that is as good as the best is {kind}.",
        _quality(evidence, "Run on its own" if outcome.task == "dynamics" else "On new rows"),
        _cost(evidence, outcome.method),
    ]


def cautions(findings: Findings) -> list[str]:
    outcome = findings.outcome
    if not outcome.giveaways:
        return list(outcome.remarks)
    one = len(outcome.giveaways) == 1
    giveaway = (
        f"{listed(outcome.giveaways)} {'alone gives' if one else 'each give'} the target away. If "
        f"that is a leak, such as a copy or a later measurement, leave {'it' if one else 'them'} "
        "out with --ignore."
    )
    return [giveaway, *outcome.remarks]


def what_was_read(survey: Survey) -> list[str]:
    kinds = pd.Series([column.kind for column in survey.columns]).value_counts()
    lines = [
        f"Read {counted(survey.rows + survey.rows_without_target, 'row')} and "
        f"{counted(len(survey.columns), 'column')} "
        f"({', '.join(f'{kind}: {count:,}' for kind, count in kinds.items())})."
    ]
    if gaps := [f"{c.name} ({c.missing:,})" for c in survey.columns if c.missing]:
        lines.append(f"Values are missing in {listed(gaps, most=5)}.")
    if survey.rows_without_target:
        lines.append(f"Left out {counted(survey.rows_without_target, 'row')} with no target.")
    if left_out := {c.name: c.reason for c in survey.columns if c.role == "left out"}:
        lines.append(f"Left out {reasons(left_out)}.")
    return lines


def model_text(outcome: Outcome) -> str:
    text = outcome.model.describe()
    if outcome.method != LINEAR:
        return text
    # It is a piecewise-affine model of one piece, which the reader need not hear about.
    return text.split("\n", 3)[3].strip()


def rules_title(findings: Findings) -> str:
    by_task = {"classification": "Rules", "clustering": "Rules for the clusters"}
    return by_task.get(findings.outcome.task, "Rules for low and high values")


def scores(findings: Findings) -> pd.DataFrame:
    """The table of held-out scores, with a column that says what each row is."""
    outcome = findings.outcome
    evidence = outcome.evidence
    roles = ["recommended" if s.model == outcome.method else "" for s in evidence.candidates]
    roles = ["" if outcome.task == "clustering" else "whole chain", *roles]
    table = score_table(evidence.scores)
    return table.assign(**{"": roles + ["baseline"] * (len(table) - len(roles))})


def _quality(evidence: Evidence, where: str) -> str:
    score, constant = evidence.chain, evidence.constant
    if score.accuracy is not None:
        return (
            f"It is right for {score.accuracy:.1%} of new rows, where always guessing "
            f"{constant.model} is right for {constant.accuracy:.1%}."
        )
    if score.r2 is None or score.r2 <= 0:
        return f"{where}, its typical error (RMSE) is {cell(score.rmse)}."
    share = "over 99.9%" if score.r2 > 0.999 else f"{score.r2:.1%}"
    return (
        f"{where}, its typical error (RMSE) is {cell(score.rmse)}, and it explains {share} of the "
        "variation."
    )


def _cost(evidence: Evidence, method: str) -> str:
    others = [s for s in (evidence.linear, evidence.boosted) if s and s.model != method]
    return f"That is {listed(_compared(evidence.chain, other) for other in others)}."


def _compared(score: Score, other: Score) -> str:
    if score.accuracy is not None and other.accuracy is not None:
        points = 100 * (score.accuracy - other.accuracy)
        if abs(points) < 0.5:
            return f"as good as {other.model}"
        return f"{abs(points):.1f} points {'above' if points > 0 else 'below'} {other.model}"
    own, theirs = score.rmse or 0, other.rmse or 0
    if abs(own - theirs) <= _SAME * theirs or (min(score.r2 or 0, other.r2 or 0) > 1 - 1e-12):
        return f"as good as {other.model}"
    if own < theirs:
        return f"{min(1 - own / theirs, 0.99):.0%} less error than {other.model}"
    if own > 3 * theirs:
        return f"several times the error of {other.model}"
    return f"{own / theirs - 1:.0%} more error than {other.model}"
