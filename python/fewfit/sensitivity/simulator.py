"""Running a Python function on every sample at every point."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from typing import Any

import joblib
import numpy as np

from fewfit.execution import progress_bar, thread_count
from fewfit.sensitivity.design import make_design, named_samples
from fewfit.sensitivity.journal import Journal, Key, Outputs, opened, study_of
from fewfit.sensitivity.runs import Runs
from fewfit.settings import check_flag
from fewfit.text import cell

Simulator = Callable[[Any, dict[str, Any]], Any]


def run_simulator(
    function: Simulator,
    samples: Any,
    inputs: Any,
    n_points: int = 64,
    *,
    checkpoint: str | os.PathLike[str] | None = None,
    trust_checkpoint: bool = False,
    random_state: Any = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Runs:
    """Calls `function(sample, z)` for each sample at each point z, in parallel through joblib.

    If some runs fail, the others are still made, and then `MissingRuns` names those that failed.

    Parameters
    ----------
    function
        Takes a sample and a dict of the other inputs. Returns a number, a sequence such as a time
        series, or a dict of numbers.
    samples : dict, DataFrame or sequence
        The samples by name, a row for each, or a list. A sample may be any object.
    inputs, n_points, random_state
        As in `make_design`.
    checkpoint : path, optional
        Each run is added to this file as it finishes, and a later call makes only those not in it.
    trust_checkpoint : bool
        Use its runs even though the function's source or a sample's content has changed.
    n_jobs, verbose
        Processes; whether to show progress.
    """
    named, design = named_samples(samples), make_design(inputs, n_points, random_state)
    points, items = design.to_dict("records"), list(named.values())
    failures: dict[Key, str] = {}
    with ExitStack() as stack:
        journal = Journal({}, lambda *_: None)
        if checkpoint is not None:
            trust = check_flag("trust_checkpoint", trust_checkpoint)
            journal = stack.enter_context(
                opened(Path(checkpoint), study_of(function, named, design), trust)
            )
        report = stack.enter_context(progress_bar("Running", verbose))
        finished = journal.finished
        waiting = [
            key for key in product(range(len(items)), range(len(points))) if key not in finished
        ]
        # The finished runs of a batch would be lost with the rest of it.
        batch = "auto" if checkpoint is None else 1
        parallel = joblib.Parallel(
            thread_count(n_jobs), return_as="generator_unordered", batch_size=batch
        )
        run = joblib.delayed(_guarded(function))
        calls = (run(key, items[key[0]], points[key[1]]) for key in waiting)
        for key, outcome in parallel(calls):
            if isinstance(outcome, str):
                failures[key] = outcome
            else:
                finished[key] = outcome
                journal.record(key, outcome)
            report((len(finished) + len(failures)) / (len(items) * len(points)))
    return _assembled(finished, failures, tuple(named), points)


def _guarded(function: Simulator) -> Callable[..., tuple[Key, Outputs | str]]:
    """An inner function is sent to the workers whole, which spares each the import of fewfit."""

    def run(key: Key, sample: Any, z: dict[str, Any]) -> tuple[Key, Outputs | str]:
        """The outputs, or else what went wrong."""
        try:
            result = function(sample, dict(z))
            named = dict(result) if hasattr(result, "keys") else None
            values = np.asarray(result if named is None else [*named.values()], dtype=np.float64)
        except Exception as error:
            return key, f"{type(error).__name__}: {error}"
        if not values.size or not np.isfinite(values).all():
            return key, f"it returned {result!r:.80}"
        if named is None:
            return key, values.ravel().tolist()
        if values.ndim > 1:
            return key, "it returned a dict of sequences; join them into one sequence"
        return key, dict(zip(map(str, named), values.tolist(), strict=True))

    return run


def _assembled(
    finished: dict[Key, Outputs],
    failures: dict[Key, str],
    samples: tuple[str, ...],
    points: list[dict[str, Any]],
) -> Runs:
    first = finished[min(finished)] if finished else [np.nan]
    names = tuple(first) if isinstance(first, dict) else ()
    values = np.full((len(samples), len(points), len(first)), np.nan)
    for key, outputs in finished.items():
        own_names = set(outputs) if isinstance(outputs, dict) else set()
        if len(outputs) != len(first) or own_names != set(names):
            failures[key] = f"its {len(outputs)} outputs are not those of the first run"
        else:
            values[key] = (
                [outputs[name] for name in names] if isinstance(outputs, dict) else outputs
            )
    described = (", ".join(f"{name}={cell(value)}" for name, value in z.items()) for z in points)
    labels = tuple(f"{point} ({text})" for point, text in enumerate(described))
    return Runs(values, samples, labels, names).complete(failures)
