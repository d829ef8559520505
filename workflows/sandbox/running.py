"""One run of an author's code."""

import ast
from datetime import datetime
from functools import lru_cache
from typing import Any

from pydantic_monty import MontyError, MontyRuntimeError, MontySession, OSPolicy

from synapse.formats import storable
from workflows.sandbox import interpreter, limits, values


class Printed:
    """The start of what code prints. The rest is dropped, and the code goes on."""

    def __init__(self) -> None:
        self._text = ""

    def __call__(self, stream: str, text: str) -> None:
        self._text += text[: limits.PRINTED_CHARACTERS + 1 - len(self._text)]

    def __str__(self) -> str:
        is_cut = len(self._text) > limits.PRINTED_CHARACTERS
        note = f"\n… (only the first {limits.PRINTED_CHARACTERS:,} characters are kept)" if is_cut else ""
        return storable.text(self._text[: limits.PRINTED_CHARACTERS]) + note


def run(source: str, variables: dict[str, Any], *, now: datetime, seed: str) -> dict[str, Any]:
    """The fields of an `Outcome`."""
    printed = Printed()
    policy = OSPolicy(datetime=now, timezone="utc", sleep="zero", random_start={"seed": seed})
    try:
        with interpreter.session(policy) as session:
            session.feed_run(f"{values.ENCODER}\n__result__ = None")
            session.feed_run(_keeping_the_result(source), inputs=variables, print_callback=printed)
            outcome = {"result": values.decoded(_encoded_result(session, printed))}
    except MontyError as error:
        outcome = {"error": storable.text(interpreter.explained(error))}
    except values.BadResult as refusal:
        outcome = {"error": str(refusal)}
    return outcome | {"printed": str(printed)}


def _encoded_result(session: MontySession, printed: Printed) -> str:
    try:
        return str(session.feed_run("__encode__(__result__)", print_callback=printed))
    except MontyRuntimeError as error:
        if isinstance(error.exception(), MemoryError | TimeoutError):
            raise values.BadResult(f"The code's result is too large. {interpreter.cause(error)}") from None
        why = error.display("msg")[: interpreter.LONGEST_MESSAGE]
        raise values.BadResult(f"The code's result is not JSON: {why}. {values.WHAT_JSON_IS}") from None


@lru_cache(maxsize=64)
def _keeping_the_result(source: str) -> str:
    """The code with its last expression assigned to `__result__`. Every line keeps its number."""
    statements = ast.parse(source).body
    if not statements or not isinstance(last := statements[-1], ast.Expr):
        return source
    lines = source.encode().splitlines(keepends=True)  # Columns count bytes.
    start = sum(map(len, lines[: last.lineno - 1])) + last.col_offset
    whole = b"".join(lines)
    return (whole[:start] + b"__result__ = " + whole[start:]).decode()
