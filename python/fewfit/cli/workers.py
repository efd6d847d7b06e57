"""The Dask cluster that a command works on."""

import logging
import signal
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from fewfit.optional import require

_LEAST_WORKER_BYTES = 500 * 10**6
_LOCAL_SETTINGS = {
    # A worker that pauses with nothing to spill would wait for ever.
    "distributed.worker.memory.pause": False,
    # The web servers then have no pages, which would show the tasks to the machine's other users.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}


@dataclass(frozen=True)
class Workers:
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Work in blocks on this Dask cluster, or on: local."),
    ] = None
    memory: Annotated[
        str | None,
        typer.Option(metavar="SIZE", help="Work in blocks on local workers of this total, as 4GB."),
    ] = None

    @property
    def wanted(self) -> bool:
        return self.scheduler is not None or self.memory is not None


@contextmanager
def connected(workers: Workers, jobs: int | None) -> Iterator[Path | None]:
    """Makes Dask use the workers. Local ones listen on loopback only, and end with the block.

    Yields a temporary folder that local workers share.
    """
    require("distributed", "Working in blocks", '"dask[complete]"')
    import dask
    from distributed import Client, KilledWorker

    with ExitStack() as stack:
        cluster, folder = workers.scheduler, None
        if cluster in (None, "local"):
            stack.enter_context(dask.config.set(_LOCAL_SETTINGS))
            # The folder holds the user's rows, so SIGTERM must remove it, as Ctrl-C does.
            handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGTERM, handler)
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="fewfit-"))
            cluster = stack.enter_context(_local_cluster(workers.memory, jobs, folder))
        elif workers.memory is not None or jobs is not None:
            raise ValueError("--memory and --jobs are for local workers, not for a --scheduler.")
        try:
            stack.enter_context(Client(cluster))
            yield None if folder is None else Path(folder)
        except KilledWorker:
            raise MemoryError("Workers keep dying on one block; give them more memory.") from None


def _local_cluster(memory: str | None, jobs: int | None, folder: str) -> Any:
    from dask.utils import parse_bytes
    from distributed import LocalCluster
    from distributed.system import MEMORY_LIMIT

    from fewfit.execution import thread_count

    total = MEMORY_LIMIT // 2 if memory is None else parse_bytes(memory)
    if total < _LEAST_WORKER_BYTES:
        raise ValueError(f"--memory must be at least {_LEAST_WORKER_BYTES // 10**6}MB.")
    count = min(thread_count(jobs), total // _LEAST_WORKER_BYTES)
    return LocalCluster(
        n_workers=count,
        threads_per_worker=1,
        memory_limit=total // count,
        local_directory=folder,
        host="127.0.0.1",
        # Dask always starts a web server, and with None it takes the well-known port 8787.
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )
