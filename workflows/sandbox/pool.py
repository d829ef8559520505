"""Asks the helper processes that check and run code."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

from synapse.formats import exact
from synapse.process.helpers import HelperDied, Pool
from workflows.sandbox import limits

SIZE = 4

helpers = Pool("workflows.sandbox.helper", size=SIZE)


@dataclass(frozen=True)
class Outcome:
    result: Any = None
    printed: str = ""
    error: str = ""  # For the author. Without one, the code succeeded.


@dataclass(frozen=True)
class Review:
    """What can be told about code without running it."""

    faults: list[str]
    warnings: list[str]
    has_result: bool = True


def run(source: str, values: dict[str, Any], *, now: datetime, seed: str) -> Outcome:
    """Run code that sees these JSON values as variables. The same arguments always give the same result."""
    try:
        return Outcome(**_ask({"run": source, "values": values, "now": now.isoformat(), "seed": seed}))
    except HelperDied as death:
        stopped = f"The process that runs code stopped (status {death.status}). The code may need too much memory."
        return Outcome(error=limits.OUT_OF_TIME if death.ran_out_of_time else stopped)


def review(source: str, names: Iterable[str]) -> Review:
    """Look over code that will be given variables of these names."""
    try:
        return _review(source, tuple(names))
    except HelperDied as death:
        return Review([f"The process that checks code stopped (status {death.status}). Try again, or simplify it."], [])


@lru_cache(maxsize=128)
def _review(source: str, names: tuple[str, ...]) -> Review:
    return Review(**_ask({"review": source, "names": names}))


def _ask(request: dict[str, Any]) -> Any:
    return exact.loads(helpers.ask(exact.dumps(request).encode()).decode())
