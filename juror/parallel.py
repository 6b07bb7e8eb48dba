"""Apply a function to many items at once: on threads to wait, on processes to compute."""

import gc
import multiprocessing
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from itertools import islice
from typing import TypeVar, cast

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

#: In a worker process: computes the result for the item with this index.
_job: Callable[[int], object]


def parallel_map(
    work: Callable[[_Item], _Result],
    items: Iterable[_Item],
    at_once: int,
    stop: threading.Event | None = None,
) -> Iterator[tuple[_Item, _Result]]:
    """Yield each item with its result, in the order in which they finish.

    An item is taken only when a thread is free for it. After an exception no more are taken, but
    those under way still finish and are yielded, since they may be paid for. Then it is raised.

    Ctrl-C abandons the work under way. If ``work`` watches ``stop``, pass it: it is then set, and
    the work is waited for, so that it can record what it spent.
    """
    pending = iter(items)
    running: dict[Future[_Result], tuple[_Item, threading.Thread]] = {}
    ended: queue.SimpleQueue[Future[_Result]] = queue.SimpleQueue()
    failure: BaseException | None = None

    def run(item: _Item, future: Future[_Result]) -> None:
        try:
            future.set_result(work(item))
        except BaseException as error:
            future.set_exception(error)
        ended.put(future)

    try:
        while True:
            for item in islice(pending, 0 if failure else at_once - len(running)):
                future = Future[_Result]()
                # A pool's threads would keep the program alive after Ctrl-C.
                thread = threading.Thread(target=run, args=(item, future), daemon=True)
                thread.start()
                running[future] = item, thread
            if not running:
                break
            item, _ = running.pop(future := ended.get())
            if error := future.exception():
                failure = failure or error
            else:
                yield item, future.result()
    finally:
        if stop and running:
            stop.set()
            for _, thread in running.values():
                thread.join()
    if failure:
        raise failure


def process_map(
    work: Callable[[_Item], _Result], items: Sequence[_Item], at_once: int, chunk: int = 1
) -> Iterator[_Result]:
    """Yield the results in the items' order. Only the results need to be picklable.

    Workers are forked, because starting one afresh costs much of what it saves. Where forking is
    not safe, this process does it all.
    """
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
    if (workers := min(cores, len(items), at_once)) < 2:
        yield from map(work, items)
        return
    fork = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(workers, fork, _start_worker, (lambda at: work(items[at]),))
    try:
        yield from cast(Iterator[_Result], pool.map(_run_job, range(len(items)), chunksize=chunk))
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(job: Callable[[int], object]) -> None:
    global _job
    _job = job
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    gc.set_threshold(100_000)  # At the usual rate, the collector takes an eighth of the time.
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A parent that is killed cannot tell its workers to stop, so each watches for that."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_job(index: int) -> object:
    return _job(index)
