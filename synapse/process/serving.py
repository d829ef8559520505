"""The inside of a helper process: it answers its pool until the pipe closes or a limit kills it."""

import contextlib
import os
import resource
import signal
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection


def serve(
    answer: Callable[[bytes], bytes],
    *,
    cpu_seconds: float,
    pipe: Connection | None = None,
    while_idle: Callable[[Connection], None] | None = None,
) -> None:
    """Answer each request within so much processor time. Nothing can be written to a file from here on.

    `answer` reports faults in its reply, MemoryError included: an exception ends the process.
    `while_idle` is given the pipe before each request is read, and may tidy up until one arrives.
    """
    pipe = pipe or pipe_to_pool()
    os.set_inheritable(pipe.fileno(), False)
    # A service manager signals every process at once, while the worker still has runs to finish.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    with contextlib.suppress(EOFError):
        while True:
            if while_idle:
                while_idle(pipe)
            request = pipe.recv_bytes()
            # SIGPROF has no handler, so it ends the process even in the middle of native code.
            signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
            reply = answer(request)
            signal.setitimer(signal.ITIMER_PROF, 0)
            pipe.send_bytes(reply)
            del request, reply  # The next request has the whole allowance of memory.


def pipe_to_pool() -> Connection:
    return Connection(int(sys.argv[1]))


def limit_memory(size: int, *, raisable_to: int | None = None) -> None:
    """Limit this process's address space, in bytes. A later call cannot go above `raisable_to`."""
    with contextlib.suppress(ValueError):  # macOS has no such limit, and a container may have set a lower one.
        resource.setrlimit(resource.RLIMIT_AS, (size, raisable_to or size))
