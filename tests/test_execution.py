"""Work that is shared between Python's threads."""

import itertools
import os
import signal
import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from fewfit._core import Execution
from fewfit.execution import on_threads, only_own_threads, side_by_side


@pytest.mark.parametrize(("threads", "each"), [(1, 1), (2, 1), (7, 2)])
def test_results_keep_their_order_and_the_threads_are_shared_out(threads, each):
    found = side_by_side(lambda n, own: [own.threads] * n, [3, 0, 2], Execution(threads))
    assert found == [[each] * 3, [], [each] * 2]


def test_items_run_at_the_same_time():
    both = threading.Barrier(2, timeout=30)
    assert sorted(side_by_side(lambda *_: [both.wait()], "ab", Execution(2))) == [[0], [1]]


def test_the_first_item_has_the_callers_thread_and_estimators_get_their_items_share():
    def work(_, own):
        return [(threading.current_thread(), on_threads(8).threads, own.threads)]

    (first,), (second,) = side_by_side(work, "ab", Execution(6))
    assert first == (threading.current_thread(), 3, 3) and second[1:] == (3, 3)
    assert on_threads(8).threads == 8


def fail():
    raise KeyError


def interrupt():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(("stop", "error"), [(fail, KeyError), (interrupt, KeyboardInterrupt)])
def test_endless_work_stops_with_the_call(stop, error):
    started = threading.Barrier(2, timeout=30)

    def work(item, _):
        started.wait()
        for step in itertools.count():
            if (item, step) == (1, 10_000):
                stop()
            yield step

    before = threading.active_count()
    # A background job inherits an order to ignore the signal.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(error):
            side_by_side(work, range(5), Execution(2))
    finally:
        signal.signal(signal.SIGINT, handler)
    assert threading.active_count() == before


def test_overlapping_fits_leave_blas_as_it_was():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    np.ones((2, 2)) @ np.ones(2)
    with threadpool_limits(2, "blas"):
        first, second, before = only_own_threads(), only_own_threads(), threads()
        first.__enter__(), second.__enter__()
        assert threads() <= {1}
        first.__exit__(None, None, None), second.__exit__(None, None, None)
        assert threads() == before
