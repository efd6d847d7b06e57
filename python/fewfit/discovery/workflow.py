"""From a table and a question to the rows and columns to use, and the chain that suits them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from fewfit.discovery import clusters, dynamic, series, supervised
from fewfit.discovery.chain import Chain
from fewfit.discovery.findings import Findings, Outcome
from fewfit.discovery.question import Question
from fewfit.discovery.survey import survey
from fewfit.prediction.tables import without_markers
from fewfit.table.choice import weights_in
from fewfit.table.knowledge import monotonic_signs
from fewfit.table.names import Names
from fewfit.table.order import group_codes
from fewfit.table.roles import usable_inputs
from fewfit.table.schema import Schema
from fewfit.table.targets import holds_classes
from fewfit.text import listed, quoted
from fewfit.validation.oddities import marked_inputs, odd_targets, sure_markers
from fewfit.validation.problem import LEAST_ROWS, Supervised, with_categories

_ROWS_DRAWN = 5000


def run(
    frame: pd.DataFrame,
    question: Question,
    seed: int,
    n_jobs: int | None,
    report: Callable[[float], None],
) -> tuple[Findings, pd.DataFrame | None]:
    """The findings, and unless they are about time, some rows to draw."""
    names = Names(frame.columns)
    named = {role: names.find(name) for role, name in question.roles.items()}
    roles = {name: role for role, name in named.items()}
    ignored, required = names.find_all(question.ignore), names.find_all(question.required_columns)
    signs = {names.find(str(k)): sign for k, sign in (question.monotonic_cst or {}).items()}
    kept = names.find_all(question.keep)
    wanted = {*required, *signs, *(name for name in kept if name != named.get("target"))}
    if len({*roles, *ignored, *wanted}) < len(named) + len(ignored) + len(wanted):
        raise ValueError(
            "A column can be only one of target, time, group, weights, ignored and input."
        )
    others = frame.columns.difference([*roles, *ignored], sort=False)
    rows_read = len(frame)
    remarks: list[str] = []
    if "target" in named and not question.in_time:
        frame = frame[frame[named["target"]].notna()]
    rows_with_target = len(frame)
    if "weights" in named:
        frame = frame[weights_in(frame, named["weights"]) > 0]
    # A dynamic model is simulated on its own, where nothing would know of the markers.
    markers = {} if question.in_time else sure_markers(frame[others.difference(kept, sort=False)])
    frame = without_markers(frame, markers)
    if "target" in named and named["target"] not in kept:
        frame, remarks = _without_oddities(frame, named["target"], others, question)
    frame = frame.reset_index(drop=True)
    _check_rows(frame, named.get("target"))
    inputs, left_out = usable_inputs(frame[others], wanted, not question.in_time)
    if unusable := [name for name in required if name in left_out]:
        raise ValueError(f"{quoted(unusable[0])} cannot be used: it is {left_out[unusable[0]]}.")
    signs = {name: sign for name, sign in signs.items() if name in inputs}
    if signs:
        monotonic_signs(signs, Schema.infer(inputs))
    monotonic = {name: int(sign) for name, sign in signs.items() if sign}
    chain = Chain(
        seed,
        n_jobs,
        report,
        question.prefer,
        question.threshold,
        monotonic,
        tuple(required),
        question.effort,
    )
    outcome = _outcome(frame, inputs, named, question, chain)
    left_out |= dict.fromkeys(ignored, "ignored")
    remarks += [*_on_markers(markers), *marked_inputs(inputs), *outcome.remarks]
    without_target, set_aside = rows_read - rows_with_target, rows_with_target - len(frame)
    findings = Findings(
        survey(frame, roles, left_out, without_target, set_aside, markers),
        replace(outcome, remarks=tuple(remarks)),
    )
    if question.in_time:
        return findings, None
    drawn = [*outcome.model.model_.schema.names, *findings.survey.named("target")]
    return findings, frame[drawn].sample(min(len(frame), _ROWS_DRAWN), random_state=seed)


def _outcome(
    frame: pd.DataFrame,
    inputs: pd.DataFrame,
    named: dict[str, str],
    question: Question,
    chain: Chain,
) -> Outcome:
    groups = group_codes(frame[named["group"]]) if "group" in named else None
    if "target" not in named:
        problem = Supervised(with_categories(inputs), inputs.iloc[:, 0], groups=groups)
        return clusters.run(problem, chain, question.n_clusters)
    target = frame[[named["target"]]]
    if question.in_time:
        problem = Supervised.of(inputs, target, "regression", groups=groups)
        time, group = named.get("time"), named.get("group")
        record = dynamic.recordings(problem, frame[[n for n in (time, group) if n]], time, group)
        return (dynamic if inputs.shape[1] else series).run(record, chain)
    weights = weights_in(frame, named["weights"]) if "weights" in named else None
    problem = Supervised.of(
        inputs, target, question.task, groups=groups, weights=weights, loss=question.loss
    )
    if problem.classes is None and question.threshold is not None:
        raise ValueError("`threshold=` is for a class, but the target is a quantity.")
    return supervised.run(problem, chain)


def _without_oddities(
    frame: pd.DataFrame, target: str, others: pd.Index, question: Question
) -> tuple[pd.DataFrame, list[str]]:
    """Markers and wild values of a quantity count as missing. Those of a class are only named."""
    oddities = odd_targets(frame[target], frame[others])
    if not oddities:
        return frame, []
    if not question.in_time and holds_classes(frame[target], question.task):
        return frame, [f"{oddity.finding}. It was taken as a class." for oddity in oddities]
    odd = np.any([oddity.rows for oddity in oddities], axis=0)
    remedy = f'`keep="{target}"` takes every value as it is.'
    remarks = [f"{oddity.finding}. Such rows were left out; {remedy}" for oddity in oddities]
    if question.in_time:
        return frame.assign(**{target: frame[target].mask(odd)}), remarks
    return frame[~odd], remarks


def _on_markers(markers: dict[str, tuple[float, ...]]) -> list[str]:
    places = [f"{marker:g} in {quoted(name)}" for name, own in markers.items() for marker in own]
    if not places:
        return []
    return [
        f"{listed(places, most=5)} {'is' if len(places) == 1 else 'are'} read as missing, in new "
        "rows and in exports too. The printed formula needs an empty value there instead. "
        f'`keep="{next(iter(markers))}"` takes every value as it is.'
    ]


def _check_rows(frame: pd.DataFrame, target: str | None) -> None:
    if len(frame) < LEAST_ROWS:
        which = "" if target is None else " that have a target"
        raise ValueError(f"discover needs at least {LEAST_ROWS} rows{which}; got {len(frame)}.")
    if target is not None and frame[target].nunique() < 2:
        raise ValueError(f"The target {quoted(target)} is the same in every row.")
