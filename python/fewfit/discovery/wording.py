"""A discovery in plain words, for the terminal and the report alike."""

import math

import pandas as pd

from fewfit.discovery.findings import EQUATION, GMDH, RULES, Evidence, Findings, Outcome, Survey
from fewfit.table.roles import reasons
from fewfit.text import cell, counted, listed, with_error
from fewfit.validation import measures
from fewfit.validation.detection import Detection
from fewfit.validation.scores import Score

# Errors that differ by a smaller share are called the same, and so are shares this close.
_SAME, _SAME_SHARE = 0.02, 0.005
_SHARES = ("accuracy", "auc")
_IN_TIME = ("dynamics", "series")
_ARTICLES = {RULES: "a list of rules", GMDH: "a GMDH network"}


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
        if outcome.natural_clusters > 1:
            return (
                f"Gaps part the rows into {outcome.natural_clusters} groups. As asked, they are "
                f"divided into {count} parts, by {which}."
            )
        return (
            f"No clear gaps part the rows into groups. They divide into {count} parts, by {which}."
        )
    (target,) = survey.named("target")
    if not outcome.found:
        return f"Nothing was found: no small model clearly predicts {target} from this table."
    if outcome.task in _IN_TIME:
        return f"{target} follows from its own past" + (f" and {which}." if names else ".")
    return f"{target} is predicted by {which}."


def verdict(findings: Findings) -> list[str]:
    """What the model is, how good it is, and what its readability costs."""
    outcome = findings.outcome
    evidence = outcome.evidence
    if outcome.task == "clustering":
        return [
            f"A few rules put {outcome.score.text('accuracy', True)} of new rows in their cluster.",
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
    where = {"series": "In forecasts", "dynamics": "Run on its own"}.get(
        outcome.task, "On new rows"
    )
    others = [s for s in (evidence.linear, evidence.boosted) if s and s.model != outcome.method]
    compared = [_compared(outcome.score, other, evidence) for other in others]
    if others and all(_is_same(outcome.score, other, evidence) for other in others):
        compared = [f"is as good as {listed([other.model for other in others])}"]
    return [
        *([] if outcome.task == "series" else [_choice(outcome)]),
        _quality(outcome, where),
        *[f"It {listed(compared)}."] * bool(compared),
        *([] if evidence.detection is None else [_detection(evidence.detection, evidence)]),
        *([] if outcome.equation is None else [_price_of_brevity(outcome)]),
    ]


def cautions(findings: Findings) -> list[str]:
    outcome = findings.outcome
    if not outcome.giveaways:
        return list(outcome.remarks)
    one = len(outcome.giveaways) == 1
    giveaway = (
        f"{listed(outcome.giveaways)} {'alone gives' if one else 'each give'} the target away. If "
        f"that is a leak, such as a copy or a later measurement, leave {'it' if one else 'them'} "
        "out with `ignore=`."
    )
    return [giveaway, *outcome.remarks]


def what_was_read(survey: Survey) -> list[str]:
    kinds = pd.Series([column.kind for column in survey.columns]).value_counts()
    rows = survey.rows + survey.rows_without_target + survey.rows_set_aside
    lines = [
        f"Read {counted(rows, 'row')} and "
        f"{counted(len(survey.columns), 'column')} "
        f"({', '.join(f'{kind}: {count:,}' for kind, count in kinds.items())})."
    ]
    if gaps := [f"{c.name} ({c.missing:,})" for c in survey.columns if c.missing]:
        lines.append(f"Values are missing in {listed(gaps, most=5)}.")
    if survey.rows_without_target:
        lines.append(f"Left out {counted(survey.rows_without_target, 'row')} with no target.")
    if survey.rows_set_aside:
        aside = counted(survey.rows_set_aside, "row")
        lines.append(f"Left out {aside} with an odd target or a weight of 0.")
    if left_out := {c.name: c.reason for c in survey.columns if c.role == "left out"}:
        lines.append(f"Left out {reasons(left_out)}.")
    return lines


def _choice(outcome: Outcome) -> str:
    kind = _ARTICLES.get(outcome.method, f"a {outcome.method}")
    if outcome.prefer == "accurate":
        return f"The most accurate of the small models is {kind}."
    if outcome.prefer == "short" and outcome.method == EQUATION:
        return "The model is a short equation, as was asked."
    if outcome.prefer == "short":
        return f"The shortest model that predicts it is {kind}."
    evidence = outcome.evidence
    is_level = not any(_trails(outcome.score, other, evidence) for other in evidence.candidates)
    if outcome.task == "dynamics" and not is_level:
        return (
            f"The start of the record favours {kind}, though another model did better at its end."
        )
    standing = "is as good as" if is_level else "comes close to"
    if outcome.method == EQUATION:
        return f"A short equation {standing} the best of the small models."
    return f"The simplest model that {standing} the best is {kind}."


def _trails(score: Score, other: Score, evidence: Evidence) -> bool:
    own, theirs = (getattr(each, evidence.quoted_figure) for each in (score, other))
    is_lower = own < theirs
    return is_lower == (evidence.quoted_figure in _SHARES) and not _is_same(score, other, evidence)


def _is_same(score: Score, other: Score, evidence: Evidence) -> bool:
    figure = evidence.quoted_figure
    own, theirs = getattr(score, figure), getattr(other, figure)
    is_exact = figure == "rmse" and min(score.r2 or 0, other.r2 or 0) > 1 - 1e-12
    return is_exact or abs(own - theirs) <= (_SAME_SHARE if figure in _SHARES else _SAME * theirs)


def _quality(outcome: Outcome, where: str) -> str:
    score, evidence = outcome.score, outcome.evidence
    if evidence.figure == "auc":
        return f"{where}, its AUC is {score.text('auc')}, where guessing has 0.5."
    if score.accuracy is not None:
        return (
            f"It is right for {score.text('accuracy', True)} of new rows, where always guessing "
            f"{evidence.constant.model} is right for {evidence.constant.accuracy:.1%}."
        )
    if evidence.figure == "loss":
        return (
            f"{where}, its {measures.NAMES.get(evidence.loss, 'loss')} is {score.text('loss')}, "
            f"where that of {evidence.constant.model} is {cell(evidence.constant.loss)}."
        )
    if evidence.figure == "relative_error" and (error := score.relative_error or 0) > 0.2:
        factor = math.exp(min(error, 100))
        doubt = factor * score.standard_errors.get("relative_error", 0)
        return f"{where}, it is typically off by a factor of {with_error(factor, doubt)}."
    if evidence.figure == "relative_error":
        return f"{where}, it is typically off by {score.text('relative_error', True)}."
    rmse = f"{where}, its typical error (RMSE) is {score.text('rmse')}"
    if score.r2 is None or score.r2 <= 0:
        return f"{rmse}."
    share = "over 99.9%" if score.r2 > 0.999 else score.text("r2", True)
    return f"{rmse}, and it explains {share} of the variation."


def _detection(found: Detection, evidence: Evidence) -> str:
    def figure(name: str, percent: bool = True) -> str:
        return with_error(getattr(found, name), found.standard_errors.get(name), percent)

    auc = "" if evidence.figure == "auc" else f", and has an AUC of {figure('auc', False)}"
    share = f"The class {found.label} is {found.share:.1%} of the rows{auc}."
    if found.precision is None:
        return f"{share} No row reaches a probability of {found.threshold:g} for it."
    choice = (
        ""
        if found.threshold_given
        else " That threshold has the best F1; `threshold=` sets another."
    )
    return (
        f"{share} Flagging rows where its probability is at least {found.threshold:g} catches "
        f"{figure('recall')} of them (recall), and {figure('precision')} of the flags are right "
        f"(precision).{choice}"
    )


def _price_of_brevity(outcome: Outcome) -> str:
    evidence, own = outcome.evidence, outcome.evidence.of(EQUATION)
    assert own is not None
    return (
        f"The short equation has a size of {cell(own.size)} against {cell(outcome.score.size)}, "
        f"and {_difference(own, outcome.score, own, evidence, 'the model recommended')}."
    )


def _compared(score: Score, other: Score, evidence: Evidence) -> str:
    return _difference(score, other, other, evidence, other.model)


def _difference(score: Score, other: Score, paired: Score, evidence: Evidence, name: str) -> str:
    """How `score` stands to `other`. `paired` is the one of them that is not the recommended."""
    figure = evidence.quoted_figure
    own, theirs = getattr(score, figure), getattr(other, figure)
    if _is_same(score, other, evidence):
        return f"is as good as {name}"
    doubt = paired.difference_errors.get(figure, 0)
    hedge = " (which may be luck)" if abs(own - theirs) < 2 * doubt else ""
    if figure in _SHARES:
        gap = abs(own - theirs)
        amount = f"{100 * gap:.1f} points" if figure == "accuracy" else f"{gap:.3f} in AUC"
        return f"is {amount} {'above' if own > theirs else 'below'} {name}{hedge}"
    if own < theirs:
        less = "over 99%" if own < theirs / 100 else f"{1 - own / theirs:.0%}"
        return f"has {less} less error than {name}{hedge}"
    if own > 3 * theirs:
        return f"has several times the error of {name}{hedge}"
    return f"has {own / theirs - 1:.0%} more error than {name}{hedge}"
