"""A Dask cluster for tests."""

from contextlib import contextmanager

from distributed import Client, LocalCluster


@contextmanager
def local_cluster(**settings):
    """Two worker processes on loopback. Dask uses them until the block ends."""
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        **settings,
    )
    with cluster, Client(cluster) as client:
        yield client
