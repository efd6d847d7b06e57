"""An `InputClusters` as text."""

from typing import TYPE_CHECKING

import pandas as pd

from fewfit.text import aligned, counted, listed

if TYPE_CHECKING:
    from fewfit.sensitivity.clusters import InputClusters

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


def describe(result: "InputClusters") -> str:
    sections = [_heading(result), _indices(result), aligned(result.groups)]
    if result.stability is not None:
        unstable = (result.stability < _UNSTABLE).nonzero()[0].tolist()
        names = listed(map(result.runs.sample_name, unstable)) or "none"
        sections.append(
            f"Samples that change group in over {1 - _UNSTABLE:.0%} of resamples: {names}."
        )
    if len(result.path_) > 1:
        path = result.path_.rename(columns={"size": "groups", "score": "share explained"})
        sections.append(aligned(path.round(4)))
    if result.rules is not None:
        sections += _meaning(result)
    return "\n\n".join(sections)


def _heading(result: "InputClusters") -> str:
    study = result.model_
    samples, points, outputs = result.runs.values.shape
    suggested = " (suggested)" if len(study.groupings) > 1 else ""
    lines = [
        f"{counted(samples, 'sample')} at {counted(points, 'point')}, in "
        f"{counted(result.n_groups, 'group')}{suggested} with {_GOALS[study.criterion]}."
    ]
    if outputs > 1:
        is_scaled = (study.responses.scales != 1).any()
        how = "each divided by its standard deviation" if is_scaled else "in their own units"
        lines.append(f"Variances are summed over {outputs} outputs, {how}.")
    if study.random_z:
        lines.append("Indices are corrected for points that are a random sample.")
    return "\n".join(lines)


def _indices(result: "InputClusters") -> str:
    table = result.indices.drop(columns=["plug_in", "corrected"]).round(4).reset_index()
    table["share of the variance due to"] = table["index"].map(_MEANINGS)
    trust = result.model_.trust
    if trust is None:
        return aligned(table)
    return f"{aligned(table)}\nLow and high are {trust.confidence:.0%} bootstrap intervals."


def _meaning(result: "InputClusters") -> list[str]:
    assert result.rules is not None
    ranking = pd.DataFrame(result.ranking).rename(columns={"score": "bits per sample"})
    reached = result.rules_indices
    assert reached is not None
    rules = [*map(str, result.rules.rules_), str(result.rules.default_rule_)]
    return [
        aligned(ranking[:_DESCRIPTORS_SHOWN].round(3)),
        "\n".join(rules),
        f"The rules' own groups reach s_c = {reached['s_c']:.4f} and s_u_total = "
        f"{reached['s_u_total']:.4f}.\nIn cross-validation the rules place "
        f"{result.rules_accuracy:.0%} of the samples rightly; the largest group holds "
        f"{result.shares.max():.0%}.",
    ]
