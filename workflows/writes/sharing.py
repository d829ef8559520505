"""Share a step's sends among several threads, inside one claim of its run."""

import contextvars
import threading
from collections.abc import Callable, Iterable
from itertools import chain, islice
from typing import TypeVar

from django import db

from workflows.engine.execution import Execution
from workflows.engine.interruptions import GiveWay, LeaseLost, StepFailed, Suspend

T = TypeVar("T")
R = TypeVar("R")


def among_threads(execution: Execution, work: Callable[[T], R], jobs: Iterable[T], *, most: int) -> list[R]:
    """Do the jobs in order, up to `most` at once, and return their results in any order.

    Once one raises, no other begins. Those under way finish before it is raised here.
    """
    if most == 1:
        return [work(job) for job in jobs]
    remaining, taking = iter(jobs), threading.Lock()
    first = list(islice(remaining, most))
    remaining = chain(first, remaining)
    results: list[R] = []
    raised: list[BaseException] = []

    def take_jobs() -> None:
        try:
            while True:
                with taking:
                    taken = [] if raised else list(islice(remaining, 1))
                    execution.release_database()  # Or the threads in line for this lock could drain the pool.
                if not taken:
                    return
                results.append(work(taken[0]))
                execution.release_database()
        except BaseException as error:
            raised.append(error)

    def help_out() -> None:
        try:
            take_jobs()
        finally:
            db.connection.close()
            execution.claim.return_thread()

    threads: list[threading.Thread] = []
    while len(threads) < len(first) - 1 and execution.claim.borrow_thread():
        threads.append(threading.Thread(target=contextvars.copy_context().run, args=(help_out,), daemon=True))
        threads[-1].start()
    take_jobs()
    execution.release_database()
    for thread in threads:
        thread.join()
    if raised:
        raise max(raised, key=_urgency)
    return results


def _urgency(error: BaseException) -> int:
    """A lost run comes first, then a stop or a fault that nobody foresaw, then a failure, and last a wait."""
    if isinstance(error, LeaseLost):
        return 4
    if isinstance(error, Suspend):
        return 1 if isinstance(error, GiveWay) else 0
    return 2 if isinstance(error, StepFailed) else 3
