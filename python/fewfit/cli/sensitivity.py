import re
from dataclasses import dataclass, replace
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
    column_names,
    output_file,
)
from fewfit.cli.output import note, save_model, say, say_json, write_csv
from fewfit.text import counted, listed

if TYPE_CHECKING:
    import pandas as pd

    from fewfit.sensitivity import InputClusters, Runs


@dataclass(frozen=True)
class Planning:
    """The options that write a design."""

    write_design: Annotated[
        Path | None,
        output_file("--write-design", help="DATA lists the samples: write the runs to make."),
    ] = None
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=RANGE", help="An input of the design: depth=1:2 or k=norm:0:1."),
    ] = None
    points: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Points in the design (else 64).")
    ] = None


@dataclass(frozen=True)
class Layout:
    """Where the table of results holds what."""

    sample: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column of samples (else the first).")
    ] = None
    point: Annotated[
        list[str] | None, column_names(help="The columns that tell the points apart.")
    ] = None
    target: Annotated[
        list[str] | None, column_names("--target", "-t", help="The outputs (else the last column).")
    ] = None
    time: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column of a time series' steps.")
    ] = None
    design: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Check that every run of this design is there."),
    ] = None
    drop_incomplete: Annotated[
        Literal["samples", "points"] | None,
        typer.Option(help="Leave out those at which a run is missing."),
    ] = None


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
        _write_design(table, layout.sample, planning, seed)
        return
    runs = _runs(table, layout)
    described, sample_weight = None, None
    if descriptors is not None:
        described, sample_weight = _descriptors(
            _read_beside(descriptors, reading), layout.sample or table.columns[0], weights
        )
    _, points, outputs = runs.values.shape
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
        scale_outputs=outputs
        > (table[tables.find(table, layout.time)].nunique() if layout.time else 1),
        n_bootstrap=bootstrap,
        random_state=seed,
        n_jobs=jobs,
        verbose=True,
    )
    save_model(result, output)
    if labels is not None:
        write_csv(_by_sample(result), labels)
    if plot is not None:
        from fewfit.plot import sensitivity, style

        style.save_figure(sensitivity.overview(result), plot)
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


def _write_design(table: "pd.DataFrame", sample: str | None, planning: Planning, seed: int) -> None:
    from fewfit.cli import tables
    from fewfit.sensitivity import design

    if planning.write_design is None or not planning.vary:
        raise ValueError(
            "A design needs --write-design FILE and at least one --vary NAME=LOW:HIGH."
        )
    laws = [_law(text) for text in planning.vary]
    problem = dict(zip(["names", "dists", "bounds"], zip(*laws, strict=True), strict=True))
    names = table[tables.find(table, sample or table.columns[0])].dropna().unique()
    runs = design.write_design(
        planning.write_design, dict.fromkeys(names), problem, planning.points or 64, seed
    )
    note(
        f"Wrote {counted(len(runs), 'run')} of {counted(len(names), 'sample')} to "
        f"{planning.write_design}. Add a column for each output, then analyse that file."
    )


def _law(text: str) -> tuple[str, str, list[float]]:
    name, _, law = text.rpartition("=")
    parts = [part.strip() for part in law.split(":")]
    kind = parts.pop(0).casefold() if parts[0].isalpha() else "unif"
    try:
        if name.strip():
            return name.strip(), kind, [float(part) for part in parts]
    except ValueError:
        pass
    raise ValueError(
        f"--vary takes NAME=LOW:HIGH or NAME=KIND:A:B, as in k=norm:0:1; got {text!r}."
    )


def _read_beside(path: Path, reading: Reading) -> "pd.DataFrame":
    """The options that name a place in the main file do not apply to another."""
    from fewfit.cli import tables

    return tables.read(
        path, replace(reading, categorical=None, variables_in_rows=False, header=None, sheet=None)
    )


def _runs(table: "pd.DataFrame", layout: Layout) -> "Runs":
    from fewfit.sensitivity import MissingRuns, read_runs

    design = None if layout.design is None else _read_beside(layout.design, Reading())
    try:
        runs = read_runs(
            table,
            sample=layout.sample,
            point=layout.point,
            outputs=layout.target,
            time=layout.time,
            design=design,
        )
    except MissingRuns as error:
        if layout.drop_incomplete is None or error.runs is None:
            raise ValueError(f"{error}\nMake those runs, or use --drop-incomplete.") from None
        runs = error.runs.without_gaps(layout.drop_incomplete)
        note(f"{error}\nLeft out the {layout.drop_incomplete} of those runs.")
    if not runs.outputs:
        note("No sample has two rows, so each other column is taken as a point's results.")
    elif not layout.target:
        note(f"The output is {listed(map(repr, runs.outputs), 3)}; --target chooses another.")
    return runs


def _descriptors(table: "pd.DataFrame", sample: str, weights: str | None) -> tuple[Any, Any]:
    from fewfit.cli import tables
    from fewfit.cli.options import Choosing
    from fewfit.data.names import Names

    table = table.set_index(Names(table.columns).get(sample) or table.columns[0])
    sample_weight = None if weights is None else table.pop(tables.find(table, weights))
    if table.empty and sample_weight is not None:
        return None, sample_weight
    return tables.choose_inputs(table, Choosing())[0], sample_weight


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
