"""Run paid work a few calls at a time."""

from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from threading import Event
from typing import TypeVar

_Result = TypeVar("_Result")


def in_parallel(
    tasks: Iterator[Callable[[], _Result]], concurrency: int, stop: Event
) -> Iterator[_Result]:
    """Yield results as they come, with few tasks in hand.

    After a fault the tasks in hand finish, since their calls are paid for. Ctrl-C sets ``stop``.
    """
    running: set[Future[_Result]] = set()
    with ThreadPoolExecutor(concurrency) as pool:
        try:
            while running := running | {
                *map(pool.submit, islice(tasks, concurrency - len(running)))
            }:
                done, running = wait(running, return_when=FIRST_COMPLETED)
                for future in sorted(done, key=lambda future: future.exception() is not None):
                    yield future.result()
        except (KeyboardInterrupt, GeneratorExit):
            stop.set()
            raise
