"""Threads, progress and Ctrl-C for calls into the core."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import chain
from typing import TypeVar

from fewfit import _core
from fewfit.settings import check_count, check_flag

# A bar that flashes by for a quick fit is only noise.
_SECONDS_BEFORE_BAR = 0.5

Item = TypeVar("Item")
Result = TypeVar("Result")

_quiet = cache(_core.Execution)
# Within `side_by_side`: the threads of the present item, whatever its estimators ask for.
_share: ContextVar[_core.Execution | None] = ContextVar("share", default=None)


@cache
def _cores() -> int:
    import joblib

    return int(joblib.cpu_count())


def thread_count(n_jobs: int | None) -> int:
    """None means the cores available, within OMP_NUM_THREADS; -1 all of them, -2 all but one."""
    if n_jobs is None:
        limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        return min(_cores(), int(limit)) if limit.isdigit() and int(limit) > 0 else _cores()
    if n_jobs == 0:
        raise ValueError("n_jobs must not be 0; use None for every core.")
    count = check_count("n_jobs", n_jobs, minimum=-(2**16))
    return count if count > 0 else max(1, _cores() + 1 + count)


def on_threads(n_jobs: int | None) -> _core.Execution:
    """The `execution` argument of a call into the core that shows no progress."""
    return _share.get() or _quiet(thread_count(n_jobs))


def for_rows(n_jobs: int | None, rows: int) -> _core.Execution:
    """The same for a prediction. Counting the threads would be a sixth of the time of one row."""
    return _quiet(1) if rows == 1 else on_threads(n_jobs)


class _Ended(BaseException):
    """Stops the work on one item, once another has failed."""


def side_by_side(
    work: Callable[[Item, _core.Execution], Iterable[Result]],
    items: Iterable[Item],
    execution: _core.Execution,
) -> list[list[Result]]:
    """What `work` yields for each item, for calls into the core too short to share out.

    The items share the threads, and the first is worked on by the caller's. After an error or
    Ctrl-C, each stops at its next result, or inside a long call into the core.
    """
    items = list(items)
    workers = min(execution.threads, len(items))
    if workers <= 1:
        return [list(work(item, execution)) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    ended = threading.Event()

    def check(_: float = 0) -> None:
        if ended.is_set():
            raise _Ended

    own = _core.Execution(execution.threads // workers, check)

    results: list[list[Result]] = [[] for _ in items]
    later = iter(range(1, len(items)))

    def serve(numbers: Iterable[int]) -> None:
        token = _share.set(own)
        try:
            for number in numbers:
                check()
                for result in work(items[number], own):
                    check()
                    results[number].append(result)
        except _Ended:
            pass
        except BaseException:
            ended.set()
            raise
        finally:
            _share.reset(token)

    with ThreadPoolExecutor(workers - 1) as pool:
        try:
            helpers = [pool.submit(serve, later) for _ in range(workers - 1)]
            serve(chain([0], later))
            for helper in helpers:
                helper.result()
        except BaseException:
            ended.set()
            raise
    return results


@contextmanager
def only_own_threads() -> Iterator[None]:
    """BLAS's idle threads spin on the cores that a search needs, and OpenMP's hang after a fork."""
    from threadpoolctl import ThreadpoolController

    pools = ThreadpoolController()
    # One that a fit on another thread has limited is left to it, or its limit would be restored.
    threaded = [pool["filepath"] for pool in pools.info() if pool["num_threads"] > 1]
    with pools.select(filepath=threaded).limit(limits=1):
        yield


@contextmanager
def progress_bar(label: str, verbose: bool = True) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share done, and if `verbose` draws it on standard error."""
    if not check_flag("verbose", verbose):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    bar = Progress(console=console, transient=console.is_terminal, redirect_stdout=False)
    task = bar.add_task(escape(label), total=1)
    start = time.monotonic()

    def advance(fraction: float) -> None:
        bar.update(task, completed=fraction)
        if time.monotonic() - start > _SECONDS_BEFORE_BAR:
            bar.start()

    try:
        yield advance
        bar.update(task, completed=1)
    finally:
        if bar.live.is_started:
            bar.stop()


@contextmanager
def running(n_jobs: int | None, verbose: bool, label: str = "Fitting") -> Iterator[_core.Execution]:
    """The `execution` argument of a call into the core that may show its progress."""
    with progress_bar(label, verbose) as advance:
        yield _core.Execution(thread_count(n_jobs), advance) if verbose else on_threads(n_jobs)
