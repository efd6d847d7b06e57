"""The parts of an `InputClusters`' description."""

import pandas as pd

from fewfit.description import Block, Paragraph, Table
from fewfit.rules.rule import rule_table
from fewfit.sensitivity.study import Study
from fewfit.text import counted, listed

_MEANINGS = {
    "s_l": "the sample",
    "s_z": "the other inputs",
    "s_lz": "the sample with the other inputs",
    "s_c": "the group",
    "s_cz": "the group with the other inputs",
    "s_u_total": "all that is left within groups",
}
_GOALS = {"main": "the largest s_c", "total": "the least s_u_total"}
_DESCRIPTORS_SHOWN = 5
_UNSTABLE = 0.8


def heading(study: Study) -> Paragraph:
    samples, points, outputs = study.responses.runs.values.shape
    suggested = " (suggested)" if len(study.groupings) > 1 else ""
    lines = [
        f"{counted(samples, 'sample')} at {counted(points, 'point')}, in "
        f"{counted(study.grouping.size, 'group')}{suggested} with {_GOALS[study.criterion]}."
    ]
    if outputs > 1:
        is_scaled = (study.responses.scales != 1).any()
        how = "each divided by its standard deviation" if is_scaled else "in their own units"
        lines.append(f"Variances are summed over {outputs} outputs, {how}.")
    if study.random_z:
        lines.append("Indices are corrected for points that are a random sample.")
    return Paragraph(lines)


def indices(study: Study, values: pd.DataFrame) -> Table:
    table = values.drop(columns=["plug_in", "corrected"]).round(4).reset_index()
    table["share of the variance due to"] = table["index"].map(_MEANINGS)
    if study.trust is None:
        return Table(table)
    return Table(
        table, footnote=f"Low and high are {study.trust.confidence:.0%} bootstrap intervals."
    )


def stability(study: Study) -> list[Block]:
    if study.trust is None:
        return []
    unstable = (study.trust.stability < _UNSTABLE).nonzero()[0].tolist()
    names = listed(map(study.responses.runs.sample_name, unstable)) or "none"
    return [
        Paragraph(f"Samples that change group in over {1 - _UNSTABLE:.0%} of resamples: {names}.")
    ]


def sizes(path: pd.DataFrame) -> list[Block]:
    table = path.rename(columns={"size": "groups", "score": "share explained"}).round(4)
    return [Table(table)] * (len(path) > 1)


def meaning(study: Study, ranking: pd.DataFrame | None, reached: pd.Series | None) -> list[Block]:
    if study.meaning is None or ranking is None or reached is None:
        return []
    rules = study.meaning.rules
    largest = study.responses.group_shares(study.grouping.labels).max()
    return [
        Table(ranking.rename(columns={"score": "bits per sample"})[:_DESCRIPTORS_SHOWN].round(3)),
        rule_table([*rules.rules_, rules.default_rule_]),
        Paragraph(
            [
                f"The rules' own groups reach s_c = {reached['s_c']:.4f} and s_u_total = "
                f"{reached['s_u_total']:.4f}.",
                f"In cross-validation the rules place {study.meaning.accuracy:.0%} of the samples "
                f"rightly; the largest group holds {largest:.0%}.",
            ]
        ),
    ]
