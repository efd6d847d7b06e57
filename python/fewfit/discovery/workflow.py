"""`discover`: reads the table, and runs the chain that suits the question."""

import os
from collections.abc import Iterable

import pandas as pd
from threadpoolctl import threadpool_limits

from fewfit.discovery import clusters, dynamic, series, supervised
from fewfit.discovery.findings import Findings
from fewfit.discovery.result import Discovery
from fewfit.discovery.survey import survey
from fewfit.execution import progress_bar
from fewfit.files.layout import column_names
from fewfit.files.reader import read_table
from fewfit.settings import seed_from
from fewfit.table.names import Names
from fewfit.table.order import group_codes, time_stamps
from fewfit.table.roles import usable_inputs
from fewfit.table.schema import as_table
from fewfit.text import quoted
from fewfit.validation.problem import LEAST_ROWS, Supervised, with_categories


def discover(
    table: pd.DataFrame | str | os.PathLike[str],
    target: str | None = None,
    *,
    time: str | bool | None = None,
    group: str | None = None,
    task: str = "auto",
    ignore: str | Iterable[str] = (),
    keep: str | Iterable[str] = (),
    n_clusters: int | str = "auto",
    random_state: int = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Discovery:
    """Finds the variables that matter, rules, and the simplest model that is as good as the best.

    The whole chain is scored on rows that it did not see, beside a linear and a boosted baseline.

    Parameters
    ----------
    table
        A data frame, or a file for `read_table`.
    target
        The column to predict. Without one, the rows are clustered.
    time
        A column of time stamps, or True if the rows are evenly spaced and in order. The model is
        then dynamic, and is scored on the end of the record.
    group
        A column of groups, such as patients or batches, whose rows are held out together. With
        `time`, it names separate recordings.
    task
        "regression", "classification" or "auto".
    ignore
        Columns to leave out.
    keep
        Columns to use although they look like dates or row numbers.
    n_clusters
        How many clusters to make, where there is no target.
    random_state
        The seed of the folds and the searches.
    n_jobs
        Threads for fewfit's own models. None uses every core.
    verbose
        Whether to show progress.
    """
    frame = _frame(table)
    names, rows_read = Names(frame.columns), len(frame)
    in_time = time is not None and time is not False
    _check_question(target, in_time, task, n_clusters)
    given = {"target": target, "group": group, "time": None if isinstance(time, bool) else time}
    named = {role: names.find(str(name)) for role, name in given.items() if name is not None}
    roles = {name: role for role, name in named.items()}
    ignored, kept = names.find_all(ignore), names.find_all(keep)
    if len({*roles, *ignored, *kept}) < len(named) + len(ignored) + len(kept):
        raise ValueError("A column can be only one of target, time, group, ignored and kept.")
    if target is not None and not in_time:
        frame = frame[frame[named["target"]].notna()].reset_index(drop=True)
    if len(frame) < LEAST_ROWS:
        which = "" if target is None else " that have a target"
        raise ValueError(f"discover needs at least {LEAST_ROWS} rows{which}; got {len(frame)}.")
    if target is not None and frame[named["target"]].nunique() < 2:
        raise ValueError(f"The target {quoted(named['target'])} is the same in every row.")
    inputs, left_out = usable_inputs(frame.drop(columns=[*roles, *ignored]), kept, not in_time)
    groups = None if group is None else group_codes(frame[named["group"]])

    # The boosted baseline would use OpenMP's threads, which hang after a fork.
    with progress_bar("Discovering", verbose) as report, threadpool_limits(1, "openmp"):
        chain = supervised.Chain(seed_from(random_state), n_jobs, report)
        if target is None:
            problem = Supervised(with_categories(inputs), inputs.iloc[:, 0], groups=groups)
            outcome = clusters.run(problem, chain, n_clusters)
        elif in_time:
            problem = Supervised.of(inputs, frame[[named["target"]]], "regression", groups=groups)
            stamps = time_stamps(frame[named["time"]]) if "time" in named else None
            record = dynamic.Recordings.of(problem, stamps)
            outcome = (dynamic if inputs.shape[1] else series).run(record, chain)
        else:
            problem = Supervised.of(inputs, frame[[named["target"]]], task, groups=groups)
            outcome = supervised.run(problem, chain)
    left_out |= dict.fromkeys(ignored, "ignored")
    discovery = Discovery()
    discovery._adopt(Findings(survey(frame, roles, left_out, rows_read), outcome))
    return discovery


def _frame(table: pd.DataFrame | str | os.PathLike[str]) -> pd.DataFrame:
    if isinstance(table, str | os.PathLike):
        return read_table(table)
    frame = pd.DataFrame(as_table(table)).reset_index(drop=True)
    if not all(isinstance(name, str) for name in frame.columns) or frame.columns.has_duplicates:
        frame.columns = column_names(map(str, frame.columns))
    return frame


def _check_question(target: str | None, in_time: bool, task: str, n_clusters: int | str) -> None:
    if target is not None and not isinstance(target, str | int):
        raise ValueError("target must be the name of one of the table's columns.")
    if target is None and (in_time or task != "auto"):
        raise ValueError(f"{'time' if in_time else 'task'} needs a target.")
    if target is not None and n_clusters != "auto":
        raise ValueError("Clusters are made only where there is no target.")
    if in_time and task not in ("auto", "regression"):
        raise ValueError("A model in time predicts a quantity, not classes.")
