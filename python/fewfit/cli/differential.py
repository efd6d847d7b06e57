"""`identify` and `simulate` for differential equations. Imports the numerical stack."""

from dataclasses import asdict
from pathlib import Path

from fewfit.cli import tables
from fewfit.cli.fitting import items, setting
from fewfit.cli.options import Choosing, Reading
from fewfit.cli.output import note, save_model, save_plot, say, say_json, say_table, write_csv
from fewfit.dynamics import ODEModel
from fewfit.dynamics.ode.tables import TableRuns, arguments, choose_signals, simulated
from fewfit.plot import ode as plots
from fewfit.prediction.tables import beside
from fewfit.text import aligned


def estimator(
    form: list[str] | None, start: list[str] | None, order: int | None, seed: int, jobs: int | None
) -> ODEModel:
    values = dict(map(setting, items(start))) if start else None
    return ODEModel(
        form or None, values, order=order or "auto", random_state=seed, n_jobs=jobs, verbose=True
    )


def identify(
    model: ODEModel,
    data: list[Path],
    reading: Reading,
    choosing: Choosing,
    *,
    target: list[str] | None,
    time: str | None,
    group: str | None,
    test: Path | None,
    output: Path | None,
    plot: Path | None,
    json: bool,
) -> None:
    def runs_in(path: Path) -> TableRuns:
        table = tables.read(path, reading, choosing)
        named = tables.find_all(table, [*(target or []), *(choosing.columns or [])])
        return TableRuns.of(table, time, group, named)

    training = [runs_in(path) for path in data]
    states, inputs = choose_signals(training, target, model.form, **asdict(choosing))
    scored = arguments(training if test is None else [runs_in(test)], states, inputs)
    model.fit(*arguments(training, states, inputs)).set_params(verbose=False)
    save_model(model, output)
    comparison = model.evaluate(*scored)
    if plot is not None:
        save_plot(plots.runs(comparison), plot)
    if json:
        say_json(
            {
                "states": model.states_,
                "inputs": inputs,
                "equations": model.formula().splitlines(),
                "constants": model.constants_.reset_index(),
                "model": model.describe(),
                "training" if test is None else "test": comparison.table,
            }
        )
        return
    which = "the training runs" if test is None else test
    say(f"{model.describe()}\n\nFree simulation of {which}, from fitted starts (fit in %):")
    say_table(comparison.table)


def simulate(
    model: ODEModel,
    data: Path,
    reading: Reading,
    *,
    start: list[float] | None,
    time: str | None,
    group: str | None,
    output: Path | None,
    plot: Path | None,
    json: bool,
) -> None:
    cells, table = tables.read_with_cells(data, reading, model)
    own = model.model_.layout.time_column
    runs = TableRuns.of(
        table, time or (own if own in table else None), group, model.states_ + model.inputs_
    )
    results, comparison = simulated(model, runs, start)
    if plot is not None:
        if comparison is None:
            raise ValueError("--plot compares with measured states, and does not go with --start.")
        save_plot(plots.runs(comparison), plot)
    if json:
        say_json({"errors": comparison and comparison.table, "rows": results})
        return
    if comparison is not None:
        note(aligned(comparison.table))
    write_csv(beside(cells.reset_index(drop=True), results), output)
