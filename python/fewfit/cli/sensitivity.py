import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from fewfit.cli.options import (
    DataFile,
    Jobs,
    Json,
    ModelOutput,
    PlotOutput,
    Reading,
    Seed,
    output_file,
)
from fewfit.cli.output import save_model, save_plot, say, say_json, write_csv
from fewfit.cli.planning import Planning, write_design
from fewfit.cli.run_tables import Layout, descriptors_of, read_beside, runs_of

if TYPE_CHECKING:
    import pandas as pd

    from fewfit.sensitivity import InputClusters


def command(
    data: DataFile,
    layout: Layout,
    planning: Planning,
    reading: Reading,
    clusters: Annotated[
        str,
        typer.Option(
            "--clusters",
            "-k",
            metavar="N|A-B|auto",
            help="How many groups, or a range to suggest from.",
        ),
    ] = "auto",
    criterion: Annotated[
        Literal["main", "total"], typer.Option(help="Explain the main effect, or interactions too.")
    ] = "total",
    descriptors: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A row for each sample, to explain the groups by."),
    ] = None,
    weights: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A column of the descriptors that weights the samples."),
    ] = None,
    random_z: Annotated[
        bool,
        typer.Option("--random-z", help="The points are a random sample: correct the indices."),
    ] = False,
    bootstrap: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, help="Resamples for intervals (else 1000 if quick)."),
    ] = None,
    labels: Annotated[
        Path | None, output_file("--labels", help="Write each sample's group.")
    ] = None,
    output: ModelOutput = None,
    plot: PlotOutput = None,
    json: Json = False,
    seed: Seed = 0,
    jobs: Jobs = None,
) -> None:
    """Group a simulator's input samples by their effect, and say what the groups share.

    DATA holds the results: a row for each run, or a row for each sample and a column for each
    point of the other inputs.
    """
    from fewfit.cli import tables
    from fewfit.sensitivity import cluster_inputs

    sizes = _sizes(clusters)
    if weights is not None and descriptors is None:
        raise ValueError("--weights names a column of the --descriptors file.")
    table = tables.read(data, reading)
    if planning != Planning():
        if descriptors or labels or output or plot or json:
            raise ValueError("A design has no results yet to explain, save or draw.")
        write_design(table, layout.sample, planning, seed)
        return
    runs = runs_of(table, layout)
    described, sample_weight = None, None
    if descriptors is not None:
        described, sample_weight = descriptors_of(
            read_beside(descriptors, reading), layout.sample or table.columns[0], weights
        )
    _, points, outputs = runs.values.shape
    steps = table[tables.find(table, layout.time)].nunique() if layout.time else 1
    if bootstrap is None:
        bootstrap = 1000 if points >= 8 and runs.values.size <= 10**6 else 0
    result = cluster_inputs(
        runs,
        sizes,
        criterion,
        descriptors=described,
        sample_weight=sample_weight,
        random_z=random_z,
        # Several columns are seldom in one unit, but the steps of one series are.
        scale_outputs=outputs > steps,
        n_bootstrap=bootstrap,
        random_state=seed,
        n_jobs=jobs,
        verbose=True,
    )
    save_model(result, output)
    if labels is not None:
        write_csv(_by_sample(result), labels)
    if plot is not None:
        from fewfit.plot import sensitivity

        save_plot(sensitivity.overview(result), plot)
    if json:
        say_json(_results(result))
    else:
        say(result.describe())


def _sizes(text: str) -> Any:
    if text.strip().casefold() == "auto":
        return "auto"
    found = re.fullmatch(r"\s*(\d+)(?:\s*(?:-|:|\.\.)\s*(\d+))?\s*", text)
    if not found or not 0 < int(found[1]) <= int(found[2] or found[1]):
        raise ValueError(f"--clusters must be auto, a number or a range such as 2-6; got {text!r}.")
    return range(int(found[1]), int(found[2]) + 1) if found[2] else int(found[1])


def _by_sample(result: "InputClusters") -> "pd.DataFrame":
    import pandas as pd

    table = pd.DataFrame({"sample": result.runs.samples, "group": result.labels})
    return table if result.stability is None else table.assign(stability=result.stability)


def _results(result: "InputClusters") -> dict[str, Any]:
    results = {
        "criterion": result.criterion,
        "n_clusters": result.n_groups,
        **result.indices["value"],
        "indices": result.indices.reset_index(),
        "groups": result.groups,
        "samples": _by_sample(result),
        "path": result.path_,
    }
    if result.rules is not None and result.rules_indices is not None:
        results["ranking"] = result.ranking
        results["rules"] = [*map(str, result.rules.rules_), str(result.rules.default_rule_)]
        results["rules_indices"] = dict(result.rules_indices)
        results["rules_accuracy"] = result.rules_accuracy
    return results
