"""Share pure, slow work among the machine's cores."""

import gc
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar, cast

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_MOST_WORKERS = 4

#: Set in workers only.
_job: Callable[[int], object]


def share_out(work: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """``work`` on each item, in order. Only its results are pickled.

    Workers are forked, because starting one afresh costs much of what it saves. Where forking is
    not safe, this process does it all.
    """
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
    if (workers := min(cores, len(items), _MOST_WORKERS)) < 2:
        return list(map(work, items))
    fork = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(workers, fork, _begin, (lambda at: work(items[at]),)) as pool:
        return cast(list[_Result], list(pool.map(_do, range(len(items)))))


def _begin(job: Callable[[int], object]) -> None:
    global _job
    _job = job
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    gc.set_threshold(100_000)  # At the usual rate, the collector takes an eighth of the time.


def _do(index: int) -> object:
    return _job(index)
