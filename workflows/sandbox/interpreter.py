"""Monty, as Synapse sets it up, and its errors in an author's words. Only the helper process imports this."""

import sys
from functools import cache

from pydantic_monty import (
    Monty,
    MontyCrashedError,
    MontyError,
    MontyRuntimeError,
    MontySession,
    MontySyntaxError,
    OSPolicy,
)

from workflows.sandbox import limits

FROZEN_SECONDS = 45  # Of the clock on the wall, where the limit on code is of processor time.
LONGEST_MESSAGE = 500

_NO_OUTSIDE = "Code has no files, network or environment. Read with another step, and give its output under “with”."
_MODULES = "It can import datetime, decimal, json, math, re, statistics and a few more."


def session(policy: OSPolicy | None = None) -> MontySession:
    """A fresh interpreter in the process that is already running. It is given no folder, function or system call."""
    return _process().checkout(
        limits={"max_feed_duration_secs": limits.CPU_SECONDS, "max_memory": limits.MEMORY_BYTES}, os_policy=policy
    )


@cache
def _process() -> Monty:
    monty = Monty(
        max_processes=1, execution_clock="cpu" if sys.platform == "linux" else "wall", request_timeout=FROZEN_SECONDS
    )
    return monty.__enter__()  # It ends with this process.


def explained(error: MontyError, *, lines_before: int = 0) -> str:
    """What went wrong, with the line where it is known. `lines_before` were put ahead of the author's code."""
    frames = error.traceback() if isinstance(error, MontyRuntimeError | MontySyntaxError) else []
    return f"Line {frames[-1].line - lines_before}: {cause(error)}" if frames else cause(error)


def cause(error: MontyError) -> str:
    said = str(error)[:LONGEST_MESSAGE].rstrip(".")
    if isinstance(error, MontyCrashedError):
        return limits.OUT_OF_TIME if error.timed_out else f"The interpreter stopped: {said}."
    if said.startswith("TimeoutError: feed time limit"):
        return limits.OUT_OF_TIME
    if said.startswith("MemoryError"):
        return limits.OUT_OF_MEMORY
    if said.startswith("ModuleNotFoundError"):
        return f"{said}. {_MODULES} {_NO_OUTSIDE}"
    if said.startswith("PermissionError: Permission denied") or said.endswith("is not supported in this environment"):
        return f"{said}. {_NO_OUTSIDE}"
    if "'decimal.Decimal'" in said and "'float'" in said:
        return f"{said}. Make the other number exact too, with Decimal(str(number)) from the module decimal."
    return said.replace("NotImplementedError: The monty syntax parser does not yet support", "Code cannot use") + "."
