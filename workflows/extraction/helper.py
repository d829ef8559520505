"""The process in which files are read. It answers requests on a pipe until the pipe closes or a limit kills it."""

import json
from importlib import import_module

from synapse.formats import exact
from synapse.process import serving
from workflows.extraction import limits
from workflows.extraction.errors import PastLimit, Unreadable, quoted
from workflows.extraction.sources import Source


def answer(request: bytes) -> bytes:
    """Read one file. A request is a line of JSON and then the file. The reply has a `result`, or an `error`."""
    try:
        return _read(request)
    except Unreadable as fault:
        code, message = fault.code, str(fault)
    except MemoryError:
        code, message = PastLimit.code, limits.OUT_OF_MEMORY
    except RecursionError:
        code, message = PastLimit.code, "This file nests too deeply to be read."
    except BaseException as fault:  # A library may raise anything at a damaged file, and Rust's panic is no Exception.
        code, message = Unreadable.code, f"This file cannot be read, and may be damaged: {quoted(repr(fault))}."
    return json.dumps({"error": message, "code": code}).encode()


def _read(request: bytes) -> bytes:
    line, _, data = request.partition(b"\n")
    asked = json.loads(line)
    reader = import_module(f"workflows.extraction.{asked['format']}")
    reply = exact.dumps({"result": reader.read(Source(data, **asked["source"]), **asked["options"])}).encode()
    if len(reply) > limits.RESULT_BYTES:
        most = limits.RESULT_BYTES // limits.MEGABYTE
        raise PastLimit(f"What this file holds is larger than the limit of {most} MB. Split the file.")
    return reply


if __name__ == "__main__":
    serving.limit_memory(limits.MEMORY_BYTES)
    serving.serve(answer, cpu_seconds=limits.CPU_SECONDS)
