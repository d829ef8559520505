"""Have a helper process read a file. This is all of the package that runs in a worker."""

import json
from typing import Any

from synapse.formats import exact
from synapse.process.helpers import HelperDied, Pool
from workflows.extraction import limits
from workflows.extraction.errors import PastLimit, Unreadable

# Each format is a module of this package, whose `read` takes these options.
OPTIONS = {"text": ("select",), "rows": ("sheet", "columns", "footer"), "feed": (), "data": ("lists",)}

helpers = Pool("workflows.extraction.helper", size=2)


def read(data: bytes, format: str, options: dict[str, Any], **source: str) -> dict[str, Any]:
    """The step's output for these bytes. `source` holds the other fields of a `Source`. Raises Unreadable."""
    if len(data) > limits.SOURCE_BYTES:
        raise PastLimit(f"The text is {len(data):,} bytes; the limit is {limits.SOURCE_BYTES:,}.")
    line = json.dumps({"format": format, "options": options, "source": source}).encode()
    try:
        reply = exact.loads(helpers.ask(line + b"\n" + data).decode())
    except HelperDied as death:
        if death.ran_out_of_time or death.ran_out_of_memory:
            raise PastLimit(limits.OUT_OF_TIME if death.ran_out_of_time else limits.OUT_OF_MEMORY) from None
        raise Unreadable(
            f"The process that reads files stopped (status {death.status}). The file may be damaged, or need more "
            f"memory than the limit of {limits.MEMORY_BYTES >> 30} GB."
        ) from None
    if "error" in reply:
        fault = Unreadable(reply["error"])
        fault.code = reply["code"]
        raise fault
    return reply["result"]
