"""The process that checks and runs code. The interpreter is a child of it, with no environment either."""

import contextlib
import resource
from datetime import datetime

from synapse.formats import exact
from synapse.process import serving
from workflows.sandbox import limits, reviewing, running, values

CPU_SECONDS = 15  # For reading and writing values. The interpreter counts the code's own time.
# The interpreter keeps the code to its limit. This is for a fault in either process, and each has this much.
MOST_MEMORY_BYTES = 2048 * limits.MEGABYTE


def answer(encoded: bytes) -> bytes:
    """Handle one JSON request. The reply has the fields of an `Outcome` or a `Review`."""
    request = exact.loads(encoded.decode(), number=values.for_code)
    if "review" in request:
        reply = reviewing.review(request["review"], request["names"])
    else:
        now = datetime.fromisoformat(request["now"])
        reply = running.run(request["run"], request["values"], now=now, seed=request["seed"])
    return exact.dumps(reply).encode()


if __name__ == "__main__":
    # Not the address space, of which threads reserve much that they never use.
    with contextlib.suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY_BYTES, MOST_MEMORY_BYTES))
    serving.serve(answer, cpu_seconds=CPU_SECONDS)
