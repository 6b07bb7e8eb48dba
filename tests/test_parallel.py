import os
import threading

import pytest

from juror.parallel import parallel_map, process_map


def test_items_run_side_by_side_and_are_taken_only_when_a_thread_is_free():
    together, taken = threading.Barrier(3), []

    def items():
        for number in range(9):
            taken.append(number)
            yield number

    def square(number):
        together.wait(30)
        return number**2

    results = parallel_map(square, items(), 3)
    first = next(results)
    assert taken == [0, 1, 2]
    assert dict([first, *results]) == {number: number**2 for number in range(9)}


def test_after_an_exception_paid_work_is_still_yielded_and_no_more_is_begun():
    failing = []
    begun = threading.Event()

    def work(number):
        if number == 0:
            failing.append(threading.current_thread())
            begun.set()
            raise ValueError("the first")
        begun.wait(30)
        failing[0].join(30)
        return number

    seen = []
    with pytest.raises(ValueError, match="the first"):
        seen.extend(parallel_map(work, range(10), 2))
    assert seen == [(1, 1)]


def test_leaving_early_stops_the_work_under_way_and_waits_for_it():
    stop, recorded = threading.Event(), []

    def work(number):
        if number and stop.wait(30):
            recorded.append(number)

    results = parallel_map(work, range(10), 2, stop)
    next(results)
    results.close()
    assert recorded == [1]


def test_processes_keep_the_order_and_take_a_closure():
    offset = os.getpid()
    assert list(process_map(lambda n: n + offset, range(20), 2, 3)) == [
        n + offset for n in range(20)
    ]
